import { didYouMean, isUuid, type JsonObject, refuse } from '../base/index.ts';
import { quote } from '../config/manifest/problems.ts';
import {
  address,
  type ById,
  holds,
  isNested,
  isShown,
  managedKind,
  ownerOf,
  type ResourceRecord,
  type Runtime,
  readAlone,
  readingContext,
  resources,
} from '../engine/index.ts';
import { type Context, isAdHoc, type Observed, type Place } from '../sdk/index.ts';
import { type CallContext, patienceOf } from './context.ts';
import { requestOf } from './requests.ts';
import { limitsOf, requireById, requireStack } from './rights.ts';
import { checkRequest, visible } from './scope/index.ts';
import type { Inspection, Resource } from './service.ts';

const nameOf = ({ fields }: Observed): string => (typeof fields.name === 'string' ? fields.name : '');

function contextAt(runtime: Runtime, kind: string, place: Place): Context {
  const subject = { installation: '', stack: '', logicalId: '', generation: 0 };
  return readingContext(runtime, subject, { kind, place, token: '' });
}

export async function resourcesOf(runtime: Runtime, stack: string): Promise<Resource[]> {
  const records = (await resources(runtime, stack).all()).filter(isShown);
  return records.filter(({ desired, current }) => desired.action === 'apply' || current).map(managed);
}

function managed({ stack, desired: { kind, name, action }, current }: ResourceRecord): Resource {
  const { cloud, region } = current?.place ?? {};
  return { kind, id: current?.id ?? '', name, stack, cloud, region, is_leaving: action !== 'apply' };
}

export async function find({ runtime, scope }: CallContext, kindName: string, typed: string): Promise<Resource> {
  const kind = managedKind(runtime, kindName);
  const place = await kind.locate(runtime, undefined, {});
  const context = contextAt(runtime, kindName, place);

  const uuid = isUuid(typed.toLowerCase()) ? typed.toLowerCase() : undefined;
  const isId = uuid || kind.identity !== 'token' || !kind.lookup;
  const byId = isId ? await kind.read(context, uuid ?? typed) : undefined;
  const takesName = kind.lookup?.schema.safeParse({ name: typed }).success;
  const exact = byId ? [byId] : takesName ? ((await kind.lookup?.find(context, { name: typed })) ?? []) : [];
  // One page is enough to suggest from. It cannot show that a name is the only one, so the lookup is asked again.
  const some = exact.length === 0 && takesName ? ((await kind.list?.(context))?.items ?? []).map(nameOf) : [];
  const alike = [...new Set(some.filter((name) => name.toLowerCase() === typed.toLowerCase()))];
  const others = await Promise.all(alike.map(async (name) => (await kind.lookup?.find(context, { name })) ?? []));
  // To a limited token, what is out of its reach does not exist.
  const desired = { logicalId: '', kind: kindName, spec: {}, scope: limitsOf(scope, runtime.env) };
  const matches = await visible({ runtime, record: { stack: '', desired } }, [...exact, ...others.flat()]);
  const [observed] = matches;
  const mayKnow = scope.byId && !desired.scope;
  if (!observed)
    refuse('not_found', `There is no ${kindName} ${quote(typed)}${mayKnow ? didYouMean(typed, some) : ''}`);
  if (matches.length > 1) {
    const ids = mayKnow || desired.scope ? `. Give an id: ${matches.map(({ id }) => id).join(', ')}` : '';
    refuse('ambiguous', `${matches.length} are called ${quote(typed)}${ids}`);
  }

  const located = { kind: kindName, id: observed.id, place };
  const owner = await ownerOf(runtime, located);
  if (
    owner &&
    !isAdHoc(owner.stack) &&
    !isNested(owner.stack) &&
    holds(owner, located) &&
    owner.current?.id === observed.id
  ) {
    requireStack(scope, owner.stack);
    return managed(owner);
  }
  requireById(scope, 'Naming what no stack manages');
  return { kind: kindName, id: observed.id, name: nameOf(observed) || observed.id };
}

/** Reads a resource by its cloud id. Throws a `ValidationError` if there is none. */
export async function look(call: CallContext, target: ById): Promise<{ observed: Observed; context: Context }> {
  const { runtime } = call;
  const repeat = patienceOf(call, true);
  const { id, cloud, region } = target;
  const kind = managedKind(runtime, target.kind);
  const place = await repeat(() => kind.locate(runtime, cloud, { region }));
  const context = contextAt(runtime, kind.name, place);
  const observed = await repeat(() => readAlone(kind, context, id));
  if (observed) return { observed, context };
  const where = `region ${place.region} of project ${place.project}`;
  return refuse('not_found', `There is no ${kind.name} with the id ${quote(id)} in ${where}`);
}

export async function inspect(call: CallContext, event: JsonObject): Promise<Inspection> {
  const { runtime } = call;
  const request = await requestOf(call, event);
  const { action } = request;
  if (!('target' in action)) refuse('invalid', `pawl.${action.type} is not about one resource`);
  await checkRequest(runtime, request);
  const { stack, name, row } = await address(runtime, action);
  if (name !== undefined) return { owner: { stack, name } };
  // A record is worth settling even if its resource has gone. To the engine, a mistyped id would be gone already.
  if (row?.value.phase === 'working' || !('id' in action.target)) return {};
  const { observed, context } = await look(call, action.target);
  const holders = (await managedKind(runtime, action.target.kind).holders?.(context, observed, [])) ?? [];
  return { found: { name: nameOf(observed), holders: holders.map((it) => it.name) } };
}
