// What `-f` names, or the current folder: a YAML manifest, or a Terraform root module.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Diagnostic, type JsonObject, refuse } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import type { Inputs } from '../shared/config/terraform/inputs.ts';
import type { StackStatus } from '../shared/service/index.ts';
import type { Invocation } from './command.ts';
import { hasTerraformFiles, isFolder } from './folder/find.ts';
import { refuseLogins } from './logins.ts';
import { loadManifest, stackOfManifest } from './manifest.ts';
import type { Attend, Session } from './session.ts';

export interface Configuration {
  stack: string;
  /** It has sensitive values. */
  needsKey?: boolean;
  /** A `provider` block has credentials. */
  hasLogins?: boolean;
  /** Why the stack must not be made, as when Terraform still manages it. */
  objection?(session: Session): Promise<Diagnostic | undefined>;
  /** The next request. `status` is how the round before it ended, if there was one. */
  round(session: Session, status?: StackStatus): Promise<Round>;
  /** Called before the first request is sent. */
  remember?(): void;
  /** Left out for a manifest that is sent as it is written. */
  inputs?(): Inputs;
}

export interface Round {
  /** That of a `pawl.stack.apply` event. */
  data: JsonObject;
  /** The blocks that wait for a later round. */
  deferred: string[];
  /** Only if it has provisioners or local files. */
  attend?: Attend;
  /** The files that are too large for the event, and that the command would stream. */
  streamed?: string[];
}

export type Location = { folder: string } | { file: string };

const MANIFEST = 'pawl.yaml';
const FOLDER_FLAGS = ['stack', 'workspace', 'skip-provisioners'];

/** Throws a `ValidationError` with every mistake. It reads neither the store nor a cloud. */
export async function loadConfiguration(invocation: Invocation): Promise<Configuration> {
  const location = locate(invocation);
  if ('folder' in location) return (await import('./folder/configuration.ts')).loadFolder(invocation, location.folder);
  return loadManifest(invocation, location.file);
}

export function locate({ flags, replay }: Invocation): Location {
  const path = flags.get('file') ?? '.';
  if (hasTerraformFiles(path)) return { folder: path };
  const file = isFolder(path) ? join(path, MANIFEST) : path;
  if (file !== path && !existsSync(file)) {
    const where = path === '.' ? 'This folder' : `The folder ${quote(path)}`;
    refuse('invalid', `${where} has no .tf file and no ${MANIFEST}. Name a manifest or another folder with -f`);
  }
  // A manifest's modules may have provisioners.
  const misplaced = FOLDER_FLAGS.find((flag) => flag !== 'skip-provisioners' && flags.has(flag));
  if (misplaced && !replay)
    refuse('invalid', `--${misplaced} is for a Terraform folder, and ${quote(file)} is a manifest`);
  return { file };
}

/** The stack in the operand, or else that of the configuration. */
export async function stackMeant(invocation: Invocation, operand: string | undefined): Promise<string> {
  if (operand !== undefined) {
    const other = ['file', 'var', 'var-file', ...FOLDER_FLAGS].find((flag) => invocation.flags.has(flag));
    if (other) refuse('invalid', `Give either a stack's name or --${other}, not both`);
    return operand;
  }
  const location = locate(invocation);
  if ('file' in location) return stackOfManifest(invocation, location.file);
  return (await import('./folder/stack.ts')).stackOfFolder(invocation, location.folder).name;
}

export interface Doomed {
  stack: string;
  attend?: Attend;
  inputs?(): Inputs;
  /** Adds the logins that take the store to tell. */
  logIn?(session: Session): Promise<void>;
}

/** The same, with what a destroy takes from a configuration: the logins of its `provider` blocks, and its local steps. */
export async function stackToDestroy(invocation: Invocation, operand: string | undefined): Promise<Doomed> {
  if (operand !== undefined) return { stack: await stackMeant(invocation, operand) };
  const location = locate(invocation);
  if ('file' in location) {
    const { stack, env, attend, inputs } = await loadManifest(invocation, location.file);
    Object.assign(invocation.env, env);
    const logIn: Doomed['logIn'] = async (session) => (session.platform ? undefined : refuseLogins(session, env));
    return { stack, attend, inputs, logIn };
  }
  return (await import('./folder/configuration.ts')).loadToDestroy(invocation, location.folder);
}
