import { expect } from 'vitest';
import { lifecycle } from '../../lifecycle.ts';
import type { Scenarios } from '../stage.ts';
import { byHand, found, LAN, os, port, routed, rule } from './parts.ts';

const marked = (text: string) => expect.stringMatching(new RegExp(`^${text} ?\\[pawl:\\S+ \\S+/it\\]$`));
const startsWith = (text: string) => expect.stringMatching(new RegExp(`^${text}`));

export function lifecycles({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.network', (stage) => {
    const hand = byHand(stage, '/networks', 'network');
    return {
      ...hand,
      spec: { description: 'first', tags: ['a', 'b'], value_specs: { port_security_enabled: 'false' } },
      shows: {
        name: `${stage.stack}-it`,
        description: marked('first'),
        tags: expect.arrayContaining(['a', 'b']),
        port_security_enabled: false,
      },
      updates: [
        {
          set: {
            name: `${stage.stack} réseau`,
            description: undefined,
            tags: ['c'],
            mtu: 1400,
            admin_state_up: 'false',
          },
          shows: { name: `${stage.stack} réseau`, tags: ['c'], mtu: 1400, admin_state_up: false },
        },
      ],
      replacement: { set: { value_specs: { port_security_enabled: 'true' } }, shows: { port_security_enabled: true } },
      lookup: ({ name }) => ({ name, description: '', tags: ['c'], external: false, mtu: 1400 }),
      tamper: (id) => hand.put(id, { mtu: 1300, description: 'the mark is wiped too' }),
    };
  });

  lifecycle(scenario, 'openstack.subnet', (stage) => {
    const hand = byHand(stage, '/subnets', 'subnet');
    const pool = { start: '10.50.0.10', end: '10.50.0.20' };
    const route = { destination: '192.0.2.0/24', nexthop: '10.50.0.2' };
    return {
      ...hand,
      dependencies: { net: LAN.net },
      spec: { network_id: '${net.id}', cidr: '10.50.0.0/24', no_gateway: true, allocation_pool: pool },
      shows: { ip_version: 4, gateway_ip: null, allocation_pools: [pool], dns_publish_fixed_ip: false },
      updates: [
        {
          set: { no_gateway: undefined, dns_publish_fixed_ip: true, dns_nameservers: ['192.0.2.9', '192.0.2.1'] },
          shows: { gateway_ip: '10.50.0.1', dns_publish_fixed_ip: true, dns_nameservers: ['192.0.2.9', '192.0.2.1'] },
        },
        { set: { host_routes: [route] }, shows: { host_routes: [route] } },
        { set: { host_routes: undefined }, shows: { host_routes: [] } },
      ],
      // It overlaps the old one, which must go first.
      replacement: { set: { cidr: '10.50.0.0/23' }, shows: { cidr: '10.50.0.0/23', allocation_pools: [pool] } },
      lookup: ({ network_id }) => ({ network_id, dns_publish_fixed_ip: true, dhcp_enabled: true, name_regex: '-it$' }),
      tamper: (id) => hand.put(id, { dns_nameservers: ['192.0.2.1', '192.0.2.9'] }),
    };
  });

  lifecycle(scenario, 'openstack.port', (stage) => {
    const hand = byHand(stage, '/ports', 'port');
    const mac_address = 'fa:16:3e:00:00:0a';
    return {
      ...hand,
      dependencies: { ...LAN, group: os('security_group') },
      spec: port([{ subnet_id: '${sub.id}', ip_address: '10.50.0.9' }], {
        no_security_groups: true,
        extra_dhcp_option: [{ name: 'mtu', value: 1400 }],
        allowed_address_pairs: { ip_address: '192.0.2.0/24' },
      }).spec,
      shows: {
        fixed_ips: [{ ip_address: '10.50.0.9' }],
        security_groups: [],
        extra_dhcp_opts: [{ opt_name: 'mtu', opt_value: '1400' }],
        allowed_address_pairs: [{ ip_address: '192.0.2.0/24' }],
      },
      updates: [
        {
          set: {
            no_security_groups: undefined,
            security_group_ids: ['${group.id}'],
            extra_dhcp_option: { name: 'tftp-server', value: '10.50.0.2' },
            allowed_address_pairs: undefined,
            dns_name: 'Web',
            binding: { vnic_type: 'direct' },
          },
          shows: {
            security_groups: [expect.any(String)],
            extra_dhcp_opts: [{ opt_name: 'tftp-server' }],
            allowed_address_pairs: [],
            dns_name: 'web',
            'binding:vnic_type': 'direct',
          },
        },
      ],
      replacement: {
        set: { mac_address: mac_address.toUpperCase() },
        shows: { mac_address, fixed_ips: [{ ip_address: '10.50.0.9' }] },
      },
      lookup: ({ network_id }) => ({ network_id, fixed_ip: '10.50.0.9' }),
      tamper: (id) => hand.put(id, { security_groups: [] }),
    };
  });

  lifecycle(scenario, 'openstack.router', (stage) => {
    const hand = byHand(stage, '/routers', 'router');
    return {
      ...hand,
      dependencies: { outside: found('network', { name: stage.offer.externalNetwork }) },
      spec: { external_network_id: '${outside.id}', tags: 'edge' },
      shows: { external_gateway_info: { enable_snat: true }, tags: ['edge'] },
      updates: [
        {
          set: { external_network_id: undefined, description: 'inner' },
          shows: { external_gateway_info: null, description: startsWith('inner') },
        },
      ],
      replacement: { set: { value_specs: { admin_state_up: 'false' } }, shows: { admin_state_up: false } },
      lookup: ({ name }) => ({ name, status: 'active' }),
      tamper: (id) => hand.put(id, { description: 'other' }),
    };
  });

  lifecycle(scenario, 'openstack.router_interface', (stage) => {
    const { read } = byHand(stage, '/ports', 'port');
    return {
      dependencies: { ...LAN, gate: os('router'), other: os('router') },
      spec: { router_id: '${gate.id}', subnet_id: '${sub.id}' },
      read,
      shows: { device_owner: startsWith('network:'), fixed_ips: [{ ip_address: '10.50.0.1' }] },
      replacement: { set: { router_id: '${other.id}' }, shows: { fixed_ips: [{ ip_address: '10.50.0.1' }] } },
      lookup: ({ router_id }) => ({ router_id }),
      remove: async (port_id) =>
        stage.cloud.send('network', 'PUT', `/routers/${(await read(port_id))?.device_id}/remove_router_interface`, {
          port_id,
        }),
    };
  });

  lifecycle(scenario, 'openstack.floating_ip', (stage) => {
    const hand = byHand(stage, '/floatingips', 'floatingip');
    const pool = stage.offer.externalNetwork;
    return {
      ...hand,
      dependencies: {
        ...routed(pool),
        nic: port([{ ip_address: '10.50.0.8' }, { subnet_id: '${sub.id}', ip_address: '10.50.0.9' }]),
      },
      spec: { pool, port_id: '${nic.id}', fixed_ip: '10.50.0.8' },
      shows: { fixed_ip_address: '10.50.0.8' },
      updates: [
        { set: { fixed_ip: '10.50.0.9' }, shows: { fixed_ip_address: '10.50.0.9' } },
        { set: { description: 'web' }, shows: { fixed_ip_address: '10.50.0.9', description: startsWith('web') } },
      ],
      replacement: { set: { value_specs: { qos_policy_id: null } }, shows: { fixed_ip_address: '10.50.0.9' } },
      lookup: ({ address }) => ({ address, pool }),
      tamper: (id) => hand.put(id, { port_id: null }),
    };
  });

  lifecycle(scenario, 'openstack.port_forwarding', (stage) => {
    const hand = byHand(stage, '/floatingips/*/port_forwardings', 'port_forwarding');
    const pool = stage.offer.externalNetwork;
    return {
      ...hand,
      dependencies: {
        ...routed(pool),
        nic: port(),
        ip: os('floating_ip', { pool }),
        spare: os('floating_ip', { pool }),
      },
      spec: {
        floatingip_id: '${ip.id}',
        protocol: 'TCP',
        external_port: 2222,
        internal_port_id: '${nic.id}',
        internal_ip_address: '${nic.all_fixed_ips[0]}',
        internal_port: 22,
        description: 'ssh',
      },
      shows: { protocol: 'tcp', external_port: 2222, description: marked('ssh') },
      updates: [
        { set: { description: 'shell' }, shows: { external_port: 2222, description: marked('shell') } },
        { set: { external_port: 2200 }, shows: { external_port: 2200, description: startsWith('shell') } },
      ],
      replacement: { set: { floatingip_id: '${spare.id}' }, shows: { external_port: 2200 } },
      lookup: ({ floatingip_id }) => ({ floatingip_id, description: 'shell' }),
      tamper: (id) => hand.put(id, { external_port: 2201 }),
    };
  });

  lifecycle(scenario, 'openstack.security_group', (stage) => {
    const hand = byHand(stage, '/security-groups', 'security_group');
    return {
      ...hand,
      spec: { description: 'web', delete_default_rules: true, stateful: false },
      shows: { description: marked('web'), security_group_rules: [], stateful: false },
      updates: [
        { set: { stateful: undefined, tags: ['x'] }, shows: { stateful: true, tags: ['x'], security_group_rules: [] } },
      ],
      lookup: ({ name }) => ({ name, stateful: true, description: 'web' }),
      tamper: (id) => stage.cloud.send('network', 'PUT', `/security-groups/${id}/tags`, { tags: [] }),
    };
  });

  lifecycle(scenario, 'openstack.security_group_rule', (stage) => ({
    ...byHand(stage, '/security-group-rules', 'security_group_rule'),
    dependencies: { group: os('security_group') },
    spec: rule({ protocol: 'tcp', port_range_min: 22, port_range_max: 22, remote_ip_prefix: '2001:DB8::/32' }).spec,
    shows: { ethertype: 'IPv6', port_range_min: 22, description: marked('') },
    replacement: { set: { remote_ip_prefix: undefined }, shows: { ethertype: 'IPv4', remote_ip_prefix: null } },
    lookup: ({ security_group_id }) => ({ security_group_id, direction: 'ingress' }),
  }));
}
