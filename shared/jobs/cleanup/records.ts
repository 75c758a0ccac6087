import { DAY, type Diagnostic, digest, type JsonObject } from '../../base/index.ts';
import {
  alarms,
  type Binding,
  FORMAT,
  type Origin,
  type Runtime,
  type Sending,
  SWEEP_STACK,
  Table,
} from '../../engine/index.ts';
import type { Observed, Place } from '../../sdk/index.ts';
import { overwrite } from '../common.ts';
import type { Rules, SweepOptions } from './policy.ts';

/** The name under which orphans appear among the policies. */
export const ORPHANS = 'orphans';

/** How long a report can be read and approved. */
export const KEEP_REPORT_MS = 7 * DAY;

/** Starts the name of each stack that keeps a copy of what a policy deleted. */
export const SNAPSHOT_STACK = 'swept-';

/** The name stands for the state of the source, so it also tells whether the copy is still a true one. */
export const snapshotStack = (key: string, touched: string): string =>
  `${SNAPSHOT_STACK}${digest(key, touched).slice(0, 12)}`;

/** A project and region in which one provider's kinds are listed. */
export interface Site {
  provider: string;
  place: Place;
  /** The policies that look here. */
  policies: string[];
}

export interface Tally {
  matches: number;
  gb: number;
  /** What it would have matched and leaves alone, by reason. */
  kept: Record<string, number>;
  /** The numbers of its exemptions that fitted something. */
  exemptions?: number[];
  /** Why it deletes nothing in this run. */
  stopped?: string;
}

export type Drift = { stack: string; changes: number; resources: string[]; mending: boolean; reason?: string };

/** One sweep. Its findings are in pages of their own, so this does not grow with them. */
export interface Run {
  id: string;
  origin: Origin;
  options: Omit<SweepOptions, keyof Rules>;
  rules: Rules;
  /** The rules came with the request, and are not the operator's. */
  ownRules: boolean;
  scheduled: boolean;
  /** Where its sender meant each policy to look, and the worker that takes its steps for as long as it lives. */
  binding?: Binding;
  worker?: string;
  stage: 'queued' | 'survey' | 'scan' | 'act' | 'drift' | 'announce' | 'done';
  /** Only a message with this number may take the next step. */
  seq: number;
  /** Where the stage has come to. Each stage has its own shape. */
  cursor?: JsonObject;
  /** Failed reads in a row. */
  errors: number;
  startedAt: number;
  updatedAt: number;
  sites: Site[];
  /** How many chunks of references it has stored. */
  chunks: number;
  /** As in the store's `Trust`. */
  bornAt: number;
  resumedAt?: number;
  wokeAt?: number;
  /** It is the first to read the cloud since Pawl was down. */
  followsSilence?: boolean;
  /** Why cleanup is on hold, and whether a read failed. Either keeps it from deleting. */
  hold?: string;
  isPartial?: boolean;
  /** The scan came to its end, and noted which exemptions fitted. */
  isScanned?: boolean;
  /** Kinds that a cloud does not offer, or not to this user. */
  unlisted?: string[];
  /** The number of its next page of findings. */
  pages: number;
  tallies: Record<string, Tally>;
  /** How many findings there are in each state, once they have been acted on. */
  states: Partial<Record<State, number>>;
  freesGb: number;
  /** Orphans that this store cannot have made, and what other installations marked. */
  unexplained: number;
  strangers: Record<string, number>;
  expired: string[];
  /** Its requests to destroy or mend stacks, and the stacks whose snapshots it is waiting for. */
  asked: { stack: string; origin: Origin }[];
  copying?: string[];
  drift: Drift[];
  problems: Diagnostic[];
  /** Stands for what it found, so that a schedule does not announce the same thing each hour. */
  fingerprint: string;
}

/**
 * - `reported`: nothing will be done. `would_delete`: a sweep that acts would mark or delete it.
 * - `marked`: it goes after `delete_after`. `kept`: the last check, or the cloud, stopped the delete.
 */
export type State = 'reported' | 'would_delete' | 'marked' | 'snapshotting' | 'deleting' | 'deleted' | 'kept';

export interface Finding {
  /** The key of its `Watch`. */
  key: string;
  site: number;
  kind: string;
  id: string;
  name: string;
  policy: string;
  /** Why it matches. */
  reason: string;
  gb: number;
  /** What an orphan's mark says. */
  stack?: string;
  resource?: string;
  state?: State;
  deleteAfter?: number;
  /** When the snapshot or the delete was decided on, and when it was last asked for. */
  since?: number;
  askedAt?: number;
  /** The stack that holds its snapshot. */
  snapshot?: string;
  /** What became of it. */
  note?: string;
}

/** What one step of the scan found. The first to be stored counts, so a step that runs twice counts once. */
export interface Page {
  findings: Finding[];
  tallies: Record<string, Tally>;
  unexplained: number;
  strangers: Record<string, number>;
  /** Another installation that has something older than this store. */
  elder?: string;
  /** What it adds to the run's references. */
  references?: string[];
  next?: JsonObject;
}

/** What sweeps remember of one resource. */
export interface Watch {
  firstSeen: number;
  freeSince?: number;
  /** What its kind's `touched` gave when it was last seen free. */
  touched?: string;
  /** When each rule marked it, and in which run. `wokeAt` is the last silence after which it was announced again. */
  marks: Record<string, { at: number; run: string; wokeAt?: number; notBefore?: number }>;
  sparedBy?: string;
  /** What a spared resource is called, so that it can be let go again. */
  called?: { id: string; name: string };
  until?: number;
}

/** Permission to delete one resource for a short while. */
export interface Order {
  run: string;
  policy: string;
  key: string;
  place: Place;
  /** The stack that holds the copy, if the policy asks for one. */
  snapshot?: string;
  until: number;
}

type Stored = Pick<Runtime, 'store'>;

export const runs = ({ store }: Stored): Table<Run> => new Table(store, 'sweeps');
export const pages = ({ store }: Stored, run: string): Table<Page> => new Table(store, `findings/${run}`);
export const watches = ({ store }: Stored): Table<Watch> => new Table(store, 'watches');
export const orders = ({ store }: Stored): Table<Order> => new Table(store, 'orders');
/** Run ids under `running` and `latest`, and what was last announced. */
export const notes = ({ store }: Stored): Table<string> => new Table(store, 'sweep-notes');
/** When something was last unspared, under `last`. It is no note, since chat may write it. */
export const unspared = ({ store }: Stored): Table<number> => new Table(store, 'unspared');

export const numbered = (index: number): string => String(index).padStart(6, '0');

/** A name can be used again, so the time of creation is part of the key. */
export function watchKey(kind: string, { project, region }: Place, { id, createdAt }: Observed): string {
  return digest(kind, project, region, id, createdAt);
}

/** The message for a run's next step. */
export function stepOf({ id, seq }: { id: string; seq?: number }, delayMs?: number): Sending {
  return { queue: 'sweep', message: { format: FORMAT, type: 'sweep', stack: SWEEP_STACK, run: id, seq }, delayMs };
}

/** Has `recover` wake the run if no message comes. */
export function setRunAlarm(runtime: Stored, id: string, at: number): Promise<void> {
  return overwrite(alarms(runtime), `run/${id}`, { at, sending: stepOf({ id }) }, at);
}
