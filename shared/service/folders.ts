// What a command needs to run a Terraform folder: the key, and a part in its request for provisioners and local files.

import { type Json, type JsonObject, ProviderError, RESERVED_KEYS, refuse } from '../base/index.ts';
import { stackName } from '../config/manifest/scalars.ts';
import {
  Attendance,
  awaitResult,
  type InstanceKey,
  Keyring,
  type LocalActivity,
  type LocalInstance,
  type LocalResult,
  type LocalTask,
  type LocalValue,
  localInstances,
  localValues,
  type Origin,
  receiptOf,
  resources,
  type WantedValue,
} from '../engine/index.ts';
import { STACK_KIND } from '../sdk/index.ts';
import { logOpening } from './audited.ts';
import { isLimited, requireWriting } from './caller.ts';
import type { CallContext } from './context.ts';
import { OUTAGE_MS } from './http/protocol.ts';
import { sourceFor } from './requests.ts';
import { covers, requireStack, requireUnlimited } from './rights.ts';
import { isListed, wayOut } from './scope/limits.ts';

/** Each is for a caller who may write the stack, and so may read its sensitive values. The key itself is never given. */
export interface FolderService {
  /** The sealed text of each value, to put in an event for that stack or in its saved plan. */
  seal(subject: Sealing, values: Json[]): Promise<string[]>;
  /** Fails for what was sealed for any other subject. */
  open(subject: Sealing, sealed: string[]): Promise<Json[]>;
  /** Each resource that a stack has made or found, with its outputs as they are stored. Not for a limited token. */
  storedResources(stack: string): Promise<StoredResource[]>;
  /** Says whether a command waits for a request that replaces. Until it has the result, to ask again is to carry on. */
  awaitResult(stack: string, requestId: string, waits: boolean): Promise<void>;

  /** Says that the command is at hand. It must be said before the request is sent, and several times a minute. */
  attend(command: Attending): Promise<void>;
  leave(command: Attending): Promise<void>;
  /** What waits for the command. None is given for another's request, or for one that is overtaken. */
  localTasks(command: Attending): Promise<LocalTask[]>;
  /** Called before the first provisioner runs. False if none may, as another request or command has come. */
  beginTask(command: Attending, task: TaskKey): Promise<boolean>;
  finishTask(command: Attending, task: TaskKey, result: LocalResult): Promise<void>;
  /** The instances that these names have. */
  localInstances(stack: string, names: string[]): Promise<(LocalInstance & { name: string })[]>;
  /** Each of the values, in order. With `revision`, what another request has asked for since is left out. */
  localValues(stack: string, wanted: WantedValue[], revision?: number): Promise<LocalValue[]>;
}

export interface Sealing {
  stack: string;
  purpose?: 'saved plan';
}

export interface StoredResource {
  name: string;
  cloud?: string;
  outputs: JsonObject;
}

/** One run of a command, and the request that it has sent or is about to. */
export interface Attending {
  id: string;
  stack: string;
  request: Origin;
}

export interface TaskKey extends InstanceKey {
  activity: LocalActivity;
}

export function forFolders(call: CallContext): FolderService {
  const { runtime, name, scope } = call;
  const permit = (stack: string): void => {
    requireWriting(scope);
    requireStack(scope, stack);
    if (!stackName.safeParse(stack).success) refuse('invalid', 'That cannot be the name of a stack');
  };
  const keyringFor = async ({ stack, purpose }: Sealing): Promise<Keyring> => {
    permit(stack);
    const env = { PAWL_KEY: (await call.key?.()) ?? runtime.env.PAWL_KEY };
    // No stack has such a name, so no request can have a saved plan opened.
    return new Keyring({ env }, purpose ? `${stack} (${purpose})` : stack);
  };
  // The revision comes from the receipt, so that nobody attends to a request of another's.
  const attendanceOf = async ({ id, stack, request }: Attending): Promise<Attendance> => {
    permit(stack);
    const receipt = await receiptOf(runtime, { id: request.id, source: sourceFor(name, request.source) });
    const revision = receipt?.accepted && receipt.stack === stack ? receipt.revision : undefined;
    return new Attendance(runtime, stack, request.id, { id, revision });
  };
  const checkSecret = (secret: string): void => {
    if (isLimited(scope) && !isListed(scope.secrets ?? [], secret))
      throw new ProviderError('forbidden', `This token may not use the secret ${secret}. ${wayOut('secrets')}`);
  };

  return {
    async seal(subject, values) {
      const keyring = await keyringFor(subject);
      // What is sealed is not looked into again, so it must not pass for a reference once it is opened.
      if (!subject.purpose && values.some(hasReservedKey))
        refuse('invalid', `A sensitive value cannot have a key that Pawl reserves: ${RESERVED_KEYS.join(', ')}`);
      return values.map((value) => keyring.sealText(value));
    },
    async open(subject, sealed) {
      const keyring = await keyringFor(subject);
      const values = sealed.map((text) => keyring.openText(text));
      if (values.length > 0) await logOpening(call, subject.stack);
      return values;
    },
    async storedResources(stack) {
      permit(stack);
      requireUnlimited(scope, 'Reading what is stored');
      return (await resources(runtime, stack).all()).flatMap(({ desired: { name }, current }) =>
        current ? [{ name, cloud: current.place.cloud, outputs: current.outputs }] : [],
      );
    },
    async awaitResult(stack, requestId, waits) {
      permit(stack);
      await awaitResult(runtime, stack, requestId, waits);
    },

    attend: async (command) => (await attendanceOf(command)).renew(name === undefined ? 0 : OUTAGE_MS),
    leave: async (command) => (await attendanceOf(command)).leave(),
    localTasks: async (command) => (await attendanceOf(command)).tasks(),
    beginTask: async (command, task) => (await attendanceOf(command)).begin(task),
    finishTask: async (command, task, result) => (await attendanceOf(command)).finish(task, result),
    async localInstances(stack, names) {
      permit(stack);
      return localInstances(runtime, stack, names);
    },
    async localValues(stack, wanted, revision) {
      permit(stack);
      // Somebody with more rights may have had this stack read another's sensitive outputs.
      const mayOpen = ({ kind, id }: { kind: string; id: string }): boolean => kind !== STACK_KIND || covers(scope, id);
      const values = await localValues(runtime, stack, wanted, { revision, checkSecret, mayOpen });
      if (values.some(({ isSensitive }) => isSensitive)) await logOpening(call, stack);
      return values;
    },
  };
}

function hasReservedKey(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([key, item]) => RESERVED_KEYS.includes(key) || hasReservedKey(item));
}
