// A store may be lost, or older than the cloud. The marks then tell what it does not know.

import {
  cachePer,
  type Diagnostic,
  digest,
  getOrAdd,
  type Host,
  type JsonObject,
  MINUTE,
  ProviderError,
  SECOND,
} from '../../base/index.ts';
import { type Context, everyPage, type Managed, type Mark, type Observed } from '../../sdk/index.ts';
import { wordsFor } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState, Instance, ResourceRecord } from '../model/records.ts';
import { managedKind } from '../runtime/context.ts';
import { ADOPTED_STACK, baseLogicalId, nameHash, newMarkToken } from '../runtime/identity.ts';
import { readAlone } from '../runtime/reader.ts';
import { forgotten, resources } from '../runtime/tables.ts';
import { placeForStep } from './binding.ts';
import { claim, holds, ownerOf } from './claims.ts';
import { plainFields } from './spec.ts';
import type { Step } from './step.ts';

/** One request's creates share a list for this long. */
const KEPT_MS = 2 * MINUTE;

export interface Marked {
  id: string;
  mark: Mark;
  createdAt?: number;
  /** It is in a project that the spec names, where no sweep looks. */
  isElsewhere: boolean;
}

/** By the `nameHash` of the stack and the resource that each mark names. */
type Index = Map<string, Marked[]>;

const UNLISTED: Index = new Map();
const indexes = cachePer((_: Host) => new Map<string, { index: Promise<Index>; at: number }>());

/** Specs with the same key are served by one list. */
export function listKey(kind: Managed, context: Context, spec: JsonObject): string {
  const { project, region, cloud } = context.place;
  return JSON.stringify([kind.name, project, region, cloud, kind.projectOf?.(context, spec)]);
}

/**
 * What any installation may have marked for the context's stack, in the project that `spec` leads to. `occasion` says
 * who may share the list.
 */
export function marksOfStack(kind: Managed, context: Context, occasion: string, spec: JsonObject = {}): Promise<Index> {
  const { host, mark } = context;
  const known = indexes(host);
  const now = host.clock.now();
  for (const [key, { at }] of known) {
    if (now - at < KEPT_MS) break;
    known.delete(key);
  }
  const key = JSON.stringify([listKey(kind, context, spec), mark.stack, occasion]);
  return getOrAdd(known, key, () => {
    const index = listMarks(kind, context, kind.projectOf?.(context, spec) ?? context.place.project);
    index.catch(() => known.delete(key));
    return { index, at: now };
  }).index;
}

async function listMarks(kind: Managed, context: Context, project: string): Promise<Index> {
  const { stack } = context.mark;
  const isElsewhere = project !== context.place.project;
  const index: Index = new Map();
  try {
    for (const { id, mark, state, createdAt } of await listed(kind, context, project)) {
      if (!mark || ![stack, ADOPTED_STACK].includes(mark.stack ?? stack) || state === 'deleting' || state === 'gone')
        continue;
      const hash = mark.stack === stack && mark.resource ? nameHash(stack, mark.resource) : mark.token.slice(0, 6);
      getOrAdd(index, hash, (): Marked[] => []).push({ id, mark, createdAt, isElsewhere });
    }
  } catch (error) {
    // A user may have the right to create what they may not list.
    if (!(error instanceof ProviderError) || error.problem.code !== 'forbidden' || error.handling !== 'final')
      throw error;
    return UNLISTED;
  }
  return index;
}

async function listed(kind: Managed, context: Context, project: string): Promise<Observed[]> {
  if (kind.identity === 'key') return [];
  if (kind.listStack) return kind.listStack(context, project);
  return everyPage(
    async (cursor) => (await kind.list?.(context, cursor)) ?? { items: [] },
    () => new ProviderError('cloud_error', `The pages of the list of ${kind.name} go round in a circle`),
  );
}

/** Reads a listed resource again. Undefined if it has gone, or if the store knows of it after all. */
export async function ifUnknown(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  { id, mark }: Marked,
): Promise<Observed | undefined> {
  const { stack, resource } = context.mark;
  // A pending create is stored before the create, and a claim before the pending create goes, so they are asked in that
  // order.
  for (const logicalId of new Set([mark.resource ?? baseLogicalId(resource), resource])) {
    const record = (await resources(runtime, stack).get(logicalId))?.value;
    if (record?.pendingCreates.some(({ token }) => token === mark.token)) return undefined;
    if (record && holds(record, { kind: kind.name, id })) return undefined;
  }
  const owner = await ownerOf(runtime, { kind: kind.name, id, place: context.place });
  // This record's own claim may be left from a step that died while it took the resource back.
  if (owner && (owner.stack !== stack || owner.desired.logicalId !== resource)) return undefined;
  if (await forgotten(runtime).get(digest(kind.name, id))) return undefined;
  const observed = await readAlone(kind, { ...context, warn: () => {} }, id);
  return observed?.state !== 'deleting' && observed?.mark?.token === mark.token ? observed : undefined;
}

export const occasionOf = ({ origin, revision }: DesiredState): string => digest(origin.source, origin.id, revision);

/**
 * Asked before a create: what this installation has made for the desired state already, and the store does not know of.
 * Throws `already_exists` for what another installation has made under the same names.
 */
export async function madeEarlier(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  desired: DesiredState,
  record: ResourceRecord | undefined,
  spec: JsonObject,
): Promise<Observed | undefined> {
  const { stack, installation } = context.mark;
  // A successor doubles nothing that was not doubled before, unless an older store has never heard of the last one.
  const mayDouble = !(desired.fresh || record?.current || record?.place);
  if (!desired.fresh) await refuseNamesakes(runtime, kind, context, desired.name, spec);
  const index = await marksOfStack(kind, context, occasionOf(desired), spec);
  if (index === UNLISTED) context.warn(`Pawl cannot tell whether it exists already, as it may not list ${kind.name}`);
  const names = [desired.logicalId, desired.name, ...(desired.formerNames ?? [])];
  const hashes = new Set(names.map((name) => nameHash(stack, name)));
  const newestFirst = [...hashes]
    .flatMap((hash) => index.get(hash) ?? [])
    .sort((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
  for (const marked of newestFirst.filter(({ mark }) => mark.installation === installation)) {
    const observed = await ifUnknown(runtime, kind, context, marked);
    if (observed) return observed;
  }
  if (!mayDouble) return undefined;
  const adopted = (await adoptedInstances(runtime, occasionOf(desired))).filter(
    (it) => it.kind === kind.name && it.place.project === context.place.project && hashes.has(it.token.slice(0, 6)),
  );
  for (const { id } of [...newestFirst, ...adopted]) {
    const owner = await ownerOf(runtime, { kind: kind.name, id, place: context.place });
    if (owner?.stack !== ADOPTED_STACK || stack === ADOPTED_STACK) continue;
    const advice = `Run "pawl forget ${ADOPTED_STACK} ${owner.desired.name}", and give ${desired.name} ${wordsFor(desired.name).importing(id)}`;
    throw new ProviderError(
      'already_exists',
      `${desired.name} exists already, in the stack ${ADOPTED_STACK}. ${advice}`,
    );
  }
  for (const marked of newestFirst.filter(({ mark }) => mark.installation !== installation)) {
    if (await ifUnknown(runtime, kind, context, marked)) throw madeByAnother(stack, desired.name, marked);
  }
  return undefined;
}

const lastAdopted = cachePer((_: Host): { occasion?: string; instances?: Promise<Instance[]> } => ({}));

/** A cloud's list of one stack leaves out what a sweep has adopted into another, for want of names in its mark. */
function adoptedInstances(runtime: Runtime, occasion: string): Promise<Instance[]> {
  const last = lastAdopted(runtime);
  if (last.occasion === occasion && last.instances) return last.instances;
  const instances = resources(runtime, ADOPTED_STACK)
    .all()
    .then((all) => all.flatMap(({ current }) => current ?? []));
  instances.catch(() => Object.assign(last, { instances: undefined }));
  Object.assign(last, { occasion, instances });
  return instances;
}

/** With no mark to go by, one of the same name that no stack has may be what a lost store knew. */
async function refuseNamesakes(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  name: string,
  spec: JsonObject,
): Promise<void> {
  for (const { id } of (await kind.namesakes?.(context, spec)) ?? []) {
    if (await ownerOf(runtime, { kind: kind.name, id, place: context.place })) continue;
    // A list may be stale.
    if (!(await readAlone(kind, context, id))) continue;
    const message = `${kind.name} ${id} has this name already, and no stack has it. Take it over with ${wordsFor(name).importing(id)}. To make a second one, apply with --fresh`;
    throw new ProviderError('already_exists', message);
  }
}

export function madeByAnother(stack: string, name: string, { id, mark, isElsewhere }: Marked): ProviderError {
  const takeOver =
    mark.stack && !isElsewhere
      ? `take the stack over with "pawl sweep --adopt --installation ${mark.installation} --stack ${stack}"`
      : `take this resource over with ${wordsFor(name).importing(id)}`;
  const message =
    `The cloud has a stack ${stack} already, which installation ${mark.installation} made with another state. ` +
    `Use that state, or ${takeOver}. To make a second stack of this name, apply with --fresh`;
  return new ProviderError('already_exists', message);
}

/** Says so if another installation has adopted what this store made. Its other resources then went along. */
export function takenOver(
  { id, kind, source }: Instance,
  mark: Mark | undefined,
  own: Required<Mark>,
): Diagnostic | undefined {
  if (source !== 'created' || mark?.stack !== own.stack || mark.installation === own.installation) return undefined;
  const message = `Installation ${mark.installation} has taken the stack over, with ${kind} ${id}, so this state is out of date. Use that installation's state, or let a new one take the stack with "pawl sweep --adopt --installation ${mark.installation} --stack ${own.stack}"`;
  return { code: 'not_ours', message };
}

/** The instance for a resource that is taken back. It is marked anew only if its mark names another logical id. */
export function takenBack(
  { host, place, mark }: Context,
  observed: Observed,
  made: Pick<Instance, 'kind' | 'applied' | 'uses' | 'revision' | 'local'>,
): Instance {
  const { id, mark: found } = observed;
  const isMarkRight = found && (found.resource ?? mark.resource) === mark.resource;
  const token = isMarkRight ? found.token : newMarkToken(host, mark.stack, mark.resource);
  return { ...made, id, place, token, outputs: {}, ...recovered(host, observed) };
}

/** Takes back what was made for a desired state whose spec cannot be filled in yet. */
export async function takeBackEarly(step: Step): Promise<Instance | undefined> {
  const { runtime, record } = step;
  const { desired } = record;
  if (desired.lookup || desired.import !== undefined) return undefined;
  const kind = managedKind(runtime, desired.kind);
  if (kind.identity === 'key' || kind.builtin) return undefined;
  const spec = plainFields(desired.spec);
  const place = await placeForStep(runtime, kind, record, spec, record.place);
  const context = step.context({ kind: kind.name, place, token: '' });
  const observed = await madeEarlier(runtime, kind, context, desired, record, spec);
  const found =
    observed && takenBack(context, observed, { kind: kind.name, applied: {}, uses: [], revision: desired.revision });
  if (!found || (await claim(runtime, record, found))) return undefined;
  record.current = found;
  return found;
}

function recovered(
  { clock }: Host,
  { createdAt = clock.now() }: Observed,
): Pick<Instance, 'source' | 'reached' | 'recovered' | 'madeAt'> {
  // A cloud may count whole seconds.
  const madeAt = Math.min(createdAt + SECOND, clock.now());
  return { source: 'imported', reached: 'converged', recovered: true, madeAt };
}

/** Whether any installation made it for this very resource. */
export function isMadeFor({ mark }: Observed, stack: string, logicalId: string): boolean {
  if (mark?.stack && mark.resource)
    return mark.stack === stack && baseLogicalId(mark.resource) === baseLogicalId(logicalId);
  return mark?.token.startsWith(nameHash(stack, logicalId)) ?? false;
}

/**
 * Where the id is a name, a successor that an older store never heard of differs from the instance only in its token.
 * If `observed` is one, the instance becomes it.
 */
export function takeBackSuccessor(
  { runtime, installation, record }: Step,
  instance: Instance,
  observed: Observed,
): boolean {
  const { mark } = observed;
  const isMarkedAnew = mark?.installation === installation && mark.token !== instance.token;
  if (!isMarkedAnew || instance.source !== 'created' || !isMadeFor(observed, record.stack, record.desired.logicalId))
    return false;
  if ([...record.pendingCreates, ...record.deposed].some(({ token }) => token === mark.token)) return false;
  Object.assign(instance, { token: mark.token }, recovered(runtime, observed));
  return true;
}
