// Where a limited token's reach is checked. Each function does nothing for a request or a desired state that has no
// scope.

import {
  equal,
  holdsSealed,
  isAboutResource,
  isCompute,
  isSecret,
  type JsonObject,
  mapSome,
  ProviderError,
  partsOf,
  refuse,
} from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import {
  type DesiredState,
  isGroup,
  Keyring,
  kindNamed,
  logicalIdFor,
  ownerOf,
  plainFields,
  prepareKnown,
  preparePlanned,
  type Request,
  type ResourceRecord,
  type Runtime,
  readingContext,
  resources,
  sourcesFor,
} from '../../engine/index.ts';
import { ifManaged, isAdHoc, type Observed, type Reference } from '../../sdk/index.ts';
import { checkAction, desiredIn, refusalsOf } from './action.ts';
import { limitsIn } from './limits.ts';
import { Reach } from './reach.ts';
import { ANY_ID } from './rules.ts';
import { type Ruled, ruledArguments, rulesOf } from './tables.ts';

/** A `Step` is one. A plan, which has no step, gives the stack, the desired state, and what it knows of the record. */
export interface Asker {
  runtime: Runtime;
  record: Partial<Omit<ResourceRecord, 'desired'>> & {
    stack: string;
    desired: Pick<DesiredState, 'logicalId' | 'kind' | 'cloud' | 'spec' | 'lookup' | 'import' | 'scope'> & {
      revision?: number;
    };
  };
}

function forbid(message: string): never {
  throw new ProviderError('forbidden', message);
}

async function reachOf({ runtime, record }: Asker, scope: JsonObject, spec: JsonObject): Promise<Reach> {
  const { stack, desired, current, generation = 0 } = record;
  const kind = kindNamed(runtime, desired.kind);
  const place = await kind.locate(runtime, desired.cloud, spec, current?.place ?? record.place);
  const subject = { installation: '', stack, logicalId: desired.logicalId, generation };
  const context = readingContext(runtime, subject, { kind: desired.kind, place, token: '' });
  return new Reach(runtime, limitsIn(scope), context, desired.kind, spec);
}

/** Throws a `ValidationError` if the request, or a resource that it names by id, is beyond its sender's scope. */
export async function checkRequest(runtime: Runtime, { scope, action }: Request): Promise<void> {
  if (!scope) return;
  checkAction(limitsIn(scope), runtime.env, action);
  const target = 'target' in action && 'id' in action.target ? action.target : undefined;
  const named = target ? [{ ...target, spec: { region: target.region }, import: target.id }] : desiredIn(action);
  for (const resource of named.filter((each) => each.import !== undefined)) {
    const record = { stack: '', desired: { ...resource, logicalId: '' } };
    const reach = await reachOf({ runtime, record }, scope, plainFields(resource.spec));
    const refusal = await takingRefusal(reach, resource);
    if (refusal) refuse('forbidden', refusal);
  }
}

/** Why a resource that exists may not be imported, detached or deleted by its id. */
async function takingRefusal(
  reach: Reach,
  { kind, import: id = '' }: Pick<DesiredState, 'kind' | 'import'>,
): Promise<string | undefined> {
  const observed = await reach.read(kind, id);
  if (!observed || (await reach.allows(kind, observed, 'own'))) return undefined;
  return `${kind} ${id} belongs to a stack or a project that this token is not for`;
}

/**
 * Throws a final `forbidden` if a spec, or a lookup's filters, reach beyond the desired state's scope. Asked before a
 * create, an import, a lookup, and each comparison that may lead to an update or a replacement. A value that still
 * holds a reference is passed over, as a plan has such.
 */
export async function checkSpec(step: Asker, values: JsonObject): Promise<void> {
  const { runtime, record } = step;
  const { desired, current } = record;
  if (!desired.scope || isGroup(desired)) return;
  const [refusal] = refusalsOf(limitsIn(desired.scope), runtime.env, desired);
  if (refusal) forbid(refusal);
  const had = current && !desired.lookup ? opened(step, current.applied) : undefined;
  // It was judged for its create, a moment ago. What is computed may have become anything since.
  const isJustMade = current?.source === 'created' && current.revision === desired.revision;
  if (had && isJustMade && !partsOf(desired.spec).some(isCompute)) return;
  // What the resource has already is not judged again until something changes, which may replace it.
  // A mere key, such as a bucket's name, may lead to another's resource by now.
  if (had && equal(had, values) && ifManaged(runtime.kinds.get(desired.kind))?.identity !== 'key') return;

  const reach = await reachOf(step, desired.scope, plainFields(values));
  const before = new Set(ruledArguments(desired.kind, had ?? {}, false).map(keyOf));
  await checkArguments(reach, ruledArguments(desired.kind, values, Boolean(desired.lookup)), before, desired.spec);
  const reason = had || desired.lookup ? undefined : await firstRefusal(reach, record, values);
  if (reason) forbid(reason);
}

function opened({ runtime, record }: Asker, applied: JsonObject): JsonObject {
  return new Keyring(runtime, record.stack).openIfAble(applied);
}

async function checkArguments(
  reach: Reach,
  found: Ruled[],
  before: Set<string>,
  written: JsonObject,
  advice = '',
): Promise<void> {
  await mapSome(found, async ({ rule, ...argument }) => {
    const reason = await rule(reach, { ...argument, isNew: !before.has(keyOf(argument)) });
    if (!reason) return;
    // A quote is cut short, and the engine knows only a whole secret again.
    const field = written[argument.path.replace(/\..*/, '')];
    const isHidden = holdsSealed(field) || partsOf(field).some(isSecret);
    const shown = isHidden ? reason.replace(quote(String(argument.value)), '(hidden)') : reason;
    forbid(`${argument.path}: ${shown}${advice}`);
  });
}

const keyOf = ({ path, value }: { path: string; value: unknown }): string => JSON.stringify([path, value]);

/** What can be wrong only when the record gets an instance. */
async function firstRefusal(
  reach: Reach,
  { desired, imported }: Asker['record'],
  values: JsonObject,
): Promise<string | undefined> {
  if (desired.import !== undefined && desired.import !== imported) return takingRefusal(reach, desired);
  if (!equal(reach.spec, values)) return undefined;
  const { runtime, context, kind } = reach;
  // The engine would refuse it too, and name the other stack.
  const id = ifManaged(runtime.kinds.get(kind))?.idOf?.(context, values);
  const rival = id === undefined ? undefined : await ownerOf(runtime, { kind, id, place: context.place });
  if (rival && !isAdHoc(rival.stack) && !reach.isOwn(rival)) return `${id} is taken. Choose another name`;
  return rulesOf(kind)?.implied?.(reach);
}

/** Those of a lookup's matches that the desired state's scope may see. */
export async function visible<T extends Observed>(step: Asker, matches: T[]): Promise<T[]> {
  const { kind, scope, spec } = step.record.desired;
  if (!scope || matches.length === 0) return matches;
  const reach = await reachOf(step, scope, plainFields(spec));
  const allowed = await mapSome(matches, (observed) => reach.allows(kind, observed, 'use'));
  return matches.filter((_, index) => allowed[index]);
}

/** Throws a final `forbidden` if the delete would reach further, as when the cloud takes along what was only lent. */
export async function checkDelete(step: Asker, references: Reference[]): Promise<void> {
  const { desired, current, deposed = [] } = step.record;
  const borrowed = rulesOf(desired.kind)?.borrowed;
  // Deleting a setting resets it on whatever has that name now.
  const resets = ifManaged(step.runtime.kinds.get(desired.kind))?.isReset;
  if (!desired.scope || !(resets || (borrowed && references.length > 0))) return;
  for (const instance of current ? [current, ...deposed] : deposed) {
    const applied = opened(step, instance.applied);
    const spec = plainFields(applied);
    const record = { ...step.record, current: instance };
    const reach = await reachOf({ runtime: step.runtime, record }, desired.scope, spec);
    const had = resets ? ruledArguments(desired.kind, spec, false) : [];
    const orForget = '. Or let go of this one with "pawl forget"';
    const unread = resets && Object.keys(applied).find((field) => holdsSealed(applied[field]));
    if (unread) forbid(`${unread} is sensitive, so it takes PAWL_KEY to tell what the delete would reach${orForget}`);
    await checkArguments(reach, had, new Set(had.map(keyOf)), instance.applied, orForget);
    const ids = (borrowed?.(reach, applied) ?? []).map((id) => id.toLowerCase());
    const lent = references.filter((other) => ids.includes(ANY_ID) || ids.includes(other.id.toLowerCase()));
    for (const { kind, id } of lent) {
      const observed = await reach.read(kind, id);
      if (observed && !(await reach.allows(kind, observed, 'own'))) {
        const advice = 'Apply it without auto_delete or delete_on_termination first';
        forbid(`The cloud would delete ${kind} ${id} with it, which no stack of this token manages. ${advice}`);
      }
    }
  }
}

/**
 * Throws what the steps would, as far as the request spells it out. A plan would otherwise answer a name that is out of
 * reach with the names that the cloud has.
 */
export async function checkBeforePlan(runtime: Runtime, request: Request): Promise<void> {
  const { scope, action, time } = request;
  await checkRequest(runtime, request);
  if (!scope || (action.type !== 'stack.apply' && action.type !== 'resource.apply')) return;
  const { stack } = 'manifest' in action ? action.manifest : action;
  const records = (await resources(runtime, stack).all()).filter(({ desired }) => desired.action === 'apply');
  const byName = new Map(records.map((record) => [record.desired.name, record]));
  await mapSome(desiredIn(action), async (wanted) => {
    const kind = kindNamed(runtime, wanted.kind);
    const schema = wanted.lookup ? kind.lookup?.schema : ifManaged(kind)?.schema;
    const known = [wanted.name, wanted.movedFrom ?? '', ...(wanted.renames ?? [])]
      .map((it) => byName.get(it))
      .find(Boolean);
    const record = known?.desired.kind === wanted.kind ? known : undefined;
    const desired = { ...wanted, logicalId: record?.desired.logicalId ?? logicalIdFor(stack, wanted.name), scope };
    const sources = sourcesFor(runtime, stack, { logicalId: desired.logicalId, time }, () => undefined, request);
    // What cannot be evaluated is for the plan to report.
    const filled =
      schema &&
      (await preparePlanned(sources, schema, wanted.spec).catch((error: unknown) => {
        if (!isAboutResource(error)) throw error;
        return prepareKnown(schema, wanted.spec, sources.outputsOf);
      }));
    await checkSpec({ runtime, record: { ...record, stack, desired } }, filled?.values ?? wanted.spec);
  });
}
