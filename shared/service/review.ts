import { durationText, type JsonObject, ValidationError } from '../base/index.ts';
import {
  type Action,
  type DesiredResource,
  deletionsIn,
  digestOf,
  isGroupName,
  lifeFor,
  type Plan,
  type PlannedChange,
  plan,
  type Repeat,
  type Request,
  type ResourceDiagnostic,
  type Runtime,
  stacks,
} from '../engine/index.ts';
import { planSnapshots } from '../jobs/snapshots/plan.ts';
import { type CallContext, patienceOf } from './context.ts';
import { requestOf } from './requests.ts';
import { desiredIn } from './scope/action.ts';
import { checkBeforePlan } from './scope/index.ts';
import type { Review, ReviewOptions } from './service.ts';

export async function planOf(call: CallContext, event: JsonObject): Promise<Plan> {
  return checkedPlan(call.runtime, await requestOf(call, event), true, patienceOf(call));
}

async function checkedPlan(runtime: Runtime, request: Request, thorough: boolean, repeat?: Repeat): Promise<Plan> {
  await checkBeforePlan(runtime, request);
  const planned = await plan(runtime, request, thorough, repeat, planSnapshots);
  const warning = await maxTtlWarning(runtime, request, planned.stack);
  return warning ? { ...planned, warnings: [...(planned.warnings ?? []), warning] } : planned;
}

/** Says when the stack will expire, if that is not when the request asks. Throws what intake would. */
async function maxTtlWarning(
  runtime: Runtime,
  request: Request,
  stack: string,
): Promise<ResourceDiagnostic | undefined> {
  const { restrictions, action } = request;
  if (!restrictions?.maxTtlMs) return undefined;
  const now = runtime.clock.now();
  const life = lifeFor(request, (await stacks(runtime).get(stack))?.value, now);
  const ttlMs = action.type === 'stack.apply' ? action.manifest.ttlMs : undefined;
  if (!life || (ttlMs && now + ttlMs <= life.until)) return undefined;
  const limit = `this token's stacks live at most ${durationText(restrictions.maxTtlMs)}`;
  return {
    resource: stack,
    code: 'forbidden',
    message: `It is destroyed at ${new Date(life.until).toISOString()}, as ${limit}`,
  };
}

export async function review(
  call: CallContext,
  event: JsonObject,
  { thorough = true, strict = false, exact = false }: ReviewOptions = {},
): Promise<Review> {
  const request = await requestOf(call, event);
  const { action } = request;
  const planned = await checkedPlan(call.runtime, request, thorough, thorough ? patienceOf(call, true) : undefined);
  const refusals = [...planned.refusals, ...(strict ? certainFailures(planned, desiredIn(action)) : [])];
  if (refusals.length > 0)
    throw new ValidationError([...new Map(refusals.map((it) => [`${it.field} ${it.message}`, it])).values()]);
  // Only a plan that has seen the cloud knows all that would go.
  const knowsDeletions = thorough && /apply|destroy|delete/.test(action.type);
  return {
    plan: thorough ? planned : { ...planned, problems: [] },
    deletions: planned.changes.filter(deletes),
    terms: {
      if_revision: planned.revision,
      may_delete: knowsDeletions ? deletionsIn(planned) : undefined,
      ...(exact && { if_plan: await digestOf(call.runtime, request, planned) }),
    },
    sooner_ttl_ms: await soonerTtl(call.runtime, action),
  };
}

/** Clearing away what a failed create left is part of carrying on, and needs no consent. */
function deletes({ action, fields, destroys_data, disruption, requested }: PlannedChange): boolean {
  if (requested || disruption === 'rebuild') return true;
  return action === 'delete' || (action === 'replace' && (destroys_data || fields.some(({ replaces }) => replaces)));
}

/** The expected failures that nothing in the request can avert. */
function certainFailures({ changes, problems }: Plan, resources: DesiredResource[]): ResourceDiagnostic[] {
  const actions = new Map(changes.map(({ resource, action }) => [resource, action]));
  const dependencies = new Map(resources.map(({ name, dependencies }) => [name, dependencies]));
  return problems.flatMap((problem) => {
    const { resource, code, message } = problem;
    if (!['not_found', 'ambiguous', 'invalid', 'unsupported'].includes(code)) return [];
    // A misspelt image must not cost the old server, even if the image may yet be made.
    if (actions.get(resource) === 'replace' && changes.some((it) => it.resource === resource && deletes(it)))
      return { ...problem, message: `${resource} would be deleted and could not be made again: ${message}` };
    const mayYetBeMade = dependencies
      .get(resource)
      ?.some((dependency) => actions.has(dependency) || isGroupName(dependency));
    return mayYetBeMade ? [] : { ...problem, field: [resource, problem.field].filter(Boolean).join('.') };
  });
}

async function soonerTtl(runtime: Runtime, action: Action): Promise<number | undefined> {
  if (action.type !== 'stack.apply' || action.targets || !action.manifest.ttlMs) return undefined;
  const { stack, ttlMs } = action.manifest;
  const known = (await stacks(runtime).get(stack))?.value;
  const leftMs = (known?.expiresAt ?? Number.POSITIVE_INFINITY) - runtime.clock.now();
  return known && !known.destroy && ttlMs < leftMs ? ttlMs : undefined;
}
