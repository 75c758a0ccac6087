import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object = {}) => ({ kind: `openstack.${kind}`, spec });
const id = (name: string) => `\${${name}.id}`;
const OUTSIDE = { kind: 'openstack.network', lookup: { id: '4e700000-0000-4000-a000-000000000002' } };
const PROJECTS = ['a'.repeat(32), 'b'.repeat(32)];

export const NETWORKING: Record<string, Fragment> = {
  ports: (pick) => {
    const dhcp = { subnet_id: id('range') };
    return {
      lan: os('network', { tags: pick(['a'], ['b'], undefined), availability_zone_hints: pick([], [], ['nova']) }),
      range: os('subnet', { network_id: id('lan'), cidr: pick('10.1.0.0/24', '10.1.0.0/24', '10.2.0.0/24') }),
      nic: os('port', {
        network_id: id('lan'),
        fixed_ip: pick([dhcp], [dhcp, dhcp]),
        description: pick('a', undefined),
      }),
    };
  },
  pinned: (pick) => ({
    flat: os('network'),
    block: os('subnet', { network_id: id('flat'), cidr: '10.3.0.0/24', dns_publish_fixed_ip: pick(true, undefined) }),
    [pick('pin', 'pin', 'repin')]: os('port', {
      network_id: id('flat'),
      fixed_ip: { subnet_id: id('block'), ip_address: pick('10.3.0.5', '10.3.0.5', '10.3.0.6') },
      mac_address: pick('fa:16:3e:00:00:01', 'fa:16:3e:00:00:02'),
    }),
  }),
  routed: (pick) => ({
    inner: os('network'),
    part: os('subnet', { network_id: id('inner'), cidr: pick('10.4.0.0/24', '10.4.0.0/24', '10.4.0.0/23') }),
    gateway: os('router', { description: pick('a', 'b'), availability_zone_hints: pick([], [], ['nova']) }),
    [pick('leg', 'leg', 'foot')]: os('router_interface', { router_id: id('gateway'), subnet_id: id('part') }),
  }),
  floating: (pick) => ({
    outside: OUTSIDE,
    home: os('network'),
    rooms: os('subnet', { network_id: id('home'), cidr: '10.5.0.0/24' }),
    edge: os('router', { external_network_id: id('outside') }),
    inlet: os('router_interface', { router_id: id('edge'), subnet_id: id('rooms') }),
    web: os('port', { network_id: id('home'), fixed_ip: { subnet_id: id('rooms') } }),
    ssh: os('port', { network_id: id('home'), fixed_ip: { subnet_id: id('rooms') } }),
    exposed: os('floating_ip', { pool: 'public', port_id: pick(id('web'), undefined), description: pick('a', 'b') }),
    back: os('floating_ip', { pool: 'public' }),
    forward: os('port_forwarding', {
      floatingip_id: id('back'),
      protocol: 'tcp',
      external_port: pick(22, 2222),
      internal_port_id: id('ssh'),
      internal_ip_address: '${ssh.all_fixed_ips[0]}',
      internal_port: 22,
      description: pick('a', undefined),
    }),
  }),
  firewall: (pick) => {
    const port = pick(22, 80);
    return {
      wall: os('security_group', {
        delete_default_rules: pick(true, true, undefined),
        description: pick('a', undefined),
      }),
      [pick('hole', 'hole', 'gap')]: os('security_group_rule', {
        security_group_id: id('wall'),
        direction: 'ingress',
        protocol: 'tcp',
        port_range_min: port,
        port_range_max: port,
        description: pick('a', undefined),
      }),
      [pick('lent', 'lent', 'loan')]: os('rbac_policy', {
        object_type: 'security_group',
        object_id: id('wall'),
        action: 'access_as_shared',
        target_tenant: pick(...PROJECTS),
      }),
    };
  },
  bgpvpn: (pick) => ({
    vpn: os('bgpvpn', { type: pick('l3', 'l3', 'l2'), route_targets: pick(['64512:1'], undefined) }),
    site: os('network'),
    border: os('router'),
    neighbour: os('port', { network_id: id('site') }),
    bySite: os('bgpvpn_network_association', { bgpvpn_id: id('vpn'), network_id: id('site') }),
    byBorder: os('bgpvpn_router_association', { bgpvpn_id: id('vpn'), router_id: id('border') }),
    byPeer: os('bgpvpn_port_association', {
      bgpvpn_id: id('vpn'),
      port_id: id('neighbour'),
      advertise_fixed_ips: pick(false, undefined),
    }),
  }),
};
