// Workers on one store may have different default clouds and secrets. A request is bound to its sender's.

import { scryptSync } from 'node:crypto';
import {
  DAY,
  digest,
  getOrAdd,
  type Host,
  isAboutResource,
  isSecret,
  type JsonObject,
  ProviderError,
  partsOf,
} from '../../base/index.ts';
import type { Kind, Place } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import type { Action, Binding, DesiredResource } from '../model/request.ts';
import { kindNamed } from '../runtime/context.ts';
import { bindings, resources, untilWon } from '../runtime/tables.ts';
import { isUniversal } from './claims.ts';
import { SECRET_PREFIX, secretValue } from './conceal.ts';
import { homesOf, isByDefault, providerOf, splitBy } from './homes.ts';

const KEEP_MS = 30 * DAY;

export type Placed = Pick<DesiredResource, 'kind' | 'cloud' | 'spec'>;

/** A desired state and its stack, as a record has them. */
interface Subject {
  stack: string;
  desired: DesiredState;
}

/** What a spec says about its place, as far as that is known in advance and spares asking the settings. */
function hintsIn({ region, project }: JsonObject): JsonObject {
  const known = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return { region: known(region), project: known(project) };
}

function placeKey({ kind, cloud, spec }: Placed): string {
  const { region, project } = hintsIn(spec);
  return [providerOf(kind), cloud, project, region].join('/');
}

function secretsIn(spec: JsonObject): string[] {
  return [...new Set(partsOf(spec).flatMap((part) => (isSecret(part) ? part.secret : [])))];
}

const fingerprints = new Map<string, string>();

/** It is stored, so it is slow to compute and too short to confirm a guess. It only has to tell two settings apart. */
function fingerprintOf(runtime: Runtime, name: string): string | undefined {
  const value = runtime.env[SECRET_PREFIX + name];
  if (!value) return undefined;
  return getOrAdd(fingerprints, digest(name, value), () => scryptSync(value, `pawl/${name}`, 3).toString('hex'));
}

function placedIn(runtime: Runtime, action: Action): Placed[] {
  if ('manifest' in action) return action.manifest.resources;
  if ('resource' in action) return [action.resource];
  if (action.type === 'sweep') return ((action.options.policies ?? []) as unknown as Located[]).map(placedAt);
  if (!('target' in action) || !('id' in action.target)) return [];
  // Forgetting must work when the cloud is gone, so only a name is given its project.
  if (action.type === 'resource.forget' && isUniversal(runtime, action.target.kind)) return [];
  return [placedAt(action.target)];
}

/** A policy, or a resource that is named by its id. */
type Located = { kind: string; cloud?: string; region?: string };

export function placedAt({ kind, cloud, region }: Located): Placed {
  return { kind, cloud, spec: { region } };
}

/** A binding serves every kind, and any user of the project. */
const forAnyUser = ({ user: _user, ...place }: Place): Place => place;

/** For a request that Pawl sends itself, about a place that it knows. */
export function bindingTo(placed: Placed, place: Place): JsonObject {
  return { places: { [placeKey(placed)]: { ...forAnyUser(place) } } };
}

/** Adds this process's settings to the action's binding. A place that they cannot tell is `otherwise`, or left open. */
export async function bind(
  runtime: Runtime,
  action: Action,
  stackCloud?: string,
  otherwise?: (placed: Placed, failure: ProviderError) => Place | undefined,
): Promise<Binding | undefined> {
  const placed = placedIn(runtime, action).map((it) =>
    'resource' in action ? { ...it, cloud: it.cloud ?? stackCloud } : it,
  );
  if (placed.length === 0) return undefined;
  const places = { ...action.binding?.places };
  for (const [key, it] of new Map(placed.map((it) => [placeKey(it), it]))) {
    try {
      places[key] ??= forAnyUser(await kindNamed(runtime, it.kind).locate(runtime, it.cloud, hintsIn(it.spec)));
    } catch (error) {
      if (!isAboutResource(error)) throw error;
      const place = otherwise?.(it, error);
      if (place) places[key] = place;
    }
  }
  const secrets = { ...action.binding?.secrets };
  // A deployment has one set of secrets, and a sender's own play no part.
  for (const name of runtime.peers ? new Set(placed.flatMap(({ spec }) => secretsIn(spec))) : []) {
    const fingerprint = Object.hasOwn(secrets, name) ? secrets[name] : fingerprintOf(runtime, name);
    if (fingerprint) secrets[name] = fingerprint;
  }
  return { places, secrets };
}

/** The part of a binding that one desired state keeps. */
export function boundPart(
  placed: Placed,
  { places, secrets = {} }: Binding = {},
): Pick<DesiredState, 'place' | 'secrets'> {
  const own = secretsIn(placed.spec).filter((name) => Object.hasOwn(secrets, name));
  return {
    place: places?.[placeKey(placed)],
    secrets: own.length > 0 ? Object.fromEntries(own.map((name) => [name, secrets[name] ?? ''])) : undefined,
  };
}

/**
 * Where a desired state's resource belongs. Throws `wrong_project` or `credentials` if this worker cannot get there.
 */
export async function placeOf(
  host: Host,
  kind: Kind,
  desired: Placed & Pick<DesiredState, 'place'>,
  spec: JsonObject,
  previous?: Place,
): Promise<Place> {
  const isSettled = previous && (desired.cloud === undefined || desired.cloud === previous.cloud);
  const meant = desired.place && !isSettled ? await reach(host, kind, desired, desired.place) : undefined;
  return kind.locate(host, desired.cloud, spec, previous ?? meant);
}

/** As `placeOf`, for a step. What the sender left open is fixed by the first worker, for all the request's resources. */
export async function placeForStep(
  runtime: Runtime,
  kind: Kind,
  subject: Subject,
  spec: JsonObject,
  previous?: Place,
): Promise<Place> {
  const { desired } = subject;
  if (previous || desired.place || !runtime.peers) return placeOf(runtime, kind, desired, spec, previous);
  const hints = { ...hintsIn(desired.spec), region: hintsIn(spec).region };
  const key = placeKey({ ...desired, spec: hints });
  const own = async (): Promise<Place> => {
    const place = await kind.locate(runtime, desired.cloud, hints);
    const records = isByDefault(desired) ? await resources(runtime, subject.stack).all() : [];
    const split = splitBy(place, desired, homesOf(records));
    if (split) throw new ProviderError(split.code, split.message);
    return place;
  };
  return placeOf(runtime, kind, { ...desired, place: await bindLate(runtime, subject, key, own) }, spec);
}

/** The sender's place, under whatever name this worker has for it. */
async function reach(host: Host, kind: Kind, { cloud, spec }: Placed, meant: Place): Promise<Place> {
  // A sender that could not log in knows only the cloud's name.
  if (meant.cloud && !meant.project)
    return kind.locate(host, meant.cloud, { ...hintsIn(spec), region: hintsIn(spec).region ?? meant.region });
  const locate = async (previous?: Place): Promise<Place> => {
    const place = await kind.locate(host, cloud, { ...hintsIn(spec), region: meant.region }, previous);
    if (place.project === meant.project) return { ...place, zone: meant.zone || place.zone };
    throw new ProviderError('wrong_project', `The credentials here lead to project ${place.project}`);
  };
  try {
    return await locate(meant);
  } catch (error) {
    if (!isAboutSettings(error)) throw error;
    return locate().catch((second: unknown) => {
      if (!isAboutSettings(second)) throw second;
      const where = `project ${meant.project}${meant.cloud ? ` of cloud "${meant.cloud}"` : ''}`;
      const why = (error.problem.code === 'wrong_project' ? second : error).message;
      throw new ProviderError(error.problem.code, `It is meant for ${where}, which this Pawl cannot reach. ${why}`);
    });
  }
}

/** Asked before a spec, or some of its fields, is sent. Throws `secret_missing` unless this worker has the very secrets that were meant. */
export async function checkSecrets(runtime: Runtime, subject: Subject, fields?: string[]): Promise<void> {
  const { spec } = subject.desired;
  for (const name of secretsIn(fields ? Object.fromEntries(fields.map((field) => [field, spec[field]])) : spec)) {
    secretValue(runtime, name);
    if (!runtime.peers) continue;
    const own = fingerprintOf(runtime, name) ?? '';
    const meant =
      subject.desired.secrets?.[name] ?? (await bindLate(runtime, subject, `secret/${name}`, async () => own));
    if (own === meant) continue;
    const message = `${SECRET_PREFIX}${name} has another value here than it had when the stack was applied. Apply it again, and wait for the result`;
    throw new ProviderError('secret_missing', message);
  }
}

function bindLate<T extends Place | string>(
  runtime: Runtime,
  { stack, desired }: Subject,
  key: string,
  own: () => Promise<T>,
): Promise<T> {
  const id = digest(stack, desired.revision, desired.origin.id, key);
  return untilWon(async () => {
    const row = await bindings(runtime).get(id);
    if (row) return row.value.bound as T;
    if (!runtime.peers?.mayBind()) {
      throw new ProviderError('credentials', 'It is for "pawl serve", whose settings this command does not have');
    }
    const bound = await own();
    return (await bindings(runtime).put(id, { bound }, undefined, runtime.clock.now() + KEEP_MS)) && bound;
  });
}

/** Whether a worker with other settings might not fail like this. */
export function isAboutSettings(error: unknown): error is ProviderError & { handling: 'final' } {
  const isFinal = error instanceof ProviderError && error.handling === 'final';
  return isFinal && ['credentials', 'wrong_project', 'secret_missing'].includes(error.problem.code);
}
