import * as z from 'zod';
import { type Code, ProviderError } from '../../../../base/index.ts';
import { type Context, checkField, type PreflightProblem } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { unlessFailed } from './optional.ts';
import { together } from './sharing.ts';

export type { PreflightProblem };

const CERTAIN: Code[] = ['not_found', 'ambiguous', 'invalid'];

/** Checks a field's value, if it has one. */
export async function check<T>(
  resource: string,
  field: string,
  value: T | undefined,
  run: (value: T) => Promise<unknown>,
): Promise<PreflightProblem[]> {
  return value === undefined ? [] : checkField(resource, field, () => run(value), CERTAIN);
}

/** Each quota with the keys of its limit and its use in `/limits`. */
const QUOTAS = {
  volume: {
    volumes: ['maxTotalVolumes', 'totalVolumesUsed'],
    snapshots: ['maxTotalSnapshots', 'totalSnapshotsUsed'],
    backups: ['maxTotalBackups', 'totalBackupsUsed'],
    gigabytes: ['maxTotalVolumeGigabytes', 'totalGigabytesUsed'],
  },
  compute: {
    instances: ['maxTotalInstances', 'totalInstancesUsed'],
    cores: ['maxTotalCores', 'totalCoresUsed'],
    server_groups: ['maxServerGroups', 'totalServerGroupsUsed'],
    ram: ['maxTotalRAMSize', 'totalRAMUsed'],
  },
} as const;

type Quotas = typeof QUOTAS;

export interface Demand<Of extends keyof Quotas> {
  resource: string;
  /** How much more it will use than it does now. */
  more: Partial<Record<keyof Quotas[Of], number>>;
}

const limits = z.object({ limits: z.object({ absolute: z.record(z.string(), z.number()) }) });

/** Names, for each quota that the demands would exceed, the first resource that does not fit. */
export async function overQuota<Of extends keyof Quotas>(
  context: Context,
  of: Of,
  demands: Demand<Of>[],
): Promise<PreflightProblem[]> {
  if (!demands.some(({ more }) => Object.values<number | undefined>(more).some((amount = 0) => amount > 0))) return [];
  const answer = await unlessFailed(
    together(context, `${of} limits`, () => service(context, of).get('/limits', limits)),
  );
  const absolute = answer?.limits.absolute ?? {};
  return Object.entries<readonly [string, string]>(QUOTAS[of]).flatMap(([quota, [limitKey, usedKey]]) => {
    const [limit, used] = [absolute[limitKey], absolute[usedKey]];
    if (limit === undefined || used === undefined || limit < 0) return [];
    const amountOf = ({ more }: Demand<Of>): number => more[quota as keyof Quotas[Of]] ?? 0;
    const needed = demands.reduce((sum, demand) => sum + amountOf(demand), 0);
    if (needed <= 0 || used + needed <= limit) return [];
    let total = used;
    const first = demands.find((demand) => {
      total += amountOf(demand);
      return amountOf(demand) > 0 && total > limit;
    });
    const message = `The quota "${quota}" allows ${limit}, of which ${used} are in use, and this needs ${needed} more`;
    return first ? [{ code: 'quota' as const, message, resource: first.resource }] : [];
  });
}

const URLS = {
  volume: ['volume', '/volumes'],
  snapshot: ['volume', '/snapshots'],
  backup: ['volume', '/backups'],
  'server group': ['compute', '/os-server-groups'],
  keypair: ['compute', '/os-keypairs'],
} as const;

export async function mustExist(context: Context, thing: keyof typeof URLS, id: string): Promise<void> {
  const [name, collection] = URLS[thing];
  const url = collection + path`/${id}`;
  const found = await together(context, url, () => service(context, name).getOrMissing(url, z.object({})));
  if (!found) throw new ProviderError('not_found', `There is no ${thing} "${id}"`);
}
