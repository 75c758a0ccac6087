import { describe, expect, it } from 'vitest';
import { actionsOf, allowing, box, compiled, computed, disk, killAt, ref, resource, startKeyed } from './compiled.ts';
import { refusalOf } from './stacks.ts';

const DESTROY = 'pawl.stack.destroy';
const plug = resource('plug', 'openstack.volume_attachment', { instance_id: ref('box'), volume_id: ref('data') });
const mounted = (more = {}) => compiled([box({}, more), disk('data'), plug]);
const messageOf = (request) => request.then(String, ({ message }) => message);
const creates = (calls, what) => calls.filter(({ method, path }) => method === 'POST' && path.endsWith(`/${what}`));

describe('replace', () => {
  const replacing = (more?) => allowing({ ...mounted(more), replace: ['box'] });

  it('replaces an instance with what must follow it, and later requests leave the successor', async () => {
    const { pawl, servers } = startKeyed();
    const before = await pawl.apply(mounted());
    const { changes } = await pawl.plan(replacing());
    expect(actionsOf({ changes })).toEqual(['replace box', 'replace plug']);
    expect(changes[0]).toMatchObject({ requested: true, reason: expect.stringContaining('--replace') });
    const { resources } = await pawl.apply(replacing());
    expect(resources.box.id).not.toBe(before.resources.box.id);
    expect(resources.data.id).toBe(before.resources.data.id);
    await pawl.request('pawl.stack.mend', { stack: 'shop' });
    await pawl.apply(mounted());
    expect(servers().map(({ id }) => id)).toEqual([resources.box.id]);
    expect(actionsOf(await pawl.plan(replacing()))).toContain('replace box');
  });

  it.each([3, 9, 14, 20, 26, 33, 41])('replaces once if killed at write %i, and asked again', async (nth) => {
    const { pawl, changes, servers } = startKeyed();
    const stack = compiled([box({}, { createFirst: nth % 2 === 0 }), disk('note', { description: ref('box') })]);
    await pawl.apply(stack);
    const wasKilled = killAt(pawl, nth, nth % 3 === 0);
    await pawl.submit('pawl.stack.apply', allowing({ ...stack, replace: ['box'] }));
    await pawl.until(async () => wasKilled() || creates(changes(), 'servers').length === 2);
    expect((await pawl.status('shop')).phase).toBe('working');
    expect((await pawl.apply(allowing({ ...stack, replace: ['box'] }))).phase).toBe('ready');
    expect([creates(changes(), 'servers').length, servers().length]).toEqual([2, 1]);
  });

  it('carries on after a failure, and from one round to the next', async () => {
    const { pawl, simulator, changes } = startKeyed();
    const resources = [box(), disk('data')];
    await pawl.apply(compiled(resources));
    const both = (more?) => allowing({ ...compiled(resources, more), replace: ['box', 'data'] });
    simulator.inject({ method: 'POST', path: /\/volumes$/, status: 400, times: 1 });
    expect((await pawl.apply(both())).phase).toBe('failed');
    const again = await pawl.plan(both());
    expect(actionsOf(again)).toEqual(['create data']);
    expect(again.warnings).toContainEqual(expect.objectContaining({ resource: 'box' }));
    await pawl.apply(both({ deferred: ['later'] }));
    expect((await pawl.apply(both())).phase).toBe('ready');
    expect(['servers', 'volumes'].map((it) => creates(changes(), it).length)).toEqual([2, 3]);
  });

  it('is refused for what is protected and still being made', async () => {
    const { pawl } = startKeyed();
    const stack = compiled([box({}, { protect: true })]);
    await pawl.submit('pawl.stack.apply', stack);
    await pawl.until(async () => (await pawl.status('shop')).resources.box?.id);
    expect(await refusalOf(pawl.apply(allowing({ ...stack, replace: ['box'] })))).toEqual(['protected']);
  });

  it('is the way out of an error status, and of a change that cannot be made in place', async () => {
    const { pawl, servers } = startKeyed();
    await pawl.apply(compiled([box(), disk('data', { size: 2 })]));
    servers()[0].status = 'ERROR';
    const request = allowing({ ...compiled([box(), disk('data')]), replace: ['box', 'data'] });
    expect(await pawl.plan(request)).toMatchObject({ problems: [], refusals: [] });
    expect((await pawl.apply(request)).phase).toBe('ready');
  });

  it('is refused as any replacement is, and for an address that means no instance', async () => {
    const { pawl, changes } = startKeyed();
    const net = resource('net', 'openstack.network', { name: 'private' }, { lookup: 'one' });
    const stack = compiled([net, disk('vault', {}, { protect: true }), disk('data[a]'), disk('data[b]')]);
    await pawl.apply(stack);
    const asking = (...replace) => pawl.apply(allowing({ ...stack, replace }));
    expect(await refusalOf(asking('vault'))).toEqual(['protected']);
    expect(await refusalOf(pawl.apply({ ...stack, replace: ['data["a"]'] }))).toEqual(['delete_not_allowed']);
    expect(await messageOf(asking('valut'))).toContain('did you mean "vault"');
    expect(await messageOf(asking('data'))).toContain('such as data[a], or all with data[*]');
    expect(await messageOf(asking('net'))).toContain('is a lookup');
    expect(await messageOf(pawl.apply({ ...stack, replace: ['data[a]'], target: ['data[b]'] }))).toContain('Target it');
    expect(changes()).toHaveLength(3);
    const all = await pawl.plan({ ...stack, replace: ['data[*]'] });
    expect(actionsOf(all)).toEqual(['replace data[a]', 'replace data[b]']);
  });
});

describe('target', () => {
  const only = (stack, ...target) => allowing({ ...stack, target });
  const after = (name, needed, spec = {}) => disk(name, { description: ref(needed), ...spec });

  it('applies what it names and what that needs, and leaves the rest, with its drift and its expiry', async () => {
    const { pawl, volumes } = startKeyed();
    const first = await pawl.apply(compiled([disk('a'), after('b', 'a'), after('c', 'b'), disk('d')], { ttlMs: 9e6 }));
    for (const volume of volumes()) volume.name = 'drifted';
    const next = compiled([
      disk('a', { name: 'a' }),
      after('b', 'a', { name: 'b' }),
      after('c', 'b', { name: 'c' }),
      disk('e'),
    ]);
    expect(actionsOf(await pawl.plan(only(next, 'b')))).toEqual(['update a', 'update b']);
    expect(await pawl.apply(only(next, 'b'))).toMatchObject({ targets: ['b'], expires_at: first.expires_at });
    expect(
      volumes()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['a', 'b', 'drifted', 'drifted']);
    expect(await pawl.apply(allowing(next))).not.toHaveProperty('targets');
  });

  it('gives a stack that it starts its ttl', async () => {
    const { pawl } = startKeyed();
    const status = await pawl.apply(only(compiled([disk('a'), disk('b')], { ttlMs: 9e6 }), 'a'));
    expect([Object.keys(status.resources), typeof status.expires_at]).toEqual([['a'], 'string']);
  });

  it('takes instances, blocks and modules', async () => {
    const { pawl } = startKeyed();
    const names = ['t.a[0]', 't.a[1]', 't.ab', 'module.m["x.y"].t.a', 'module.m["z"].module.n.t.a[0]'];
    const stack = compiled(names.map((name) => disk(name)));
    const chosen = async (it) =>
      (await pawl.plan(only(stack, it))).changes.map(({ resource }) => names.indexOf(resource));
    expect(
      await Promise.all(['t.a[1]', 't.a', 'module.m', 'module.m["x.y"]', 'module.m["z"].module.n'].map(chosen)),
    ).toEqual([[1], [0, 1], [3, 4], [3], [4]]);
    for (const address of ['t', 'module', 'module.m[z]'])
      expect(await refusalOf(chosen(address))).toEqual(['not_found']);
  });

  it.each([false, true])(
    'has dependents follow a replacement as they were last asked for (plan: %s)',
    async (isHeld) => {
      const { pawl, volumes } = startKeyed();
      await pawl.apply(compiled([box(), disk('data'), plug, after('note', 'plug'), after('far', 'note')]));
      const next = only(
        compiled([box({ user_data: 'x' }), disk('data', { size: 2 }), plug, after('note', 'plug', { size: 2 })]),
        'box',
      );
      const plan = await pawl.plan(next);
      expect(actionsOf(plan)).toEqual(['replace box', 'replace plug', 'update note']);
      expect(plan.warnings?.map(({ resource }) => resource).sort()).toEqual(['note', 'plug']);
      const { phase, resources } = await pawl.apply({
        ...next,
        may_delete: isHeld ? { box: [], plug: [] } : undefined,
      });
      expect([phase, resources.note.outputs.description]).toEqual(['ready', resources.plug.id]);
      expect(volumes().map(({ size }) => size)).toEqual([1, 1, 1]);
    },
  );

  it('does not strand what an unfinished request has waiting for a target', async () => {
    const { pawl, volumes } = startKeyed();
    const block = Array.from({ length: 11 }, (_, at) => disk(`a[${at}]`));
    const stack = compiled([...block, disk('b', {}, { dependencies: ['a[*]'] }), after('c', 'b')]);
    await pawl.submit('pawl.stack.apply', stack);
    expect((await pawl.apply(only(stack, 'a[3]'))).phase).toBe('ready');
    expect((await pawl.apply(allowing({ ...only(stack, 'a[3]'), replace: ['a[3]'] }))).phase).toBe('ready');
    expect(volumes()).toHaveLength(13);
    await pawl.request(DESTROY, { stack: 'shop', target: ['a[3]'] });
    expect(volumes()).toHaveLength(10);
  });

  it('shows the rest of a stopped roll, which goes on once its target is mended', async () => {
    const { pawl, simulator, servers } = startKeyed();
    const nodes = (user_data) => compiled([0, 1, 2].map((at) => box({ user_data }, { name: `node[${at}]` })));
    await pawl.apply(nodes('one'));
    const last = await pawl.apply(allowing({ ...only(nodes('one'), 'node[2]'), replace: ['node[2]'] }));
    expect(last.phase).toBe('ready');
    simulator.inject({ method: 'POST', path: /\/servers$/, status: 400, times: 1 });
    expect((await pawl.apply(allowing(nodes('two')))).phase).toBe('failed');
    const mending = only(nodes('two'), 'node[0]');
    expect(actionsOf(await pawl.plan(mending))).toEqual(['create node[0]', 'replace node[1]', 'replace node[2]']);
    expect([(await pawl.apply(mending)).phase, servers().length]).toEqual(['ready', 3]);
    const all = await pawl.plan({ ...nodes('two'), replace: ['node[*]'] });
    expect(all.rollouts).toMatchObject([{ block: 'node', batch: 1 }]);
  });

  it('ends the turn of a node that is destroyed while its roll is stopped', async () => {
    const { pawl, simulator } = startKeyed();
    const nodes = () =>
      compiled(
        [0, 1]
          .flatMap((at) => [
            resource(`port[${at}]`, 'openstack.port', { network_id: ref('net') }),
            box({ network: [{ port: ref(`port[${at}]`) }] }, { name: `node[${at}]` }),
          ])
          .concat(resource('net', 'openstack.network', { name: 'private' }, { lookup: 'one' })),
      );
    await pawl.apply(nodes());
    simulator.inject({ method: 'POST', path: /\/servers$/, status: 400, times: 1 });
    expect((await pawl.apply(allowing({ ...nodes(), replace: ['port[0]', 'node[0]'] }))).phase).toBe('failed');
    await pawl.request(DESTROY, { stack: 'shop', target: ['node[0]'] });
    await pawl.until(async () => (await pawl.status('shop')).phase === 'ready');
    expect((await pawl.status('shop')).resources['port[0]'].phase).toBe('ready');
  });

  it('never takes an empty or a misplaced target for the whole stack', async () => {
    const { pawl } = startKeyed();
    for (const target of [null, []])
      expect(await refusalOf(pawl.plan({ stack: 'shop', target }, DESTROY))).toEqual(['invalid']);
    expect(await refusalOf(pawl.submit(DESTROY, { stack: 'shop' }, { target: ['a'] }))).toEqual(['invalid']);
  });

  it('removes only a removed block that it names, once its dependents have let go', async () => {
    const { pawl, volumes } = startKeyed();
    await pawl.apply(
      compiled([disk('a'), after('b', 'a'), after('c', 'a'), disk('t.d')], { outputs: { a: ref('a') } }),
    );
    const next = compiled([disk('b')]);
    expect(actionsOf(await pawl.plan(only(next, 'a'))).sort()).toEqual(['delete a', 'delete c', 'update b']);
    expect(await refusalOf(pawl.apply({ ...next, target: ['a'] }))).toContain('delete_not_allowed');
    expect(await refusalOf(pawl.apply(only(compiled([], { deferred: ['x'] }), 't.d')))).toEqual(['invalid']);
    expect(await refusalOf(pawl.apply(only(compiled([], { deferred: ['x'] }), 'x[0]')))).toEqual(['invalid']);
    const status = await pawl.apply(only(next, 'a'));
    expect([status.phase, status.missing_outputs, volumes().length]).toEqual(['ready', undefined, 2]);
    await pawl.apply(only(compiled([disk('b')], { forget: ['t.d'] }), 't.d'));
    expect(volumes()).toHaveLength(2);
  });

  it.each(['old', 'new'])('moves a resource that is targeted by its %s name', async (address) => {
    const { pawl, changes } = startKeyed();
    const first = await pawl.apply(compiled([disk('old'), after('b', 'old')], { outputs: { id: ref('old') } }));
    const next = compiled([disk('new', {}, { renames: ['old'] }), after('b', 'new')]);
    const status = await pawl.apply(only(next, address));
    expect([status.resources.new.id, status.outputs]).toEqual([first.resources.old.id, first.outputs]);
    expect((await pawl.request('pawl.stack.mend', { stack: 'shop' })).phase).toBe('ready');
    expect(changes()).toHaveLength(2);
  });

  it('takes the outputs and conditions that are about its resources alone', async () => {
    const { pawl } = startKeyed();
    const stack = (size, label) =>
      compiled([disk('a', { size }), disk('b', { size })], {
        outputs: { a: computed(`"${label}\${$0}"`, 'a.size'), b: computed(`"${label}\${$0}"`, 'b.size') },
        conditions: ['a', 'b'].map((it) => ({ holds: computed(`$0 == ${size}`, `${it}.size`), message: it })),
      });
    await pawl.apply(stack(1, 'x'));
    expect(await pawl.apply(only(stack(2, 'y'), 'a'))).toMatchObject({ phase: 'ready', outputs: { a: 'y2', b: 'x1' } });
  });

  it('destroys what it names and what needs that, also after a failure, and keeps the stack', async () => {
    const { pawl, simulator, volumes } = startKeyed();
    const stack = compiled([disk('a', {}, { protect: true }), after('b', 'a'), after('c', 'b'), disk('d')], {
      ttlMs: 9e6,
    });
    const { expires_at } = await pawl.apply(stack);
    expect(await refusalOf(pawl.request(DESTROY, { stack: 'shop', target: ['a'] }))).toEqual(['protected']);
    const destroy = () => pawl.request(DESTROY, { stack: 'shop', target: ['b'] });
    simulator.inject({ method: 'DELETE', path: /\/volumes\//, status: 403, times: 1 });
    expect((await destroy()).phase).toBe('failed');
    expect(await destroy()).toMatchObject({ phase: 'ready', incomplete: ['b', 'c'], expires_at });
    expect([(await destroy()).phase, volumes().length]).toEqual(['ready', 2]);
    expect(actionsOf(await pawl.plan(stack))).toEqual(['create b', 'create c']);
  });
});

it('does not list the lookups of a destroyed stack as deleted', async () => {
  const { pawl } = startKeyed();
  await pawl.apply(compiled([resource('net', 'openstack.network', { name: 'private' }, { lookup: 'one' }), disk('a')]));
  expect(Object.keys((await pawl.destroy('shop')).resources)).toEqual(['a']);
});
