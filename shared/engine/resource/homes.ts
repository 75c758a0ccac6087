// A default that has changed since the last apply is a mistake far more often than a wish to split the stack.

import { type Diagnostic, getOrAdd } from '../../base/index.ts';
import type { Place } from '../../sdk/index.ts';
import { type DesiredState, isWorking, type ResourceRecord } from '../model/records.ts';

/** For each provider: where a stack has the resources that name no cloud and no project. */
type Homes = Map<string, Map<string, Home>>;
type Home = Place & { isDefaultRegion: boolean };

export const providerOf = (kind: string): string => kind.replace(/\..*/, '');

export const isByDefault = ({ action, cloud, spec, lookup }: DesiredState): boolean =>
  action === 'apply' && !lookup && !cloud && spec.project === undefined;

/** On Google Cloud a zone or a location may give the region, and one network spans them all. */
const isInDefaultRegion = ({ kind, spec }: DesiredState): boolean =>
  providerOf(kind) === 'openstack' && spec.region === undefined;

/** Where the record's resource is, or may be at any moment. */
export function homeOf(record: ResourceRecord): Place | undefined {
  return record.current?.place ?? record.place ?? record.pendingCreates.find(({ settled }) => !settled)?.place;
}

/**
 * `desiredStates` are those that the records are to get. `before` are the last request's, whose creates may be about
 * to leave.
 */
export function homesOf(
  records: ResourceRecord[],
  desiredStates = records.map(({ desired }) => desired),
  before: DesiredState[] = [],
): Homes {
  const byLogicalId = new Map(records.map((record) => [record.desired.logicalId, record]));
  const meant = new Map(before.filter(isByDefault).map(({ logicalId, place }) => [logicalId, place]));
  const homes: Homes = new Map();
  for (const desired of desiredStates.filter(isByDefault)) {
    const { logicalId, kind } = desired;
    const record = byLogicalId.get(logicalId);
    const place = (record && homeOf(record)) ?? (!record || isWorking(record) ? meant.get(logicalId) : undefined);
    if (!place) continue;
    const home = { ...place, isDefaultRegion: isInDefaultRegion(desired) };
    const key = [home.project, home.region, home.isDefaultRegion].join('/');
    getOrAdd(homes, providerOf(kind), () => new Map<string, Home>()).set(key, home);
  }
  return homes;
}

/** Why a new resource may not be made in this place, if it may not. */
export function splitBy(place: Place, desired: DesiredState, homes: Homes): Diagnostic | undefined {
  const known = [...((isByDefault(desired) && homes.get(providerOf(desired.kind))?.values()) || [])];
  // A sender that could not log in knows only the cloud's name.
  const isSame = (home: Place): boolean =>
    home.project && place.project ? home.project === place.project : home.cloud === place.cloud;
  const [usual] = known;
  if (usual && !known.some(isSame)) return moved(shown(usual), shown(place), 'credentials');
  const regions = known.flatMap((home) => (isSame(home) && home.isDefaultRegion && home.region) || []);
  const isElsewhere = isInDefaultRegion(desired) && place.region && !regions.includes(place.region);
  return regions[0] && isElsewhere ? moved(`region ${regions[0]}`, `region ${place.region}`, 'region') : undefined;
}

function moved(usual: string, now: string, setting: string): Diagnostic {
  const message = `The stack is in ${usual}, and the default is now ${now}. Use the stack's ${setting}, or say in the manifest where each new resource belongs`;
  return { code: 'wrong_project', message };
}

const shown = ({ project, cloud }: Place): string => `project ${project}${cloud ? ` of cloud "${cloud}"` : ''}`;
