import type { OpenStack } from '../../../infra/simulator/openstack/state.ts';
import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object = {}) => ({ kind: `openstack.${kind}`, spec });
const id = (name: string) => `\${${name}.id}`;
const server = (spec: object) => os('server', { image_name: 'tiny', flavor_name: 'tiny', ...spec });
const hop = (third: number) => ({ destination_cidr: `192.0.${third}.0/24`, next_hop: '10.22.0.9' });

export const ASSOCIATIONS: Record<string, Fragment> = {
  associated: (pick) => {
    const lead = (to: string) => os('floating_ip_association', { floating_ip: '${beacon.address}', port_id: id(to) });
    const nic = os('port', { network_id: id('bay'), fixed_ip: { subnet_id: id('berths') } });
    return {
      bay: os('network'),
      berths: os('subnet', { network_id: id('bay'), cidr: '10.20.0.0/24' }),
      mole: os('router', { external_network_id: '4e700000-0000-4000-a000-000000000002' }),
      strait: os('router_interface', { router_id: id('mole'), subnet_id: id('berths') }),
      east: nic,
      west: nic,
      beacon: os('floating_ip', { pool: 'public', description: pick('a', 'b') }),
      ...pick({ lead: lead('east') }, { lead: lead('west') }, { guide: lead('east') }, {}),
    };
  },
  plugged: (pick) => {
    const plug = (end: object) => os('interface_attachment', { instance_id: id('host'), ...end });
    return {
      wire: os('network'),
      strand: os('subnet', { network_id: id('wire'), cidr: '10.21.0.0/24' }),
      jack: os('port', { network_id: id('wire'), fixed_ip: { subnet_id: id('strand') } }),
      host: server({ network: [{ name: 'private' }], user_data: pick('one', 'one', 'two') }),
      ...pick({ cord: plug({ port_id: id('jack') }) }, { cord: plug({ network_id: id('wire') }) }, {}),
    };
  },
  guarded: (pick) => {
    const guard = (...groups: string[]) =>
      os('port_security_group_association', { port_id: id('wicket'), security_group_ids: groups.map(id) });
    const open = (port: number) => ({ ip_protocol: 'tcp', from_port: port, to_port: port, self: true });
    return {
      hall: os('network'),
      wicket: os('port', { network_id: id('hall'), no_fixed_ip: true, no_security_groups: true }),
      bolt: os('security_group', { rule: pick([open(22)], [open(80), open(443)], []) }),
      hasp: os('security_group'),
      ...pick({ guard: guard('bolt') }, { guard: guard('bolt', 'hasp') }, {}),
      ...pick({ sentry: guard('hasp') }, {}),
    };
  },
  routes: (pick) => {
    const route = (parent: string, name: string, third: number) =>
      os(`${parent}_route`, { [`${parent}_id`]: id(name), ...hop(third) });
    const list = (...thirds: number[]) => os('router_routes', { router_id: id('junction'), routes: thirds.map(hop) });
    return {
      land: os('network'),
      plot: os('subnet', { network_id: id('land'), cidr: '10.22.0.0/24' }),
      junction: os('router'),
      ramp: os('router_interface', { router_id: id('junction'), subnet_id: id('plot') }),
      ...pick({ road: route('router', 'junction', pick(2, 3)) }, {}),
      ...pick({ roads: list(4, 5) }, { roads: list(5, 6) }, {}),
      lane: route('subnet', 'plot', pick(2, 3)),
      ...pick({ alley: route('subnet', 'plot', 4) }, {}),
    };
  },
  grouped: (pick) => ({
    covey: os('server_group', { policies: [pick('anti-affinity', 'anti-affinity', 'affinity')] }),
    ...pick({ sheep: server({ network: [{ name: 'private' }], scheduler_hints: { group: id('covey') } }) }, {}),
  }),
};

type Kept = {
  kind: string;
  id: string | null;
  spec?: { routes?: { destination_cidr: string }[]; port_id?: string; network?: object[] };
};

/** What is associated in the cloud, though no resource that the stack keeps asks for it. */
export function strayAssociations({ neutron, nova }: OpenStack, kept: Kept[]): string[] {
  const ids = new Set(kept.map(({ id }) => id));
  const specOf = (id: string) => kept.find((it) => it.id === id)?.spec;
  const own = <T extends { id: string }>(items: Map<string, T>) => [...items.values()].filter(({ id }) => ids.has(id));
  const routes = [...own(neutron.routers), ...own(neutron.subnets)].flatMap((parent) =>
    ((parent.routes ?? parent.host_routes ?? []) as { destination: string; nexthop: string }[])
      .filter(
        (route) => !specOf(`${parent.id}/routes`)?.routes?.some((it) => it.destination_cidr === route.destination),
      )
      .map(({ destination, nexthop }) => `${parent.id}/${destination}/${nexthop}`),
  );
  const leads = own(neutron.floatingIps).flatMap(({ id, port_id }) =>
    port_id && !specOf(id)?.port_id ? `${id}/${port_id}` : [],
  );
  const plugs = own(nova.servers).flatMap(({ id, nics }) =>
    nics.slice(specOf(id)?.network?.length ?? 1).map(({ portId }) => `${id}/${portId}`),
  );
  const guards = own(neutron.ports).flatMap(({ id, tags, security_groups }) => {
    const noted = tags.filter((tag) => tag.startsWith('pawl.sg.')).map((tag) => tag.split('.').slice(2));
    const isBare = 'no_security_groups' in (specOf(id) ?? {});
    const unnoted = isBare ? security_groups.filter((group) => !noted.some((it) => it[1] === group)) : [];
    return [...noted.map(([owner]) => owner), ...unnoted].map((it) => `${id}/${it}`);
  });
  return [...routes, ...leads, ...plugs, ...guards].filter((id) => !ids.has(id));
}
