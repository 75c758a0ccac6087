import { expect } from 'vitest';
import { lifecycle } from '../lifecycle.ts';
import { byHand, found, LAN, os, port, routed } from './networking/parts.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

export const hop = (third: number) => ({ destination_cidr: `192.0.${third}.0/24`, next_hop: '10.50.0.9' });
export const ROUTED = { ...LAN, gate: os('router'), leg: routed().leg };
const sent = (third: number) => ({ destination: `192.0.${third}.0/24`, nexthop: '10.50.0.9' });
const parts = (id: string) => id.split('/') as [string, string];

/** The parent, for as long as it has a route. */
function routesByHand(stage: OpenStackStage, parent: 'router' | 'subnet') {
  const hand = byHand(stage, `/${parent}s`, parent);
  const list = parent === 'router' ? 'routes' : 'host_routes';
  return {
    async read(id: string) {
      const [above, first] = parts(id);
      const routes = (await hand.read(above))?.[list] ?? [];
      const own = routes.filter(({ destination }) => first === 'routes' || id.includes(destination));
      return own.length > 0 ? { routes: own.sort((a, b) => a.destination.localeCompare(b.destination)) } : undefined;
    },
    remove: (id: string) => hand.put(parts(id)[0], { [list]: [] }),
    tamper: (id: string) => hand.put(parts(id)[0], { [list]: [sent(3)] }),
  };
}

export function associations({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.floating_ip_association', (stage) => {
    const hand = byHand(stage, '/floatingips', 'floatingip');
    const pool = stage.offer.externalNetwork;
    const at = (last: number) => ({ subnet_id: '${sub.id}', ip_address: `10.50.0.${last}` });
    return {
      dependencies: {
        ...routed(pool),
        ip: os('floating_ip', { pool }),
        nic: port([at(8), at(9)]),
        spare: port([at(7)]),
      },
      spec: { floating_ip: '${ip.address}', port_id: '${nic.id}', fixed_ip: '10.50.0.8' },
      async read(id) {
        const ip = await hand.read(parts(id)[0]);
        return ip?.port_id === parts(id)[1] ? { leadsTo: ip.fixed_ip_address } : undefined;
      },
      shows: { leadsTo: '10.50.0.8' },
      updates: [{ set: { fixed_ip: '10.50.0.9' }, shows: { leadsTo: '10.50.0.9' } }],
      replacement: { set: { port_id: '${spare.id}', fixed_ip: undefined }, shows: { leadsTo: '10.50.0.7' } },
      lookup: ({ floating_ip }) => ({ floating_ip }),
      remove: (id) => hand.put(parts(id)[0], { port_id: null }),
    };
  });

  lifecycle(scenario, 'openstack.interface_attachment', (stage) => {
    const hand = byHand(stage, '/ports', 'port');
    const url = (id: string) => `/servers/${id.replace('/', '/os-interface/')}`;
    return {
      dependencies: { ...LAN, box: stage.server(), nic: port([{ subnet_id: '${sub.id}', ip_address: '10.50.0.7' }]) },
      spec: { instance_id: '${box.id}', network_id: '${net.id}', fixed_ip: '10.50.0.8' },
      async read(id) {
        const held = await hand.read(parts(id)[1]);
        return held?.device_id === parts(id)[0] ? { fixed_ips: held.fixed_ips } : undefined;
      },
      shows: { fixed_ips: [{ ip_address: '10.50.0.8' }] },
      replacement: {
        set: { network_id: undefined, fixed_ip: undefined, port_id: '${nic.id}' },
        shows: { fixed_ips: [{ ip_address: '10.50.0.7' }] },
      },
      lookup: ({ instance_id, network_id }) => ({ instance_id, network_id, fixed_ip: '10.50.0.8' }),
      remove: (id) => stage.cloud.remove('compute', url(id)),
    };
  });

  lifecycle(scenario, 'openstack.port_security_group_association', (stage) => {
    const hand = byHand(stage, '/ports', 'port');
    const groups = byHand(stage, '/security-groups', 'security_group');
    const group = (description: string) => os('security_group', { description });
    return {
      dependencies: { ...LAN, a: group('a'), b: group('b'), nic: port(undefined, { no_security_groups: true }) },
      spec: { port_id: '${nic.id}', security_group_ids: ['${a.id}'] },
      async read(id) {
        const held = await Promise.all<object>((await hand.read(parts(id)[0]))?.security_groups.map(groups.read) ?? []);
        return held.length > 0 ? { has: held.map(({ description }) => description[0]).sort() } : undefined;
      },
      shows: { has: ['a'] },
      updates: [{ set: { security_group_ids: ['${b.id}'] }, shows: { has: ['b'] } }],
      remove: (id) => hand.put(parts(id)[0], { security_groups: [] }),
    };
  });

  for (const [parent, name] of [
    ['router', 'gate'],
    ['subnet', 'sub'],
  ] as const) {
    lifecycle(scenario, `openstack.${parent}_route`, (stage) => ({
      ...routesByHand(stage, parent),
      tamper: undefined,
      dependencies: parent === 'router' ? ROUTED : LAN,
      spec: { [`${parent}_id`]: `\${${name}.id}`, ...hop(2) },
      shows: { routes: [sent(2)] },
      lookup: (outputs) => ({ [`${parent}_id`]: outputs[`${parent}_id`], destination_cidr: hop(2).destination_cidr }),
      replacement: { set: hop(3), shows: { routes: [sent(3)] } },
    }));
  }

  lifecycle(scenario, 'openstack.router_routes', (stage) => ({
    ...routesByHand(stage, 'router'),
    dependencies: ROUTED,
    spec: { router_id: '${gate.id}', routes: [hop(2), hop(3)] },
    shows: { routes: [sent(2), sent(3)] },
    updates: [{ set: { routes: [hop(3), hop(4)] }, shows: { routes: [sent(3), sent(4)] } }],
  }));

  lifecycle(scenario, 'openstack.server_group', ({ cloud, stack }) => ({
    spec: { policies: ['anti-affinity'], rules: { max_server_per_host: 2 } },
    read: (id) => cloud.get('compute', `/os-server-groups/${id}`),
    shows: { name: `${stack}-it`, policy: 'anti-affinity', rules: { max_server_per_host: 2 } },
    replacement: { set: { policies: 'soft-affinity', rules: undefined }, shows: { policy: 'soft-affinity' } },
    lookup: ({ name }) => ({ name }),
    remove: (id) => cloud.remove('compute', `/os-server-groups/${id}`),
  }));

  scenario("routes that are made together keep each other, and their subnet's own", async (stage) => {
    const stack = { ...ROUTED, sub: os('subnet', { ...LAN.sub.spec, host_routes: [sent(1)] }) };
    const routes = [2, 3, 4].flatMap((third) => [
      [`static${third}`, os('router_route', { router_id: '${gate.id}', ...hop(third) })],
      [`dhcp${third}`, os('subnet_route', { subnet_id: '${sub.id}', ...hop(third) })],
    ]);
    const all = { ...stack, ...Object.fromEntries(routes) };
    const id = await stage.apply(all);
    const held = async (parent: 'router' | 'subnet', name: string) =>
      (await routesByHand(stage, parent).read(`${id(name)}/routes`))?.routes;
    expect([await held('router', 'gate'), await held('subnet', 'sub')]).toEqual([
      [2, 3, 4].map(sent),
      [1, 2, 3, 4].map(sent),
    ]);
    await stage.expectNoChanges(all);
    await stage.apply(stack);
    expect([await held('router', 'gate'), await held('subnet', 'sub')]).toEqual([undefined, [sent(1)]]);
  });

  scenario("a security group's own rules follow its spec, and leave those that are resources", async (stage) => {
    const ssh = { ip_protocol: 'tcp', from_port: 22, to_port: 22, cidr: '2001:DB8::/32' };
    const ping = { ip_protocol: 'icmp', from_port: -1, to_port: -1, self: true };
    const dns = { ip_protocol: 'udp', from_port: 1, to_port: 65535, from_group_id: '${other.id}' };
    const stack = (...rule: object[]) => ({
      other: os('security_group'),
      group: os('security_group', { rule }),
      apart: os('security_group_rule', { security_group_id: '${group.id}', direction: 'ingress', protocol: 'gre' }),
    });
    const id = await stage.apply(stack(ssh, ping));
    const incoming = async () =>
      (await byHand(stage, '/security-groups', 'security_group').read(id('group')))?.security_group_rules
        .filter(({ direction }) => direction === 'ingress')
        .map((it) => [it.protocol, it.ethertype, it.port_range_min, it.remote_group_id])
        .sort();
    const [gre, icmp] = [
      ['gre', 'IPv4', null, null],
      ['icmp', 'IPv4', null, id('group')],
    ];
    expect(await incoming()).toEqual([gre, icmp, ['tcp', 'IPv6', 22, null]]);
    await stage.expectNoChanges(stack(ping, ssh));
    await stage.apply(stack(ping, dns));
    expect(await incoming()).toEqual([gre, icmp, ['udp', 'IPv4', null, id('other')]]);
    await stage.expectNoChanges(stack(ping, dns));
  });

  scenario(
    'the zones, the limits and the login can be looked up',
    async (stage) => {
      await stage.apply({
        servers: found('compute_availability_zones', {}),
        volumes: found('volume_availability_zones', {}),
        me: found('auth_scope', {}),
        limits: found('compute_limits', { project_id: '${me.project_id}' }),
      });
      const outputs = async (name: string) => (await stage.resource(name)).outputs;
      expect((await outputs('servers')).names).not.toEqual([]);
      expect((await outputs('volumes')).names).toContain(stage.offer.zone);
      expect((await outputs('limits')).max_total_instances).not.toBe(0);
      expect(await outputs('me')).toMatchObject({
        user_name: expect.stringMatching(/\w/),
        project_domain_id: expect.stringMatching(/\w/),
        service_catalog: expect.arrayContaining([expect.objectContaining({ type: 'compute', id: expect.any(String) })]),
      });
    },
    {
      lookups: [
        'openstack.compute_availability_zones',
        'openstack.volume_availability_zones',
        'openstack.auth_scope',
        'openstack.compute_limits',
      ],
    },
  );
}
