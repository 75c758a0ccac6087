// What Terraform has left in a folder, and the commands that act on it.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { decodeUnchecked, objectIn, refuse, ValidationError } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Module } from '../../shared/config/terraform/module/model.ts';
import { readWholeState, type State } from '../../shared/config/terraform/state/read.ts';
import { placeOf } from '../../shared/language/syntax/position.ts';
import type { Invocation } from '../command.ts';
import { workspaceOf } from './stack.ts';

const WORKSPACES = 'terraform.tfstate.d';
const TERRAGRUNT = ['terragrunt.hcl', 'terragrunt.hcl.json'];

export function stateFileOf(folder: string, workspace: string): string {
  return join(folder, ...(workspace === 'default' ? [] : [WORKSPACES, workspace]), 'terraform.tfstate');
}

/** Undefined if there is none. One that is encrypted, old or damaged is `unreadable`. */
export function stateIn(file: string): State | 'unreadable' | undefined {
  const bytes = existsSync(file) ? readFileSync(file) : undefined;
  try {
    return bytes?.length ? readWholeState(bytes, file) : undefined;
  } catch (error) {
    if (error instanceof ValidationError) return 'unreadable';
    throw error;
  }
}

/** What says that the state is kept elsewhere. A wrapper or `-backend-config` leaves no block for that. */
export function backendOf({ env }: Invocation, folder: string, module: Module): string | undefined {
  if (module.backend) return placeOf(module.backend.range);
  const wrapper = terragruntIn(folder);
  if (wrapper) return wrapper;
  const file = resolve(folder, env.TF_DATA_DIR || '.terraform', 'terraform.tfstate');
  const noted = existsSync(file) ? objectIn(decodeUnchecked(readFileSync(file))) : undefined;
  return Object(noted?.backend).type ? relative('.', file) : undefined;
}

function terragruntIn(folder: string): string | undefined {
  return TERRAGRUNT.map((name) => join(folder, name)).find((file) => existsSync(file));
}

/** Refuses a state that the folder's own files show to be the wrong one. Its addresses would match all the same. */
export function checkState(invocation: Invocation, folder: string, module: Module, { lineage, serial }: State): void {
  if (!lineage || backendOf(invocation, folder, module)) return;
  const readable = (workspace: string): State | undefined => {
    const state = stateIn(stateFileOf(folder, workspace));
    return typeof state === 'object' && state.lineage ? state : undefined;
  };
  const workspace = workspaceOf(invocation, folder);
  const [file, own] = [stateFileOf(folder, workspace), readable(workspace)];
  if (own?.lineage === lineage) {
    if (own.serial > serial && own.entries.length > 0)
      refuse('invalid', `This state is older than ${file}, and may lack resources. Import that one`);
    return;
  }
  const others = existsSync(join(folder, WORKSPACES)) ? readdirSync(join(folder, WORKSPACES)) : [];
  const other = ['default', ...others].find((name) => readable(name)?.lineage === lineage);
  if (other !== undefined) {
    const advice = `Pass --workspace ${shellWord(other)}`;
    refuse('invalid', `This is the state of the workspace ${quote(other)}, not of ${quote(workspace)}. ${advice}`);
  }
  if (own?.entries.length) refuse('invalid', `This is another project's state: that of the folder is ${file}`);
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** A command of Terraform's, or of whichever program the folder shows to be in use, for its workspace. */
export function terraformCommand(invocation: Invocation, folder: string, ...words: string[]): string {
  const lock = join(folder, '.terraform.lock.hcl');
  const isTofu =
    readdirSync(folder).some((name) => /\.tofu(\.json)?$/.test(name)) ||
    (existsSync(lock) && readFileSync(lock, 'utf8').includes('"tofu init"'));
  const program = terragruntIn(folder) ? 'terragrunt' : isTofu ? 'tofu' : 'terraform';
  const workspace = invocation.flags.get('workspace');
  const selected = workspace ? [`TF_WORKSPACE=${shellWord(workspace)}`] : [];
  const command = [...selected, program, ...words.map(shellWord)].join(' ');
  const path = relative(invocation.startedIn, resolve(folder));
  return path ? `(cd ${shellWord(path.replace(/^-/, './-'))} && ${command})` : command;
}

/** A command of Pawl's with the options of this one. The value of a sensitive variable is left for the user to add. */
export function pawlCommand({ flags }: Invocation, folder: string, module: Module, ...words: string[]): string {
  const options = flags.inOrder(['chdir', 'workspace', 'stack', 'var', 'var-file']).flatMap(([flag, value]) => {
    const [name = ''] = value.split('=', 1);
    return [`--${flag}`, flag === 'var' && module.variables.get(name)?.sensitive ? `${name}=VALUE` : value];
  });
  const switches = flags.has('skip-provisioners') ? ['--skip-provisioners'] : [];
  return ['pawl', ...words, '-f', folder, ...options, ...switches].map(shellWord).join(' ');
}
