import type { Origin, Plan, PlannedChange } from '../../engine/index.ts';

export type ApprovalState = 'waiting' | 'approved' | 'rejected' | 'withdrawn' | 'lapsed';

/** A change without its fields, and so with no value of a spec. */
export type BriefChange = Pick<PlannedChange, 'resource' | 'kind' | 'action' | 'id' | 'disruption' | 'destroys_data'>;

/** A request that needs a second person, as an event or a list tells of it. */
export type Approval = {
  /** Names the request and one plan of it. Its last number grows each time that the request is asked again. */
  id: string;
  state: ApprovalState;
  /** The event's type. */
  type: string;
  /** Left out for a sweep, and for a resource that no stack manages. */
  stack?: string;
  asked_by: string;
  asked_at: string;
  lapses_at: string;
  /** It was approved, and its plan had changed by then. */
  asked_again?: boolean;
  /** Why it waits, in sentences. */
  reasons: string[];
  /** The first few of `total_changes`, with those that need approval first. */
  changes: BriefChange[];
  total_changes: number;
  decided_by?: string;
  decided_at?: string;
  comment?: string;
};

export interface ListedApproval extends Approval {
  /** As its asker gave it, to ask for its `result`. */
  request: Origin;
  may_approve: boolean;
  /** Only for its asker, who knows by it that an event asks for the same. See `fingerprintOf`. */
  fingerprint?: string;
}

export interface PlannedApproval extends ListedApproval {
  /** Until the request is over, and not for a token that may neither write nor approve. */
  plan?: Plan;
}

export interface Deciding {
  /** An approval's `id`. To reject or withdraw, the id of the request's event does too. */
  id: string;
  actor?: string;
  comment?: string;
}
