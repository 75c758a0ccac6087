// What is stored of the requests of a token with `needs_approval`.

import * as z from 'zod';
import { DAY, digest, type Json, MINUTE, mapSome, pack, refuse, unpack } from '../../base/index.ts';
import {
  type Alarm,
  alarms,
  FORMAT,
  messageIn,
  messageSchema,
  type Origin,
  type Row,
  type Runtime,
  type Sending,
  Table,
} from '../../engine/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import type { Approval, ApprovalState, BriefChange } from './types.ts';

export const LAPSE_MS = DAY;
/** For each token. */
export const MOST_WAITING = 50;
/** How often an open request is looked at, in case a message about it was lost. */
export const LOOK_MS = MINUTE;
/** As long as a receipt. */
const KEEP_MS = 30 * DAY;
const PART_LENGTH = 200_000;
const MOST_TEXT_BYTES = 256 * 2 ** 20;
const ALARMS = 'approval/';

/** Where a large value is stored. */
interface Text {
  id: string;
  parts: number;
}

/** One plan of a request, as it was put to the approvers. */
export interface Ask {
  number: number;
  at: number;
  stack: string;
  type: string;
  /** Digests of the plan, and of each reason with all its names. */
  planDigest: string;
  reasonDigests: string[];
  reasons: string[];
  changes: BriefChange[];
  totalChanges: number;
  fingerprint: string;
  plan: Text;
  /** The event, as it was delivered. */
  delivery: Text;
  alarm: string;
}

/** Each change of `state` is one compare-and-set, which decides every race about the request. */
export interface ApprovalRecord {
  origin: Origin;
  sender: string;
  /** As the audit log names the sender. */
  caller?: string;
  /** Of the event's text. Another event under the same id is not this request. */
  eventDigest: string;
  /** `admitted`: intake has compared the plan, and may store the request on top of `basis`. */
  state: ApprovalState | 'admitted';
  basis?: { stack: string; version?: string };
  /** Left out if it needs no approval. */
  ask?: Ask;
  decision?: { name?: string; caller?: string; actor: string; at: number; comment?: string };
  /** The last state that was logged and announced. */
  announced?: 'waiting' | 'approved';
}

export type Asked = ApprovalRecord & { ask: Ask };

/** "Look at this request now." */
const approvalMessageSchema = messageSchema('approval', {
  key: z.string().regex(/^[\da-f]{16}$/),
  alarm: z.string().startsWith(ALARMS).max(100),
});
type ApprovalMessage = z.output<typeof approvalMessageSchema>;
export type Look = Pick<ApprovalMessage, 'key' | 'alarm'>;

declare module '../../engine/index.ts' {
  interface Messages {
    approval: { queue: 'intake'; message: ApprovalMessage };
  }
}

export const approvals = ({ store }: Runtime): Table<ApprovalRecord> => new Table(store, 'approvals');
const texts = ({ store }: Runtime): Table<{ packed: string }> => new Table(store, 'approval-texts');

export const keyOf = ({ source, id }: Origin): string => digest('approval', source, id).slice(0, 16);

export const isAsked = (record: ApprovalRecord | undefined): record is Asked => record?.ask !== undefined;

export function saveApproval(
  runtime: Runtime,
  record: ApprovalRecord,
  version: string | undefined,
): Promise<Row<ApprovalRecord> | undefined> {
  const due = runtime.clock.now() + (record.ask ? KEEP_MS : DAY);
  return approvals(runtime).put(keyOf(record.origin), record, version, due);
}

export function lookAt({ key, alarm }: Look): Sending {
  return { queue: 'intake', message: { format: FORMAT, type: 'approval', key, alarm } };
}

/** An event may be large, and is not parsed for this. */
export function approvalMessageIn(body: string): Look | undefined {
  return body.length < 500 ? messageIn(approvalMessageSchema, body) : undefined;
}

export async function writeText(runtime: Runtime, key: string, value: unknown): Promise<Text> {
  const packed = pack(value as Json);
  const text = { id: `${key}/${digest(packed)}`, parts: Math.ceil(packed.length / PART_LENGTH) };
  const due = runtime.clock.now() + KEEP_MS;
  await mapSome([...partsOf(text).entries()], ([part, id]) => {
    const slice = packed.slice(part * PART_LENGTH, (part + 1) * PART_LENGTH);
    return texts(runtime).put(id, { packed: slice }, undefined, due);
  });
  return text;
}

/** Undefined once the request is over. */
export async function readText<T>(runtime: Runtime, text: Text): Promise<T | undefined> {
  const rows = await mapSome(partsOf(text), (id) => texts(runtime).get(id));
  if (rows.includes(undefined)) return undefined;
  return unpack(rows.map((row) => row?.value.packed).join(''), MOST_TEXT_BYTES) as T;
}

export async function removeTexts(runtime: Runtime, key: string): Promise<void> {
  for await (const row of texts(runtime).scan(`${key}/`, 4)) {
    if (!row.id.startsWith(`${key}/`)) return;
    await texts(runtime).remove(row);
  }
}

function partsOf({ id, parts }: Text): string[] {
  return Array.from({ length: parts }, (_, part) => `${id}/${part}`);
}

function keyIn({ value }: Row<Alarm>): string {
  return (value.sending.message as ApprovalMessage).key;
}

/** Undefined once the request is over, as its id may then be another's. */
export async function ownAlarm(runtime: Runtime, { key, alarm }: Look): Promise<Row<Alarm> | undefined> {
  const row = await alarms(runtime).get(alarm);
  return row && keyIn(row) === key ? row : undefined;
}

/** Each open request has an alarm, so those are also their index. */
async function alarmsUnder(runtime: Runtime, prefix: string): Promise<Row<Alarm>[]> {
  const rows: Row<Alarm>[] = [];
  for await (const row of alarms(runtime).scan(prefix, 16)) {
    if (!row.id.startsWith(prefix)) break;
    rows.push(row);
  }
  return rows;
}

/** A token has only so many ids for alarms, which bounds its requests however many come at once. */
export async function takeAlarm(runtime: Runtime, sender: string, key: string): Promise<string> {
  const prefix = `${ALARMS}${digest(sender)}/`;
  const taken = await alarmsUnder(runtime, prefix);
  const own = taken.find((row) => keyIn(row) === key);
  if (own) return own.id;
  const at = runtime.clock.now() + LOOK_MS;
  for (let number = 0; number < MOST_WAITING; number++) {
    const id = prefix + number;
    if (taken.some((row) => row.id === id)) continue;
    const table = alarms(runtime);
    const row =
      (await table.put(id, { at, sending: lookAt({ key, alarm: id }) }, undefined, at)) ?? (await table.get(id));
    if (row && keyIn(row) === key) return id;
  }
  return refuse('busy', `This token has ${MOST_WAITING} requests waiting for approval. Withdraw one first`);
}

/** Those that wait, or are approved and have yet to be accepted. Oldest first. */
export async function openApprovals(runtime: Runtime): Promise<Asked[]> {
  const keys = new Set((await alarmsUnder(runtime, ALARMS)).map(keyIn));
  const records = await mapSome([...keys], async (key) => (await approvals(runtime).get(key))?.value);
  return records
    .filter(isAsked)
    .filter((record) => ['waiting', 'approved'].includes(stateOf(record, runtime.clock.now())))
    .sort((a, b) => a.ask.at - b.ask.at);
}

/** It has lapsed from its time on, whether or not a worker has stored that. */
export function stateOf({ state, ask }: Asked, now: number): ApprovalState {
  if (state === 'admitted') return 'approved';
  return state === 'waiting' && now >= ask.at + LAPSE_MS ? 'lapsed' : state;
}

export function described(record: Asked, now: number): Approval {
  const { origin, sender, ask, decision } = record;
  const time = (at: number): string => new Date(at).toISOString();
  return {
    id: `${keyOf(origin)}-${ask.number}`,
    state: stateOf(record, now),
    type: ask.type,
    stack: isAdHoc(ask.stack) ? undefined : ask.stack,
    asked_by: origin.actor ?? sender,
    asked_at: time(ask.at),
    lapses_at: time(ask.at + LAPSE_MS),
    asked_again: ask.number > 1 || undefined,
    reasons: ask.reasons,
    changes: ask.changes,
    total_changes: ask.totalChanges,
    ...(decision && { decided_by: decision.actor, decided_at: time(decision.at), comment: decision.comment }),
  };
}
