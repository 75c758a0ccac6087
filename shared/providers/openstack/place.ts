import { cachePer, type Host, type JsonObject, ProviderError } from '../../base/index.ts';
import { NoDefault, type Place } from '../../sdk/index.ts';
import { definitionOf, isLoginName, loginsOf, missingLogin } from '../logins.ts';
import { regionsOf } from './catalog.ts';
import { type Config, cloudName, settingName } from './config.ts';
import { OIDC_ENDPOINTS } from './scope.ts';
import { type Session, sessionFor } from './session.ts';
import type { Token } from './token.ts';

/** For each project, the cloud by which this process last found its way there. */
const cloudsOf = cachePer((_: Host) => new Map<string, string | undefined>());

/** Logs in and says where a spec belongs. A resource that exists stays where it is, unless its manifest moves it. */
export async function locate(
  host: Host,
  cloud: string | undefined,
  spec: JsonObject,
  previous?: Place,
): Promise<Place> {
  const named = typeof spec.region === 'string' && spec.region ? spec.region : undefined;
  const stays = previous && (cloud === undefined || cloud === previous.cloud);
  if (stays) {
    const here = await sessionAt(host, previous);
    if (named === undefined || named === previous.region) return previous;
    if (isLoginName(previous.cloud) || isLoginName(here.session.config.cloud)) {
      const { session, token } = await sessionAt(host, { ...previous, region: named });
      checkRegion(session.config, token, named);
      return { cloud: previous.cloud, project: previous.project, region: named };
    }
  }

  const { session, region: configured } = await sessionFor(host, stays ? previous.cloud : cloud, named);
  const { config } = session;
  const token = await session.token();
  // Another name for the same project is no reason to change region.
  const kept = previous?.project === token.project.id ? previous.region : undefined;
  const region = named ?? kept ?? configured ?? onlyRegion(config, token);
  checkRegion(config, token, region);
  cloudsOf(host).set(token.project.id, config.cloud);
  return { ...(config.cloud === undefined ? {} : { cloud: config.cloud }), project: token.project.id, region };
}

/** Whom the credentials for a place are for. */
export async function loginAt(
  host: Host,
  place: Place,
): Promise<Pick<Token, 'user' | 'isAdmin' | 'credential' | 'scope'>> {
  return (await sessionAt(host, place)).token;
}

/** Credentials may move into a `provider` block or out of it, and a worker may never have read the block. */
function otherClouds(
  host: Host,
  { cloud, project }: Place,
  failure: ProviderError | undefined,
): (string | undefined)[] {
  if (failure?.handling !== 'final' || definitionOf(host, cloud)) return [];
  const blocks = loginsOf(host, 'openstack').map((login) => login.cloud);
  const known = [cloudsOf(host).get(project) ?? []].flat();
  if (isLoginName(cloud)) return [...blocks, undefined, ...known];
  return failure instanceof NoDefault ? [...blocks, ...known] : blocks;
}

/** A login that leads to the place's project. */
export async function sessionAt(host: Host, place: Place): Promise<{ session: Session; token: Token }> {
  const failures = new Map<string | undefined, ProviderError>();
  const attempt = async (cloud: string | undefined): Promise<{ session: Session; token: Token } | undefined> => {
    try {
      const { session } = await sessionFor(host, cloud, place.region);
      const token = await session.token();
      checkProject(session.config, token, place);
      return { session, token };
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      failures.set(cloud, error);
      return undefined;
    }
  };
  const own = await attempt(place.cloud);
  if (own) return own;
  for (const cloud of otherClouds(host, place, failures.get(place.cloud))) {
    const other = await attempt(cloud);
    if (other) return other;
  }
  const passing = [...failures.values()].find(({ handling }) => handling !== 'final');
  const why = isLoginName(place.cloud) && failures.get(undefined)?.message;
  throw passing ?? (why ? missingLogin(place.cloud ?? '', why) : failures.get(place.cloud));
}

/** In another project every resource answers 404, and would pass for gone. */
export function checkProject(config: Config, { project }: Token, place: Place): void {
  if (project.id === place.project) return;
  const actual = project.name ? `"${project.name}" (${project.id})` : project.id;
  throw new ProviderError(
    'wrong_project',
    `The resource was made in project ${place.project}, but the credentials for ${cloudName(config)} lead to ` +
      `project ${actual}. Use credentials for the first project`,
  );
}

function checkRegion(config: Config, token: Token, region: string): void {
  const regions = regionsOf(token.catalog);
  const overridden = Object.keys(config.values).some(
    (key) => /_endpoint(_override)?$/.test(key) && !OIDC_ENDPOINTS.includes(key),
  );
  if (regions.length === 0 || regions.includes(region) || overridden) return;
  const message = `There is no region "${region}" in ${cloudName(config)}. It has: ${regions.join(', ')}`;
  throw new ProviderError('not_found', message);
}

/** The order of a catalog is chance, so it never chooses between regions. */
function onlyRegion(config: Config, { catalog }: Token): string {
  const working = regionsOf(catalog.filter(({ type }) => type !== 'identity'));
  const regions = working.length > 0 ? working : regionsOf(catalog);
  if (regions.length <= 1) return regions[0] ?? '';
  const advice = `Set ${settingName(config, 'region_name')}, or "region" in the spec`;
  throw new ProviderError(
    'ambiguous',
    `There are several regions in ${cloudName(config)}: ${regions.join(', ')}. ${advice}`,
  );
}
