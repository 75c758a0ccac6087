// Keystone deletes a project without asking the other services, whose resources then run on with no owner.

import * as z from 'zod';
import type { Context, Holder, Reference } from '../../../../sdk/index.ts';
import { type Query, type ServiceName, service } from '../../client.ts';
import { unlessFailed } from '../support/optional.ts';
import { keptBy } from '../support/owning.ts';

interface Listing {
  kind: string;
  service: ServiceName;
  path: string;
  key: string;
  /** The filter for a project, and the field that names it. */
  filter: string;
  owner: string;
  query?: Query;
}

const owned = (kind: string, key: string, name: ServiceName = 'network', path = `/${key}`): Listing => ({
  kind,
  service: name,
  path,
  key,
  filter: 'project_id',
  owner: 'project_id',
});

const inCinder = (kind: string, key: string, owner: string): Listing => ({
  ...owned(kind, key, 'volume', `/${key}/detail`),
  owner,
  query: { all_tenants: true },
});

const LISTINGS: Listing[] = [
  { ...owned('server', 'servers', 'compute', '/servers/detail'), owner: 'tenant_id', query: { all_tenants: true } },
  inCinder('volume', 'volumes', 'os-vol-tenant-attr:tenant_id'),
  inCinder('volume_snapshot', 'snapshots', 'os-extended-snapshot-attributes:project_id'),
  inCinder('volume_backup', 'backups', 'os-backup-project-attr:project_id'),
  { ...owned('image', 'images', 'image'), filter: 'owner', owner: 'owner' },
  owned('network', 'networks'),
  owned('port', 'ports'),
  owned('subnet_pool', 'subnetpools'),
  owned('qos_policy', 'policies', 'network', '/qos/policies'),
  owned('router', 'routers'),
  owned('floating_ip', 'floatingips'),
  owned('loadbalancer', 'loadbalancers', 'load-balancer', '/lbaas/loadbalancers'),
  { ...owned('project', 'projects', 'identity'), filter: 'parent_id', owner: 'parent_id' },
];

const GROUP = 'openstack.security_group';
const hasId = z.object({ id: z.string() });
const group = hasId.extend({ name: z.string(), project_id: z.string(), security_group_rules: z.array(hasId) });

async function groupsOf(context: Context, project: string): Promise<z.infer<typeof group>[]> {
  // Neutron makes a default group for the first project in the filter, and a read must make nothing in this one.
  const query = { project_id: [context.place.project ?? project, project] };
  const reading = service(context, 'network').list('/security-groups', 'security_groups', group, { query });
  return ((await unlessFailed(reading, ['unsupported'])) ?? []).filter((it) => it.project_id === project);
}

/** Neutron makes it unasked, and would keep it for ever. */
export async function defaultGroupOf(context: Context, project: string): Promise<Reference[]> {
  return (await groupsOf(context, project))
    .filter(({ name }) => name === 'default')
    .flatMap(({ id, security_group_rules: rules }) => [
      { kind: GROUP, id },
      ...rules.map((rule) => ({ kind: `${GROUP}_rule`, id: rule.id })),
    ]);
}

const SHOWN = 3;
const WHY = 'it is in the project, and would be left with no owner. Delete it first';

const holding = (kind: string, items: { id: string }[]): Holder[] =>
  items.slice(0, SHOWN).map(({ id }) => keptBy({ name: `${kind} ${id}`, why: WHY }, { kind: `openstack.${kind}`, id }));

/** A few of each sort of thing in the project, in this region. A list that is forbidden fails the delete. */
export async function contentsOf(context: Context, project: string): Promise<Holder[]> {
  const found = LISTINGS.map(async ({ kind, path, key, filter, owner, ...listing }) => {
    const query = { ...listing.query, [filter]: project };
    const reading = service(context, listing.service).list(path, key, z.looseObject({ id: z.string() }), { query });
    const items = (await unlessFailed(reading, ['unsupported'])) ?? [];
    return holding(
      kind,
      items.filter((it) => (it[owner] ?? project) === project),
    );
  });
  const groups = groupsOf(context, project).then((all) =>
    holding(
      'security_group',
      all.filter(({ name }) => name !== 'default'),
    ),
  );
  return (await Promise.all([...found, groups])).flat();
}
