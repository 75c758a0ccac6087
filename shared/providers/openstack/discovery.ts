import * as z from 'zod';
import { httpUrl } from '../../base/http/url.ts';
import { type HttpAnswer, ProviderError } from '../../base/index.ts';
import type { ServiceFacts } from './catalog.ts';
import { parseJson } from './errors.ts';

export interface Range {
  min: string;
  max: string;
}

export interface Endpoint {
  /** What paths are appended to. */
  base: string;
  /** Missing if the cloud hides its version documents. */
  range?: Range;
}

/** Versions are pairs of whole numbers, so 2.9 is before 2.10. */
export function compareVersions(a: string, b: string): number {
  const [aMajor = 0, aMinor = 0] = a.split('.').map(Number);
  const [bMajor = 0, bMinor = 0] = b.split('.').map(Number);
  return aMajor - bMajor || aMinor - bMinor;
}

const versionSchema = z.object({
  id: z.string().regex(/^v?\d+(\.\d+)?/),
  status: z.string().nullish(),
  version: z.string().nullish(),
  max_version: z.string().nullish(),
  min_version: z.string().nullish(),
  links: z.array(z.object({ rel: z.string().optional(), href: z.string().optional() })).nullish(),
});
type Version = z.infer<typeof versionSchema>;

/** The shapes that the API guidelines ask a client to normalise. */
const documentSchema = z.union([
  z.object({ versions: z.array(versionSchema) }).transform(({ versions }) => versions),
  z.object({ versions: z.object({ values: z.array(versionSchema) }) }).transform(({ versions }) => versions.values),
  z.object({ version: versionSchema }).transform(({ version }) => [version]),
  versionSchema.transform((version) => [version]),
]);

/** Splits `https://host/sub/v3/PROJECT`, in which the last two parts are optional. */
function split(address: URL, project: string): { root: string; version?: string; suffix: string } {
  const segments = address.pathname.split('/').filter(Boolean);
  const suffix = segments.at(-1)?.endsWith(project) ? `/${segments.pop()}` : '';
  const version = /^v\d+(\.\d+)?$/.test(segments.at(-1) ?? '') ? segments.pop() : undefined;
  return { root: [address.origin, ...segments].join('/'), version, suffix };
}

/** The base, if the address already names the API that Pawl speaks. It then costs no call. */
export function evidentBase(facts: ServiceFacts, address: URL, project: string): string | undefined {
  if (facts.hasAccount) return address.origin + address.pathname.replace(/\/+$/, '');
  const { root, version, suffix } = split(address, project);
  return version && facts.paths.includes(version) ? `${root}/${version}${suffix}` : undefined;
}

interface Client {
  get(url: string): Promise<HttpAnswer>;
  errorOf(answer: HttpAnswer): ProviderError;
}

export async function discover(facts: ServiceFacts, address: URL, project: string, client: Client): Promise<Endpoint> {
  const { root, suffix } = split(address, project);
  const [usual] = facts.paths;
  const evident = evidentBase(facts, address, project);
  // Cinder before Yoga has no routes without the project.
  const tail = suffix || (facts.header === 'volume' ? `/${project}` : '');
  const major = Number.parseInt(usual.slice(1), 10);
  let passing: ProviderError | undefined;
  let others: Version[] = [];

  for (const url of [`${root}/`, `${root}/${usual}/`]) {
    const answer = await client.get(url);
    if (answer.status > 300) {
      const error = client.errorOf(answer);
      // A gateway may refuse these pages for good, but an outage must not be remembered as that.
      if (answer.status >= 500 || error.problem.code === 'busy') passing = error;
      continue;
    }
    const all = documentSchema.safeParse(parseJson(answer.body)).data ?? [];
    const fitting = all
      .filter(
        (version) => Number.parseInt(numberOf(version), 10) === major && !/experimental/i.test(version.status ?? ''),
      )
      .sort((a, b) => compareVersions(numberOf(b), numberOf(a)));
    const [best] = fitting;
    if (best) return { base: evident ?? baseOf(best, root, usual) + tail, range: rangeOf(best, facts) };
    if (all.length > 0) others = all;
  }
  if (passing) throw passing;
  if (others.length > 0 && !evident) {
    const offered = others.map(({ id }) => id).join(', ');
    throw new ProviderError('unsupported', `Pawl needs ${facts.title}'s API ${usual}, and ${root} offers ${offered}`);
  }
  return { base: evident ?? `${root}/${usual}${tail}` };
}

function numberOf({ id }: Version): string {
  return /\d+(\.\d+)?/.exec(id)?.[0] ?? '0';
}

/** Behind a proxy, a service's link to itself has the wrong scheme, host or prefix. Only its last part is trusted. */
function baseOf({ links }: Version, root: string, usual: string): string {
  const href = links?.find(({ rel }) => rel === 'self')?.href;
  const last = href && /\/(v\d+(\.\d+)?)\/*$/.exec(httpUrl(href, `${root}/`)?.pathname ?? '')?.[1];
  return `${root}/${last || usual}`;
}

/** Services without microversions list each minor version as an entry of its own, and keep the older ones working. */
function rangeOf(best: Version, facts: ServiceFacts): Range | undefined {
  const first = `${Number.parseInt(numberOf(best), 10)}.0`;
  if (!facts.header) return { min: first, max: numberOf(best) };
  const max = best.max_version ?? best.version;
  // An empty version means that there are no microversions. An absent one tells nothing.
  if (max === undefined || max === null) return undefined;
  return max ? { min: best.min_version || first, max } : { min: numberOf(best), max: numberOf(best) };
}
