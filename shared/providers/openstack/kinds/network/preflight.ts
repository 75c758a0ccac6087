import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, PlannedResource } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { projectOf } from '../rest/search.ts';
import { unlessFailed } from '../support/optional.ts';
import { check, type PreflightProblem } from '../support/preflight.ts';
import { asList } from '../support/rules.ts';
import { together } from '../support/sharing.ts';

const COLLECTIONS = {
  network: '/networks',
  subnet: '/subnets',
  port: '/ports',
  router: '/routers',
  'floating IP': '/floatingips',
  'security group': '/security-groups',
  'address scope': '/address-scopes',
  'QoS policy': '/qos/policies',
  'BGP VPN': '/bgpvpn/bgpvpns',
};

type Thing = keyof typeof COLLECTIONS;

async function mustExist(context: Context, thing: Thing, id: string): Promise<void> {
  const url = COLLECTIONS[thing] + path`/${id}`;
  const found = await together(context, url, () => service(context, 'network').getOrMissing(url, z.object({})));
  if (!found) throw new ProviderError('not_found', `There is no ${thing} with the id "${id}"`);
}

const usage = z.object({ limit: z.number(), used: z.number(), reserved: z.coerce.number().default(0) });
const details = z.object({ quota: z.record(z.string(), usage) });

async function overQuota(context: Context, quota: string, resources: string[]): Promise<PreflightProblem[]> {
  if (resources.length === 0) return [];
  const url = path`/quotas/${context.place.project}/details`;
  const answer = await unlessFailed(together(context, url, () => service(context, 'network').get(url, details)));
  const { limit = -1, used = 0, reserved = 0 } = answer?.quota[quota] ?? {};
  const resource = limit < 0 ? undefined : resources[Math.max(0, limit - used - reserved)];
  const message = `The quota "${quota}" allows ${limit}, of which ${used + reserved} are in use, and this needs ${resources.length} more`;
  return resource === undefined ? [] : [{ code: 'quota', message, resource }];
}

/** Checks for a quota that is used up, and for arguments that hold the id of a thing that does not exist. */
export function preflightOf(
  quota: string | undefined,
  references: Record<string, Thing> = {},
): (context: Context, planned: PlannedResource<object>[]) => Promise<PreflightProblem[]> {
  return async (context, planned) => {
    const checks = planned.flatMap(({ resource, spec }) =>
      Object.entries(references).flatMap(([field, thing]) =>
        asList([(spec as JsonObject)[field] ?? []].flat())
          .filter(Boolean)
          .map((id) => check(resource, field, id, () => mustExist(context, thing, id))),
      ),
    );
    const fresh = planned
      .filter(({ observed, spec }) => !observed && projectOf(context, spec as JsonObject) === context.place.project)
      .map(({ resource }) => resource);
    return (await Promise.all([...checks, quota ? overQuota(context, quota, fresh) : []])).flat();
  };
}
