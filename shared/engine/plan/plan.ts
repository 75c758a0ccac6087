import { type Diagnostic, type Json, type JsonObject, ProviderError } from '../../base/index.ts';
import type { Disruption, Reference } from '../../sdk/index.ts';
import { isGroup } from '../model/groups.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import type { Request } from '../model/request.ts';
import { outputsShownTo } from '../resource/untrusted.ts';
import { knownInstallation } from '../runtime/identity.ts';
import { untilWon } from '../runtime/tables.ts';
import { type Addressed, address, type Proposal, propose } from '../stack/proposal.ts';
import { checkDeletions, noteForgotten } from './deletions.ts';
import { refuseOtherPlan } from './digest.ts';
import { checkLeftOut, checkUnknown } from './doubling.ts';
import { Findings, type PlanHook, type Repeat } from './findings.ts';
import { planLeftovers } from './leftovers.ts';
import { checkReaders } from './outputs-in-use.ts';
import { planApply, planRemoval } from './plan-resource.ts';
import { noteFollowers, planStack } from './plan-stack.ts';
import { reviewable } from './reviewable.ts';
import { planRollouts } from './rollouts.ts';
import { hiderFor, storedOutputs } from './values.ts';

export interface FieldChange {
  field: string;
  from?: Json;
  /** May hold expressions, for what is not known until other resources are made, and for secrets. */
  to?: Json;
  replaces?: boolean;
  /** The keys in `from` that only the cloud has. No spec has named them, so they are not being removed. */
  unmanaged?: string[];
}

export interface PlannedChange {
  resource: string;
  kind: string;
  action: 'create' | 'update' | 'replace' | 'delete' | 'import' | 'rename' | 'forget';
  id?: string;
  /** Its name until now. */
  moved_from?: string;
  fields: FieldChange[];
  reason?: string;
  /** In a replacement, the successor is made before the old one is deleted. */
  creates_first?: boolean;
  /** It is a replacement that the request's `replace` asks for. */
  requested?: boolean;
  /** What an update does to whatever runs on it. A `rebuild` loses its root disk, and needs a replacement's consent. */
  disruption?: Disruption;
  /** It deletes, replaces or rebuilds something that holds data. */
  destroys_data?: boolean;
  /** The holders that it would be detached from first. */
  detaches?: string[];
  /** What the cloud would delete along with it, and has no change of its own in the plan. */
  also_deletes?: AlsoDeleted[];
}

/** The instances of one block that the request takes down, `batch` at a time. */
export interface PlannedRollout {
  block: string;
  batch: number;
  /** Their names, in the order in which they go. */
  order: string[];
}

/** Consent to delete what is `scheduled` covers whatever the schedule has made by then, and so names no id. */
export type AlsoDeleted = Reference & { scheduled?: boolean };

export type ResourceDiagnostic = Diagnostic & { resource: string };

export interface Plan {
  stack: string;
  /** The revision that the plan was made against, for `if_revision`. */
  revision: number;
  changes: PlannedChange[];
  /** Failures that the preflight checks expect. */
  problems: ResourceDiagnostic[];
  /** Why intake would refuse the request as it stands. */
  refusals: ResourceDiagnostic[];
  /** What stops nothing, such as a check that does not hold. This and the rest are left out when they are empty. */
  warnings?: ResourceDiagnostic[];
  /** The blocks of which several instances go down. */
  rollouts?: PlannedRollout[];
  /** The addresses that the request is limited to. */
  targets?: string[];
  /** The blocks that wait for a later round. */
  deferred?: string[];
  /**
   * Only with `deferred`, for compiling again: by name, the outputs of lookups and of resources that stay, as far as
   * they are known. One that the resource lacks is null, and a sensitive one is sealed.
   */
  known?: Record<string, JsonObject>;
  /** Those of the stack's outputs that are known. */
  outputs?: JsonObject;
  /** Those of them that are new or differ from today's, and the outputs that go. */
  changed_outputs?: string[];
  /** The outputs that are known only after the apply. */
  unknown_outputs?: string[];
  /** Today's values of the changed and the unknown ones. */
  previous_outputs?: JsonObject;
}

/** What a request would do. It reads the store and the cloud, and changes neither. */
export async function plan(
  runtime: Runtime,
  request: Request,
  thorough = true,
  repeat?: Repeat,
  hook?: PlanHook,
): Promise<Plan> {
  const once = async (): ReturnType<typeof proposeAndPlan> =>
    proposeAndPlan(runtime, request, await address(runtime, request.action), thorough, repeat, hook);
  return (await untilWon(once)).plan;
}

/**
 * Undefined if the stack moved on while it was read. With targets, each replacement that a plan finds brings its
 * dependents into the request, so it is planned again until no more come. A sender's plan has found them already.
 */
export async function proposeAndPlan(
  runtime: Runtime,
  request: Request,
  addressed: Addressed,
  thorough: boolean,
  repeat?: Repeat,
  hook?: PlanHook,
): Promise<{ proposal: Proposal; plan: Plan } | undefined> {
  const { targets, mayDelete } = request.action;
  const replaced = new Set(Object.keys(mayDelete ?? {}));
  for (;;) {
    const proposal = await propose(runtime, request, addressed, replaced);
    if (!proposal) return undefined;
    const plan = await planProposal(runtime, request, proposal, thorough, repeat, hook);
    const wanted = new Set(proposal.desiredStates.flatMap((it) => (it.action === 'apply' ? it.name : [])));
    const more = Object.keys(deletionsIn(plan)).filter((name) => !replaced.has(name) && wanted.has(name));
    if (!targets || mayDelete || more.length === 0) {
      if (thorough) await refuseOtherPlan(runtime, request, plan);
      return { proposal, plan };
    }
    for (const name of more) replaced.add(name);
  }
}

/** Without `thorough`, only what the request changes is read, and only to find reasons to refuse it. */
async function planProposal(
  runtime: Runtime,
  request: Request,
  proposal: Proposal,
  thorough: boolean,
  repeat: Repeat = (work) => work(),
  hook?: PlanHook,
): Promise<Plan> {
  const { action, unattended, time } = request;
  const { stack, revision, desiredStates, records } = proposal;
  const installation = (await knownInstallation(runtime)) ?? '';
  const findings = new Findings(runtime, installation, proposal, thorough, repeat);
  const asked = desiredStates.filter((desired) => desired.revision === revision);
  // Asked for at once, whatever their order, so that they share list calls.
  for (const desired of thorough ? asked : []) {
    const current = records.get(desired.logicalId)?.current;
    if (current && !desired.lookup) findings.read(desired, current).catch(() => {});
  }

  const outputs = new Map<string, Promise<JsonObject | undefined>>();
  const withoutKey = (desired: DesiredState, error: unknown): JsonObject | undefined => {
    // Intake leaves it to a worker that has the key.
    if (!thorough || !(error instanceof ProviderError) || error.problem.code !== 'secret_missing') throw error;
    // What a sweep cannot compare has not drifted.
    action.type === 'stack.mend' ? findings.warn(desired, error.problem) : findings.refuse(desired, error.problem);
    return storedOutputs(records.get(desired.logicalId)?.current);
  };
  const planOne = async (desired: DesiredState): Promise<JsonObject | undefined> => {
    if (desired.revision !== revision) return storedOutputs(records.get(desired.logicalId)?.current);
    await undefined; // Every resource is in `outputs` after this.
    const supplied = desired.dependencies.map(
      async ({ name, logicalId }) => [name, await outputs.get(logicalId)] as const,
    );
    const known = new Map(await Promise.all(supplied));
    return findings.noting(desired.name, () =>
      desired.action === 'apply'
        ? planApply(findings, desired, (name) => known.get(name)).catch((error) => withoutKey(desired, error))
        : planRemoval(findings, desired, action),
    );
  };
  const shown = async (desired: DesiredState): Promise<JsonObject | undefined> =>
    outputsShownTo(request, desired.kind, await planOne(desired));
  for (const desired of desiredStates) outputs.set(desired.logicalId, shown(desired));
  await Promise.all(outputs.values());
  const byName = new Map<string, JsonObject | undefined>();
  for (const it of desiredStates) if (it.action === 'apply') byName.set(it.name, await outputs.get(it.logicalId));
  const whole = proposal.manifest ? await planStack(findings, proposal.manifest, time, byName) : {};
  if (action.targets) noteFollowers(findings);
  await checkReaders(findings, request, 'previous_outputs' in whole);
  await hook?.(findings, action);
  // A sender's plan, and an expiry, have looked already.
  const checkMarks =
    action.type === 'stack.destroy' && !action.targets && (thorough || !(action.mayDelete || unattended))
      ? checkLeftOut
      : checkUnknown;
  await Promise.all([checkDeletions(findings, action), checkMarks(findings), findings.askKinds()]);
  if (action.type === 'stack.apply') noteForgotten(findings);
  const rollouts = await planRollouts(findings, { runtime, installation });

  const listed = asked.filter((desired) => !isGroup(desired));
  const leftovers = await planLeftovers(findings, listed);
  const found = listed.flatMap((it) => [...changesOf(findings, it), ...(leftovers.get(it.logicalId) ?? [])]);
  const changes = thorough ? reviewable(findings, found) : found;
  const hide = hiderFor(findings);
  const told = (all: ResourceDiagnostic[]): ResourceDiagnostic[] =>
    distinct(all).map((it) => ({ ...it, message: hide(it.resource, it.message) }));
  return {
    stack,
    revision: revision - 1,
    changes: changes.map((it) => (it.reason ? { ...it, reason: hide(it.resource, it.reason) } : it)),
    problems: told(findings.problems),
    refusals: told(findings.refusals).filter((refusal) => !isLeftToItsStep(refusal, action)),
    ...(findings.warnings.length > 0 && { warnings: told(findings.warnings) }),
    ...(action.targets && { targets: action.targets }),
    ...(rollouts.length > 0 && { rollouts }),
    ...whole,
  };
}

/** An adoption takes one resource at a time, so the marks on those that depend on it must not stop it. */
function isLeftToItsStep({ code, resource }: ResourceDiagnostic, action: Request['action']): boolean {
  const adopted = action.type === 'resource.apply' && action.resource.import !== undefined && action.resource.name;
  return code === 'already_exists' && adopted !== false && resource !== adopted;
}

function changesOf(findings: Findings, desired: DesiredState): PlannedChange[] {
  const { changes, proposal } = findings;
  const { name, kind, logicalId, action } = desired;
  const { desired: before, current } = proposal.records.get(logicalId) ?? {};
  let change = changes.get(logicalId);
  if (action === 'apply' && before && before.name !== name && !desired.lookup) {
    change = {
      resource: name,
      kind,
      action: 'rename',
      id: current?.id,
      fields: [],
      ...change,
      moved_from: before.name,
    };
  }
  if (change && findings.deletions.get(logicalId)?.order === 'last') change = { ...change, creates_first: true };
  return change ? [change] : [];
}

/** What a request may delete once this plan is agreed to, as its `may_delete`. */
export function deletionsIn({ changes }: Plan): Record<string, string[]> {
  const deletions = new Map<string, string[]>();
  for (const { resource, action, disruption, also_deletes = [] } of changes) {
    if (action !== 'delete' && action !== 'replace' && disruption !== 'rebuild') continue;
    deletions.set(resource, [
      ...(deletions.get(resource) ?? []),
      ...also_deletes.flatMap(({ id, scheduled }) => (scheduled ? [] : id)),
    ]);
  }
  return Object.fromEntries(deletions);
}

/** A part of the plan that was repeated has noted some things twice. */
function distinct(problems: ResourceDiagnostic[]): ResourceDiagnostic[] {
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}
