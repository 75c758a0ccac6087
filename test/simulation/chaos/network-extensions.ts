import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object = {}) => ({ kind: `openstack.${kind}`, spec });
const id = (name: string) => `\${${name}.id}`;

export const NETWORK_EXTENSIONS: Record<string, Fragment> = {
  pooled: (pick) => ({
    stock: os('subnet_pool', {
      prefixes: pick(['10.30.0.0/22'], ['10.30.0.0/22'], ['10.30.0.0/22', '10.31.0.0/16']),
      default_prefixlen: 24,
      description: pick('a', undefined),
    }),
    estate: os('network'),
    [pick('lot', 'lot', 'parcel')]: os('subnet', {
      network_id: id('estate'),
      subnetpool_id: id('stock'),
      prefix_length: pick(25, 25, 26),
    }),
  }),
  scoped: (pick) => ({
    realm: os('address_scope'),
    [pick('share', 'share', 'portion')]: os('subnet_pool', {
      prefixes: ['10.32.0.0/16'],
      address_scope_id: pick(id('realm'), id('realm'), undefined),
    }),
  }),
  trunked: (pick) => {
    const nic = (more = {}) => os('port', { network_id: id('grove'), no_fixed_ip: true, ...more });
    const vlan = (name: string, segmentation_id: number) => ({ port_id: id(name), segmentation_id });
    return {
      grove: os('network'),
      stem: nic(),
      twig: nic({
        mac_address: 'fa:16:3e:00:00:31',
        value_specs: pick(undefined, undefined, { admin_state_up: true }),
      }),
      sprig: nic(),
      [pick('bole', 'bole', 'shaft')]: os('trunk', {
        port_id: id('stem'),
        sub_port: pick([vlan('twig', 10)], [vlan('sprig', 10), vlan('twig', 20)], []),
        admin_state_up: pick(true, true, false),
      }),
    };
  },
  shaped: (pick) => {
    const rule = (type: string, spec: object) => os(`qos_${type}_rule`, { qos_policy_id: id('tariff'), ...spec });
    const rate = pick(100, 1000);
    return {
      tariff: os('qos_policy', { description: pick('a', undefined) }),
      [pick('cap', 'cap', 'ceiling')]: rule('bandwidth_limit', {
        max_kbps: 2 * rate,
        direction: pick('egress', 'ingress'),
      }),
      least: rule('minimum_bandwidth', { min_kbps: rate }),
      ...pick({ tint: rule('dscp_marking', { dscp_mark: pick(8, 26) }) }, {}),
      metered: os('network', { qos_policy_id: pick(id('tariff'), undefined) }),
    };
  },
};
