import { describe, expect, it } from 'vitest';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { cliRig, SCREEN } from '../../support/cli-rig.ts';
import { mount, os, refusalOf, server, stackOf, start, volume } from './stacks.ts';

const IMAGE = '1a6e0000-0000-4000-a000-000000000001';
const allowed = (resources: object) => stackOf(resources, { allow_delete: true });

describe('a request that deletes what it also keeps is refused', () => {
  it.each<[string, (id: string) => object]>([
    ['an import over another resource', (id) => ({ db: volume({}, { import: id }) })],
    ['an import under a new name', (id) => ({ db: volume(), kept: volume({}, { import: id }) })],
    ['a rename to a name that is taken', () => ({ db: volume({}, { moved_from: 'old' }) })],
    ['a rename to another kind', () => ({ db: volume(), net: os('network', {}, { moved_from: 'old' }) })],
    ['a lookup by id', (id) => ({ db: volume(), old: { kind: 'openstack.volume', lookup: { id } } })],
    ['a lookup by name', () => ({ db: volume(), it: { kind: 'openstack.volume', lookup: { name: 'app-old' } } })],
    ['a clone by id', (id) => ({ db: volume(), copy: volume({ source_vol_id: id }) })],
  ])('%s', async (_, resourcesFor) => {
    const { pawl, changes } = start();
    const { resources } = await pawl.apply(stackOf({ old: volume(), db: volume() }));
    const before = changes().length;
    expect(await refusalOf(pawl.apply(allowed(resourcesFor(resources.old.id))))).not.toEqual([]);
    expect(changes()).toHaveLength(before);
  });

  it.each([
    ['to a single resource', { db: volume({}, { moved_from: 'old' }) }],
    ['to other keys', { db: volume({}, { moved_from: 'old', for_each: ['a', 'b'] }) }],
    ['to other keys under its own name', { old: volume({}, { moved_from: 'old', for_each: ['a', 'b'] }) }],
  ])('a rename of a counted resource %s, which would keep none of it', async (_, resources) => {
    const { pawl } = start();
    const before = await pawl.apply(stackOf({ old: volume({}, { count: 2 }) }));
    expect(await refusalOf(pawl.apply(allowed(resources)))).toEqual(['invalid']);
    const fewer = await pawl.apply(allowed({ db: volume({}, { moved_from: 'old[1]' }) }));
    expect(fewer.resources.db.id).toBe(before.resources['old[1]'].id);
  });

  it('an import of a volume that would go with a removed server', async () => {
    const { pawl, volumes } = start();
    const block_device = [{ source_type: 'blank', volume_size: 1, delete_on_termination: true }];
    await pawl.apply(stackOf({ box: server({ block_device }) }));
    const request = allowed({ kept: volume({}, { import: volumes()[0].id }) });
    expect([await refusalOf(pawl.apply(request)), volumes().length]).toEqual([['invalid'], 1]);
  });

  it("a replacement that would take the stack's own volume along", async () => {
    const { pawl, volumes, servers } = start();
    const block_device = [{ source_type: 'volume', uuid: '${data.id}', delete_on_termination: true }];
    await pawl.apply(stackOf({ data: volume(), box: server({ block_device }) }));
    const request = allowed({ data: volume(), box: server({ block_device, user_data: 'other' }) });
    expect([await refusalOf(pawl.apply(request)), volumes().length, servers().length]).toEqual([['claimed'], 1, 1]);
  });
});

it('a rename rescues a resource whose delete is still blocked', async () => {
  const { pawl, volumes } = start();
  const { id } = (await pawl.apply(stackOf({ old: volume() }))).resources.old;
  await pawl.apply({
    stack: 'other',
    resources: { box: server(), plug: os('volume_attachment', { instance_id: '${box.id}', volume_id: id }) },
  });
  expect((await pawl.apply(allowed({}))).resources.old.phase).toBe('blocked');
  expect((await pawl.apply(stackOf({ db: volume({}, { moved_from: 'old' }) }))).resources.db.id).toBe(id);
  await pawl.destroy('other');
  await pawl.pass(600_000);
  expect(volumes().map((it) => it.id)).toEqual([id]);
});

it("a replacement that another stack's attachment would block is refused, naming that stack", async () => {
  const { pawl, changes } = start();
  const { id } = (await pawl.apply(stackOf({ data: volume() }))).resources.data;
  await pawl.apply({
    stack: 'other',
    resources: { box: server(), plug: os('volume_attachment', { instance_id: '${box.id}', volume_id: id }) },
  });
  const before = changes().length;
  await expect(pawl.apply(allowed({ data: volume({ image_id: IMAGE }) }))).rejects.toThrow(/plug of stack other/);
  expect(changes()).toHaveLength(before);
  expect((await pawl.plan({ stack: 'app' }, 'pawl.stack.destroy')).problems).toMatchObject([{ code: 'in_use' }]);
});

describe('a plan shows', () => {
  it('a rename, alone or with another change', async () => {
    const { pawl } = start();
    await pawl.apply(stackOf({ a: volume(), b: volume() }));
    const { changes } = await pawl.plan(
      stackOf({ c: volume({}, { moved_from: 'a' }), d: volume({ size: 2 }, { moved_from: 'b' }) }),
    );
    expect(changes).toMatchObject([
      { resource: 'c', action: 'rename', moved_from: 'a' },
      { resource: 'd', action: 'update', moved_from: 'b' },
    ]);
  });

  it('what the cloud deletes along with a resource', async () => {
    const { pawl, other, foreignVolume } = start();
    const { box } = (await pawl.apply(stackOf({ box: server(), data: volume(), plug: mount('box', 'data') })))
      .resources;
    const volumeId = await foreignVolume();
    other('POST', 'nova', `/servers/${box.id}/os-volume_attachments`, {
      volumeAttachment: { volumeId, delete_on_termination: true },
    });
    await pawl.pass(2000);
    const { changes } = await pawl.plan({ stack: 'app' }, 'pawl.stack.destroy');
    expect(changes.flatMap(({ also_deletes = [] }) => also_deletes)).toEqual([
      { kind: 'openstack.volume', id: volumeId },
    ]);
  });
});

describe('what comes about after the plan was shown', () => {
  it('is not replaced, even with leave to delete another resource', async () => {
    const { apply, start, web, simulator, held } = await cliRig();
    const { resources } = await apply({
      b: volume({ availability_zone: 'nova' }),
      golden: volume({ name: 'golden' }),
    });
    const found = { kind: 'openstack.volume', lookup: { metadata: { golden: 'yes' } } };
    const copy = volume({ source_vol_id: '${found.id}' });
    const mark = (id: string, golden: string) =>
      Object.assign(simulator.openstack.cinder.volumes.get(id).metadata, { golden });
    mark(resources.golden.id, 'yes');
    const rest = {
      b: volume({ availability_zone: 'nova' }),
      golden: volume({ name: 'golden' }, { ignore_changes: ['metadata'] }),
      found,
      copy,
    };
    const { id } = (await apply({ a: server(), ...rest })).resources.copy;

    const applying = start(['apply', ...web(rest)], { terminal: SCREEN });
    await applying.printed(/Go on\?/);
    mark(resources.golden.id, 'no');
    mark(resources.b.id, 'yes');
    applying.stdin.write('yes\n');
    const result = await applying.done;
    expect([result.status, held().some((it) => it.id === id)]).toEqual([1, true]);
    expect(result.stdout + result.stderr).toMatch(/the plan did not show/);
  });

  it('does not go along with a server', async () => {
    const { apply, start, simulator, held } = await cliRig();
    const other = outsider(simulator);
    const { box } = (await apply({ box: server() })).resources;
    other('POST', 'cinder', '/volumes', { volume: { size: 1 } });
    const destroying = start(['destroy', 'web'], { terminal: SCREEN });
    await destroying.printed(/Destroy web\?/);
    const volumeAttachment = { volumeId: held()[0].id, delete_on_termination: true };
    expect(other('POST', 'nova', `/servers/${box.id}/os-volume_attachments`, { volumeAttachment }).status).toBe(200);
    destroying.stdin.write('yes\n');
    expect([(await destroying.done).status, held().length]).toEqual([1, 1]);
  });
});

it('a failure that is certain refuses the whole apply, before any change', async () => {
  const { pawl, web, changingCalls } = await cliRig();
  const result = await pawl('apply', ...web({ data: volume(), box: server({ flavor_name: 'none' }) }));
  expect([result.status, changingCalls()]).toEqual([2, []]);
  expect(result.stderr).toMatch(/box\.flavor_name: .*none/);
});

describe('a volume that was deleted by hand', () => {
  it('is not made anew by a mend, but by an apply', async () => {
    const { pawl, other, volumes } = start();
    const { id } = (await pawl.apply(stackOf({ data: volume() }))).resources.data;
    other('DELETE', 'cinder', `/volumes/${id}`);
    await pawl.pass(2000);
    expect([await refusalOf(pawl.request('pawl.stack.mend', { stack: 'app' })), volumes()]).toEqual([
      ['not_found'],
      [],
    ]);
    expect([(await pawl.apply(stackOf({ data: volume() }))).phase, volumes().length]).toEqual(['ready', 1]);
  });

  it('nor by a mend that was accepted just before', async () => {
    const { pawl, other, volumes } = start({ delays: { volume_delete: 0 } });
    const { id } = (await pawl.apply(stackOf({ data: volume() }))).resources.data;
    await pawl.submit('pawl.stack.mend', { stack: 'app' });
    other('DELETE', 'cinder', `/volumes/${id}`);
    expect([(await pawl.settle('app')).resources.data.error?.code, volumes()]).toEqual(['not_found', []]);
  });
});

it("one stack's request does not wait for another's cloud", async () => {
  const { pawl } = start();
  const { transport } = pawl.runtime;
  let release = () => {};
  const held = new Promise<void>((resolve) => {
    release = resolve;
  });
  pawl.runtime.transport = async (request) => {
    if (request.url.includes('/volumes')) await held;
    return transport(request);
  };
  const deliver = (stack: string, resources: object) => {
    const body = JSON.stringify(pawl.event('pawl.stack.apply', { stack, resources }));
    return pawl.deliver({ queue: 'intake', id: stack, body, queuedAt: pawl.clock.now() });
  };
  const slow = deliver('slow', { data: volume({}, { import: '0b0e7a52-6d5c-4f3b-9a1e-2f6c8d4e5a10' }) });
  await deliver('quick', { net: os('network', {}) });
  expect((await pawl.status('quick')).revision).toBe(1);
  release();
  await slow;
}, 10_000);

it('deleting a resource does not take along an attachment that only waits for it', async () => {
  const { pawl, volumes } = start();
  const plug = { ...mount('box', 'data'), depends_on: ['other'] };
  await pawl.apply(stackOf({ box: server(), data: volume(), other: volume(), plug }));
  expect(await refusalOf(pawl.request('pawl.resource.delete', { stack: 'app', name: 'other' }))).toEqual(['in_use']);
  expect(volumes().map(({ status }) => status)).toContain('in-use');
});

it('an update does not save a volume from going with a replaced server', async () => {
  const { pawl } = start();
  const block_device = [{ source_type: 'volume', uuid: '${data.id}', delete_on_termination: true }];
  await pawl.apply(stackOf({ data: volume(), box: server({ block_device }) }));
  const request = allowed({ data: volume({ description: 'new' }), box: server({ block_device, user_data: 'other' }) });
  expect(await refusalOf(pawl.apply(request))).toEqual(['claimed']);
});

it('an id counts as kept while a server that names it holds it, and not in free text or as an origin', async () => {
  const { pawl } = start();
  const { id } = (await pawl.apply(stackOf({ old: volume() }))).resources.old;
  const box = server({ block_device: [{ source_type: 'volume', uuid: id }] });
  const copy = volume({ source_vol_id: id });
  await pawl.apply(stackOf({ old: volume(), copy }));
  await pawl.apply(stackOf({ old: volume(), copy, box }));
  expect(await refusalOf(pawl.apply(allowed({ copy, box })))).toEqual(['invalid']);
  expect((await pawl.apply(allowed({ copy, next: volume({ metadata: { replaces: id } }) }))).phase).toBe('ready');
});

it("a plan shows what follows a port's new address", async () => {
  const { pawl } = start();
  const withAddress = (ip_address: string) =>
    stackOf({
      net: os('network', {}),
      sub: os('subnet', { network_id: '${net.id}', cidr: '10.9.0.0/24' }),
      port: os('port', { network_id: '${net.id}', fixed_ip: [{ subnet_id: '${sub.id}', ip_address }] }),
      group: os('security_group', {}),
      rule: os('security_group_rule', {
        security_group_id: '${group.id}',
        direction: 'ingress',
        remote_ip_prefix: '${port.all_fixed_ips[0]}/32',
      }),
    });
  await pawl.apply(withAddress('10.9.0.10'));
  const { changes } = await pawl.plan(withAddress('10.9.0.11'));
  expect(changes.map(({ resource, action }) => `${action} ${resource}`)).toEqual(['update port', 'replace rule']);
});

it('a plan that deletes many volumes makes no call for each', async () => {
  const { pawl, simulator } = start();
  await pawl.apply(stackOf({ data: volume({}, { count: 40 }) }));
  const before = simulator.calls.length;
  await pawl.plan({ stack: 'app' }, 'pawl.stack.destroy');
  expect(simulator.calls.length - before).toBeLessThan(10);
});

it("a server that failed to boot is replaced without the stack's volume that would go with it", async () => {
  const { pawl, simulator, volumes } = start();
  const block_device = [{ source_type: 'volume', uuid: '${data.id}', delete_on_termination: true }];
  const stack = stackOf({ data: volume(), box: server({ block_device }) });
  simulator.fail('server_boot', { times: 1 });
  const { phase, resources } = await pawl.apply(stack);
  expect([phase, (await pawl.plan(stack)).problems]).toEqual(['failed', []]);
  expect([(await pawl.apply(stack)).phase, volumes().map(({ id }) => id)]).toEqual(['ready', [resources.data.id]]);
});

it("a subnet with another stack's port is blocked, naming that stack, and goes after it", async () => {
  const { pawl } = start();
  const base = { net: os('network', {}), sub: os('subnet', { network_id: '${net.id}', cidr: '10.9.0.0/24' }) };
  const network_id = (await pawl.apply(stackOf(base))).resources.net.id;
  await pawl.apply({ stack: 'other', resources: { port: os('port', { network_id }) } });
  const { phase, error } = (await pawl.destroy('app')).resources.sub;
  expect([phase, error?.message]).toEqual(['blocked', expect.stringContaining('port of stack other')]);
  await pawl.destroy('other');
  await pawl.until(async () => (await pawl.status('app')).phase === 'destroyed');
});

it("a destroy's plan shows what a failed resource's lost create may have made", async () => {
  const { pawl, simulator } = start();
  simulator.inject({ method: 'POST', path: '/networks', times: 1, lose: 'cut' });
  await pawl.submit('pawl.stack.apply', stackOf({ net: os('network', {}) }));
  await pawl.until(() => simulator.calls.some(({ method, path }) => method === 'POST' && path.includes('/networks')));
  simulator.inject({ method: 'GET', path: '/networks', status: 403 });
  expect((await pawl.settle('app')).resources.net).toMatchObject({ phase: 'failed', id: null });
  const { changes } = await pawl.plan({ stack: 'app' }, 'pawl.stack.destroy');
  expect(changes).toMatchObject([{ resource: 'net', action: 'delete' }]);
});
