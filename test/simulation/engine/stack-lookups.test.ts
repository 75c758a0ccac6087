import { expect, test } from 'vitest';
import { HOUR, MINUTE, sealer } from '../../../shared/base/index.ts';
import { openOutputs, receiptOf, stacks } from '../../../shared/engine/index.ts';
import { withScope } from '../../../shared/service/rights.ts';
import { ChattyPawl } from '../../support/chat.ts';
import { compiled, computed, disk, KEY, killAt, ref, resource, sealed, startKeyed } from './compiled.ts';

const held = (input) => ({ kind: 'builtin.terraform_data', spec: { input } });
const base = (outputs: object = { size: 1, spare: 'x' }, more = {}) => ({
  stack: 'base',
  resources: { it: held(1) },
  outputs,
  ...more,
});
const lookup = (name: string) => ({ kind: 'pawl.stack', lookup: { name } });
const app = (stack = 'app', from = 'base', input = '${from.outputs.size}') => ({
  stack,
  resources: { from: lookup(from), user: held(input) },
  outputs: { size: '${user.output}' },
});
const errorOf = ({ resources }) => resources.from.error?.message;
const entriesOf = (pawl, stack = 'base') => pawl.store.list(`readers/${stack}`, '', 10);

test('a stack reads outputs, plans their changes, and holds their stack until it lets go', async () => {
  const { pawl } = startKeyed();
  await pawl.apply(base());
  for (const stack of ['app', 'web']) expect((await pawl.apply(app(stack))).outputs).toEqual({ size: 1 });
  await expect(pawl.destroy('base')).rejects.toThrow('The outputs of base are in use by the stacks app, web.');

  expect((await pawl.plan(base({ size: 2 }))).warnings).toMatchObject([
    { message: expect.stringContaining('app, web') },
  ]);
  await pawl.apply(base({ size: 2 }));
  expect((await pawl.plan(app())).changes).toMatchObject([{ resource: 'user', fields: [{ from: 1, to: 2 }] }]);
  expect((await pawl.apply(app())).outputs).toEqual({ size: 2 });

  await pawl.destroy('web');
  await expect(pawl.destroy('base')).rejects.toThrow('by the stack app.');
  await pawl.apply({ stack: 'app', resources: { user: held(2) } });
  expect([(await pawl.destroy('base')).phase, await entriesOf(pawl)]).toEqual(['destroyed', []]);
});

test.each(['${from.outputs.size}', '${from.outputs.size + 1}', '${try(from.outputs.size, 0)}'])(
  'an output cannot go while %s uses it, and another can',
  async (input) => {
    const { pawl } = startKeyed();
    await pawl.apply(base({ size: '${it.output}', spare: 'x' }));
    await pawl.apply(app('app', 'base', input));
    const refusal = /^The output size would go, and is in use by the stack app\.[^\n]*$/;
    await expect(pawl.apply(base({}))).rejects.toThrow(refusal);
    await expect(pawl.request('pawl.resource.delete', { stack: 'base', name: 'it' })).rejects.toThrow(refusal);
    await expect(pawl.request('pawl.stack.destroy', { stack: 'base', target: ['it'] })).rejects.toThrow(refusal);
    expect((await pawl.apply(base({ size: 1 }))).phase).toBe('ready');
  },
);

test('what is made from a secret and one output does not change with another output', async () => {
  const { pawl } = startKeyed({ PAWL_SECRET_JOIN: 'correct horse' });
  const spec = { size: 1, description: '${format("%s %s", from.outputs.size, secret.JOIN)}' };
  const reader = { stack: 'app', resources: { from: lookup('base'), data: { kind: 'openstack.volume', spec } } };
  await pawl.apply(base());
  await pawl.apply(reader);
  await pawl.apply(base({ size: 1, other: 'y' }));
  expect((await pawl.plan(reader)).changes).toEqual([]);
  await pawl.apply(base({ size: 2 }));
  expect((await pawl.plan(reader)).changes).toMatchObject([{ fields: [{ field: 'description' }] }]);
});

test('a stack that is missing, destroyed, failed, itself or its own reader is not read', async () => {
  const { pawl } = startKeyed();
  const refusalOf = async (data) => (await pawl.plan(data)).refusals.map(({ message }) => message).join();
  const expectRefused = async (data, words) => {
    expect(await refusalOf(data)).toContain(words);
    expect(errorOf(await pawl.apply(data))).toContain(words);
  };
  await expectRefused(app(), 'There is no stack base');
  await expectRefused(app('app', 'app'), 'cannot read its own outputs');
  const broken = { resources: { bad: { kind: 'openstack.volume', spec: { size: 1, volume_type: 'none' } } } };
  await pawl.apply(base({ size: '${bad.size}' }, broken));
  await expectRefused(app(), 'has failed, and its output size has no value');
  await pawl.destroy('base');
  await expectRefused(app(), 'base is destroyed');

  await pawl.apply(base({ size: 1 }, broken));
  expect(await refusalOf(app('app', 'base', '${from.outputs.sise}'))).toContain('"sise" (did you mean "size"?)');
  expect((await pawl.apply(app())).phase).toBe('ready');
  await pawl.apply(app('web', 'app'));
  await expectRefused(
    base({ size: 1 }, { resources: { from: lookup('web') }, allow_delete: true }),
    'neither could be',
  );
  expect((await pawl.destroy('web')).phase).toBe('destroyed');
});

test('a reader waits for a stack that is at work, and two that ask for each other do not wait for ever', async () => {
  const { pawl } = startKeyed();
  const release = pawl.simulator.hold('volume_create');
  const resources = { data: { kind: 'openstack.volume', spec: { size: 3 } } };
  await pawl.submit('pawl.stack.apply', base({ size: '${data.size}' }, { resources }));
  await pawl.submit('pawl.stack.apply', app());
  await pawl.pass(5000);
  expect((await pawl.status('app')).phase).toBe('working');
  release();
  expect((await pawl.settle('app')).outputs).toEqual({ size: 3 });

  for (const data of [app('a', 'b'), app('b', 'a')])
    await pawl.publish(JSON.stringify(pawl.event('pawl.stack.apply', data)));
  await pawl.pass(MINUTE);
  expect([(await pawl.status('a')).phase, (await pawl.status('b')).phase]).toEqual(['failed', 'failed']);
});

test('a lookup that turns to another stack holds the first until its dependents have moved', async () => {
  const { pawl } = startKeyed();
  await pawl.apply(base());
  await pawl.apply({ ...base({ size: 2 }), stack: 'next' });
  const reader = (from) => ({
    stack: 'app',
    resources: { from: lookup(from), data: { kind: 'openstack.volume', spec: { size: '${from.outputs.size}' } } },
  });
  await pawl.apply(reader('base'));
  const allow = pawl.simulator.inject({ method: 'POST', path: '/action', status: 403 });
  expect((await pawl.apply(reader('next'))).phase).toBe('failed');
  for (const stack of ['base', 'next']) await expect(pawl.destroy(stack)).rejects.toThrow('in use');
  allow();
  expect((await pawl.plan(reader('next'))).changes).toMatchObject([{ resource: 'data' }]);
  expect((await pawl.apply(reader('next'))).phase).toBe('ready');
  expect((await pawl.destroy('base')).phase).toBe('destroyed');
});

test('a destroy that has found no reader is not accepted once one has come', async () => {
  const { pawl } = startKeyed();
  await pawl.apply(base());
  const { store } = pawl;
  const list = store.list.bind(store);
  store.list = async (partition, ...rest) => {
    const items = await list(partition, ...rest);
    if (partition !== 'readers/base') return items;
    store.list = list;
    expect((await pawl.apply(app())).phase).toBe('ready');
    return items;
  };
  await expect(pawl.destroy('base')).rejects.toThrow('in use by the stack app');
});

test('a reader that has found the stack alive does not read it once a destroy is accepted', async () => {
  const { pawl } = startKeyed();
  await pawl.apply(base());
  const { store } = pawl;
  const put = store.put.bind(store);
  store.put = async (key, ...rest) => {
    if (key.partition === 'readers/base') {
      store.put = put;
      await pawl.submit('pawl.stack.destroy', { stack: 'base' });
    }
    return put(key, ...rest);
  };
  expect(errorOf(await pawl.apply(app()))).toMatch(/base is (being )?destroyed/);
});

test('whichever write a worker dies at, the use begins with the read and ends with the reader', async () => {
  for (let nth = 1, hasDied = true; hasDied; nth++) {
    const { pawl } = startKeyed();
    await pawl.apply({ stack: 'base', resources: {} });
    const died = killAt(pawl, nth, nth % 2 === 0);
    await pawl.apply({ stack: 'app', resources: { from: lookup('base') } });
    const refusals = async () => (await pawl.plan({ stack: 'base' }, 'pawl.stack.destroy')).refusals;
    expect(await refusals()).toMatchObject([{ code: 'in_use' }]);
    await pawl.destroy('app');
    expect([await refusals(), await entriesOf(pawl)]).toEqual([[], []]);
    hasDied = died();
  }
});

test('neither chat nor an expiry destroys a stack in use, and it expires once its reader has', async () => {
  const pawl = new ChattyPawl();
  await pawl.apply(base(undefined, { ttl: '10m' }));
  await pawl.apply({ ...app(), ttl: '30m' });
  expect(JSON.stringify(await pawl.say('destroy base'))).toContain('in use by the stack app');
  await pawl.pass(20 * MINUTE);
  expect((await pawl.status('base')).phase).toBe('ready');
  expect(pawl.events.find(({ type }) => type === 'pawl.stack.expiry_blocked').data.error.code).toBe('in_use');
  await pawl.until(async () => (await pawl.status('base')).phase === 'destroyed', HOUR);
  expect((await pawl.status('app')).phase).toBe('destroyed');
});

const withPassword = (stack: string) =>
  compiled([], { stack, outputs: { password: sealed('correct horse', sealer(KEY, stack)), plain: 'seen' } });

test('a sensitive output stays sensitive in its reader, and the others stay plain', async () => {
  const { pawl, everything } = startKeyed();
  await pawl.apply(withPassword('base'));
  const description = ref('from', 'outputs', 'password');
  const reader = compiled(
    [resource('from', 'pawl.stack', { name: 'base' }, { lookup: 'one' }), disk('data', { description })],
    {
      outputs: {
        plain: ref('from', 'outputs', 'plain'),
        upper: computed('upper($0.plain)', 'from.outputs'),
        password: computed('upper($0.password)', 'from.outputs'),
      },
    },
  );
  const plan = await pawl.plan(reader);
  const status = await pawl.apply(reader);
  for (const it of [plan, status])
    expect(it.outputs).toEqual({ plain: 'seen', upper: 'SEEN', password: '(sensitive)' });
  expect(pawl.simulator.openstack.cinder.volumes.get(status.resources.data.id).description).toBe('correct horse');
  expect(openOutputs(pawl.runtime, (await stacks(pawl.runtime).get('shop')).value).password).toBe('CORRECT HORSE');
  expect(everything() + JSON.stringify([plan, status])).not.toMatch(/horse/i);
});

test("a limited token reads its own stacks, and what is shared without the sensitive part, and learns no other's name", async () => {
  const { pawl } = startKeyed();
  const send = async (type, data, shared = []) => {
    const event = pawl.event(type, data);
    await pawl.publish(
      JSON.stringify(withScope(event, { readOnly: false, byId: false, prefix: 'ci-', shared }, pawl.runtime.env)),
    );
    const receipt = await pawl.until(() => receiptOf(pawl.runtime, event));
    return receipt.accepted ? pawl.settle(data.stack) : receipt.problems[0].message;
  };
  const read = (from, shared?) => {
    const outputs = { names: '${keys(from.outputs)}' };
    return send('pawl.stack.apply', { stack: 'ci-app', resources: { from: lookup(from) }, outputs }, shared);
  };
  for (const stack of ['base', 'ci-base']) await pawl.apply(withPassword(stack));
  for (const name of ['base', 'none'])
    expect(errorOf(await read(name, [name]))).toContain(`list pawl.stack:${name} under`);
  expect((await read('base', ['pawl.stack:base'])).outputs).toEqual({ names: ['plain'] });
  expect((await read('ci-base')).outputs).toEqual({ names: ['password', 'plain'] });
  await pawl.apply({ stack: 'theirs', resources: { from: lookup('ci-base') } });
  expect(await send('pawl.stack.destroy', { stack: 'ci-base' })).toContain('by the stacks ci-app and 1 more.');
});
