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
import { quote } from '../../shared/config/manifest/problems.ts';
import { stackName } from '../../shared/config/manifest/scalars.ts';
import type { Invocation } from '../command.ts';
import { checkOperand } from '../operands.ts';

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
  if ((env.PAWL_PLATFORM?.trim().toLowerCase() || 'local') !== 'local')
    refuse('invalid', 'Others share this store, and may have a folder of the same name. Name the stack with --stack');

  const state = resolve(env.PAWL_STATE || '.pawl');
  const base = existsSync(state) ? dirname(realpathSync(state)) : dirname(state);
  const notes = join(state, 'folders');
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

/** The store is in the current folder, so `-f shop` and `cd shop` use two. The one without the stack would make it again. */
function refuseIfKeptElsewhere(folder: string, workspace: string): void {
  for (let base = folder, below = ''; base !== below; [base, below] = [dirname(base), base]) {
    const state = join(base, '.pawl');
    const stack = isReadable(state) && stackOf(ownersIn(join(state, 'folders')), ownerOf(base, folder, workspace));
    if (!stack) continue;
    const advice = `Run the command in ${quote(base)}, or set PAWL_STATE. For another stack, give --stack`;
    refuse('invalid', `The state of this project, the stack ${stack}, is in ${quote(state)}. ${advice}`);
  }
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
