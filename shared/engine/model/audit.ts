import type { Json, JsonObject } from '../../base/index.ts';

/** Who did something. */
export type Who = {
  /** The token or person, as Pawl has verified it. Missing for Pawl itself, and for whoever reaches its store or queue. */
  caller?: string;
  /** Whom the sender says that it acts for. */
  actor?: string;
};

export type AuditChange = {
  resource: string;
  kind: string;
  action: 'create' | 'update' | 'replace' | 'delete' | 'import' | 'rename' | 'forget' | 'detach' | 'mend';
  id?: string;
  moved_from?: string;
  reason?: string;
  /** The ids of what the cloud deletes along with it. */
  also_deletes?: string[];
  fields?: { field: string; from?: Json; to?: Json }[];
};

/** What an entry says. None of it is sensitive, and all of it fits in a few KiB. */
export type AuditFacts = Who & {
  /** The request's type, or an operator's act such as `pawl.output.reveal`. */
  type: string;
  outcome: 'waiting' | 'approved' | 'accepted' | 'rejected' | 'done' | 'failed' | 'superseded';
  stack?: string;
  revision?: number;
  /** The same in every entry about one request. */
  request?: { source: string; id: string };
  reason?: string;
  details?: JsonObject;
  /** How many changes there are of each action. */
  counts?: Record<string, number>;
  /** All of them or, with `more_changes`, the first few without their fields. */
  changes?: AuditChange[];
  /** Where the whole list is stored. */
  more_changes?: { id: string; parts: number };
};

/** Its id sorts newest first. */
export type AuditEntry = { id: string; time: string } & AuditFacts;

/** An entry that has been given its time. Without `entry`, it is in the log. */
export type AuditIntent = { until: number; entry?: AuditEntry };

/** What a stack's record keeps, to log the result of its last request. */
export interface Logged extends Who {
  type: string;
  outcome: AuditFacts['outcome'];
}
