import { expect } from 'vitest';
import { image, serve } from './images.ts';
import { byHand, LAN, os, port, rule, subnet } from './networking/parts.ts';
import { bootedFrom } from './servers.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

export const ON_LAN = { uuid: '${sub.network_id}' };

/** A second image, in a stack of its own. */
export async function nextImage(stage: OpenStackStage, spec: object = {}) {
  const base = await serve(stage, { '/next.img': { body: Buffer.from('another disk') } });
  const next = image({ image_source_url: `${base}/next.img`, ...spec });
  return (await stage.apply({ next }, { stack: `${stage.stack}-image` }))('next');
}

export const interfacesOf = async (stage: OpenStackStage) => (await stage.resource('box')).outputs.network;

const portIds = async ({ cloud }: OpenStackStage, server: string) =>
  (await cloud.portsOf(server)).map(({ id }) => id).sort();

export function inPlace({ scenario, adminScenario }: Scenarios) {
  scenario("a server gains and loses interfaces, and keeps its own addresses and a stranger's", async (stage) => {
    const { cloud } = stage;
    const home = { name: stage.offer.network };
    const stack = (network: object[], nic = port()) => ({
      ...LAN,
      // The address that is asked for is outside the pool, so no other interface has it.
      sub: subnet('10.50.0.0/24', { allocation_pool: { start: '10.50.0.2', end: '10.50.0.200' } }),
      nic,
      web: os('security_group'),
      box: stage.server({ network, security_groups: ['${web.id}'] }),
    });
    const id = await stage.apply(stack([home, ON_LAN]));
    const server = id('box');
    const [first, second] = await interfacesOf(stage);
    const body = { interfaceAttachment: { net_id: id('net') } };
    const { port_id: theirs } = await cloud.send('compute', 'POST', `/servers/${server}/os-interface`, body);

    const more = [{ port: '${nic.id}' }, home, ON_LAN, ON_LAN, { ...ON_LAN, fixed_ip_v4: '10.50.0.250' }];
    expect(await stage.actions(stack(more))).toEqual({ box: 'update' });
    await stage.apply(stack(more));
    const all = await interfacesOf(stage);
    expect(all).toMatchObject([
      { port: id('nic') },
      first,
      second,
      {},
      { fixed_ip_v4: '10.50.0.250' },
      { port: theirs },
    ]);
    expect((await stage.resource('box')).outputs.access_ip_v4).toBe(all[0].fixed_ip_v4);
    expect(await portIds(stage, server)).toEqual(all.map((it) => it.port).sort());
    expect(await cloud.get('network', `/ports/${all[3].port}`)).toMatchObject({ security_groups: [id('web')] });
    await stage.expectNoChanges(stack(more));

    const swapped = stack([{ port: '${nic.id}' }, home], port(undefined, { value_specs: { admin_state_up: 'true' } }));
    expect(await stage.actions(swapped)).toEqual({ nic: 'replace', box: 'update' });
    const now = await stage.apply(swapped);
    expect([now('box'), await portIds(stage, server)]).toEqual([server, [now('nic'), first.port, theirs].sort()]);
    expect(await cloud.list('network', '/ports', 'ports', { network_id: id('net') })).toHaveLength(2);
    await stage.expectNoChanges(swapped);
  });

  scenario('a new image rebuilds a server, which keeps its id, address and volume', async (stage) => {
    const stack = (spec: object) => ({
      data: stage.volume(),
      box: stage.server(spec),
      mount: stage.attachment('box', 'data'),
    });
    const image_id = await nextImage(stage);
    const id = await stage.apply(stack({ tags: ['kept'] }));
    const before = await interfacesOf(stage);
    const next = stack({ tags: ['kept'], image_name: undefined, image_id });
    const { changes } = await stage.plan(next);
    expect(changes).toMatchObject([{ resource: 'box', action: 'update', disruption: 'rebuild', destroys_data: true }]);
    await expect(stage.attempt(next)).rejects.toThrow('would be rebuilt');

    expect(await stage.changesDuring(() => stage.apply(next, { allow_delete: true }))).toHaveLength(1);
    const tags = expect.arrayContaining(['kept']);
    expect(await stage.cloud.server(id('box'))).toMatchObject({ status: 'ACTIVE', image: { id: image_id }, tags });
    expect([await interfacesOf(stage), await stage.cloud.volumesOf(id('box'))]).toEqual([before, [id('data')]]);
    await stage.expectNoChanges(next);
  });

  scenario('a boot volume that Nova made grows, and gets a new image', async (stage) => {
    const { cloud, offer } = stage;
    const stack = (uuid: string, volume_size: number) => ({
      box: bootedFrom(stage, { source_type: 'image', uuid, volume_size, delete_on_termination: true }),
    });
    const image_id = await nextImage(stage);
    const id = await stage.apply(stack(await stage.imageId(), offer.bootSize));
    const [root = ''] = await cloud.volumesOf(id('box'));
    const next = stack(image_id, offer.bootSize + 1);
    await expect(stage.attempt(next)).rejects.toThrow('would be rebuilt');

    expect((await stage.apply(next, { allow_delete: true }))('box')).toBe(id('box'));
    const written = { status: 'in-use', size: offer.bootSize + 1, volume_image_metadata: { image_id } };
    expect(await cloud.volume(root)).toMatchObject(written);
    await stage.expectNoChanges(next);
  });

  adminScenario("a network's VLAN id changes in place, and nothing else of its segment", async (stage) => {
    const vlan = (segmentation_id: number) => ({
      net: os('network', { segments: { network_type: 'vlan', physical_network: 'physnet1', segmentation_id } }),
    });
    const id = await stage.apply(vlan(3071));
    expect((await stage.apply(vlan(3072)))('net')).toBe(id('net'));
    expect(await stage.cloud.get('network', `/networks/${id('net')}`)).toMatchObject({
      'provider:segmentation_id': 3072,
    });
    await stage.expectNoChanges(vlan(3072));
    expect(await stage.actions({ net: os('network', { segments: { network_type: 'vxlan' } }) })).toEqual({
      net: 'replace',
    });
  });

  scenario('an exclusive security group loses the rules that were made by hand, and no others', async (stage) => {
    const rules = byHand(stage, '/security-group-rules', 'security_group_rule');
    const tcp = (port: number) => ({ protocol: 'tcp', port_range_min: port, port_range_max: port });
    const stack = (exclusive: boolean, more = {}) => ({
      group: os('security_group', { exclusive }),
      ssh: rule(tcp(22)),
      ...more,
    });
    const security_group_id = (await stage.apply(stack(true)))('group');
    const held = async () =>
      (await stage.cloud.list('network', '/security-group-rules', 'security_group_rules', { security_group_id }))
        .map(({ direction, port_range_min }) => `${direction} ${port_range_min}`)
        .sort();
    const { id: open } = await rules.post({ security_group_id, direction: 'ingress', ...tcp(23) });
    await rules.post({ security_group_id, direction: 'egress', ...tcp(25) });
    await rules.post({ security_group_id, direction: 'ingress', ...tcp(80) });

    await stage.expectNoChanges(stack(false));
    const { changes } = await stage.plan(stack(true));
    expect(changes).toMatchObject([{ resource: 'group', action: 'update', fields: [{ field: 'exclusive' }] }]);
    expect(changes[0].fields[0].from).toHaveLength(3);
    expect(changes[0].fields[0].from).toContain(`tcp 23 from any IPv4 address (rule ${open})`);

    const declared = stack(true, { web: rule(tcp(80)) });
    await stage.apply(declared);
    expect(await held()).toEqual(['egress null', 'egress null', 'ingress 22', 'ingress 80']);
    await stage.expectNoChanges(declared);
  });
}
