// Which stack a Terraform folder is.

import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { decodeText, digest, jsonIn, LIMITS, refuse } from '../../shared/base/index.ts';
import { printable, quote } from '../../shared/config/manifest/problems.ts';
import { stackName } from '../../shared/config/manifest/scalars.ts';
import type { Invocation } from '../command.ts';
import { checkOperand } from '../operands.ts';
import { isRemote } from '../remote/url.ts';

export interface FolderStack {
  name: string;
  /** Notes whose default the name is, so that the folder keeps it when it is renamed, and no namesake takes it. */
  remember(): void;
}

const DEFAULT_WORKSPACE = 'default';

/** `folder` is relative to the folder around the state, so that the two can be moved together. */
const ownerSchema = z.object({ folder: z.string(), workspace: z.string() });
type Owner = z.infer<typeof ownerSchema>;

/** The one that was asked for, or else the one that `terraform workspace select` chose. */
export function workspaceOf({ flags, env, replay }: Invocation, folder: string): string {
  if (replay) return replay.workspace;
  const selected = resolve(folder, env.TF_DATA_DIR || '.terraform', 'environment');
  const asked = flags.get('workspace') ?? env.TF_WORKSPACE;
  return asked || (existsSync(selected) && decodeText(readFileSync(selected)).trim()) || DEFAULT_WORKSPACE;
}

export function stackOfFolder(invocation: Invocation, folder: string): FolderStack {
  const { flags, env, replay } = invocation;
  if (replay) return { name: replay.stack, remember() {} };
  const workspace = workspaceOf(invocation, folder);
  const suffix = workspace === DEFAULT_WORKSPACE ? '' : `-${workspace}`;
  const asked = flags.get('stack');
  if (asked !== undefined) {
    checkOperand('--stack', asked, stackName);
    return { name: asName(asked + suffix), remember() {} };
  }
  if (isShared(env))
    refuse('invalid', 'Others share this store, and may have a folder of the same name. Name the stack with --stack');

  const { base, notes } = notesOf(env);
  const own = ownerOf(base, realpathSync(folder), workspace);
  const owners = ownersIn(notes);
  const noted = stackOf(owners, own);
  if (!noted && !env.PAWL_STATE) refuseIfKeptElsewhere(realpathSync(folder), workspace);
  const name = noted ?? asName(basename(realpathSync(folder)) + suffix);
  const other = noted ? undefined : owners.get(name);
  if (other && existsSync(resolve(base, other.folder))) {
    const whose = `${quote(resolve(base, other.folder))}, in the workspace ${quote(other.workspace)}`;
    refuse('invalid', `Stack ${name} is that of the folder ${whose}. Name the stack that you mean with --stack`);
  }
  const remember = (): void => {
    if (noted) return;
    const draft = join(notes, `.${process.pid}`);
    mkdirSync(notes, { recursive: true });
    writeFileSync(draft, JSON.stringify(own));
    renameSync(draft, join(notes, name));
  };
  return { name, remember };
}

/** The stack that another folder was applied as, for a project that reads its state. */
export function appliedFrom(
  { env }: Invocation,
  path: string,
  workspace: string,
): { stack: string } | { advice: string } {
  if (isShared(env)) return { advice: 'A shared store does not know which folder a stack was applied from' };
  const folder = existsSync(path) ? realpathSync(path) : path;
  const { base, notes } = notesOf(env);
  const stack = stackOf(ownersIn(notes), ownerOf(base, folder, workspace));
  if (stack) return { stack };
  const other = keptAround(folder, workspace);
  const shown =
    printable(relative('.', folder) || '.') +
    (workspace === DEFAULT_WORKSPACE ? '' : ` in the workspace ${quote(workspace)}`);
  if (!other)
    return { advice: `No stack of this store is known to come from ${shown}. Apply or import that project first` };
  const setting = `PAWL_STATE=${printable(other.state)}`;
  return {
    advice: `The stack of ${shown} is in another store, and a stack reads only its own. Use ${setting} for both`,
  };
}

const isShared = (env: Invocation['env']): boolean =>
  isRemote(env) || (env.PAWL_PLATFORM?.trim().toLowerCase() || 'local') !== 'local';

/** Where the store notes its folders, and the folder that their paths start from. */
function notesOf(env: Invocation['env']): { base: string; notes: string } {
  const state = resolve(env.PAWL_STATE || '.pawl');
  return { base: dirname(existsSync(state) ? realpathSync(state) : state), notes: join(state, 'folders') };
}

/** The store is in the current folder, so `-f shop` and `cd shop` use two. The one without the stack would make it again. */
function refuseIfKeptElsewhere(folder: string, workspace: string): void {
  const { stack, state } = keptAround(folder, workspace) ?? {};
  if (!state) return;
  const advice = `Run the command in ${quote(dirname(state))}, or set PAWL_STATE. For another stack, give --stack`;
  refuse('invalid', `The state of this project, the stack ${stack}, is in ${quote(state)}. ${advice}`);
}

/** A project's stack in the `.pawl` of its own folder, or of one above it. */
function keptAround(folder: string, workspace: string): { stack: string; state: string } | undefined {
  for (let base = folder, below = ''; base !== below; [base, below] = [dirname(base), base]) {
    const state = join(base, '.pawl');
    const stack = isReadable(state) && stackOf(ownersIn(join(state, 'folders')), ownerOf(base, folder, workspace));
    if (stack) return { stack, state };
  }
  return undefined;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function ownerOf(base: string, folder: string, workspace: string): Owner {
  return { folder: relative(base, folder) || '.', workspace };
}

function stackOf(owners: Map<string, Owner>, { folder, workspace }: Owner): string | undefined {
  return [...owners].find(([, it]) => it.folder === folder && it.workspace === workspace)?.[0];
}

function ownersIn(notes: string): Map<string, Owner> {
  const names = existsSync(notes) ? readdirSync(notes).filter((name) => stackName.safeParse(name).success) : [];
  return new Map(
    names.flatMap((name) => {
      const owner = ownerSchema.safeParse(jsonIn(readFileSync(join(notes, name), 'utf8'))).data;
      return owner ? [[name, owner]] : [];
    }),
  );
}

/** A text that cannot be a stack's name keeps what it can, and a digest that tells it from others. */
function asName(text: string): string {
  if (stackName.safeParse(text).success) return text;
  const words = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .match(/[A-Za-z0-9]+/g) ?? ['stack'];
  return `${words.join('-').slice(0, LIMITS.stackNameLength - 9)}-${digest(text.normalize()).slice(0, 8)}`;
}
