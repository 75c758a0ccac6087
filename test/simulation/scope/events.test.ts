import { describe, expect, it } from 'vitest';
import { ChattyPawl } from '../../support/chat.ts';

const [SECOND, MINUTE] = [1000, 60_000];
const TOKENS = {
  a: { prefix: 'a-' },
  listed: {
    prefix: 'a-',
    secrets: ['A_*'],
    clouds: 'other',
    shared: ['openstack.lb_quota', 'kubeconfig:TEST'],
    by_id: true,
  },
  lists: { secrets: [], by_id: true },
  trusted: {},
};
const tokenOf = (name: string) => name.padEnd(20, '0');
const volume = (spec = {}, more = {}) => ({ kind: 'openstack.volume', spec: { size: 1, ...spec }, ...more });
const apply = (data: object, more = {}) => ({
  type: 'pawl.stack.apply',
  data: { stack: 'a-1', resources: { data }, ...more },
});

function stage() {
  const pawl = new ChattyPawl({
    PAWL_TOKEN: tokenOf('admin'),
    PAWL_TOKENS: JSON.stringify(Object.entries(TOKENS).map(([name, it]) => ({ name, token: tokenOf(name), ...it }))),
    PAWL_SECRET_PAYROLL: 'the payroll password',
    PAWL_SECRET_A_KEY: 'the key of team a',
  });
  return { pawl, as: (name: string, path: string, body?: object) => pawl.withToken(tokenOf(name), path, body) };
}

describe('what an event itself asks for', () => {
  const secret = (name: string) => volume({ description: `x\${secret.${name}}` });
  const byId = (more: object) => ({
    type: 'pawl.resource.delete',
    data: { kind: 'openstack.volume', id: 'x', ...more },
  });

  it.each<[string, object, string]>([
    ['no more than a volume', apply(volume()), 'a listed lists trusted'],
    ['a secret', apply(secret('PAYROLL')), 'trusted'],
    ['a listed secret', apply(secret('A_KEY')), 'listed trusted'],
    ['a secret in an expression', apply(volume({ description: '${upper(secret.PAYROLL)}' })), 'trusted'],
    [
      'a secret in one resource',
      { type: 'pawl.resource.apply', data: { stack: 'a-1', name: 'x', ...secret('PAYROLL') } },
      'trusted',
    ],
    ['a cloud for the stack', apply(volume(), { cloud: 'other' }), 'listed trusted'],
    ['a cloud for a resource', apply(volume({}, { cloud: 'admin' })), 'trusted'],
    ['a cloud for a lookup', apply({ kind: 'openstack.volume', cloud: 'admin', lookup: { name: 'x' } }), 'trusted'],
    ['an id in a listed cloud', byId({ cloud: 'other' }), 'listed'],
    ['an id in another cloud', byId({ cloud: 'admin' }), ''],
    ["a sweep's order", byId({ order: 'x' }), ''],
    ['a quota', apply({ kind: 'openstack.lb_quota', spec: { project_id: 'p', pool: 1 } }), 'listed trusted'],
    ['a cluster', apply({ kind: 'openstack.cluster', spec: { cluster_template_id: 't' } }), 'trusted'],
    ['a listed kubeconfig', { type: 'pawl.check', data: { kubeconfig: 'TEST' } }, 'listed'],
    ['another kubeconfig', { type: 'pawl.check', data: { kubeconfig: 'PROD' } }, ''],
    ['a sweep', { type: 'pawl.sweep', data: {} }, ''],
    ['a binding', apply(volume(), { binding: {} }), 'trusted'],
    ['a binding by id', byId({ binding: {} }), ''],
    ['limits of its own', { ...apply(volume()), pawlscope: '{}' }, ''],
    ['no limits', { ...apply(volume()), pawlscope: null }, ''],
  ])('is judged at once: %s', async (_, event, allowed) => {
    const { pawl, as } = stage();
    for (const name of Object.keys(TOKENS)) {
      const { status } = await as(name, '/events', event);
      const expected = allowed.split(' ').includes(name) ? [202, 1] : [403, 0];
      expect([status, pawl.queue.take('intake').length], name).toEqual(expected);
    }
  });

  it('may name the default cloud', async () => {
    const { pawl, as } = stage();
    pawl.runtime.env.OS_CLOUD = 'usual';
    expect((await as('a', '/events', apply(volume(), { cloud: 'usual' }))).status).toBe(202);
  });

  it('is rejected by intake if its limits cannot be read', async () => {
    const { pawl } = stage();
    const { type, data } = apply(volume());
    await expect(pawl.submit(type, data, { pawlscope: '{"prefix":"a-"}' })).rejects.toThrow('pawlscope');
  });
});

it.each(['a', 'trusted'])("the token %s cannot make the administrator's destroy stale", async (name) => {
  const { pawl, as } = stage();
  const ahead = (ms: number) => ({ ...apply(volume()), time: new Date(pawl.clock.now() + ms).toISOString() });
  expect((await as(name, '/events', ahead(290 * SECOND))).status).toBe(403);
  expect((await as(name, '/events', ahead(25 * SECOND))).status).toBe(202);
  await pawl.pass(SECOND);
  expect(await pawl.status('a-1')).toMatchObject({ revision: 1 });
  expect(await pawl.destroy('a-1')).toMatchObject({ phase: 'destroyed' });
});

it('the metrics are not for a limited token', async () => {
  const { as } = stage();
  const answers = await Promise.all(['a', 'lists', 'trusted'].map((name) => as(name, '/metrics')));
  expect(answers.map(({ status }) => status)).toEqual([403, 403, 200]);
});

it("a limited token cannot fill intake's queue, by events or by commands", async () => {
  const { pawl, as } = stage();
  pawl.runtime.env.PAWL_CHAT_OPERATORS = 'bot:a';
  const event = { type: 'pawl.stack.destroy', data: { stack: 'a-1' } };
  const statuses: number[] = [];
  for (let sent = 0; sent < 260; sent++) statuses.push((await as('a', '/events', event)).status);
  expect(statuses).toEqual([...Array(250).fill(202), ...Array(10).fill(429)]);
  expect(await as('a', '/chat/commands', { text: 'destroy a-1' })).toMatchObject({
    status: 429,
    headers: { 'retry-after': '2' },
  });
  expect((await as('listed', '/events', event)).status).toBe(202);
  await pawl.pass(MINUTE);
  expect((await as('a', '/events', event)).status).toBe(202);
});

it('a dense event is refused before it is parsed', async () => {
  const { pawl } = stage();
  const headers = { authorization: `Bearer ${tokenOf('a')}` };
  const post = async (body: string) => (await pawl.http({ path: '/events', headers, body })).json.error?.code;
  // Neither is JSON to its end, so a parser would call them invalid.
  expect([await post(`[${'{},'.repeat(600_000)}`), await post('['.repeat(600_000))]).toEqual([
    'too_large',
    'too_large',
  ]);
  const event = { type: 'pawl.stack.destroy', data: { stack: 'a-1' } };
  const attributes = Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`x${index}`, 1]));
  expect(await post(JSON.stringify({ ...event, ...attributes }))).toBe('too_large');
  expect(await post(JSON.stringify({ ...event, note: `"${','.repeat(600_000)}` }))).toBeUndefined();
});

it("a limited token's request holds the administrator's goals in its stack to its own limits", async () => {
  const { pawl, as } = stage();
  await pawl.apply({ stack: 'a-1', resources: { data: volume({ description: '${secret.PAYROLL}' }) } });
  const [held] = pawl.simulator.openstack.cinder.volumes.values();
  held.name = 'drifted';
  expect((await as('a', '/events', { type: 'pawl.stack.mend', data: { stack: 'a-1' } })).status).toBe(202);
  await pawl.pass(MINUTE);
  expect((await pawl.status('a-1')).resources.data.error?.code).toBe('forbidden');
});
