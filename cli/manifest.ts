import { refuse } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import { readManifest } from '../shared/config/manifest/read.ts';
import { readVarFile, type VarFile } from '../shared/config/manifest/vars.ts';
import { KINDS } from '../shared/providers/kinds.ts';
import type { Invocation } from './command.ts';
import { readInput } from './files.ts';

/** A manifest, with each `--var-file` and then each `--var` applied. */
export async function loadManifest(invocation: Invocation, path: string): Promise<ReturnType<typeof readManifest>> {
  const { flags } = invocation;
  const pairs = flags.all('var').map((pair) => {
    const at = pair.indexOf('=');
    if (at < 1) refuse('invalid', `--var takes NAME=VALUE, not ${quote(pair)}`);
    return [pair.slice(0, at).trim(), pair.slice(at + 1)];
  });
  const vars = Object.fromEntries(pairs);
  if ([path, ...flags.all('var-file')].filter((it) => it === '-').length > 1) {
    refuse('invalid', 'Only one file can be standard input');
  }
  const varFiles: VarFile[] = [];
  for (const file of flags.all('var-file')) varFiles.push(await readInput(invocation, file, readVarFile));
  return readInput(invocation, path, (bytes, file) => readManifest(bytes, { file, vars, varFiles, kinds: KINDS }));
}
