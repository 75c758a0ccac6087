import { existsSync, statSync } from 'node:fs';
import { type Diagnostic, type JsonObject, refuse } from '../shared/base/index.ts';
import { NEEDS_LANGUAGE } from '../shared/config/manifest/language.ts';
import { childOf } from '../shared/config/manifest/plain.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import { readManifest } from '../shared/config/manifest/read.ts';
import { stackName } from '../shared/config/manifest/scalars.ts';
import { readVarFile, type VarFile } from '../shared/config/manifest/vars.ts';
import { readYaml } from '../shared/config/manifest/yaml.ts';
import { KINDS } from '../shared/providers/kinds.ts';
import type { Invocation } from './command.ts';
import type { Configuration } from './configuration.ts';
import { readInput } from './files.ts';
import type { Attend } from './session.ts';

export interface LoadedManifest extends Configuration {
  warnings?: Diagnostic[];
  /** What the `provider` blocks of its modules add to the command's environment. */
  env?: Record<string, string>;
  /** For a destroy. */
  attend?: Attend;
}

/** A manifest, with each `--var-file` and then each `--var` applied. */
export async function loadManifest(invocation: Invocation, path: string): Promise<LoadedManifest> {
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
  return readInput(invocation, path, async (bytes, file) => {
    try {
      const { manifest, data } = readManifest(bytes, { file, vars, varFiles, kinds: KINDS, isCommand: true });
      return sentAsWritten(manifest.stack, data);
    } catch (error) {
      if (error !== NEEDS_LANGUAGE) throw error;
      return (await import('./folder/manifest.ts')).compileManifest(invocation, bytes, { file, vars, varFiles });
    }
  });
}

/** A name that is written out takes no variables to tell, and no mistake elsewhere in the file hides it. */
export async function stackOfManifest(invocation: Invocation, path: string): Promise<string> {
  const read = (bytes: Uint8Array, file: string): unknown => childOf(readYaml(bytes, file).data, 'stack');
  // Standard input or a pipe can be read only once.
  const isFile = path !== '-' && existsSync(path) && statSync(path).isFile();
  const written = isFile
    ? stackName.safeParse(await readInput(invocation, path, read).catch(() => undefined)).data
    : undefined;
  return written ?? (await loadManifest(invocation, path)).stack;
}

function sentAsWritten(stack: string, data: JsonObject): Configuration {
  return { stack, round: async () => ({ data, deferred: [] }) };
}
