import { describe, expect, test } from 'vitest';
import { interfacesOf, nextImage, ON_LAN } from '../scenarios/openstack/in-place.ts';
import { guestOf } from '../scenarios/openstack/networking/cascades.ts';
import { LAN, os, port } from '../scenarios/openstack/networking/parts.ts';
import { bootedFrom } from '../scenarios/openstack/servers.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';

// Changes to a server in place, where the lab cannot be made to fail or to be older.

const HOME = { name: 'private' };
const ALLOW = { allow_delete: true };
const errorOf = (status) => status.resources.box.error?.message;

function staged(microversion?: number) {
  const stage = simulatedStage();
  if (microversion) stage.simulator.openstack.maxMicroversion.nova = microversion;
  const joined = (...network: object[]) => ({ ...LAN, box: stage.server({ network }) });
  return { stage, joined, cloud: stage.simulator.openstack };
}

describe('interfaces', () => {
  test('an attach whose answer is lost is not sent again', async () => {
    const { stage, joined, cloud } = staged();
    const server = (await stage.apply(joined(HOME)))('box');
    stage.simulator.inject({ method: 'POST', path: '/os-interface', status: 504, acts: true, times: 1 });
    await stage.apply(joined(HOME, ON_LAN));
    expect([stage.sent('POST', '/os-interface').length, cloud.nova.servers.get(server).nics.length]).toEqual([1, 2]);
  });

  test("each new one gets the server's groups before anything else is changed", async () => {
    const { stage } = staged();
    const stack = (flavor_name: string, ...network: object[]) => ({
      ...LAN,
      wall: os('security_group', {}),
      box: stage.server({ flavor_name, network, security_groups: ['${wall.id}'] }),
    });
    await stage.apply(stack('tiny', HOME));
    const calls = await stage.changesDuring(() => stage.apply(stack('small', HOME, ON_LAN, ON_LAN)));
    const kinds = calls.map(({ path }) => /os-interface|ports/.exec(path)?.[0] ?? 'other').join(' ');
    expect(kinds).toContain('os-interface ports os-interface ports');
  });

  test('an attach that is slow to land is waited for', async () => {
    const { stage, joined } = staged();
    await stage.apply(joined(HOME));
    stage.simulator.inject({ method: 'POST', path: '/os-interface', landsAfterMs: 20_000, times: 1 });
    await stage.apply(joined(HOME, ON_LAN));
    expect([stage.sent('POST', '/os-interface').length, (await interfacesOf(stage)).length]).toEqual([1, 2]);
  });

  test('a second attach that lands much later is drift, and its port goes', async () => {
    const { stage, joined, cloud } = staged();
    await stage.apply(joined(HOME));
    const id = await stage.apply(joined(HOME, ON_LAN));
    const before = await interfacesOf(stage);
    const interfaceAttachment = { net_id: id('net'), tag: 'pawl' };
    const late = await stage.cloud.send('compute', 'POST', `/servers/${id('box')}/os-interface`, {
      interfaceAttachment,
    });
    await stage.apply(joined(HOME, ON_LAN));
    expect([await interfacesOf(stage), cloud.neutron.ports.has(late.port_id)]).toEqual([before, false]);
  });

  test("an attachment's interface is neither taken for a block nor removed with one", async () => {
    const { stage, joined } = staged();
    const cord = os('interface_attachment', { instance_id: '${box.id}', network_id: '${sub.network_id}' });
    await stage.apply({ ...joined(HOME), cord });
    const attached = { port: (await stage.resource('cord')).outputs.port_id };
    await stage.apply({ ...joined(HOME, ON_LAN), cord });
    expect(await interfacesOf(stage)).toMatchObject([HOME, {}, attached]);
    await stage.apply({ ...joined(HOME), cord });
    expect(await interfacesOf(stage)).toMatchObject([HOME, attached]);
  });

  test('a plan knows the addresses that stay, also beside a network that is yet to be made', async () => {
    const { stage, joined } = staged();
    const note = stage.volume({ metadata: { a: '${box.access_ip_v4}', b: '${box.network[0].port}' } });
    await stage.apply({ box: joined(HOME).box, note });
    expect(await stage.actions({ ...joined(HOME, ON_LAN), note })).toEqual({
      net: 'create',
      sub: 'create',
      box: 'update',
    });
    expect(await stage.actions({ ...joined(ON_LAN, HOME), note })).toMatchObject({ box: 'update', note: 'update' });
  });

  test('one that somebody detached comes back, and a renamed network is no change', async () => {
    const { stage, joined, cloud } = staged();
    const server = (await stage.apply(joined(HOME, ON_LAN)))('box');
    const [home, lan] = await interfacesOf(stage);
    cloud.neutron.networks.get(home.uuid).name = 'renamed';
    await stage.cloud.remove('compute', `/servers/${server}/os-interface/${lan.port}`);
    await stage.pawl.until(async () => !cloud.neutron.ports.has(lan.port));
    await stage.apply(joined(HOME, ON_LAN));
    expect(await interfacesOf(stage)).toMatchObject([{ port: home.port, name: 'renamed' }, { uuid: lan.uuid }]);
    await stage.expectNoChanges(joined(HOME, ON_LAN));
  });

  test('two servers exchange their ports', async () => {
    const { stage } = staged();
    const on = (name: string) => stage.server({ network: [HOME, { port: `\${${name}.id}` }] });
    const stack = (mine: string, yours: string) => ({ ...LAN, a: port(), b: port(), box: on(mine), other: on(yours) });
    const id = await stage.apply(stack('a', 'b'));
    await stage.apply(stack('b', 'a'));
    expect(await interfacesOf(stage)).toMatchObject([HOME, { port: id('b') }]);
  });

  test('a port that another stack has imported is not deleted with its block', async () => {
    const { stage, joined, cloud } = staged();
    await stage.apply(joined(HOME, ON_LAN));
    const [, { port: id, uuid }] = await interfacesOf(stage);
    await guestOf(stage, { nic: os('port', { network_id: uuid }, { import: id }) });
    expect(errorOf(await stage.attempt(joined(HOME)))).toContain('which stack scene-guest keeps as nic');
    expect(cloud.neutron.ports.has(id)).toBe(true);
  });

  test('a port that must go before its successor still takes the server along', async () => {
    const { stage } = staged();
    const stack = (spec: object) => ({
      ...LAN,
      nic: port([{ subnet_id: '${sub.id}', ip_address: '10.50.0.9' }], spec),
      box: stage.server({ network: { port: '${nic.id}' } }),
    });
    await stage.apply(stack({}));
    expect(await stage.actions(stack({ mac_address: 'fa:16:3e:00:00:09' }))).toEqual({
      nic: 'replace',
      box: 'replace',
    });
  });

  test('a cloud that shows no tags replaces the server to add one, and removes one in place', async () => {
    const { stage, joined } = staged(60);
    await stage.apply(joined(HOME, ON_LAN));
    expect(await stage.actions(joined(HOME, ON_LAN, ON_LAN))).toEqual({ box: 'replace' });
    await stage.apply(joined(HOME));
    expect(await interfacesOf(stage)).toMatchObject([HOME]);
  });
});

const BOOTS = {
  'a local disk': (stage, image_id: string) => ({ box: stage.server({ image_name: undefined, image_id }) }),
  'a volume': (stage, uuid: string, delete_on_termination = true) => ({
    box: bootedFrom(stage, { source_type: 'image', uuid, volume_size: 1, delete_on_termination }),
  }),
};

describe.each(Object.entries(BOOTS))('a rebuild of %s', (_, boot) => {
  async function running() {
    const { stage, cloud } = staged();
    const [old, next] = [await stage.imageId(), await nextImage(stage)];
    const server = cloud.nova.servers.get((await stage.apply(boot(stage, old)))('box'));
    const image = () => server.imageId ?? cloud.cinder.volumes.get(server.disks[0].volumeId).imageId;
    return { stage, old, next, state: () => [server.vmState, image(), stage.sent('POST', '/action').length] };
  }

  test.each([{ status: 504, acts: true }, { landsAfterMs: 20_000 }])('is sent once despite %j', async (fault) => {
    const { stage, next, state } = await running();
    stage.simulator.inject({ method: 'POST', path: '/action', times: 1, ...fault });
    await stage.apply(boot(stage, next), ALLOW);
    expect(state()).toEqual(['active', next, 1]);
  });

  test.each(['server_rebuild', 'server_schedule'])('fails in %s, and the next apply repeats it', async (step) => {
    const { stage, next, state } = await running();
    stage.simulator.fail(step, { times: 1, reason: 'The disk is full' });
    expect(errorOf(await stage.attempt(boot(stage, next), ALLOW))).toContain('ERROR: The disk is full');
    expect(await stage.actions(boot(stage, next))).toEqual({ box: 'update' });
    await stage.apply(boot(stage, next), ALLOW);
    expect(state()).toEqual(['active', next, 2]);
    await stage.expectNoChanges(boot(stage, next));
  });

  test('says what it is changing at each step', async () => {
    const { stage, next } = await running();
    await stage.apply(boot(stage, next), ALLOW);
    expect(JSON.stringify(stage.pawl.logs)).toMatch(/"changing (image_id|block_device)"/);
    expect(JSON.stringify(stage.pawl.logs)).not.toContain('"changing "');
  });

  test('that failed is undone by the old image', async () => {
    const { stage, old, next, state } = await running();
    stage.simulator.fail('server_rebuild', { times: 1 });
    await stage.attempt(boot(stage, next), ALLOW);
    await stage.apply(boot(stage, old), ALLOW);
    expect(state()).toEqual(['active', old, 2]);
  });

  test('stops a roll when it fails, and the next apply finishes the roll', async () => {
    const { stage, cloud } = staged();
    const block = (image: string) => ({ box: { ...boot(stage, image).box, count: 3 } });
    const [old, next] = [await stage.imageId(), await nextImage(stage)];
    await stage.apply(block(old));
    const states = () => [...cloud.nova.servers.values()].map(({ vmState }) => vmState).sort();
    stage.simulator.fail('server_rebuild', { times: 1 });
    await stage.attempt(block(next), ALLOW);
    expect([states(), stage.sent('POST', '/action').length]).toEqual([['active', 'active', 'error'], 1]);
    await stage.apply(block(next), ALLOW);
    expect([states(), stage.sent('POST', '/action').length]).toEqual([['active', 'active', 'active'], 4]);
  });

  test('is not what mends a server that failed by itself', async () => {
    const { stage, old, state } = await running();
    await stage.actByHand(
      (await stage.resource('box')).id,
      { 'os-resetState': { state: 'error' } },
      'ERROR',
      stage.admin,
    );
    expect(errorOf(await stage.attempt(boot(stage, old), ALLOW))).toContain('ERROR');
    expect(state()).toEqual(['error', old, 0]);
  });
});

describe('a new image for a boot volume', () => {
  const boot = BOOTS['a volume'];

  test('replaces the server on a cloud before 2.93, once the old volume goes with it', async () => {
    const { stage, cloud } = staged(90);
    const [old, next] = [await stage.imageId(), await nextImage(stage)];
    await stage.apply(boot(stage, old, false));
    await expect(stage.attempt(boot(stage, next), ALLOW)).rejects.toThrow('would leave volume');
    await stage.apply(boot(stage, old));
    expect(await stage.actions(boot(stage, next))).toEqual({ box: 'replace' });
    await stage.apply(boot(stage, next), ALLOW);
    expect([...cloud.cinder.volumes.values()]).toMatchObject([{ imageId: next }]);
  });

  test.each([true, false])('replaces a volume of the stack, with delete_on_termination %s', async (goes) => {
    const { stage, cloud } = staged();
    const stack = (image_id: string) => ({
      root: stage.volume({ image_id }),
      box: bootedFrom(stage, { source_type: 'volume', uuid: '${root.id}', delete_on_termination: goes }),
    });
    await stage.apply(stack(await stage.imageId()));
    const next = await nextImage(stage);
    await stage.apply(stack(next), ALLOW);
    expect([...cloud.cinder.volumes.values()]).toMatchObject([{ imageId: next, status: 'in-use' }]);
  });
});
