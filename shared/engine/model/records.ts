import { copy, type Diagnostic, type Json, type JsonObject } from '../../base/index.ts';
import type { Place, Reference } from '../../sdk/index.ts';
import type { AuditEntry, Logged } from './audit.ts';
import type { OutboundEvent } from './message.ts';
import type { Phase } from './phases.ts';
import type { Sending } from './ports.ts';
import type { Condition, DesiredResource, Origin } from './request.ts';
import type { Roll, RollProgress } from './rolls.ts';

export interface Dependency {
  name: string;
  logicalId: string;
  /** The revision that the needed resource must have reached, so that two applies never mix. */
  revision: number;
}

/** What is wanted of one resource. A revision is a list of these, and each is copied to its resource's record. */
export interface DesiredState extends Omit<DesiredResource, 'dependencies' | 'movedFrom'> {
  /** The record's key. It is the resource's first name, and stays when the resource is renamed. */
  logicalId: string;
  action: 'apply' | 'delete' | 'forget';
  /** The revision that last asked for it, with that request and its time. */
  revision: number;
  origin: Origin;
  time: number;
  dependencies: Dependency[];
  allowDelete?: boolean;
  unattended?: boolean;
  /** Release its holders first. */
  detach?: boolean;
  /** The request named it by its cloud id, which stands in for the mark. */
  byId?: boolean;
  /** A sweep asked for the delete, and this order of its must still stand. */
  order?: string;
  /** The limits of whoever wrote this spec, or asked for this delete. */
  scope?: JsonObject;
  /** Where its sender's settings would make it, and the fingerprints of the secrets that they gave it. */
  place?: Place;
  secrets?: Record<string, string>;
  /** The tokens of the instances that a request has asked to replace. */
  replace?: string[];
  /** The plan that was agreed to did not replace it. */
  keep?: boolean;
  /** Its sender needs approval for a restart, and the plan showed none. */
  keepRunning?: boolean;
  /** The ids that the plan showed to go along with it. Left out, there was no plan. */
  mayTake?: string[];
  fresh?: boolean;
  /** Where the store lacks it, the cloud may still have it under one of these names. */
  formerNames?: string[];
  roll?: Roll;
  /** It lists the nodes of these blocks in a pool, and keeps up with their rolls. */
  follows?: string[];
}

/** A resource in the cloud, or one that a create may have made. */
export interface Made {
  kind: string;
  token: string;
  place: Place;
  /** The spec as last sent, without secrets, with digests for long texts, and with each sensitive field sealed. */
  applied: JsonObject;
  /** What its kind generated for the create call. Each sensitive value is sealed. */
  generated?: JsonObject;
  /** The instances that it relies on, as `logicalId@token`. They outlive it, whatever the manifest says now. */
  uses: string[];
  revision: number;
  /** What its `replaceTriggers` named, when it was made or last equalled its spec. */
  triggers?: Triggers;
  local?: LocalState;
}

/** How far an instance's steps on the user's machine have come. No request can set any of it. */
export interface LocalState {
  /** Left out once they are done. Past `due` the instance is tainted, unless its command still finishes them. */
  create?: 'due' | 'running' | 'failed';
  /** The revision in which they began. */
  revision?: number;
  /** The run of the command that began them, so that it may say so twice. */
  command?: string;
  skipped?: boolean;
  /** It has steps to take before it is deleted. */
  destroy?: boolean;
  /** A digest of its name and spec, as a command last applied them from its own configuration. */
  confirmed?: string;
  /** With `destroy`: by field, the long texts of which its spec has only a digest. */
  texts?: JsonObject;
}

export type LocalActivity = 'create' | 'confirm' | 'destroy';

/** A command is at hand for the local steps of its request, until then. */
export interface Presence {
  until: number;
  /** Left out until the request is accepted. */
  revision?: number;
}

/**
 * By a digest of the logical id and the path: that record's `changes`, and a digest of the output, which is sealed if
 * the output is.
 */
export type Triggers = Record<string, { changes: number; value?: Json }>;

export interface Instance extends Made {
  id: string;
  /** `duplicate` is from a late create; `owned` goes with another that was deleted; `named` is by id. */
  source: 'created' | 'imported' | 'lookup' | 'named' | 'duplicate' | 'owned';
  outputs: JsonObject;
  /** By field and compressed, the long texts of which `applied` has only a digest. None is sensitive. */
  packedTexts?: string;
  /** The furthest that it has ever come. Once `running` it may hold data; once `converged` its create is over. */
  reached?: 'running' | 'converged';
  /** It was taken back by its mark, and was made about then. A request from before that knew nothing of it. */
  madeAt?: number;
  /** When the last call of an update that rebuilds it was sent. */
  rebuildSentAt?: number;
  /** It was recovered by its mark, so `applied` is not what its manifest said, and `uses` may lack what it uses. */
  recovered?: boolean;
  /** The revision whose `createFirst` deposed it. Until a successor is ready, a later one starts from it again. */
  deposedBy?: number;
  /** A delete may be on its way, so there is no going back. */
  deleteSent?: boolean;
  /** What the cloud deletes along with it, and no stack manages. */
  takesWith?: Reference[];
  /** The record whose delete was about to take it along. */
  carrier?: { stack: string; logicalId: string; id: string };
  /** For each list that the cloud does not show and that may be half changed: every entry that it may hold. */
  unsettled?: Record<string, Json[]>;
  /** For a built-in kind that takes time: when its create ends or, once `deleteSent`, its delete. */
  until?: number;
  /** The names of its holders at the last look. */
  holders?: string[];
}

/** A create whose outcome is not known. */
export interface PendingCreate extends Made {
  settleAt: number;
  /** A default name may carry it, and the name may be the only way to find what was made. */
  generation?: number;
  /** It was absent after `settleAt`. It is still looked for now and then. */
  settled?: boolean;
}

export type Activity = 'create' | 'update' | 'detach' | 'delete';

export interface Lease {
  id: string;
  worker: string;
  activity: Activity;
  /** The token of the instance or pending create. */
  token: string;
  until: number;
}

/** A change that the cloud has accepted and not finished. */
export interface Operation {
  activity: Activity;
  token: string;
  since: number;
  id?: string;
  /** What `applied` goes back to if the operation fails. */
  undo?: JsonObject;
}

/** A call other than a create whose outcome was never learnt. */
interface PendingCall {
  /** It may land until then. */
  until: number;
  /** A repeat of the same call bears the same request id, until one is answered. */
  unanswered?: { call: string; requestId: string };
}

/** How far the record has come with its desired state. A new revision starts it afresh. */
interface Progress extends RollProgress {
  revision: number;
  activity?: Activity;
  /** When the time-out began. Waiting for another resource does not count. */
  since?: number;
  /** How often each change was sent. */
  tries: Record<string, number>;
  /** Failures in a row. */
  errors?: number;
  /** The dependency or dependent that it waits for. */
  waitingFor?: string;
  /** The parent that its last step found locked. */
  queuedFor?: string;
  /** It must go before its successor is made. These are the successor's outputs that are known already. */
  replacing?: JsonObject;
  /** What went along with its last instance is seen to before a successor is made, as a dependency waits for that. */
  clearing?: boolean;
  /** A deposed instance has become the current one again, which may happen once. */
  tookBack?: boolean;
  /** Holders were found, so `detach` comes before `delete`. */
  held?: boolean;
  detached?: boolean;
  /** It is a group on its way out, and whatever was to be deleted before it has gone. */
  leaversGone?: boolean;
  /** What it waits for its command to do, and for the instance with which token. */
  awaitsCommand?: { activity: LocalActivity; token: string };
  /** Why the command could not do that. */
  localError?: string;
  /** It equals its spec, and dependents may use it. */
  converged?: boolean;
  /** Settled pending creates were looked for again. */
  searched?: boolean;
  finished?: boolean;
  /** It has been failed, blocked or stuck, so the stack may have been summed up too soon. */
  wasTroubled?: boolean;
  toldStuck?: boolean;
}

/** What must be sent because of a write. It is stored with that write, and cleared once sent. */
interface Outbox {
  events: OutboundEvent[];
  audit?: AuditEntry[];
  /** Records to enqueue: these logical ids, every dependent, and the stack. */
  logicalIds?: string[];
  dependents?: boolean;
  stack?: 'enqueue' | 'recheck';
}

export interface StepEntry {
  at: number;
  revision: number;
  phase: string;
  note: string;
  actor?: string;
}

/** What stacks and resources share. */
export interface Reconciled {
  stack: string;
  /** Only a message with this number may take the next step. */
  seq: number;
  updatedAt: number;
  /** When to wake it if no message has come. */
  due?: number;
  outbox?: Outbox;
  history: StepEntry[];
}

export interface ResourceRecord extends Reconciled {
  desired: DesiredState;
  progress: Progress;
  phase: Phase;
  error?: Diagnostic;
  warnings?: string[];
  current?: Instance;
  /** Instances still to be deleted: earlier generations, duplicates, and what a deleted instance owned. */
  deposed: Instance[];
  pendingCreates: PendingCreate[];
  generation: number;
  /** It grows with each update and each replacement, for the resources that those trigger. */
  changes?: number;
  /** Where its last instance was, so that a successor is made there too. */
  place?: Place;
  /** The `import` that was carried out. */
  imported?: string;
  lease?: Lease;
  operation?: Operation;
  pendingCall?: PendingCall;
  /** The parent whose lock it holds. */
  parentLock?: string;
  /** A job may keep a nested stack for it, which must be seen to before it leaves. */
  hasNested?: boolean;
  /** The block in whose roll it has a turn. That outlasts a revision, as its node may still be down. */
  turn?: string;
}

export type StackPhase = 'working' | 'ready' | 'failed' | 'destroyed';

export interface StackRecord extends Reconciled {
  revision: number;
  /** Where the revision's desired states are stored, and how many of its chunks have reached the resource records. */
  chunks: { id: string; count: number; rolledOut: number };
  origin: Origin;
  /** The times of the last accepted request, and of the last one for the whole stack. Never pruned. */
  time: number;
  wholeTime: number;
  destroy: boolean;
  cloud?: string;
  expiresAt?: number;
  /** The `ttl` of the last apply or extension, and the request for that extension. */
  ttlMs?: number;
  extendedBy?: Origin;
  /** The latest time of an extension's event. An apply that was sent before it does not shorten the stack's life. */
  extendedAt?: number;
  /** From when a token's `max_ttl` counts. */
  lifeBegan?: number;
  drift?: 'report' | 'mend';
  /** How many of the latest revisions only mended drift. */
  mends?: number;
  /** Large ones are in `packedOutputs`, and only their names are here. Read them with `desiredOutputsOf`. */
  desiredOutputs: JsonObject;
  packedOutputs?: string;
  /** The first few addresses that the last apply or destroy was limited to, if it was. */
  targets?: string[];
  /** These three are the last manifest's. */
  deferred?: string[];
  conditions?: Condition[];
  checks?: Condition[];
  outputs: JsonObject;
  /** As of the last summing up: why outputs have no value, the conditions that failed, and the checks that did. */
  outputErrors?: Record<string, string>;
  errors?: Diagnostic[];
  warnings?: string[];
  /** Who made it, and the time of that request's entry in the audit log. */
  made?: { by: string; at: number };
  /** How many resources it manages, and why it has failed. */
  size?: number;
  failure?: string;
  /** What the audit log last said of its request, and the time of its last entry. */
  logged?: Logged;
  loggedAt?: number;
  phase: StackPhase;
  /** Every resource before this logical id has settled. */
  cursor: string;
}

/** What became of a request. It makes a repeat harmless, and tells a publisher the result. */
export type Receipt = { origin: Origin; at: number } & (
  | { accepted: true; stack: string; revision: number }
  | { accepted: false; stack?: string; problems: Diagnostic[]; type?: string; caller?: string }
);

/** Which record a cloud id belongs to. */
export interface Claim {
  stack: string;
  logicalId: string;
}

/** A lookup of another stack's outputs, with the revision in which it last asked for them. */
export interface StackReader extends Claim {
  revision: number;
}

/** Which record may change a parent's children. */
export interface ParentLock extends Claim {
  until: number;
}

/** A message to be sent from `at` on. Without `at` it rests. */
export interface Alarm {
  at?: number;
  sending: Sending;
}

export interface KeptLetter {
  id: string;
  queue?: string;
  body: string;
  reason: string;
  at: number;
  /** The id and time that its queue first gave it, which stand in for those that an event lacks. */
  messageId?: string;
  queuedAt?: number;
  /** A long body is split over several items, under the keys `id`, `id/1` and so on. */
  part?: number;
  parts?: number;
}

const HISTORY_LENGTH = 40;

export function addToHistory(record: Reconciled, entry: StepEntry): void {
  const last = record.history.at(-1);
  const note = entry.note.slice(0, 300);
  if (last?.revision === entry.revision && last.phase === entry.phase && last.note === note) return;
  record.history = [...record.history.slice(1 - HISTORY_LENGTH), { ...entry, note }];
}

export function isSameRecord(one: ResourceRecord, other: ResourceRecord): boolean {
  return one.stack === other.stack && one.desired.logicalId === other.desired.logicalId;
}

/** Whether the stack's revision has reached all its resources' records. */
export function isRolledOut({ chunks }: StackRecord): boolean {
  return chunks.rolledOut >= chunks.count;
}

export function instancesOf(record: ResourceRecord): Instance[] {
  return record.current ? [record.current, ...record.deposed] : record.deposed;
}

/** Everything that the record has, or may be about to have, relies on these. */
export function usesOf(record: ResourceRecord): Set<string> {
  const made = [...instancesOf(record), ...record.pendingCreates.filter((pending) => !pending.settled)];
  return new Set(made.flatMap(({ uses }) => uses));
}

export function useOf(logicalId: string, instance: Instance): string {
  return `${logicalId}@${instance.token}`;
}

export function logicalIdOf(use: string): string {
  return use.slice(0, use.lastIndexOf('@'));
}

export function freshProgress(revision: number): Progress {
  return { revision, tries: {} };
}

/** A copy that a step may change. The desired state and the history are only ever replaced, so they are shared. */
export function draftOf({ desired, history, ...rest }: ResourceRecord): ResourceRecord {
  return { desired, ...copy(rest), history };
}

/** A record whose desired state is newer than its progress has not begun, whatever its last phase was. */
export function hasBegun(record: ResourceRecord): boolean {
  return record.progress.revision === record.desired.revision;
}

export function isTroubled(record: ResourceRecord): boolean {
  return hasBegun(record) && ['failed', 'blocked', 'stuck'].includes(record.phase);
}

export function isWorking(record: ResourceRecord): boolean {
  return !hasBegun(record) || !(record.progress.finished || isTroubled(record));
}
