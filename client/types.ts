// The package's own types. `wait` holds `Outcome` to the service's type.

import type { PawlService } from '../shared/service/index.ts';

export type { PawlService };

/** One resource of a manifest. docs/manifest.md describes the fields, and docs/reference each kind's `spec`. */
export interface Resource {
  kind: string;
  spec?: Record<string, unknown>;
  lookup?: Record<string, unknown>;
  all?: boolean;
  cloud?: string;
  count?: number | string;
  for_each?: Record<string, unknown> | unknown[] | string;
  when?: boolean | string;
  depends_on?: string[];
  protect?: boolean;
  timeouts?: { create?: string; update?: string; delete?: string };
  snapshots?: { every: string; keep: number | string };
  import?: string;
  moved_from?: string;
  ignore_changes?: string[] | 'all';
}

/** A call of a Terraform module. docs/expressions.md describes the fields. */
export interface Module extends Pick<Resource, 'count' | 'for_each' | 'when' | 'depends_on'> {
  source: string;
  version?: string;
  inputs?: Record<string, unknown>;
}

export interface Manifest {
  version?: 1;
  stack: string;
  cloud?: string;
  ttl?: string;
  drift?: 'report' | 'mend';
  vars?: Record<string, unknown>;
  locals?: Record<string, unknown>;
  resources: Record<string, Resource>;
  /** Only in a file for the command. An event carries what `pawl compile` makes of it. */
  modules?: Record<string, Module>;
  outputs?: Record<string, unknown>;
}

/** What `pawl compile` prints as an event's `data`. */
export interface CompiledStack extends Pick<Manifest, 'stack' | 'cloud' | 'ttl' | 'drift'> {
  compiled: Record<string, unknown>;
}

type Named = { stack: string; name: string };
type ById = { kind: string; id: string; cloud?: string; region?: string };
type Conditional = { if_revision?: number };
type Targeting = { target?: string[] };
type Applying = Conditional & { allow_delete?: boolean; fresh?: boolean; may_delete?: Record<string, string[]> };

/** The `data` of each type of event. */
export interface EventData {
  'pawl.stack.apply': (Omit<Manifest, 'modules'> | CompiledStack) & Applying & Targeting & { replace?: string[] };
  'pawl.stack.destroy': { stack: string } & Conditional & Targeting;
  'pawl.stack.extend': { stack: string; by: string };
  'pawl.stack.mend': { stack: string } & Conditional;
  'pawl.resource.apply': Named & Omit<Resource, 'count' | 'for_each' | 'when'> & Applying & Pick<Manifest, 'vars'>;
  'pawl.resource.detach': (Named | ById) & Conditional;
  'pawl.resource.delete': (Named | ById) & Conditional;
  'pawl.resource.forget': Named | ById;
  'pawl.check': ({ stack: string; name?: string } | { kubeconfig: string }) & { sonobuoy?: string };
  'pawl.sweep': Record<string, unknown>;
}

export interface EventAttributes {
  /** With `source`, it makes a repeat harmless. By default a new UUID. */
  id?: string;
  source?: string;
  /** Orders it among other events for the same stack. By default now. */
  time?: Date | string;
  /** Who asked, for the stack's history. */
  actor?: string;
}

/** A CloudEvent for Pawl. */
export interface PawlEvent<Type extends keyof EventData = keyof EventData> {
  specversion: '1.0';
  type: Type;
  id: string;
  source: string;
  time: string;
  actor?: string;
  data: EventData[Type];
}

export interface Problem {
  /** One of those in docs/reference/errors.md. */
  code: string;
  message: string;
  field?: string;
}

export interface Status {
  stack: string;
  phase: 'working' | 'ready' | 'failed' | 'destroyed';
  revision: number;
  outputs: Record<string, unknown>;
  /** The manifest's outputs that have no value. */
  missing_outputs?: string[];
  /** Why, for the first few of those. */
  output_errors?: Record<string, string>;
  /** The stack's own conditions that do not hold, and its checks that do not. */
  errors?: Problem[];
  warnings?: string[];
  /** The blocks that the last apply left for a later round. */
  deferred?: string[];
  /** The addresses that the last apply or destroy was limited to. */
  targets?: string[];
  /** The manifest's resources that were deleted or forgotten since it was applied. */
  incomplete?: string[];
  expires_at?: string;
  /** There while a sweep's finding of drift stands, and while the stack is past its expiry. */
  drifted?: object;
  overdue?: object;
  /** How many resources have a schedule of snapshots, and those whose snapshot is overdue. */
  snapshots?: { schedules: number; overdue: string[] };
  resources: Record<
    string,
    { kind: string; phase: string; id: string | null; outputs: Record<string, unknown>; error: Problem | null }
  >;
}

export interface Outcome {
  /** `superseded`: a later request changed the stack before this one was seen to end. */
  result: 'done' | 'failed' | 'rejected' | 'superseded';
  stack?: string;
  revision?: number;
  /** Why it was rejected. */
  errors?: Problem[];
  status?: Status;
  /** Of a cluster's check. */
  verdict?: { result: string; checks: { id: string; result: string; message: string; details?: string[] }[] };
  /** Of a sweep. */
  report?: object;
}

export type Destination =
  /** `pawl serve`, or a deployment's HTTP endpoint. */
  | { url: string; token: string }
  /** A deployment's SQS queue or Pub/Sub topic, found from `env` as the command line finds it. */
  | { platform: 'aws' | 'gcp'; env?: Record<string, string | undefined> };

export interface WaitOptions {
  /** By default an hour. The work goes on whether or not anybody waits. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Called once for each plan that is put to the approvers. The wait goes on until they have decided. */
  onApprovalNeeded?(approval: { id: string; reasons: string[]; lapses_at: string }): void;
}

export interface Client {
  /** All that the command line can ask: plans, status, history, outputs and more. */
  service: PawlService;
  /** Validates the event, and resolves once it is stored. After an error it is safe to publish the same event again. */
  publish(event: PawlEvent): Promise<void>;
  wait(event: Pick<PawlEvent, 'id' | 'source'>, options?: WaitOptions): Promise<Outcome>;
  close(): Promise<void>;
}
