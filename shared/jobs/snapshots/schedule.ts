// What the store holds of one resource's schedule, and what follows from that alone.

import { type Diagnostic, HOUR, type JsonObject, MINUTE } from '../../base/index.ts';
import {
  type Alarm,
  alarms,
  type DesiredState,
  FORMAT,
  type Instance,
  managedKind,
  type ResourceRecord,
  type Row,
  type Runtime,
} from '../../engine/index.ts';

/** One snapshot, from before its create until it has gone. The engine does the work, on a record in a nested stack. */
export interface Entry extends Pick<DesiredState, 'logicalId' | 'kind' | 'action' | 'revision' | 'time'> {
  /** The nested stack. */
  stack: string;
  /** The `sourceOf` the instance that it was taken of. */
  source: string;
  /** When it was asked for or, once it is good, taken. */
  at: number;
  /** The rest of its desired state, until it is good. */
  wanted?: Pick<DesiredState, 'spec' | 'cloud' | 'place' | 'import' | 'scope'>;
  good?: { id: string; token: string };
  hasFailed?: boolean;
  /** The schedule's `keep` when it was asked for. */
  keep?: number;
  /** A volume that was made from it, and for which it is kept. */
  usedBy?: string;
  /** The revision of the request for which it is to go. */
  askedBy?: number;
}

/** It is its own alarm, so one compare-and-set decides between a new snapshot and the resource's delete. */
export interface Schedule extends Alarm {
  stack: string;
  logicalId: string;
  entries: Entry[];
  /** Nothing is due before the period was set, or the instance made. */
  since: number;
  everyMs?: number;
  source?: string;
  /** The last `at` that was given out. */
  askedAt?: number;
  /** What has gone wrong since the last good snapshot. One that `isFinal` raises the alert at once. */
  trouble?: Pick<Diagnostic, 'code' | 'message'> & { isFinal: boolean; tries: number; tryAt: number };
  /** When the last alert event went out. */
  toldAt?: number;
  /** An event that has yet to be sent. */
  news?: { what: string; data: JsonObject };
  /** A create or a delete is under way, and getting on. */
  isBusy?: boolean;
}

export type Overdue = { since: string; reason: string };

const PREFIX = 'snapshots/';
const PATIENCE = { leastMs: 15 * MINUTE, mostMs: HOUR };

const idOf = (stack: string, logicalId: string): string => `${PREFIX}${stack}/${logicalId}`;

export async function readSchedule(
  runtime: Runtime,
  stack: string,
  logicalId: string,
): Promise<Row<Schedule> | undefined> {
  return (await alarms(runtime).get(idOf(stack, logicalId))) as Row<Schedule> | undefined;
}

/** Compare-and-set. Undefined if somebody else wrote first. */
export function saveSchedule(runtime: Runtime, schedule: Schedule, version?: string): Promise<Row<Alarm> | undefined> {
  const { stack, logicalId, at } = schedule;
  return alarms(runtime).put(idOf(stack, logicalId), schedule, version, at);
}

/** Those of one stack, or of all. */
export async function listSchedules(runtime: Runtime, stack?: string): Promise<Schedule[]> {
  const from = stack === undefined ? PREFIX : idOf(stack, '');
  const schedules: Schedule[] = [];
  for await (const { id, value } of alarms(runtime).scan(from, 8)) {
    if (!id.startsWith(from)) break;
    schedules.push(value as Schedule);
  }
  return schedules;
}

export function newSchedule(stack: string, logicalId: string, now: number): Schedule {
  // With no `stack` in its message, a command that works on the stack does not take it.
  const message = { format: FORMAT, type: 'snapshots', schedule: { stack, logicalId } } as const;
  return { stack, logicalId, entries: [], since: now, sending: { queue: 'sweep', message } };
}

/** Tells an instance from its successor, which has the same id where that is a name. */
export function sourceOf(runtime: Runtime, { kind, id, token }: Instance): string {
  return managedKind(runtime, kind).identity === 'token' ? id : token;
}

export const isGood = ({ good, action }: Entry): boolean => good !== undefined && action === 'apply';

/** Newest first. */
export function goodOf(entries: Entry[], source: string): Entry[] {
  return entries.filter((entry) => isGood(entry) && entry.source === source).sort((a, b) => b.at - a.at);
}

/** The instance that the record wants snapshots of. It has none before its create is over. */
export function scheduledInstance({ desired, current }: ResourceRecord): Instance | undefined {
  return desired.snapshots && current?.reached === 'converged' ? current : undefined;
}

/** The start of the first period that has no snapshot. Periods are fixed, so one that is late delays no other. */
export function dueAt(runtime: Runtime, schedule: Schedule, record: ResourceRecord): number | undefined {
  const instance = scheduledInstance(record);
  const { everyMs } = record.desired.snapshots ?? {};
  if (!instance || !everyMs) return undefined;
  const [newest] = goodOf(schedule.entries, sourceOf(runtime, instance));
  return Math.max(schedule.since, newest ? (Math.floor(newest.at / everyMs) + 1) * everyMs : 0);
}

/** A snapshot is overdue as soon as a try has failed, or else when it is well past its time. */
export function overdueOf(runtime: Runtime, schedule: Schedule, record: ResourceRecord): Overdue | undefined {
  const due = dueAt(runtime, schedule, record);
  if (due === undefined) return undefined;
  const { trouble, everyMs = 0, isBusy } = schedule;
  const patienceMs = trouble?.isFinal ? 0 : Math.min(Math.max(everyMs, PATIENCE.leastMs), PATIENCE.mostMs);
  const now = runtime.clock.now();
  if (now < due + patienceMs) return undefined;
  const isUnheard = now > (schedule.at ?? now) + PATIENCE.leastMs;
  const why = isUnheard ? 'Nothing is running to make it' : isBusy ? 'It is late, and under way' : 'It is not made yet';
  const otherwise = record.phase === 'ready' || isUnheard ? why : `${record.desired.name} is ${record.phase}`;
  return { since: new Date(due).toISOString(), reason: trouble?.message ?? otherwise };
}
