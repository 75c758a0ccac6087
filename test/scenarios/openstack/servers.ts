import { expect } from 'vitest';
import { idsOf } from '../stage.ts';
import { image, serve } from './images.ts';
import { forwarding, guestOf } from './networking/cascades.ts';
import { LAN, os, port, routed } from './networking/parts.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

export function bootedFrom(stage: OpenStackStage, block_device: object, spec: object = {}) {
  return stage.server({ image_name: undefined, block_device, ...spec });
}

export function servers({ scenario, labScenario }: Scenarios) {
  scenario('a server boots from a multiattach volume, which cannot be detached from it', async (stage) => {
    const { cloud, offer } = stage;
    const image_id = await stage.imageId();
    const stack = {
      root: stage.volume({ image_id, size: offer.bootSize, volume_type: offer.multiattachType }),
      box: bootedFrom(stage, { source_type: 'volume', uuid: '${root.id}' }),
    };
    const id = await stage.apply(stack);
    expect(await cloud.server(id('box'))).toMatchObject({ status: 'ACTIVE', image: '' });
    expect(await cloud.serversOf(id('root'))).toEqual([id('box')]);
    await stage.expectNoChanges(stack);

    const { resources } = await stage.ask('detach', 'root');
    expect(resources.root?.error).toMatchObject({ code: 'in_use', message: expect.stringContaining('boots from') });
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  scenario('a flavor is found by its name, and again by its size', async (stage) => {
    const flavor = (lookup: object) => ({ kind: 'openstack.flavor', lookup });
    const size = { vcpus: '${named.vcpus}', min_ram: '${named.ram}', disk: '${named.disk}', all: true };
    const named = flavor({ name: stage.offer.flavor });
    const id = await stage.apply({ named, alike: flavor(size), huge: flavor({ min_ram: 2 ** 40, all: true }) });
    expect((await stage.resource('alike')).outputs.ids).toContain(id('named'));
    expect((await stage.resource('huge')).outputs.ids).toEqual([]);
  });

  scenario('a root disk that goes with its server is waited for, and gets no delete of its own', async (stage) => {
    const uuid = await stage.imageId();
    const disk = { source_type: 'image', uuid, volume_size: stage.offer.bootSize, delete_on_termination: true };
    const server = (await stage.apply({ box: bootedFrom(stage, disk) }))('box');
    const [root = ''] = await stage.cloud.volumesOf(server);
    expect(await stage.cloud.volume(root)).toMatchObject({ status: 'in-use', bootable: 'true' });

    expect(await stage.changesDuring(() => stage.destroy())).toMatchObject([{ path: expect.stringContaining(server) }]);
    expect(await stage.cloud.volume(root)).toBeUndefined();
  });

  scenario("a change to a server's volumes never replaces it", async (stage) => {
    const { cloud, offer } = stage;
    const root = { source_type: 'image', uuid: await stage.imageId(), volume_size: offer.bootSize };
    const grown = { ...root, volume_size: offer.bootSize + 1, delete_on_termination: true };
    const extra = (name: string) => ({ source_type: 'volume', uuid: `\${${name}.id}` });
    const stack = (...disks: object[]) => ({ a: stage.volume(), b: stage.volume(), box: bootedFrom(stage, disks) });
    const id = await stage.apply(stack(root, extra('a')));
    const [disk = ''] = (await cloud.volumesOf(id('box'))).filter((volume) => volume !== id('a'));
    stage.afterwards(() => cloud.remove('volume', `/volumes/${disk}`));

    expect(await stage.actions(stack(grown, extra('b')))).toEqual({ box: 'update' });
    expect((await stage.apply(stack(grown, extra('b'))))('box')).toBe(id('box'));
    expect(await cloud.volumesOf(id('box'))).toEqual([disk, id('b')].sort());
    expect(await cloud.volume(disk)).toMatchObject({ size: grown.volume_size, status: 'in-use' });
    expect(await cloud.volume(id('a'))).toMatchObject({ status: 'available' });
    await stage.expectNoChanges(stack(grown, extra('b')));

    const swapped = stage.attempt(stack(extra('a')), { allow_delete: true });
    await expect(swapped).rejects.toThrow('never replaces a server for its volumes');
    await stage.destroy();
    expect(await cloud.volume(disk)).toBeUndefined();
  });

  labScenario('a server that ends in ERROR shows its fault, and leaves no port or volume', async (stage) => {
    const { cloud, pawl } = stage;
    const port = await portByHand(stage);
    const given = { source_type: 'volume', uuid: '${kept.id}' };
    // Nova makes the first blank volume, and gives up at the second, which is over any quota.
    const blank = (volume_size: number) => ({ source_type: 'blank', volume_size });
    const kept = stage.volume();
    const network = [{ name: stage.offer.network }, { port }];
    const box = stage.server({ network, block_device: [given, blank(1), blank(900_000)] });
    await pawl.submit('pawl.stack.apply', stage.manifest({ kept, box }));
    const server = await stage.idOnceSent('box');
    // Nova forgets a failed server's ports and volumes, so they are noted while it builds.
    const [ports, disks] = [new Set<string>(), new Set<string>()];
    await pawl.until(async () => {
      for (const { id } of await cloud.portsOf(server)) ports.add(id);
      for (const id of await cloud.volumesOf(server)) disks.add(id);
      return (await stage.resource('box')).phase === 'failed';
    });
    const status = await pawl.settle(stage.stack);
    expect(status.resources.box?.error?.message).toMatch(/status ERROR: .*quota/i);
    expect([ports.size, disks.size]).toEqual([2, 2]);

    await stage.apply({ kept });
    expect(await cloud.server(server)).toBeUndefined();
    const stayed = async (ids: Set<string>, read: (id: string) => Promise<unknown>) =>
      (await Promise.all([...ids].map(async (id) => ((await read(id)) ? [id] : [])))).flat();
    expect(await stayed(ports, (id) => cloud.get('network', `/ports/${id}`))).toEqual([port]);
    expect(await stayed(disks, (id) => cloud.volume(id))).toEqual([idsOf(status)('kept')]);
  });

  scenario('a server joins networks by id and by port, and shows its interfaces', async (stage) => {
    const { cloud } = stage;
    const [uuid, port] = [await networkId(stage), await portByHand(stage)];
    const stack = (first: object) => ({
      box: stage.server({
        network: [first, { port }],
        stop_before_destroy: true,
        vendor_options: { detach_ports_before_destroy: true },
      }),
    });
    const server = (await stage.apply(stack({ uuid })))('box');
    const ports = await cloud.portsOf(server);
    const { network, access_ip_v4 } = (await stage.resource('box')).outputs;
    const shown = ports.map(({ id, mac_address, fixed_ips }) =>
      expect.objectContaining({ uuid, port: id, mac: mac_address, fixed_ip_v4: fixed_ips[0].ip_address }),
    );
    expect(network).toEqual(expect.arrayContaining(shown));
    expect(network).toMatchObject([{ fixed_ip_v4: access_ip_v4 }, { port }]);
    await stage.expectNoChanges(stack({ name: stage.offer.network }));
    expect(await stage.actions({ box: stage.server() })).toEqual({ box: 'update' });

    const changes = await stage.changesDuring(() => stage.destroy());
    const steps = changes.map(({ path }) => /action|os-interface/.exec(path)?.[0] ?? 'delete');
    expect(steps).toEqual(['action', 'os-interface', 'os-interface', 'delete']);
    expect(await cloud.get('network', `/ports/${port}`)).toMatchObject({ device_id: '' });
  });

  labScenario('a server takes ids for names, and the rarer arguments', async (stage) => {
    const { cloud, offer, pawl } = stage;
    Object.assign(pawl.runtime.env, { PAWL_SECRET_FIRST: 'first-password', PAWL_SECRET_SECOND: 'second-password' });
    const flavors = await cloud.list('compute', '/flavors', 'flavors');
    const flavorId = (wanted: string) => flavors.find(({ name }) => name === wanted)?.id;
    const rare = {
      config_drive: 'true',
      user_data: '#cloud-config\n# é\n',
      personality: { file: '/etc/motd', content: 'hello' },
      scheduler_hints: { query: ['>=', '$free_ram_mb', 1], build_near_host_ip: '127.0.0.0/8' },
      force_delete: true,
    };
    const image_id = await stage.imageId();
    const stack = (spec: object) => ({ box: { kind: 'openstack.server', spec: { ...rare, ...spec } } });
    const first = stack({
      image_id,
      flavor_id: flavorId(offer.flavor),
      admin_pass: '${secret.FIRST}',
      network_mode: 'none',
    });
    const server = (await stage.apply(first))('box');
    expect(await stage.admin.server(server)).toMatchObject({
      image: { id: image_id },
      config_drive: 'True',
      'OS-EXT-SRV-ATTR:user_data': Buffer.from(rare.user_data).toString('base64'),
    });
    expect(await cloud.portsOf(server)).toEqual([]);

    const changed = { admin_pass: '${secret.SECOND}', network_mode: 'none' };
    await stage.apply(stack({ ...changed, image_id, flavor_id: flavorId(offer.largerFlavor) }));
    expect(await cloud.server(server)).toMatchObject({
      status: 'ACTIVE',
      flavor: { original_name: offer.largerFlavor },
    });
    await stage.expectNoChanges(stack({ ...changed, image_name: offer.image, flavor_name: offer.largerFlavor }));

    expect(await stage.changesDuring(() => stage.destroy())).toMatchObject([{ method: 'POST', status: 202 }]);
    expect(await cloud.server(server)).toBeUndefined();
  });

  scenario('a server can start shut off, and moves between its power states', async (stage) => {
    for (const power_state of ['shutoff', 'paused', 'shelved_offloaded', 'active']) {
      const stack = { box: stage.server({ power_state, metadata: { power_state } }) };
      const server = await stage.cloud.server((await stage.apply(stack))('box'));
      const status = expect.stringMatching(new RegExp(`^${power_state.replace('_offloaded', '')}`, 'i'));
      expect(server).toMatchObject({ status, metadata: { power_state } });
      await stage.expectNoChanges(stack);
    }
    expect(stage.sent('POST', '/servers')).toHaveLength(1);
  });

  scenario("a server's security groups change in place, by name or by id", async (stage) => {
    const { cloud, stack } = stage;
    const { id } = await cloud.send('network', 'POST', '/security-groups', { security_group: { name: stack } });
    stage.afterwards(() => cloud.remove('network', `/security-groups/${id}`));
    const withGroups = (security_groups?: string[]) => ({ box: stage.server({ security_groups }) });
    const server = (await stage.apply(withGroups()))('box');
    const groups = async () => (await cloud.server(server))?.security_groups;

    await stage.apply(withGroups([stack]));
    expect(await groups()).toEqual([{ name: stack }]);
    await stage.expectNoChanges(withGroups([id]));
    await stage.apply(withGroups());
    expect(await groups()).toEqual([{ name: 'default' }]);
  });

  scenario(
    'a server tells two security groups of one name apart, and follows an id through a rename',
    async (stage) => {
      const { cloud, stack } = stage;
      const group = async () => {
        const { id } = await cloud.send('network', 'POST', '/security-groups', { security_group: { name: stack } });
        stage.afterwards(() => cloud.remove('network', `/security-groups/${id}`));
        return id;
      };
      const first = await group();
      const withGroups = (...security_groups: string[]) => ({ box: stage.server({ security_groups }) });
      const server = (await stage.apply(withGroups(first)))('box');
      // Nova 31.0 would not have built the server while two groups had one name.
      const second = await group();
      const groups = async () => (await cloud.portsOf(server))[0]?.security_groups;

      expect(await stage.actions(withGroups(second))).toEqual({ box: 'update' });
      await stage.apply(withGroups(second, 'default'));
      expect(await groups()).toHaveLength(2);
      await stage.expectNoChanges(withGroups('default', second));
      await stage.apply(withGroups(second));
      expect(await groups()).toEqual([second]);
      await stage.expectNoChanges(withGroups(stack));

      await cloud.send('network', 'PUT', `/security-groups/${second}`, { security_group: { name: `${stack}-new` } });
      await stage.expectNoChanges(withGroups(second));
      const { problems } = await stage.plan(withGroups(`${stack}-old`));
      expect(problems).toMatchObject([{ code: 'not_found' }]);
    },
  );

  scenario('a shared volume with delete_on_termination is left to the server that still has it', async (stage) => {
    const { cloud, pawl } = stage;
    const { uuid, withDisk } = await sharedDisk(stage);
    const stays = withDisk();
    await stage.apply({ stays });
    const id = await stage.apply({ stays, goes: withDisk({ delete_on_termination: true }) });

    await stage.apply({ stays }, { allow_delete: true });
    expect(await cloud.server(id('goes'))).toBeUndefined();
    expect(await cloud.serversOf(uuid)).toEqual([id('stays')]);
    expect(JSON.stringify(pawl.logs)).toContain(`${uuid} is left, as server ${id('stays')} still has it`);
    await stage.destroy();
    await stage.volumeReaches(uuid, 'available');
    expect(stage.sent('DELETE', uuid)).toEqual([]);
  });

  scenario('a shared volume with delete_on_termination goes in a destroy, whichever server is first', async (stage) => {
    const { cloud } = stage;
    const { uuid, withDisk } = await sharedDisk(stage);
    await stage.apply({
      last: withDisk(),
      between: { ...stage.volume(), depends_on: ['last'] },
      first: { ...withDisk({ delete_on_termination: true }), depends_on: ['between'] },
    });
    await stage.destroy();
    expect(await cloud.volume(uuid)).toBeUndefined();
  });

  scenario('a server is replaced with the volume that it boots from', async (stage) => {
    const { cloud, offer } = stage;
    const stack = (spec: object) => ({
      root: stage.volume({ size: offer.bootSize, ...spec }),
      data: stage.volume(),
      box: bootedFrom(stage, { source_type: 'volume', uuid: '${root.id}' }),
      mount: stage.attachment('box', 'data'),
    });
    const before = await stage.apply(stack({ image_id: await stage.imageId() }));
    const base = await serve(stage, { '/next.img': { body: Buffer.from('another disk') } });
    const made = await stage.apply(
      { next: image({ image_source_url: `${base}/next.img` }) },
      { stack: `${stage.stack}-image` },
    );
    const next = stack({ image_id: made('next') });
    expect(await stage.actions(next)).toEqual({ root: 'replace', box: 'replace', mount: 'replace' });
    await expect(stage.attempt(next)).rejects.toThrow('holds data');

    const id = await stage.apply(next, { allow_delete: true });
    expect([await cloud.server(before('box')), await cloud.volume(before('root'))]).toEqual([undefined, undefined]);
    expect(await cloud.volumesOf(id('box'))).toEqual([id('root'), before('data')].sort());
  });

  scenario('a server is given a security group that its port has already', async (stage) => {
    const groups = { web: os('security_group'), ssh: os('security_group') };
    const nic = port(undefined, { security_group_ids: ['${web.id}', '${ssh.id}'] });
    const network = [{ port: '${nic.id}' }, { uuid: '${sub.network_id}' }];
    const stack = (...security_groups: string[]) => ({
      ...LAN,
      ...groups,
      nic,
      box: stage.server({ security_groups, network }),
    });
    const id = await stage.apply(stack('default'));
    const groupsOf = async (given: boolean) =>
      (await stage.cloud.portsOf(id('box'))).find((it) => (it.id === id('nic')) === given)?.security_groups.sort();
    const both = [id('web'), id('ssh')].sort();

    // Nova lists these very names already, for the two ports together.
    await stage.apply(stack('default', '${ssh.name}', '${web.name}'));
    expect(await groupsOf(false)).toEqual(expect.arrayContaining(both));
    await stage.apply(stack('${web.id}'));
    expect([await groupsOf(false), await groupsOf(true)]).toEqual([[id('web')], both]);
    await stage.expectNoChanges(stack('${web.name}'));
  });

  scenario('a server gains by id a security group that its first port has', async (stage) => {
    const network = [{ port: '${nic.id}' }, { uuid: '${sub.network_id}' }];
    const stack = (...security_groups: string[]) => ({
      ...LAN,
      web: os('security_group'),
      ssh: os('security_group'),
      nic: port(undefined, { security_group_ids: ['${web.id}'] }),
      box: stage.server({ security_groups, network }),
    });
    await stage.apply(stack('${ssh.id}'));
    const id = await stage.apply(stack('${ssh.id}', '${web.id}'));
    for (const { security_groups } of await stage.cloud.portsOf(id('box')))
      expect(security_groups).toContain(id('web'));
  });

  scenario("a server with only a port of the stack takes none of the port's groups away", async (stage) => {
    const stack = {
      ...LAN,
      web: os('security_group'),
      ssh: os('security_group'),
      nic: port(undefined, { security_group_ids: ['${web.id}', '${ssh.id}'] }),
      box: stage.server({ security_groups: ['${web.id}'], network: { port: '${nic.id}' } }),
    };
    const id = await stage.apply(stack);
    expect((await stage.cloud.portsOf(id('box')))[0]?.security_groups).toHaveLength(2);
    await stage.expectNoChanges(stack);
  });

  scenario('a server is not deleted with a port of its own that another stack has imported', async (stage) => {
    const server = (await stage.apply({ box: stage.server() }))('box');
    const [{ id, network_id } = {}] = await stage.cloud.portsOf(server);
    const other = `${stage.stack}-other`;
    await stage.apply({ nic: { ...os('port', { network_id }), import: id } }, { stack: other });
    const outcome = await stage.pawl.destroy(stage.stack).then(JSON.stringify, String);
    await stage.pawl.request('pawl.resource.forget', { stack: other, name: 'nic' });
    expect(outcome).toContain(other);
  });

  scenario(
    "a server stays while another stack's forwarding leads to it, and its own stack's follows it",
    async (stage) => {
      const pool = stage.offer.externalNetwork;
      const leadingTo = (internal_port_id: string, internal_ip_address: string) => ({
        ip: os('floating_ip', { pool }),
        forward: forwarding({ internal_port_id, internal_ip_address }),
      });
      const stack = (user_data: string) => ({
        ...routed(pool),
        box: stage.server({ user_data, network: { uuid: '${sub.network_id}' } }, { depends_on: ['leg'] }),
        ...leadingTo('${box.network[0].port}', '${box.access_ip_v4}'),
      });
      const server = (await stage.apply(stack('#1')))('box');
      const [nic] = await stage.cloud.portsOf(server);
      const theirs = leadingTo(nic?.id, nic?.fixed_ips[0].ip_address);
      const guest = await guestOf(stage, {
        ...theirs,
        forward: os('port_forwarding', { ...theirs.forward.spec, internal_port: 23 }),
      });

      await expect(stage.attempt(stack('#2'), { allow_delete: true })).rejects.toThrow(`stack ${stage.stack}-guest`);
      await guest.isIntact();
      await guest.destroy();
      expect((await stage.apply(stack('#2'), { allow_delete: true }))('box')).not.toBe(server);
      await stage.expectNoChanges(stack('#2'));
    },
  );

  scenario("a server's security groups leave those of a port that it is given", async (stage) => {
    const network = [{ uuid: '${sub.network_id}' }, { port: '${nic.id}' }];
    const box = stage.server({ security_groups: ['${web.id}'], network });
    const stack = { ...LAN, web: os('security_group'), nic: port(), box };
    const id = await stage.apply(stack);
    const ports = await stage.cloud.portsOf(id('box'));
    expect(ports.find((it) => it.id !== id('nic'))?.security_groups).toEqual([id('web')]);
    expect(ports.find((it) => it.id === id('nic'))?.security_groups).toHaveLength(1);
    await stage.expectNoChanges(stack);
  });
}

async function networkId({ cloud, offer }: OpenStackStage): Promise<string> {
  return (await cloud.list('network', '/networks', 'networks', { name: offer.network }))[0]?.id;
}

async function portByHand(stage: OpenStackStage): Promise<string> {
  const port = { network_id: await networkId(stage), name: stage.stack };
  const { id } = await stage.cloud.send('network', 'POST', '/ports', { port });
  stage.afterwards(() => stage.cloud.remove('network', `/ports/${id}`));
  return id;
}

/** A multiattach volume that Pawl did not make, and a server that has it. */
async function sharedDisk(stage: OpenStackStage) {
  const { cloud, offer, stack } = stage;
  const volume = { size: 1, name: stack, volume_type: offer.multiattachType };
  const { id: uuid } = await cloud.send('volume', 'POST', '/volumes', { volume });
  stage.afterwards(() => cloud.remove('volume', `/volumes/${uuid}`));
  await stage.volumeReaches(uuid, 'available');
  const withDisk = (more = {}) => stage.server({ block_device: { source_type: 'volume', uuid, ...more } });
  return { uuid, withDisk };
}
