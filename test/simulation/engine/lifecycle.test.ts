import { describe, expect, it } from 'vitest';
import { actionsOf, allowing, box, compiled, computed, disk, ref, resource, sealed, startKeyed } from './compiled.ts';
import { phasesOf, refusalOf } from './stacks.ts';

const methodsOf = (calls) =>
  calls.map(({ method, path }) => `${method} ${/\/(servers|volumes|os-\w+)/g.exec(path)?.[1]}`);

describe('createFirst', () => {
  const stack = (user_data, more = { createFirst: true }) =>
    allowing(compiled([box({ user_data }, more), disk('note', { description: ref('box') })]));

  it('moves the dependents over before the old one goes', async () => {
    const { pawl, changes } = startKeyed();
    await pawl.apply(stack('one'));
    await pawl.apply(stack('two'));
    expect(methodsOf(changes().slice(2))).toEqual(['POST servers', 'PUT volumes', 'DELETE servers']);
  });

  it('keeps the old one if the successor cannot be made, and starts from it again', async () => {
    const { pawl, simulator, servers } = startKeyed();
    const { id } = (await pawl.apply(stack('one'))).resources.box;
    simulator.inject({ method: 'POST', path: /\/servers$/, status: 400, times: 1 });
    expect((await pawl.apply(stack('two'))).phase).toBe('failed');
    expect(await refusalOf(pawl.apply(compiled([])))).toContain('delete_not_allowed');
    expect((await pawl.plan(stack('one'))).changes).toEqual([]);
    expect((await pawl.apply(stack('one'))).phase).toBe('ready');
    expect(servers().map((it) => it.id)).toEqual([id]);
  });

  it('deletes first, and says so, where the successor needs the same port', async () => {
    const { pawl, servers } = startKeyed();
    const net = resource('net', 'openstack.network', { name: 'private' }, { lookup: 'one' });
    const port = resource('port', 'openstack.port', { network_id: ref('net') });
    const onPort = (user_data) =>
      allowing(compiled([net, port, box({ user_data, network: [{ port: ref('port') }] }, { createFirst: true })]));
    await pawl.apply(onPort('one'));
    const { warnings } = await pawl.plan(onPort('two'));
    expect(warnings).toMatchObject([{ message: expect.stringMatching(/deleted before its successor/) }]);
    expect((await pawl.apply(onPort('two'))).phase).toBe('ready');
    expect(servers()).toHaveLength(1);
  });

  it.each([
    ['the same name', 'key', ['DELETE', 'POST']],
    ['another name', 'other', ['POST', 'DELETE']],
  ])('replaces a keypair by one of %s', async (_, name, methods) => {
    const { pawl, changes } = startKeyed();
    const key = (name, bytes) => {
      const public_key = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${bytes}`;
      return compiled([resource('key', 'openstack.keypair', { name, public_key }, { createFirst: true })]);
    };
    await pawl.apply(key('key', 'AEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB'));
    expect((await pawl.apply(key(name, 'AICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC'))).phase).toBe('ready');
    expect(changes().map(({ method }) => method)).toEqual(['POST', ...methods]);
  });
});

describe('ignoreParts', () => {
  it("is used at create, and then leaves the cloud's part, also through an update and a removal", async () => {
    const { pawl, volumes } = startKeyed();
    const stack = (metadata) => compiled([disk('a', { metadata }, { ignoreParts: [['metadata', 'owner']] })]);
    await pawl.apply(stack({ owner: 'ann', tier: '1' }));
    expect(volumes()[0].metadata.owner).toBe('ann');
    volumes()[0].metadata.owner = 'bob';
    expect((await pawl.plan(stack({ owner: 'cy', tier: '1' }))).changes).toEqual([]);
    await pawl.apply(stack({ owner: 'cy', tier: '2' }));
    expect(volumes()[0].metadata).toMatchObject({ owner: 'bob', tier: '2' });
    expect((await pawl.apply(stack(undefined))).phase).toBe('ready');
    expect(volumes()[0].metadata.owner).toBe('bob');
    expect(volumes()[0].metadata.tier).toBeUndefined();
  });

  it("reaches into a block, and keeps an instance's key that others set", async () => {
    const { pawl, changes } = startKeyed();
    const ignoreParts = [
      ['boot_disk', 0, 'initialize_params', 0, 'image'],
      ['metadata', 'ssh-keys'],
    ];
    const stack = (image, metadata, more = { ignoreParts }) => {
      const machine = { machine_type: 'e2-micro', network_interface: [{ network: 'default' }], metadata };
      const boot_disk = [{ initialize_params: [{ image: `debian-cloud/${image}` }] }];
      return compiled([resource('vm', 'google.instance', { ...machine, boot_disk }, more)]);
    };
    await pawl.apply(stack('debian-12', { 'ssh-keys': 'ann', tier: '1' }));
    const next = stack('debian-11', { tier: '2' });
    expect((await pawl.plan(next)).changes).toMatchObject([{ action: 'update', fields: [{ field: 'metadata' }] }]);
    expect((await pawl.apply(next)).phase).toBe('ready');
    expect((await pawl.plan(stack('debian-12', { 'ssh-keys': 'ann', tier: '2' }, {}))).changes).toEqual([]);
    expect((await pawl.plan(next)).changes).toEqual([]);
    expect(changes().filter(({ method }) => method === 'DELETE')).toEqual([]);
    expect(actionsOf(await pawl.plan(stack('debian-11', { tier: '2' }, {})))).toEqual(['replace vm']);
  });

  it("leaves a server's address as it is", async () => {
    const { pawl } = startKeyed();
    const ignoreParts = [['network', 0, 'fixed_ip_v4']];
    const stack = (address) => compiled([box({ network: [{ name: 'private', ...address }] }, { ignoreParts })]);
    expect((await pawl.apply(stack({}))).phase).toBe('ready');
    expect((await pawl.plan(stack({}))).changes).toEqual([]);
    expect((await pawl.plan(stack({ fixed_ip_v4: '10.0.0.99' }))).changes).toEqual([]);
  });

  it('keeps a server whose ignored part is not known yet, and gives a successor the new one', async () => {
    const { pawl } = startKeyed();
    const stack = (content, more = [], user_data = 'one') =>
      allowing(
        compiled([
          box({ user_data, personality: [{ file: '/a', content }] }, { ignoreParts: [['personality', 0, 'content']] }),
          ...more,
        ]),
      );
    await pawl.apply(stack('first'));
    expect(actionsOf(await pawl.plan(stack(ref('a'), [disk('a')])))).toEqual(['create a']);
    expect((await pawl.apply(stack('second', [], 'two'))).phase).toBe('ready');
    expect(JSON.stringify(pawl.store.state)).not.toContain('\\"first\\"');
  });
});

describe('replaceTriggers', () => {
  const stack = (spec, path?) =>
    allowing(
      compiled([disk('a', spec), disk('b', {}, { dependencies: ['a'], replaceTriggers: [{ resource: 'a', path }] })]),
    );

  it('replaces once for an update, with consent, and not when it is added', async () => {
    const { pawl, simulator } = startKeyed();
    const { id } = (await pawl.apply(compiled([disk('a'), disk('b')]))).resources.b;
    expect(actionsOf(await pawl.plan(stack({ name: 'one' })))).toEqual(['update a']);
    expect((await pawl.apply(stack({ name: 'one' }))).resources.b.id).toBe(id);

    const next = stack({ name: 'two' });
    expect((await pawl.plan({ ...next, allow_delete: false })).refusals).toMatchObject([
      { code: 'delete_not_allowed' },
    ]);
    expect(await refusalOf(pawl.apply({ ...next, allow_delete: false }))).toEqual(['delete_not_allowed']);
    simulator.inject({ method: 'DELETE', status: 403, times: 1 });
    expect((await pawl.apply(next)).resources.b).toMatchObject({ id, phase: 'failed' });
    expect(actionsOf(await pawl.plan(next))).toEqual(['replace b']);
    expect((await pawl.apply(next)).resources.b.id).not.toBe(id);
    expect((await pawl.plan(next)).changes).toEqual([]);
  });

  it('with a path, heeds only a change that Pawl makes to that output', async () => {
    const { pawl, volumes } = startKeyed();
    const { id } = (await pawl.apply(stack({ name: 'one' }, ['name']))).resources.b;
    for (const spec of [
      { name: 'one', size: 2 },
      { name: sealed('one'), size: 3 },
      { size: 3, name: 'one' },
    ]) {
      expect(actionsOf(await pawl.plan(stack(spec, ['name'])))).not.toContain('replace b');
      expect((await pawl.apply(stack(spec, ['name']))).resources.b.id).toBe(id);
    }
    const renamed = stack({ name: 'two', size: 3 }, ['name']);
    expect(actionsOf(await pawl.plan(renamed))).toEqual(['update a', 'replace b']);
    expect((await pawl.apply(renamed)).resources.b.id).not.toBe(id);
    expect(volumes()).toHaveLength(2);
  });
});

describe('conditions', () => {
  const condition = (holds) => [{ holds, message: computed('"It is ${$0}"', 'a.size'), at: 'main.tf:1:2' }];
  const isLarge = computed('$0 > 1 || $1 == ""', 'a.size', 'a.id');
  const failure = (role) => ({
    code: 'condition_failed',
    message: `The ${role} at main.tf:1:2 does not hold: It is 1`,
  });

  it('keep a resource from being made, and are refused once a plan can tell', async () => {
    const { pawl, volumes } = startKeyed();
    const stack = (size) =>
      compiled([disk('a', { size }), disk('b', {}, { dependencies: ['a'], preconditions: condition(isLarge) })]);
    expect((await pawl.plan(stack(1))).refusals).toEqual([]);
    expect((await pawl.apply(stack(1))).resources.b.error).toEqual(failure('precondition'));
    expect(volumes()).toHaveLength(1);
    expect((await pawl.plan(stack(1))).refusals).toEqual([{ resource: 'b', ...failure('precondition') }]);
    expect((await pawl.plan(stack(2))).refusals).toEqual([]);
    expect((await pawl.apply(stack(2))).phase).toBe('ready');
  });

  it('keep dependents from a resource that was made, and not from its destroy', async () => {
    const { pawl, volumes } = startKeyed();
    const data = compiled([disk('a', {}, { postconditions: condition(isLarge) }), disk('b', { name: ref('a') })]);
    const status = await pawl.apply(data);
    expect(phasesOf(status)).toEqual({ a: 'failed', b: 'blocked' });
    expect(status.resources.a.error).toEqual(failure('postcondition'));
    expect((await pawl.plan(data)).refusals).toMatchObject([{ resource: 'a' }]);
    await pawl.destroy('shop');
    expect(volumes()).toEqual([]);
  });

  it('fail a stack, while its checks and their lookups only warn', async () => {
    const { pawl } = startKeyed();
    const none = resource('none', 'openstack.image', { name: 'none' }, { lookup: 'one', optional: true });
    const checks = [...condition(isLarge), { holds: computed('$0 != ""', 'none.id'), message: '' }];
    const checked = compiled([disk('a'), none], { checks });
    expect(await pawl.apply(checked)).toMatchObject({
      phase: 'ready',
      warnings: [failure('check').message, expect.stringMatching(/cannot be evaluated/)],
      resources: { none: { warnings: [expect.stringMatching(/No openstack.image/)] } },
    });
    expect(await pawl.plan(checked)).toMatchObject({
      problems: [],
      warnings: [{ code: 'not_found' }, failure('check')],
    });

    const strict = compiled([disk('a')], { conditions: condition(isLarge) });
    expect((await pawl.plan(strict)).refusals).toMatchObject([failure('condition')]);
    expect(await pawl.apply(strict)).toMatchObject({ phase: 'failed', errors: [failure('condition')] });
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
  });
});
