import { describe, expect, it } from 'vitest';
import { specFor } from '../../../shared/engine/resource/spec.ts';
import { managedKind, readingContext } from '../../../shared/engine/runtime/context.ts';
import { installationOf } from '../../../shared/engine/runtime/identity.ts';
import { IMAGE } from '../chaos/fragments.ts';
import { prepareFor } from '../chaos/load-balancing.ts';
import { addNextImage, NEXT_IMAGE } from '../chaos/rolling.ts';
import { os, server, stackOf, start, volume } from './stacks.ts';

const MINUTE = 60_000;
const disk = (description: string) => ({ kind: 'google.disk', spec: { size: 10, description } });
const anyhow = (resources: object) => stackOf(resources, { allow_delete: true });

function rig() {
  const base = start();
  const { pawl, simulator } = base;
  const deleted: string[] = [];
  simulator.onEffect(({ action, id }) => action === 'delete' && deleted.push(id));
  /** Gives what puts the store and the queues back as they are now, with a new worker. */
  const backUp = () => {
    const [items, messages] = [pawl.store.items, [...pawl.queue.messages]];
    return async () => {
      await pawl.pass(MINUTE);
      pawl.store.restore(items);
      pawl.queue.messages = [...messages];
      pawl.runtime = { ...pawl.runtime };
    };
  };
  /** As `sweep --adopt` does it. */
  const adopt = async (name: string, { kind, id }) => {
    const managed = managedKind(pawl.runtime, kind);
    const target = { kind, token: '', place: await managed.locate(pawl.runtime, undefined, {}) };
    const context = readingContext(pawl.runtime, { installation: '', stack: '', logicalId: '', generation: 0 }, target);
    const spec = specFor(managed, context, await managed.read(context, id));
    return pawl.request('pawl.resource.apply', { stack: 'app', name, kind, import: id, spec });
  };
  return { ...base, deleted, backUp, adopt };
}

const balancer = (spec: object = {}) => ({
  net: os('network', {}),
  sub: os('subnet', { network_id: '${net.id}', cidr: '10.70.0.0/24' }),
  front: os('loadbalancer', { vip_subnet_id: '${sub.id}', ...spec }),
  door: os('lb_listener', { loadbalancer_id: '${front.id}', protocol: 'HTTP', protocol_port: 80 }),
});

describe('a twin that was renamed after the backup, and has the name that is wanted', () => {
  const role = (name: string) => anyhow({ duty: os('role', { name }) });

  it('is deleted as a duplicate, if the backup knows of its create', async () => {
    const { pawl, simulator, backUp, deleted } = rig();
    prepareFor(['directory'], simulator.openstack);
    simulator.inject({ method: 'POST', path: '/roles', times: 1, lose: 'cut' });
    await pawl.submit('pawl.stack.apply', role('keeper'));
    await pawl.until(() => simulator.calls.some(({ method, path }) => method === 'POST' && path.endsWith('/roles')));
    const restore = backUp();
    const { id } = (await pawl.apply(role('auditor'))).resources.duty;
    await restore();
    await pawl.settle('app');
    expect([(await pawl.apply(role('auditor'))).phase, deleted]).toEqual(['ready', [id]]);
  });

  it('is named and kept, if it does not', async () => {
    const { pawl, simulator, backUp, deleted } = rig();
    prepareFor(['directory'], simulator.openstack);
    await pawl.apply(role('keeper'));
    const restore = backUp();
    await pawl.request('pawl.resource.forget', { stack: 'app', name: 'duty' });
    const { id } = (await pawl.apply({ ...role('auditor'), fresh: true })).resources.duty;
    await restore();
    const { duty } = (await pawl.apply(role('auditor'))).resources;
    expect([duty.phase, duty.error?.message, deleted]).toEqual([
      'failed',
      expect.stringContaining(`${id} has that name`),
      [],
    ]);
  });
});

describe("a backup's own request", () => {
  it('does not replace what a later request made', async () => {
    const { pawl, backUp, deleted } = rig();
    await installationOf(pawl.runtime);
    await pawl.submit('pawl.stack.apply', anyhow({ db: disk('a') }));
    const restore = backUp();
    await pawl.settle('app');
    await pawl.pass(MINUTE);
    const today = { db: disk('b') };
    const { id } = (await pawl.apply(anyhow(today))).resources.db;
    await restore();
    await pawl.settle('app');
    expect(await pawl.apply(anyhow(today))).toMatchObject({ phase: 'ready', resources: { db: { id } } });
    // Each generation has the same id, and only the first has gone.
    expect(deleted).toEqual([id]);
  });

  it.each([
    ['rebuild', 'pawl.stack.apply', anyhow({ box: server({ image_name: 'next' }) })],
    ['replace', 'pawl.stack.apply', anyhow({ box: server({ user_data: 'b' }) })],
    ['destroy', 'pawl.stack.destroy', { stack: 'app' }],
  ])('does not %s a server whose root disk a later request made', async (_, type, data) => {
    const { pawl, simulator, servers, backUp, changes } = rig();
    addNextImage(simulator);
    const on = (image_name: string) => anyhow({ box: server({ image_name }) });
    await pawl.apply(on('tiny'));
    // It is still in the queue when the later ones overtake it.
    pawl.queue.sendText('intake', JSON.stringify(pawl.event(type, data)), 5 * MINUTE);
    const restore = backUp();
    await pawl.pass(10_000);
    await pawl.apply(on('next'));
    await pawl.apply(on('tiny'));
    await restore();
    const sent = changes().length;
    await pawl.pass(10 * MINUTE);
    expect((await pawl.status('app')).resources.box.error).toMatchObject({ code: 'delete_not_allowed' });
    expect([(await pawl.apply(on('tiny'))).phase, changes().length, servers().length]).toEqual(['ready', sent, 1]);
  });

  it('is not suspected for a rebuild that the store knows of', async () => {
    const { pawl, simulator } = rig();
    addNextImage(simulator);
    await pawl.apply(anyhow({ box: server() }));
    await pawl.submit('pawl.stack.apply', anyhow({ box: server({ image_name: 'next' }) }));
    pawl.queue.sendText('intake', JSON.stringify(pawl.event('pawl.stack.destroy', { stack: 'app' })), 5 * MINUTE);
    await pawl.pass(10 * MINUTE);
    expect([simulator.calls.some(({ path }) => path.endsWith('/action')), (await pawl.status('app')).phase]).toEqual([
      true,
      'destroyed',
    ]);
  });

  it('makes no second successor of a server group, which has no mark', async () => {
    const { pawl, simulator, backUp } = rig();
    const stack = (policies: string) =>
      anyhow({
        apart: os('server_group', { name: 'apart', policies }),
        box: server({ scheduler_hints: { group: '${apart.id}' } }),
      });
    await pawl.apply(stack('affinity'));
    await pawl.submit('pawl.stack.apply', stack('anti-affinity'));
    const restore = backUp();
    const { id } = (await pawl.settle('app')).resources.apart;
    await restore();
    const { error } = (await pawl.settle('app')).resources.apart;
    expect(error).toMatchObject({ code: 'already_exists', message: expect.stringContaining(id) });
    expect([...simulator.openstack.nova.serverGroups.keys()]).toEqual([id]);
  });

  it('sets nothing that the next apply does not clear', async () => {
    const { pawl, simulator, backUp } = rig();
    await installationOf(pawl.runtime);
    await pawl.submit('pawl.stack.apply', anyhow({ data: os('volume', { size: 1, description: 'old' }) }));
    const restore = backUp();
    await pawl.settle('app');
    await pawl.destroy('app');
    await pawl.pass(MINUTE);
    const today = anyhow({ data: os('volume', { size: 1 }) });
    const { id } = (await pawl.apply(today)).resources.data;
    const description = () => simulator.openstack.cinder.volumes.get(id)?.description;
    await restore();
    await pawl.settle('app');
    expect(description()).toBe('old');
    expect([(await pawl.apply(today)).resources.data.id, description() ?? '']).toEqual([id, '']);
  });

  it('does not destroy what a later request made', async () => {
    const { pawl, backUp, deleted } = rig();
    await pawl.apply(stackOf({ first: volume() }));
    const db = { stack: 'app', name: 'db', ...volume() };
    await pawl.submit('pawl.resource.apply', db);
    pawl.queue.sendText('intake', JSON.stringify(pawl.event('pawl.stack.destroy', { stack: 'app' })), 5 * MINUTE);
    const restore = backUp();
    await pawl.pass(10_000);
    await pawl.request('pawl.resource.delete', { stack: 'app', name: 'db' });
    const { id } = (await pawl.request('pawl.resource.apply', db)).resources.db;
    await restore();
    await pawl.pass(10 * MINUTE);
    expect((await pawl.status('app')).resources.db).toMatchObject({ id, error: { code: 'delete_not_allowed' } });
    expect(deleted).not.toContain(id);
    expect((await pawl.destroy('app')).phase).toBe('destroyed');
  });

  it('does not pass its own spec off as that of what it takes back', async () => {
    const { pawl, backUp, deleted } = rig();
    await installationOf(pawl.runtime);
    await pawl.submit('pawl.stack.apply', anyhow({ box: server({ user_data: 'one' }) }));
    const restore = backUp();
    await pawl.settle('app');
    await pawl.pass(MINUTE);
    const today = anyhow({ box: server({ user_data: 'two' }) });
    const { id } = (await pawl.apply(today)).resources.box;
    await restore();
    await pawl.settle('app');
    expect(await pawl.apply(today)).toMatchObject({ phase: 'ready', resources: { box: { id } } });
    expect(deleted).not.toContain(id);
  });
});

describe('with an older store', () => {
  it.each(['apply', 'destroy'])('%s knows a successor that has the same name', async (verb) => {
    const { pawl, backUp, deleted } = rig();
    const described = (description: string) => anyhow({ pd: disk(description) });
    await pawl.apply(described('a'));
    const restore = backUp();
    await pawl.apply(described('b'));
    await restore();
    const { phase } = await (verb === 'apply' ? pawl.apply(described('b')) : pawl.destroy('app'));
    expect([phase, deleted.length]).toEqual(verb === 'apply' ? ['ready', 1] : ['destroyed', 2]);
  });

  it('a successor passes over a name that a forgotten generation has', async () => {
    const { pawl, backUp } = rig();
    const machine = { network_interface: { network: 'default' }, disk: { source_image: 'debian-cloud/debian-12' } };
    const mould = (machine_type: string) =>
      stackOf({ mould: { kind: 'google.instance_template', spec: { ...machine, machine_type } } });
    await pawl.apply(stackOf({ first: volume() }));
    const restore = backUp();
    await pawl.apply(anyhow(mould('e2-micro').resources));
    await pawl.apply(mould('e2-small'));
    await restore();
    expect((await pawl.apply(anyhow(mould('e2-micro').resources))).phase).toBe('ready');
  });

  it('what it does not know of makes way for a replacement', async () => {
    const { pawl, backUp, deleted } = rig();
    const { door: _later, ...early } = balancer();
    await pawl.apply(stackOf(early));
    const restore = backUp();
    const { id } = (await pawl.apply(stackOf(balancer()))).resources.door;
    await restore();
    expect((await pawl.apply(stackOf(balancer({ vip_address: '10.70.0.9' })))).phase).toBe('ready');
    expect(deleted).toContain(id);
  });
});

describe('after the store is lost', () => {
  async function adopted(resources: object) {
    const made = rig();
    const lose = made.backUp();
    const before = (await made.pawl.apply(stackOf(resources))).resources;
    await lose();
    for (const [name, resource] of Object.entries(before)) await made.adopt(name, resource);
    return { ...made, before };
  }

  it('a removed network waits for the adopted subnet that leaves it', async () => {
    const on = (name: string) => ({
      sub: os('subnet', { network_id: `\${${name}.id}`, cidr: '10.70.0.0/24' }),
      [name]: os('network', {}),
    });
    const { pawl, before, deleted } = await adopted(on('old'));
    expect((await pawl.apply(anyhow(on('other')))).phase).toBe('ready');
    expect(deleted.sort()).toEqual([before.sub.id, before.old.id].sort());
  });

  it('an adopted server takes its manifest again, though Nova made its boot volume', async () => {
    const block_device = { source_type: 'blank', destination_type: 'volume', volume_size: 1, boot_index: 0 };
    const resources = { box: server({ image_name: undefined, block_device }) };
    const { pawl, before } = await adopted(resources);
    expect(await pawl.apply(stackOf(resources))).toMatchObject({
      phase: 'ready',
      resources: { box: { id: before.box.id } },
    });
  });

  it('what was adopted makes way for a replacement', async () => {
    const { pawl } = await adopted(balancer());
    expect((await pawl.apply(stackOf(balancer({ vip_address: '10.70.0.9' })))).phase).toBe('ready');
  });

  it('an earlier generation waits for what was adopted on it', async () => {
    const { sub } = balancer();
    const { pawl } = await adopted({ net: os('network', {}), sub });
    const net = os('network', { availability_zone_hints: ['nova'] });
    expect((await pawl.apply(stackOf({ net, sub }))).phase).toBe('ready');
  });

  it('an apply that failed on the marks does not stop their adoption', async () => {
    const { pawl, simulator, backUp, adopt } = rig();
    const { net, sub } = balancer();
    const lose = backUp();
    const before = (await pawl.apply(stackOf({ net, sub }))).resources;
    await lose();
    const heal = simulator.inject({ path: '/v2.0/', status: 503 });
    await pawl.submit('pawl.stack.apply', stackOf({ net, sub }));
    heal();
    expect((await pawl.settle('app')).resources.net.error?.code).toBe('already_exists');
    await adopt('net', before.net);
    await adopt('sub', before.sub);
    expect((await pawl.apply(stackOf({ net, sub }))).resources).toMatchObject({ sub: { id: before.sub.id } });
  });
});

describe("a server that boots from another resource's volume", () => {
  const booted = (uuid: string) =>
    server({ image_name: undefined, block_device: [{ source_type: 'volume', uuid, boot_index: 0 }] });

  it('is replaced with that volume after it was adopted, as the manifest says that it has no user_data', async () => {
    const { pawl, simulator, backUp, adopt, servers } = rig();
    addNextImage(simulator);
    const stack = (image_id: string) => anyhow({ root: volume({ image_id }), box: booted('${root.id}') });
    await installationOf(pawl.runtime);
    const restore = backUp();
    const made = (await pawl.apply(stack(IMAGE))).resources;
    await restore();
    for (const name of ['root', 'box']) await adopt(name, made[name]);
    const { phase, resources } = await pawl.apply(stack(NEXT_IMAGE));
    expect(phase).toBe('ready');
    expect(servers().map(({ disks }) => disks[0].volumeId)).toEqual([resources.root.id]);
  });
});

it("a destroy deletes a late create that has taken the name of the backup's instance", async () => {
  const { pawl, simulator, backUp, deleted } = rig();
  simulator.inject({ method: 'POST', path: '/disks', times: 1, landsAfterMs: 5 * MINUTE });
  const { id } = (await pawl.apply(anyhow({ db: disk('a') }))).resources.db;
  const restore = backUp();
  await pawl.destroy('app');
  // Nothing works while the late create lands.
  pawl.clock.advance(5 * MINUTE);
  simulator.advance();
  pawl.store.restore([]);
  pawl.queue.messages = [];
  await restore();
  expect((await pawl.destroy('app')).phase).toBe('destroyed');
  await pawl.pass(10 * MINUTE);
  expect(deleted).toEqual([id, id]);
});

it('a volume that a sweep has adopted into the stack "adopted" is not made again', async () => {
  const { pawl, backUp, volumes } = rig();
  await installationOf(pawl.runtime);
  const restore = backUp();
  const { kind, id } = (await pawl.apply(anyhow({ data: volume() }))).resources.data;
  await restore();
  await pawl.request('pawl.resource.apply', { stack: 'adopted', name: 'volume', kind, import: id, spec: { size: 1 } });
  await expect(pawl.apply(anyhow({ data: volume() }))).rejects.toThrow('pawl forget adopted volume');
  expect(volumes()).toHaveLength(1);
});

it.each([
  ['replaced', false],
  ['left alone if its disk would go with it', true],
])('a lost server that boots from another volume than the manifest says is %s', async (_, delete_on_termination) => {
  const { pawl, servers, volumes, backUp } = rig();
  const disks = { one: volume({ image_id: IMAGE }), two: volume({ image_id: IMAGE }) };
  const from = (name: string) => {
    const block_device = [{ source_type: 'volume', uuid: `\${${name}.id}`, boot_index: 0, delete_on_termination }];
    return anyhow({ ...disks, box: server({ image_name: undefined, block_device }) });
  };
  const { one, two } = (await pawl.apply(anyhow(disks))).resources;
  const restore = backUp();
  await pawl.apply(from('one'));
  await restore();
  const end = await pawl.apply(from('two')).then(
    ({ phase, resources }) => resources.box.error?.message ?? phase,
    (error) => error.message,
  );
  expect(end).toMatch(delete_on_termination ? `boots from volume ${one.id}` : /^ready$/);
  expect(servers().map(({ disks }) => disks[0].volumeId)).toEqual([delete_on_termination ? one.id : two.id]);
  expect(volumes()).toHaveLength(2);
});
