import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';
import { block, stateOf } from '../support/terraform.ts';

const hop = { destination_cidr: '192.0.2.0/24', next_hop: '10.1.0.9' };
const ping = { ip_protocol: 'icmp', from_port: -1, to_port: -1, self: true };

/** Each resource's type and arguments. `@NAME.ATTRIBUTE` is a reference. */
const RESOURCES: Record<string, [string, object]> = {
  net: ['networking_network', { name: 'lan' }],
  sub: ['networking_subnet', { network_id: '@net.id', cidr: '10.1.0.0/24' }],
  gate: ['networking_router', { external_network_id: '4e700000-0000-4000-a000-000000000002' }],
  leg: ['networking_router_interface', { router_id: '@gate.id', subnet_id: '@sub.id' }],
  wall: ['compute_secgroup', { name: 'wall', description: 'Ours', rule: [ping] }],
  flock: ['compute_servergroup', { name: 'flock', policies: ['anti-affinity'] }],
  box: [
    'compute_instance',
    {
      ...{ name: 'box', image_name: 'tiny', flavor_name: 'tiny' },
      ...{ network: [{ uuid: '@sub.network_id' }], scheduler_hints: [{ group: '@flock.id' }] },
    },
  ],
  nic: ['networking_port', { network_id: '@sub.network_id' }],
  ip: ['compute_floatingip', { pool: 'public' }],
  other: ['networking_floatingip', { pool: 'public' }],
  toServer: ['compute_floatingip_associate', { floating_ip: '@ip.address', instance_id: '@box.id' }],
  toPort: ['networking_floatingip_associate', { floating_ip: '@other.address', port_id: '@nic.id' }],
  plug: ['compute_interface_attach', { instance_id: '@box.id', port_id: '@nic.id' }],
  guard: ['networking_port_secgroup_associate', { port_id: '@nic.id', security_group_ids: ['@wall.id'] }],
  road: ['networking_router_route', { router_id: '@gate.id', ...hop }],
  lane: ['networking_subnet_route', { subnet_id: '@sub.id', ...hop }],
};

const typeOf = (name: string) => `openstack_${RESOURCES[name]?.[0]}_v2`;
const filledIn = (args: object, value: (name: string, attribute: string) => string) =>
  JSON.parse(JSON.stringify(args).replace(/@(\w+)\.(\w+)/g, (_, name, attribute) => value(name, attribute)));

test("associations, routes and a server group are taken over by the provider's ids, plan empty and are destroyed", async () => {
  const all = Object.entries(RESOURCES);
  const reference = (name: string, attribute: string) => `\${${typeOf(name)}.${name}.${attribute}}`;
  const resource = all.map(([name, [, args]]) => ({ [typeOf(name)]: { [name]: filledIn(args, reference) } }));
  const output = Object.fromEntries(
    all.map(([name]) => [
      name,
      { value: `\${{ for key, it in ${typeOf(name)}.${name} : key => it if key != "admin_pass" }}` },
    ]),
  );
  const rig = await folderRig({ 'main.tf.json': JSON.stringify({ resource, output }) });
  const { neutron, nova } = rig.simulator.openstack;
  const held = () => [neutron.ports.size, neutron.floatingIps.size, neutron.routers.size, nova.serverGroups.size];
  const before = held();
  const made = await rig.start(['apply', '-f', rig.root, '--json'], { env: { PAWL_STATE: join(rig.folder, 'other') } })
    .done;
  expect(made.status, made.stdout + made.stderr).toBe(0);
  // Terraform leaves no note of the groups that it adds.
  for (const port of neutron.ports.values()) port.tags = [];

  const blocks = all.map(([name, [, args]]) => {
    const needed = [...JSON.stringify(args).matchAll(/@(\w+)/g)].map(([, it = '']) => `${typeOf(it)}.${it}`);
    return block(`${typeOf(name)}.${name}`, { attributes: made.json.outputs[name], dependencies: needed });
  });
  await rig.must('import', '--terraform-state', rig.file(stateOf(...blocks)));
  expect(await rig.planned()).toEqual([]);
  await rig.must('destroy', '--yes');
  expect(held()).toEqual(before);
});
