import type { Diagnostic, JsonObject } from '../base/index.ts';
import type { Located, Sought } from '../config/terraform/state/locate.ts';
import type { Entry } from '../config/terraform/state/read.ts';
import type { LeftOut } from '../config/terraform/state/survey.ts';
import type {
  AuditChange,
  AuditEntry,
  HistoryEntry,
  Origin,
  Plan,
  PlannedChange,
  ResourceDiagnostic,
  StackPhase,
  StackStatus,
  StackSummary,
  StepEntry,
} from '../engine/index.ts';
import type { CheckReport } from '../jobs/check/records.ts';
import type { Run } from '../jobs/cleanup/records.ts';
import type { Report } from '../jobs/cleanup/report.ts';
import type { Approval, Deciding, ListedApproval, PlannedApproval } from './approvals/types.ts';
import type { FolderService } from './folders.ts';

/**
 * Pawl, as one caller may use it. Arguments and results are plain JSON. An `event` is a CloudEvent or a bare
 * `{ type, data }`. A method throws a `ValidationError` for bad input, with the code `forbidden` for what is beyond the
 * caller's scope, and a `ProviderError` if the store or a cloud fails.
 */
export interface PawlService extends FolderService {
  /** Throws what `submit` would, and queues nothing. */
  validate(event: JsonObject): Promise<void>;
  /** What the event would do. It reads the store and the cloud, and changes neither. */
  plan(event: JsonObject): Promise<Plan>;
  /**
   * The plan to agree to, and the terms that hold the event to it. Throws the `ValidationError` that intake would give.
   * A front end shows the plan, asks in its own way, and submits `withTerms(event, terms)`.
   */
  review(event: JsonObject, options?: ReviewOptions): Promise<Review>;
  /** Checks the event, notes in it who sent it, and queues it. Refuses with `busy` if too many of a token's wait. */
  submit(event: JsonObject): Promise<Submitted>;
  /**
   * What became of one of the caller's requests. Undefined until intake has taken it. With `sent`, a later request is
   * followed to its end, and supersedes this one only if the stack is then not as this one asked.
   */
  result(request: Origin, sent?: Sent): Promise<RequestOutcome | undefined>;
  /** The dead letter that one of the caller's requests has become, if it was sent at `since` and intake gave up. */
  letterOf(request: Origin, since: number): Promise<DeadLetter | undefined>;
  /** How far each resource has come that this revision, or a later one, asked for. */
  progress(stack: string, revision: number): Promise<ResourceProgress[]>;

  /** The requests in the caller's scope that wait for approval, or are approved and about to run. Oldest first. */
  approvals(): Promise<ListedApproval[]>;
  /** One of them with its plan, by its id or its event's. By its own id, also one that was decided lately. */
  approval(id: string): Promise<PlannedApproval | undefined>;
  /** Lets that very plan run. Refuses with `plan_mismatch` if the request has been asked again since. */
  approve(request: Deciding): Promise<Approval>;
  /** As `approve` and `withdraw`, it refuses with `already_decided` if another decision came first. */
  reject(request: Deciding): Promise<Approval>;
  /** Only for the request's asker. */
  withdraw(request: Deciding): Promise<Approval>;

  /** The stacks that the caller may see. */
  stacks(): Promise<StackSummary[]>;
  /** A stack without its resources, from one read. Undefined unless the caller may see one of that name. */
  stack(name: string): Promise<StackInfo | undefined>;
  /** Undefined if there is no such stack, as are `history` and `outputs`. */
  status(stack: string): Promise<StackStatus | undefined>;
  /** Each request and each step, oldest first. */
  history(stack: string): Promise<HistoryEntry[] | undefined>;
  /** A sensitive output is masked, unless a caller who may write that stack asks to `reveal` it. That is logged. */
  outputs(stack: string, options?: { reveal?: boolean }): Promise<JsonObject | undefined>;

  /** A page of the audit log, newest first, with only what the caller may see. */
  audit(query?: AuditQuery): Promise<AuditPage>;
  /** One part of an entry's changes, counting from 0. Only an entry with `more_changes` needs it. */
  auditChanges(entry: string, part?: number): Promise<AuditChanges>;

  /** What a stack wants, or still has. */
  resources(stack: string): Promise<Resource[]>;
  /** Names something in the cloud that has the stack's mark, and that the store lacks. It lists every kind. */
  unknownPart(stack: string): Promise<Diagnostic | undefined>;
  /** A resource of the default cloud, by its id or its name. Refuses unless exactly one matches. */
  find(kind: string, idOrName: string): Promise<Resource>;
  /** What a delete or a detach would act on. Refuses an id that the cloud does not have. */
  inspect(event: JsonObject): Promise<Inspection>;

  /** The data of a `pawl.resource.apply` that imports the resource as it is. Refuses a name that is taken. */
  planImport(wanted: Adoption): Promise<JsonObject>;
  /** The manifest that adopts what it can of a Terraform state, and changes nothing. */
  planStateImport(wanted: StateToImport): Promise<StateImport>;
  /** What the cloud has for each entry of a Terraform state, in their order. A spec in it may hold sensitive values. */
  locateState(wanted: { stack: string; sought: Sought[] }): Promise<Located[]>;
  /** Where the managed resources that a stack wants have come from. */
  provenance(stack: string): Promise<Provenance[]>;
  /** The orphans in a sweep's report, each with the stack and the name that it would be adopted under. */
  orphans(options: { report: string; stack?: string }): Promise<Adoption[]>;
  /** As `planImport`, for one of `orphans`. */
  planAdoption(orphan: Adoption): Promise<JsonObject>;
  /** The stack's manifest, or only this resource's entry if the stack has a `count`, a `for_each` or addresses. */
  manifest(stack: string, resource: string): Promise<WrittenManifest | undefined>;

  /** The names of the operator's kubeconfigs that the caller may check. */
  kubeconfigs(): Promise<string[]>;
  /** What a check would call its cluster. Refuses unless it names exactly one. */
  cluster(check: { stack?: string; name?: string; kubeconfig?: string }): Promise<string>;

  sweepProgress(request: Origin): Promise<SweepProgress>;
  /** A sweep's report, by default the latest, with all its findings or the first `limit`. */
  report(options?: { id?: string; limit?: number }): Promise<Report | undefined>;
  /** Keeps findings, by cloud id or name, from every sweep. Gives their ids. */
  spare(findings: { report?: string; ids: string[]; actor: string }): Promise<string[]>;
  unspare(findings: { ids: string[]; actor: string }): Promise<string[]>;
  /** Why cleanup is on hold, if it is. */
  cleanupHold(): Promise<string | undefined>;
  pauseCleanup(options: { actor: string }): Promise<void>;
  /** Refuses with `busy` if the hold now has another reason than the one that was `shown`. */
  resumeCleanup(options: { actor: string; shown?: string }): Promise<void>;

  /** Oldest first. */
  deadLetters(): Promise<DeadLetter[]>;
  deadLetter(id: string): Promise<DeadLetter & { body: string }>;
  /** Sends it to its queue again, and then removes it. */
  redrive(id: string): Promise<void>;
  discard(id: string): Promise<void>;

  /** Counts over every stack, and so not for a limited token. */
  metrics(): Promise<StoreMetrics>;
  /** Resolves if the store answers. It needs no right. */
  health(): Promise<void>;
}

export interface AuditQuery {
  stack?: string;
  /** A caller's name, or an actor that one has claimed. */
  actor?: string;
  type?: string;
  /** Times with their zone. Both are inclusive. */
  since?: string;
  until?: string;
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

/** Only a page without `next` is the last, as one may be short, or even empty. */
export interface AuditPage {
  entries: AuditEntry[];
  next?: string;
}

export interface AuditChanges {
  changes: AuditChange[];
  next?: number;
}

export interface ReviewOptions {
  /** If false, only what the request changes is read, and only to find reasons to refuse it. */
  thorough?: boolean;
  /** Also refuse a failure that the plan expects, and that nothing in the request can avert. */
  strict?: boolean;
  /** For a plan that is saved: the terms then refuse any other plan. It needs `thorough`. */
  exact?: boolean;
}

export interface Review {
  plan: Plan;
  /** The changes that need somebody's consent. */
  deletions: PlannedChange[];
  terms: Terms;
  /** The manifest's ttl, if it brings a live stack's end forward. That is a destroy, only later. */
  sooner_ttl_ms?: number;
}

/** In an event's data, they refuse a stack that has changed since the plan, and a delete that the plan did not show. */
export type Terms = { if_revision?: number; may_delete?: Record<string, string[]>; if_plan?: string };

/** The event's id and source as its sender gave them, to ask for its `result`. */
export interface Submitted extends Origin {
  /** The stack that it names, if it names one. */
  stack?: string;
}

/** An event, and when it was submitted. */
export interface Sent {
  event: JsonObject;
  at: number;
}

export interface RequestOutcome {
  accepted: boolean;
  /**
   * - `waiting`: it needs approval, and is neither accepted nor rejected yet.
   * - `failed`: a resource that it asked for is failed, blocked or stuck, or a condition or a check has failed.
   * - `superseded`: a later request has changed the stack, so its status no longer answers this one.
   */
  result: 'waiting' | 'working' | 'done' | 'failed' | 'superseded' | 'rejected';
  stack?: string;
  revision?: number;
  errors?: Diagnostic[];
  status?: StackStatus;
  /** Only while it is `waiting`. */
  approval?: Approval;
  /** Only with `sent`. */
  superseded_by?: { revision: number; type: string; actor?: string };
  report?: Report;
  verdict?: CheckReport;
}

export type Taken = Pick<RequestOutcome, 'accepted' | 'stack' | 'revision' | 'errors' | 'approval'>;

/** One resource's part in a request. */
export interface ResourceProgress {
  name: string;
  kind: string;
  id?: string;
  phase: string;
  note: string;
  steps: StepEntry[];
  /** When its own work began and ended. Waiting for another resource before that does not count. */
  began?: number;
  ended?: number;
  /** It was right already, or is only being checked so far. */
  isUntouched: boolean;
  isTroubled: boolean;
  /** It has a turn in a roll, or is next. */
  isRolling?: boolean;
  isLookup?: boolean;
  /** What became of it, in a word. */
  result: string;
  warnings?: string[];
  error?: ResourceDiagnostic;
}

export type StackInfo = StackSummary & {
  /** Pawl made it for a request by cloud id, and no list shows it. */
  by_id: boolean;
  /** When its next step is due at the latest. */
  due?: number;
};

export interface Resource {
  kind: string;
  /** Empty until it is made. */
  id: string;
  /** Its name in its stack. If no stack manages it, its name in the cloud, or else its id. */
  name: string;
  stack?: string;
  cloud?: string;
  region?: string;
  /** Its stack no longer wants it. */
  is_leaving?: boolean;
}

/** It has neither part while an earlier request by id is at work on the resource. */
export interface Inspection {
  /** If a stack manages it. */
  owner?: { stack: string; name: string };
  /** If none does: its name in the cloud, and the names of what it is attached to. */
  found?: { name: string; holders: string[] };
}

/** A resource of a cloud, and its place in a stack. */
export interface Adoption {
  stack: string;
  name: string;
  kind: string;
  id: string;
  cloud?: string;
  region?: string;
  protect?: true;
}

export interface StateToImport extends Pick<Adoption, 'stack' | 'cloud' | 'region'> {
  entries: Entry[];
}

export interface StateImport {
  /** The whole stack. Missing if nothing can be imported. */
  manifest?: JsonObject;
  terms: Terms;
  /** `withheld` are the arguments that may be secret, and so are not in the manifest. */
  imported: { address: string; name: string; kind: string; id: string; withheld: string[] }[];
  left_out: LeftOut[];
}

export interface Provenance {
  name: string;
  /** The id that it has now, and the one that it was imported by. */
  ids: string[];
  /** It was asked for with `fresh`. */
  is_fresh: boolean;
  /** If it is still to be imported: the source of the request that asks for that. */
  awaits_import_by?: string;
}

export interface WrittenManifest {
  manifest: JsonObject;
  is_whole: boolean;
}

export interface SweepProgress {
  /** That of its report. */
  id: string;
  stage: Run['stage'];
  started: number;
  findings: number;
  /** The stacks whose work it waits for. */
  copying: string[];
  /** The destroys and mends that it has asked for. Once it is done, each has what intake made of it, if anything yet. */
  requests: { stack: string; origin: Origin; taken?: Taken }[];
}

export interface DeadLetter {
  id: string;
  queue: string;
  time: string;
  reason: string;
}

export interface StoreMetrics {
  stacks: Record<StackPhase, number>;
  /** How many resources are stuck, blocked and failed. */
  troubled_resources: Record<string, number>;
  dead_letters: number;
  cleanup_on_hold: boolean;
  /** As of the last check of each stack. */
  drifted_stacks: number;
  drifted_resources: number;
  overdue_expiries: number;
  overdue_snapshots: number;
  waiting_approvals: number;
}

/** The event, held to the plan that was agreed to. */
export function withTerms<Event extends { data: JsonObject }>(event: Event, terms: Terms): Event {
  return { ...event, data: { ...event.data, ...terms } };
}
