import { expect, test } from 'vitest';
import { block } from '../../support/terraform.ts';
import { projectRig } from './rig.ts';

const os = (kind: string, spec: object, ...depends_on: string[]) => ({ kind: `openstack.${kind}`, spec, depends_on });
const sixOn = (cidr: string) => os('subnet', { network_id: '${net.id}', cidr, ip_version: 6 });
const joining = (subnet: string) =>
  os('router_interface', { router_id: '${router.id}', subnet_id: `\${${subnet}.id}` });

test("ids that Terraform writes otherwise become Pawl's", async () => {
  const { idOf, outputsOf, takeOver } = await projectRig({
    outside: { kind: 'openstack.network', lookup: { name: 'public' } },
    net: os('network', {}),
    four: os('subnet', { network_id: '${net.id}', cidr: '10.9.0.0/24' }),
    sixA: sixOn('fd00:a::/64'),
    sixB: sixOn('fd00:b::/64'),
    router: os('router', { external_network_id: '${outside.id}' }),
    link: joining('four'),
    linkA: joining('sixA'),
    linkB: joining('sixB'),
    nic: os('port', { network_id: '${net.id}', fixed_ip: { subnet_id: '${four.id}' } }),
    address: os('floating_ip', { pool: 'public' }),
    forward: os(
      'port_forwarding',
      {
        floatingip_id: '${address.id}',
        protocol: 'tcp',
        external_port: 22,
        internal_port_id: '${nic.id}',
        internal_ip_address: '${nic.all_fixed_ips[0]}',
        internal_port: 22,
      },
      'link',
    ),
    gate: os('loadbalancer', { vip_subnet_id: '${four.id}' }),
    entry: os('lb_listener', { loadbalancer_id: '${gate.id}', protocol: 'HTTP', protocol_port: 80 }),
    pool: os('lb_pool', { loadbalancer_id: '${gate.id}', protocol: 'HTTP', lb_method: 'ROUND_ROBIN' }),
    batch: os('lb_members', { pool_id: '${pool.id}', member: { address: '10.9.0.9', protocol_port: 80 } }),
    policy: os('lb_l7_policy', { listener_id: '${entry.id}', action: 'REJECT' }),
    rule: os('lb_l7_rule', { l7policy_id: '${policy.id}', type: 'PATH', compare_type: 'EQUAL_TO', value: '/a' }),
  });
  /** Terraform's id is one half of Pawl's, and the other half is an argument. */
  const half = (type: string, name: string, own: number, argument: string) =>
    block(`openstack_${type}_v2.${name}`, {
      attributes: { id: idOf(name).split('/').at(own), [argument]: outputsOf(name)[argument] },
    });
  const whole = (type: string, name: string) =>
    block(`openstack_${type}_v2.${name}`, { attributes: { id: idOf(name) } });

  const { imported, left_out, manifest } = await takeOver([
    ...['link', 'linkA', 'linkB'].map((name) => half('networking_router_interface', name, 0, 'subnet_id')),
    half('networking_portforwarding', 'forward', 1, 'floatingip_id'),
    half('lb_l7rule', 'rule', 1, 'l7policy_id'),
    whole('lb_l7policy', 'policy'),
    whole('lb_pool', 'pool'),
    whole('lb_members', 'batch'),
    whole('compute_floatingip', 'address'),
  ]);
  expect([left_out, imported.length]).toEqual([[], 9]);
  for (const { name, id } of imported) expect([name, id]).toEqual([name, idOf(name)]);
  expect(manifest.resources).toMatchObject({
    batch: { spec: { pool_id: '${pool.id}' } },
    forward: { spec: { floatingip_id: '${address.id}' } },
    rule: { spec: { l7policy_id: '${policy.id}' } },
  });
});

test('pools, trunks and QoS policies are imported, and refer to each other', async () => {
  const nic = os('port', { network_id: '${net.id}', no_fixed_ip: true });
  const rule = (type: string, spec: object) => os(`qos_${type}_rule`, { qos_policy_id: '${qos_policy.id}', ...spec });
  const typed = {
    addressscope: os('address_scope', {}),
    subnetpool: os('subnet_pool', { prefixes: '10.8.0.0/16', address_scope_id: '${addressscope.id}' }),
    trunk: os('trunk', { port_id: '${stem.id}', sub_port: { port_id: '${port.id}', segmentation_id: 5 } }),
    port: nic,
    qos_policy: os('qos_policy', {}),
    qos_bandwidth_limit_rule: rule('bandwidth_limit', { max_kbps: 9 }),
    qos_dscp_marking_rule: rule('dscp_marking', { dscp_mark: 0 }),
    qos_minimum_bandwidth_rule: rule('minimum_bandwidth', { min_kbps: 1 }),
  };
  const { idOf, takeOver } = await projectRig({ net: os('network', {}), stem: nic, ...typed }, 'web', true);
  const { left_out, manifest } = await takeOver(
    Object.keys(typed).map((name) =>
      block(`openstack_networking_${name}_v2.${name}`, { attributes: { id: idOf(name) } }),
    ),
  );
  expect(left_out).toEqual([]);
  expect(manifest.resources).toMatchObject({
    subnetpool: { spec: { address_scope_id: '${addressscope.id}' } },
    trunk: { spec: { sub_port: [{ port_id: '${port.id}', segmentation_id: 5 }] } },
    qos_dscp_marking_rule: { spec: { qos_policy_id: '${qos_policy.id}', dscp_mark: 0 } },
  });
});
