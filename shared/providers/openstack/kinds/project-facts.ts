import * as z from 'zod';
import { digest, type JsonObject } from '../../../base/index.ts';
import type { Context, Findable, Observed } from '../../../sdk/index.ts';
import { locate, loginAt, service } from '../client.ts';
import { id, name, region } from './support/schemas.ts';

// What a cloud says of itself and of the login. Each can only be looked up, and has exactly one match.

function only({ place }: Context, id: string, facts: JsonObject): Observed[] {
  const outputs = { id, region: place.region, ...facts };
  return [{ id, state: 'ready', status: 'present', fields: {}, outputs, raw: facts }];
}

const zone = z.object({ zoneName: z.string(), zoneState: z.object({ available: z.boolean() }) });

const zoneFilters = z.strictObject({
  region,
  state: z.enum(['available', 'unavailable']).optional().describe('Which zones to name. `available` by default.'),
});

function zonesOf(of: 'compute' | 'volume', holding: string): Findable {
  return {
    name: `openstack.${of}_availability_zones`,
    description: `The availability zones for ${holding}.`,
    locate,
    outputs: { id: 'A hash of the names.', region: 'The region.', names: 'The names of the zones, sorted.' },
    lookup: {
      schema: zoneFilters,
      async find(context, { state = 'available' }) {
        const all = await service(context, of).list('/os-availability-zone', 'availabilityZoneInfo', zone);
        const wanted = all.filter(({ zoneState }) => zoneState.available === (state === 'available'));
        const names = wanted.map(({ zoneName }) => zoneName).sort();
        return only(context, digest(...names), { names });
      },
    },
  };
}

const computeZones = zonesOf('compute', 'servers');
const volumeZones = zonesOf('volume', 'volumes');

/** Each output with its key in Nova's answer. */
const LIMITS = {
  max_total_instances: 'maxTotalInstances',
  max_total_cores: 'maxTotalCores',
  max_total_ram_size: 'maxTotalRAMSize',
  max_total_keypairs: 'maxTotalKeypairs',
  max_total_floating_ips: 'maxTotalFloatingIps',
  max_server_groups: 'maxServerGroups',
  max_server_group_members: 'maxServerGroupMembers',
  max_server_meta: 'maxServerMeta',
  max_image_meta: 'maxImageMeta',
  max_personality: 'maxPersonality',
  max_personality_size: 'maxPersonalitySize',
  max_security_groups: 'maxSecurityGroups',
  max_security_group_rules: 'maxSecurityGroupRules',
  total_instances_used: 'totalInstancesUsed',
  total_cores_used: 'totalCoresUsed',
  total_ram_used: 'totalRAMUsed',
  total_floating_ips_used: 'totalFloatingIpsUsed',
  total_security_groups_used: 'totalSecurityGroupsUsed',
  total_server_groups_used: 'totalServerGroupsUsed',
};

const limitsAnswer = z.object({ limits: z.object({ absolute: z.record(z.string(), z.number()) }) });

const computeLimits: Findable = {
  name: 'openstack.compute_limits',
  description: "A project's quotas in Nova, and how much of them it uses. A limit of -1 is no limit.",
  locate,
  outputs: {
    id: 'The pair `PROJECT_ID/REGION`.',
    region: 'The region.',
    project_id: 'The project.',
    ...Object.fromEntries(Object.entries(LIMITS).map(([output, key]) => [output, `Nova's \`${key}\`.`])),
  },
  lookup: {
    schema: z.strictObject({
      region,
      project_id: id().optional().describe('The project. Only an administrator can name another.'),
    }),
    async find(context, filters) {
      const { project, region } = context.place;
      const project_id = String(filters.project_id ?? project);
      const query = project_id === project ? {} : { tenant_id: project_id };
      const { absolute } = (await service(context, 'compute').get('/limits', limitsAnswer, { query })).limits;
      const values = Object.entries(LIMITS).map(([output, key]) => [output, absolute[key] ?? 0]);
      return only(context, `${project_id}/${region}`, { project_id, ...Object.fromEntries(values) });
    },
  },
};

const authScope: Findable = {
  name: 'openstack.auth_scope',
  description: 'Whose the login is: its user, project, roles and catalog. It never gives the token.',
  locate,
  outputs: {
    id: "The `name`, or else the project's id.",
    region: 'The region.',
    user_id: "The user's id.",
    user_name: "The user's name.",
    user_domain_id: "The id of the user's domain.",
    user_domain_name: "The name of the user's domain.",
    project_id: "The project's id.",
    project_name: "The project's name.",
    project_domain_id: "The id of the project's domain.",
    project_domain_name: "The name of the project's domain.",
    roles: 'The roles, each with `role_id` and `role_name`.',
    service_catalog:
      'The services, each with `id`, `name`, `type` and `endpoints`. An endpoint has `id`, `region`, `region_id`, `interface` and `url`.',
  },
  lookup: {
    schema: z.strictObject({ region, name: name().optional().describe('A label. It selects nothing.') }),
    async find(context, { name = context.place.project }) {
      const { user, project, roles, catalog } = (await loginAt(context.host, context.place)).scope;
      const parts = Object.entries({ user, project, user_domain: user?.domain, project_domain: project.domain });
      const named = parts.flatMap(([part, it]) => [
        [`${part}_id`, it?.id ?? ''],
        [`${part}_name`, it?.name ?? ''],
      ]);
      // Keystone's order differs from one login to the next.
      const sorted = <T extends { id?: string }>(items: T[]): T[] =>
        items.toSorted((a, b) => String(a.id).localeCompare(String(b.id)));
      return only(context, String(name), {
        ...Object.fromEntries(named),
        roles: sorted(roles).map((role) => ({ role_id: role.id, role_name: role.name ?? '' })),
        service_catalog: sorted(catalog).map((entry) => ({ ...entry, endpoints: sorted(entry.endpoints) })),
      });
    },
  },
};

export const PROJECT_FACTS: Findable[] = [computeZones, volumeZones, computeLimits, authScope];
