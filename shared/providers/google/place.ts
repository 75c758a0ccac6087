import { type Host, type JsonObject, ProviderError } from '../../base/index.ts';
import type { Context, Place } from '../../sdk/index.ts';
import { isLoginName, loginNamed } from '../logins.ts';
import { projectOfCredentials } from './credentials.ts';
import { hostWith } from './provider-block.ts';

/** In the order that Terraform's provider reads them. */
const VARIABLES = {
  project: ['GOOGLE_PROJECT', 'GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT', 'CLOUDSDK_CORE_PROJECT'],
  region: ['GOOGLE_REGION', 'GCLOUD_REGION', 'CLOUDSDK_COMPUTE_REGION'],
  zone: ['GOOGLE_ZONE', 'GCLOUD_ZONE', 'CLOUDSDK_COMPUTE_ZONE'],
};

type Part = keyof typeof VARIABLES;

/** A part is empty when nothing names it, which matters only to a resource that needs that part. */
export type Where = Record<Part, string>;

export const regionOfZone = (zone: string): string => zone.replace(/-[^-]+$/, '');

/**
 * The spec decides, then where the resource already is, then the environment. A `cloud` name is not for Google, unless
 * it is that of a `provider` block's login.
 */
export async function locate(
  host: Host,
  cloud: string | undefined,
  spec: JsonObject,
  previous?: Place,
): Promise<Place> {
  const setting = (part: Part): string => VARIABLES[part].map((name) => host.env[name]?.trim()).find(Boolean) ?? '';
  const zone = previous?.zone || setting('zone');
  const region = previous?.region || setting('region') || regionOfZone(zone);
  const where = within({ project: previous?.project || setting('project'), region, zone }, spec);
  // Google takes the number and answers with the id, so Pawl would not know what it had made.
  if (/^\d+$/.test(where.project)) {
    throw new ProviderError('invalid', `${where.project} is a project's number. Give its id, such as my-project`);
  }
  const project = where.project || (await projectOfCredentials(hostWith(host, loginNamed(host, cloud, 'google'))));
  return { ...(isLoginName(cloud) && { cloud }), ...where, project };
}

/** Where a spec or a lookup points, given the place that the resource has. */
export function whereOf({ place }: Context, spec: object = {}): Where {
  return within({ project: place.project, region: place.region, zone: place.zone ?? '' }, spec);
}

function within(
  around: Where,
  spec: Partial<Record<Part | 'replica_zones' | 'distribution_policy_zones', unknown>>,
): Where {
  const named = (value: unknown): string => (typeof value === 'string' ? value.replace(/^.*\//, '') : '');
  const [firstZone] = [spec.replica_zones ?? spec.distribution_policy_zones].flat();
  return {
    project: named(spec.project) || around.project,
    region: named(spec.region) || regionOfZone(named(spec.zone) || named(firstZone)) || around.region,
    zone: named(spec.zone) || around.zone,
  };
}

export function required(where: Where, part: Part): string {
  if (where[part]) return where[part];
  throw new ProviderError('invalid', `No ${part} is named. Set "${part}" in the spec, or ${VARIABLES[part][0]}`);
}
