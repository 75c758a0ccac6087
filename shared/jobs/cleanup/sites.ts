import { providerOf, type Runtime, readingContext } from '../../engine/index.ts';
import { type Context, isManaged, type Managed, type Place, STACK_KIND } from '../../sdk/index.ts';
import type { Site } from './records.ts';

/** The variables that name a default project, and whether one listing covers all its regions. */
const PROVIDERS: Record<string, { defaults: string[]; listsEveryRegion?: boolean }> = {
  openstack: { defaults: ['OS_CLOUD', 'OS_AUTH_URL'] },
  google: { defaults: ['GOOGLE_PROJECT', 'GCLOUD_PROJECT', 'CLOUDSDK_CORE_PROJECT'], listsEveryRegion: true },
};

export const MOST_SITES = 200;

export function listable({ kinds }: Runtime, provider: string): Managed[] {
  const all = [...kinds.values()].filter(isManaged).filter(({ name, list }) => list && providerOf(name) === provider);
  return all.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A kind of each provider for which the operator has named a default project. */
export function configuredKinds(runtime: Runtime): Managed[] {
  return Object.entries(PROVIDERS)
    .filter(([, { defaults }]) => defaults.some((name) => runtime.env[name]))
    .flatMap(([provider]) => listable(runtime, provider).slice(0, 1));
}

/** Two names for one project and region are one site, so that nothing is counted twice. A built-in kind has none. */
export function addSite(sites: Site[], kind: string, place: Place, policy?: string): void {
  const provider = providerOf(kind);
  if (provider === 'builtin' || kind === STACK_KIND) return;
  const isSame = (site: Site): boolean =>
    site.provider === provider &&
    site.place.project === place.project &&
    (site.place.region === place.region || PROVIDERS[provider]?.listsEveryRegion === true);
  if (!sites.some(isSame) && sites.length < MOST_SITES) sites.push({ provider, place, policies: [] });
  if (policy) sites.find(isSame)?.policies.push(policy);
}

export function contextFor(runtime: Runtime, installation: string, kind: string, place: Place): Context {
  const subject = { installation, stack: '', logicalId: '', generation: 0 };
  return { ...readingContext(runtime, subject, { kind, place, token: '' }), logFields: { step: 'sweep' } };
}
