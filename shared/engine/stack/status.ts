import { type Diagnostic, type JsonObject, mapSome } from '../../base/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import { isShown } from '../model/groups.ts';
import { shownOutputs } from '../model/hidden.ts';
import type { Phase } from '../model/phases.ts';
import type { Runtime } from '../model/ports.ts';
import { hasBegun, type ResourceRecord, type StackPhase, type StackRecord, type StepEntry } from '../model/records.ts';
import { OLD_SUFFIX } from '../runtime/identity.ts';
import { resources, stacks } from '../runtime/tables.ts';
import type { Drifted, ObservedStack } from './condition.ts';
import { expiryOf, type Overdue, overdueNow } from './expiry.ts';

export type ResourceStatus = {
  kind: string;
  phase: Phase;
  id: string | null;
  outputs: JsonObject;
  error: { [K in keyof Diagnostic]: Diagnostic[K] } | null;
  warnings?: string[];
  /** What it waits for, while its phase is `waiting`. */
  note?: string;
  snapshots?: SnapshotsStatus;
};

/** Without `every`, the schedule has been removed and its snapshots are still there. */
export type SnapshotsStatus = {
  every?: string;
  keep?: number;
  next_at?: string;
  overdue?: { since: string; reason: string };
  /** Newest first. */
  items: SnapshotStatus[];
};

export type SnapshotStatus = {
  id: string | null;
  time: string;
  phase: 'creating' | 'ready' | 'failed' | 'deleting';
  note?: string;
};

export type StackSummary = {
  stack: string;
  phase: StackPhase;
  revision: number;
  /** Who made it, and when. A stack that an earlier release made has neither. */
  owner?: string;
  created_at?: string;
  /** How many resources it manages. */
  size?: number;
  /** Why it has failed, in one line. */
  failure?: string;
  outputs: JsonObject;
  /** The manifest's outputs that have no value. */
  missing_outputs?: string[];
  /** Why, for the first few of those. */
  output_errors?: Record<string, string>;
  /** The stack's own conditions that do not hold. With any, it has failed. */
  errors?: NonNullable<ResourceStatus['error']>[];
  /** Its checks that do not hold. */
  warnings?: string[];
  /** The addresses that the last apply or destroy was limited to. The rest may differ from the manifest. */
  targets?: string[];
  /** The blocks that the last apply left for a later round. */
  deferred?: string[];
  /** The manifest's resources that were deleted or forgotten since it was applied. */
  incomplete?: string[];
  drifted?: Omit<Drifted, 'revision'>;
  expires_at?: string;
  overdue?: Overdue;
  /** How many of its resources have a schedule of snapshots, and the names of those whose snapshot is overdue. */
  snapshots?: { schedules: number; overdue: string[] };
};

export type StackStatus = StackSummary & { resources: Record<string, ResourceStatus> };

export interface HistoryEntry extends StepEntry {
  /** Missing for the stack's own entries. */
  resource?: string;
}

export function resourceStatus(record: ResourceRecord): ResourceStatus {
  const { desired, current, warnings } = record;
  const begun = hasBegun(record);
  const note = begun && record.phase === 'waiting' ? record.history.at(-1)?.note : undefined;
  return {
    kind: desired.kind,
    phase: begun ? record.phase : 'waiting',
    id: current?.id || (desired.byId && desired.import) || null,
    outputs: shownOutputs(current?.outputs ?? {}),
    error: (begun && record.error) || null,
    ...(begun && warnings ? { warnings } : {}),
    ...(note ? { note } : {}),
  };
}

export function summaryOf(record: ObservedStack): StackSummary {
  const { stack, phase, revision } = record;
  const outputs = shownOutputs(record.outputs);
  const expiresAt = expiryOf(record);
  const summary: StackSummary = { stack, phase, revision, outputs };
  if (record.made)
    Object.assign(summary, { owner: record.made.by, created_at: new Date(record.made.at).toISOString() });
  if (record.size !== undefined) summary.size = record.size;
  if (expiresAt) summary.expires_at = new Date(expiresAt).toISOString();
  if (record.targets && !record.destroy) summary.targets = record.targets;
  if (record.deferred?.length && !record.destroy) summary.deferred = record.deferred;
  // The rest is as of when it was last summed up.
  if (phase === 'working') return summary;
  const missing = Object.keys(record.desiredOutputs).filter((name) => !Object.hasOwn(outputs, name));
  if (missing.length > 0) summary.missing_outputs = missing;
  if (record.outputErrors) summary.output_errors = record.outputErrors;
  if (record.failure) summary.failure = record.failure;
  if (record.errors) summary.errors = record.errors;
  if (record.warnings) summary.warnings = record.warnings;
  if (record.manifest?.lacks.length) summary.incomplete = record.manifest.lacks;
  if (record.drifted) {
    const { revision: _, ...drifted } = record.drifted;
    summary.drifted = drifted;
  }
  return summary;
}

/** When a name has two records, the one on its way out is told apart by a suffix. */
export function namesAmong(records: ResourceRecord[]): (record: ResourceRecord) => string {
  const wanted = new Set(
    records.filter(({ desired }) => desired.action === 'apply').map(({ desired }) => desired.name),
  );
  return ({ desired }) =>
    desired.action !== 'apply' && wanted.has(desired.name) ? desired.name + OLD_SUFFIX : desired.name;
}

/** What an earlier request deleted is history. So is a lookup that has left the stack, of which nothing was deleted. */
export function statusOf(stack: StackRecord, records: ResourceRecord[]): StackStatus {
  const isPast = (record: ResourceRecord): boolean =>
    hasBegun(record) &&
    record.phase === 'deleted' &&
    (record.desired.revision < stack.revision ||
      record.desired.lookup !== undefined ||
      nameOf(record) !== record.desired.name);
  const nameOf = namesAmong(records);
  const shown = records
    .filter((record) => !isPast(record) && isShown(record))
    .map((record) => [nameOf(record), resourceStatus(record)] as const);
  const byName = new Intl.Collator('en', { numeric: true });
  return { ...summaryOf(stack), resources: Object.fromEntries(shown.sort(([a], [b]) => byName.compare(a, b))) };
}

/** `isUnattended` says that no process is running that could expire a stack. */
export async function stackStatus(
  runtime: Runtime,
  name: string,
  isUnattended = false,
): Promise<StackStatus | undefined> {
  const stack = (await stacks(runtime).get(name))?.value;
  if (!stack) return undefined;
  const overdue = await overdueNow(runtime, stack, isUnattended);
  return { ...statusOf(stack, await resources(runtime, name).all()), ...(overdue && { overdue }) };
}

export async function listStacks(runtime: Runtime, isUnattended = false): Promise<StackSummary[]> {
  const all = (await stacks(runtime).all()).filter(({ stack }) => !isAdHoc(stack));
  return mapSome(all, async (stack) => {
    const overdue = await overdueNow(runtime, stack, isUnattended);
    return { ...summaryOf(stack), ...(overdue && { overdue }) };
  });
}

/** Of a stack's own entries, those of requests name who asked. */
export function isResult({ resource, phase, actor }: HistoryEntry): boolean {
  return resource === undefined && phase !== 'working' && actor === undefined;
}

/** Each request and each step, oldest first. An extension, which makes no revision, has the phase `extended`. */
export async function stackHistory(runtime: Runtime, name: string): Promise<HistoryEntry[] | undefined> {
  const stack = await stacks(runtime).get(name);
  if (!stack) return undefined;
  const own = stack.value.history.map((it) =>
    it.phase === 'working' || isResult(it) ? it : { ...it, phase: 'extended' },
  );
  const records = (await resources(runtime, name).all()).filter(isShown);
  const steps = records.flatMap(({ desired, history }) =>
    history.map((entry) => ({ ...entry, resource: desired.name })),
  );
  return [...own, ...steps].sort((a, b) => a.at - b.at || Number(isResult(a)) - Number(isResult(b)));
}
