import { join } from 'node:path';
import type { Host } from '../../../base/index.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { isName } from '../module/content.ts';
import { FileReader, namesIn, reading, showFile } from '../module/files.ts';
import { readVariableFile } from './file.ts';
import type { Given } from './given.ts';

/** A `--var`, or a `--var-file` with its bytes if they have been read. */
export type VariableArgument = { var: string } | { file: string; bytes?: Uint8Array };

interface Options {
  env: Host['env'];
  /** In the order of the command line. */
  args: readonly VariableArgument[];
  diagnostics: Diagnostics;
}

const PREFIX = 'TF_VAR_';
const DEFAULT_FILES = ['terraform.tfvars', 'terraform.tfvars.json'];

/** Gathers what is given for the variables of a root module. A later source wins, as in Terraform. */
export function readVariables(folder: string, { env, args, diagnostics }: Options): Map<string, Given> {
  const given = new Map<string, Given>();
  const files = new FileReader();
  const addFile = (path: string, read?: Uint8Array): void => {
    const name = showFile(path);
    const entries = diagnostics.attempt(() => {
      if (read) files.charge(read.length, name);
      return readVariableFile(read ?? files.bytes(path, name), name, diagnostics);
    });
    for (const [variable, value] of entries ?? []) given.set(variable, value);
  };
  for (const [from, text] of Object.entries(env)) {
    if (!from.startsWith(PREFIX) || text === undefined) continue;
    given.set(from.slice(PREFIX.length), { origin: 'environment', from, text });
  }
  const names =
    diagnostics.attempt(() => reading(`the folder ${showFile(folder)}`, undefined, () => namesIn(folder))) ?? [];
  const automatic = names.filter((name) => /\.auto\.tfvars(\.json)?$/.test(name) && !name.startsWith('.#'));
  for (const name of [...DEFAULT_FILES.filter((it) => names.includes(it)), ...automatic]) addFile(join(folder, name));
  for (const argument of args) {
    if ('file' in argument) {
      addFile(argument.file, argument.bytes);
      continue;
    }
    const at = argument.var.indexOf('=');
    const name = argument.var.slice(0, Math.max(at, 0));
    // What was typed is not quoted, since it may be the value alone.
    if (isName(name)) given.set(name, { origin: 'argument', from: '--var', text: argument.var.slice(at + 1) });
    else diagnostics.error(undefined, '--var takes NAME=VALUE, with no space around the "="');
  }
  return given;
}
