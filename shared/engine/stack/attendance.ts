// Provisioners and local files, as their command sees them. It learns from the store only whose turn it is.

import { type JsonObject, MINUTE } from '../../base/index.ts';
import { withoutKeys } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import {
  addToHistory,
  hasBegun,
  type Instance,
  instancesOf,
  type LocalActivity,
  type LocalState,
  type ResourceRecord,
} from '../model/records.ts';
import { idIn } from '../resource/generated.ts';
import { Keyring } from '../resource/keyring.ts';
import { confirmationOf, presenceKey } from '../resource/local-steps.ts';
import { concealBuiltin, hasSensitiveContent } from '../resource/outputs.ts';
import { managedKind } from '../runtime/context.ts';
import { enqueueResource, save } from '../runtime/outbox.ts';
import { commands, resources, untilWon } from '../runtime/tables.ts';
import { type InstanceKey, type LocalInstance, localInstanceOf } from './local-values.ts';

/** How long a command that was killed is still waited for. */
const PRESENCE_MS = MINUTE;

export interface LocalTask {
  activity: LocalActivity;
  stack: string;
  name: string;
  /** Its name with no keys. */
  block: string;
  instance: LocalInstance;
  isFile: boolean;
  /** Its successor is there already, by `create_before_destroy`. */
  isDeposed: boolean;
  /** A command applied this very spec under this name, so `self` holds nothing that an event chose. */
  isConfirmed: boolean;
}

export interface LocalResult {
  error?: string;
  warnings?: string[];
  /** Those of a local file. */
  outputs?: JsonObject;
}

type TaskKey = InstanceKey & { activity: LocalActivity };

/** One command's part in one request. Each call may be repeated. */
export class Attendance {
  readonly #runtime: Runtime;
  readonly #stack: string;
  readonly #key: string;
  readonly #command: { id?: string; revision?: number };

  /** `revision` is that of the request, once it is accepted. No task is given out for any other. */
  constructor(runtime: Runtime, stack: string, requestId: string, command: { id?: string; revision?: number } = {}) {
    this.#runtime = runtime;
    this.#stack = stack;
    this.#key = presenceKey(stack, requestId);
    this.#command = command;
  }

  /**
   * Says that the command is at hand. It must be said before the request is sent, and several times a minute.
   * `outageMs` is how long the command may be alive and unable to say so.
   */
  async renew(outageMs = 0): Promise<void> {
    const table = commands(this.#runtime);
    const until = this.#runtime.clock.now() + PRESENCE_MS + outageMs;
    await untilWon(async () =>
      table.put(this.#key, { until, revision: this.#command.revision }, (await table.get(this.#key))?.version, until),
    );
  }

  async leave(): Promise<void> {
    const table = commands(this.#runtime);
    const row = await table.get(this.#key);
    if (row) await table.remove(row);
  }

  async tasks(): Promise<LocalTask[]> {
    return (await resources(this.#runtime, this.#stack).all()).flatMap((record) => this.#taskOf(record) ?? []);
  }

  /** Called before the first provisioner runs. False if none may, as another request or command has come. */
  begin(task: TaskKey): Promise<boolean> {
    const { id, revision } = this.#command;
    return this.#write(task, (record, local) => {
      if (!this.#isOwn(record)) return false;
      if (task.activity !== 'create' || (local.create === 'running' && id !== undefined && local.command === id))
        return true;
      if (local.create !== 'due') return false;
      Object.assign(local, { create: 'running', revision, command: id });
      return true;
    });
  }

  async finish(task: TaskKey, { error, warnings = [], outputs }: LocalResult): Promise<void> {
    if (outputs) {
      const record = (await resources(this.#runtime, this.#stack).get(task.logicalId))?.value;
      const instance = record && instancesOf(record).find((it) => it.token === task.token);
      // Its checksums may be the store's first sensitive value.
      if (instance && hasSensitiveContent(managedKind(this.#runtime, instance.kind), instance.applied))
        await this.#runtime.makeKey?.();
    }
    await this.#write(task, (record, local, instance) => {
      const { activity, token } = record.progress.awaitsCommand ?? {};
      const isOwn = this.#isOwn(record);
      const hasRun = local.create === 'running' && local.revision === this.#command.revision;
      if (!hasRun && !(isOwn && activity === task.activity && token === task.token)) return false;
      local.command = undefined;
      if (outputs && managedKind(this.#runtime, instance.kind).builtin?.isLocal) this.#store(instance, outputs);
      if (error !== undefined) local.create = hasRun ? 'failed' : local.create;
      else if (task.activity === 'destroy') local.destroy = undefined;
      else Object.assign(local, { create: undefined, revision: undefined });
      if (!isOwn) return true;
      if (error === undefined && task.activity !== 'destroy')
        local.confirmed = confirmationOf(record.desired, instance);
      Object.assign(record.progress, { awaitsCommand: undefined, localError: error });
      if (warnings.length > 0) record.warnings = [...(record.warnings ?? []), ...warnings].slice(-10);
      const entry = { at: this.#runtime.clock.now(), revision: record.progress.revision, phase: record.phase };
      for (const note of warnings) addToHistory(record, { ...entry, note });
      return true;
    });
  }

  #store(instance: Instance, outputs: JsonObject): void {
    const keyring = new Keyring(this.#runtime, this.#stack);
    const spec = { stored: instance.applied, opened: keyring.open(instance.applied), keyring };
    instance.outputs = concealBuiltin(managedKind(this.#runtime, instance.kind), outputs, spec);
    instance.id = idIn(instance.outputs);
  }

  #isOwn(record: ResourceRecord): boolean {
    return record.desired.revision === this.#command.revision && hasBegun(record) && !record.progress.finished;
  }

  #taskOf(record: ResourceRecord): LocalTask | undefined {
    const { desired, progress, current } = record;
    const { activity, token } = progress.awaitsCommand ?? {};
    const instance = instancesOf(record).find((it) => it.token === token);
    if (!activity || !instance || !this.#isOwn(record)) return undefined;
    return {
      activity,
      stack: this.#stack,
      name: desired.name,
      instance: localInstanceOf(desired.logicalId, instance),
      block: withoutKeys(desired.name),
      isFile: managedKind(this.#runtime, instance.kind).builtin?.isLocal === true,
      isDeposed: instance !== current && desired.createFirst === true,
      isConfirmed: instance.local?.confirmed === confirmationOf(desired, instance),
    };
  }

  async #write(
    { logicalId, token }: InstanceKey,
    change: (record: ResourceRecord, local: LocalState, instance: Instance) => boolean,
  ): Promise<boolean> {
    const table = resources(this.#runtime, this.#stack);
    const written = await untilWon(async () => {
      const row = await table.get(logicalId);
      const instance = row && instancesOf(row.value).find((it) => it.token === token);
      if (!row || !instance?.local || !change(row.value, instance.local, instance)) return null;
      return save(this.#runtime, table, row, row.value);
    });
    if (written && !written.value.progress.awaitsCommand)
      await this.#runtime.queue.send([enqueueResource(written.value)]);
    return written !== null;
  }
}
