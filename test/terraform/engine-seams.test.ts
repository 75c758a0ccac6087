// Where two of the engine's rules for compiled stacks meet.

import { describe, expect, it } from 'vitest';
import { IMAGE } from '../simulation/chaos/fragments.ts';
import { prepareFor, strayQuotas } from '../simulation/chaos/load-balancing.ts';
import {
  actionsOf,
  allowing,
  box,
  compiled,
  computed,
  disk,
  KEY,
  ref,
  resource,
  sealed,
  startKeyed,
} from '../simulation/engine/compiled.ts';
import { refusalOf } from '../simulation/engine/stacks.ts';
import { folderRig } from '../support/folder-rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const keyOf = (letters: string) => `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${letters.repeat(11).slice(0, 43)}`;
const key = (letters: string) => resource('key', 'openstack.keypair', { name: 'key', public_key: keyOf(letters) });
const TEMPLATE = {
  machine_type: 'e2-micro',
  disk: [{ source_image: 'debian-cloud/debian-12' }],
  network_interface: [{ network: 'default' }],
};
const LATER = { deferred: ['t.later'] };

it('takes a map that is sealed or computed whole, where keys have a rule', async () => {
  const { pawl } = startKeyed();
  const labelled = (name, labels) => resource(name, 'google.disk', { size: 10, labels });
  const data = compiled([labelled('a', sealed({ tier: 'one' })), labelled('b', computed('{ of = $0 }', 'a.name'))]);
  expect((await pawl.apply(data)).phase).toBe('ready');
  expect(await refusalOf(pawl.apply(compiled([labelled('a', { Wrong: sealed('one') })])))).toEqual(['invalid']);
});

describe('a dependency that is deleted before its successor is made', () => {
  it('does not wait for ever for a deposed instance', async () => {
    const { pawl, simulator, servers } = startKeyed();
    const stack = (letters, user_data) =>
      allowing(compiled([key(letters), box({ user_data, key_pair: ref('key', 'name') }, { createFirst: true })]));
    await pawl.apply(stack('AEBA', 'one'));
    simulator.inject({ method: 'DELETE', status: 403, times: 1 });
    expect((await pawl.apply(stack('AEBA', 'two'))).phase).toBe('failed');
    expect((await pawl.apply(stack('AICA', 'two'))).phase).toBe('ready');
    expect(servers()).toHaveLength(1);
  });

  it('does not wait for ever for what went along with a dependent', async () => {
    const { pawl, volumes } = startKeyed();
    const root = {
      source_type: 'blank',
      destination_type: 'volume',
      volume_size: 1,
      boot_index: 0,
      delete_on_termination: true,
    };
    const stack = (name) =>
      allowing(
        compiled([
          resource('key', 'openstack.keypair', { name, public_key: keyOf('AEBA') }),
          box({ image_name: undefined, block_device: [root], key_pair: ref('key', 'name') }),
        ]),
      );
    await pawl.apply(stack('one'));
    expect((await pawl.apply(stack('two'))).phase).toBe('ready');
    expect(volumes()).toHaveLength(1);
  });

  it('does not wait for ever for what now needs it only by way of another', async () => {
    const { pawl } = startKeyed();
    const stack = (spec, of) =>
      allowing(compiled([disk('a', spec), disk('b', { description: ref('a') }), disk('c', { description: ref(of) })]));
    await pawl.apply(stack({}, 'a'));
    expect((await pawl.apply(stack({ image_id: IMAGE }, 'b'))).phase).toBe('ready');
  });

  it('does not wait for ever for what has left the stack, whose dependent now needs the successor', async () => {
    const { pawl, volumes } = startKeyed();
    await pawl.apply(compiled([disk('a'), disk('b', { description: ref('a') }), disk('c', { description: ref('b') })]));
    const next = allowing(compiled([disk('a', { image_id: IMAGE }), disk('c', { description: ref('a') })]));
    expect((await pawl.apply(next)).phase).toBe('ready');
    expect(volumes()).toHaveLength(2);
  });
});

it('deletes first, and says so, where the successor would have the same id', async () => {
  const { pawl } = startKeyed();
  const stack = (location) =>
    allowing(compiled([resource('a', 'google.storage_bucket', { location }, { createFirst: true })]));
  await pawl.apply(stack('EU'));
  expect((await pawl.plan(stack('US'))).warnings).toMatchObject([{ message: expect.stringMatching(/side by side/) }]);
  expect((await pawl.apply(stack('US'))).resources.a).toMatchObject({ phase: 'ready', outputs: { location: 'US' } });
});

it("keeps a pool for another stack's listener, though its load balancer's id is sealed and the key is missing", async () => {
  const { pawl } = startKeyed();
  const net = resource('net', 'openstack.network', {});
  const sub = resource('sub', 'openstack.subnet', { network_id: ref('net', 'id'), cidr: '10.9.0.0/24' });
  const lb = resource('lb', 'openstack.loadbalancer', { vip_subnet_id: ref('sub', 'id') });
  const loadbalancer_id = (await pawl.apply({ ...compiled([net, sub, lb]), stack: 'base' })).resources.lb.id;
  const spec = { loadbalancer_id: sealed(loadbalancer_id), protocol: 'TCP', lb_method: 'ROUND_ROBIN' };
  const default_pool_id = (await pawl.apply(compiled([resource('pool', 'openstack.lb_pool', spec)]))).resources.pool.id;
  const front = { loadbalancer_id, default_pool_id, protocol: 'TCP', protocol_port: 80 };
  await pawl.apply({ ...compiled([resource('front', 'openstack.lb_listener', front)]), stack: 'other' });
  expect(JSON.stringify(await pawl.plan(allowing(compiled([]))))).toContain('of stack other');
  Object.assign(pawl.runtime.env, { PAWL_KEY: undefined });
  expect((await pawl.destroy('shop')).resources.pool).toMatchObject({ phase: 'blocked', error: { code: 'in_use' } });
});

it('does not take a sensitive setting for undone, for lack of the key', async () => {
  const { pawl, simulator } = startKeyed();
  prepareFor(['lb_quota'], simulator.openstack);
  await pawl.apply(compiled([resource('a', 'openstack.lb_quota', { project_id: 'one', pool: sealed(3) })]));
  const { env } = pawl.runtime;
  Object.assign(env, { PAWL_KEY: undefined });
  expect((await pawl.destroy('shop')).resources.a.error).toMatchObject({ code: 'secret_missing' });
  Object.assign(env, { PAWL_KEY: KEY });
  expect((await pawl.destroy('shop')).phase).toBe('destroyed');
  expect(strayQuotas(simulator.openstack, new Set())).toEqual([]);
});

it.each([
  'tonumber($0)',
  '{ a = 1 }[$0]',
  'lookup({ a = 1 }, $0)',
  'jsondecode($0)',
  'yamldecode("[${$0}")',
  'base64decode($0)',
  'cidrhost($0, 1)',
  'regex("(${$0}", "a")',
  'regex("z", $0)',
  'format("%d", $0)',
  'parseint($0, 10)',
  'formatdate("YYYY", $0)',
  'file($0)',
  '$0 + 1',
  '$0 ? 1 : 2',
  '{ for it in [1, 2] : $0 => it }',
  '[for it in split(" ", $0) : tonumber(it)]',
  '[for it in split(" ", $0) : { a = 1 }[it]]',
  'convert({ ($0) = "a" }, map(number))',
  'convert($0, number)',
  'templatestring("$${${$0}}", {})',
])('keeps a sensitive value out of the error of %s', async (text) => {
  const { pawl, everything } = startKeyed();
  const failing = computed(text, 'a.description');
  const a = disk('a', { description: sealed('horse_staple horse') });
  const data = compiled([a, disk('b', { name: failing }, { dependencies: ['a'] })], { outputs: { it: failing } });
  const status = await pawl.apply(data);
  expect([status.resources.b.phase, Object.keys(status.output_errors)]).toEqual(['failed', ['it']]);
  expect(JSON.stringify([status, await pawl.plan(data)]) + everything()).not.toContain('horse');
});

it('replaces a template of a fixed name for a trigger', async () => {
  const { pawl } = startKeyed();
  const spec = { ...TEMPLATE, name: 'fixed' };
  const more = { dependencies: ['a'], replaceTriggers: [{ resource: 'a' }] };
  const stack = (name) => compiled([disk('a', { name }), resource('b', 'google.instance_template', spec, more)]);
  const before = (await pawl.apply(stack('one'))).resources.b.outputs.numeric_id;
  const { phase, resources } = await pawl.apply(stack('two'));
  expect(phase, JSON.stringify(resources.b.error)).toBe('ready');
  expect(resources.b.outputs.numeric_id).not.toBe(before);
});

describe('a data source', () => {
  it('waits for the change that it is to find', async () => {
    const main = (name) => `
      resource "${VOLUME}" "a" {
        size = 1
        name = "${name}"
      }
      data "${VOLUME}" "found" {
        name       = "${name}"
        depends_on = [${VOLUME}.a]
      }
      output "name" { value = data.${VOLUME}.found.name }`;
    const { must, write } = await folderRig({ 'main.tf': main('one') });
    await must('apply');
    write({ 'main.tf': main('two') });
    expect((await must('plan')).problems).toEqual([]);
    expect((await must('apply')).outputs).toEqual({ name: 'two' });
  });

  it('has what is built on it replaced only with consent, when it finds something else', async () => {
    const { pawl, foreignVolume, volumes } = startKeyed();
    await foreignVolume({ name: 'base' });
    const found = resource('found', 'openstack.volume', { name: 'base' }, { lookup: 'one' });
    const data = allowing(compiled([found, disk('copy', { source_vol_id: computed('lower($0)', 'found.id') })]));
    const { id } = (await pawl.apply(data)).resources.copy;
    volumes()[0].name = 'old';
    await foreignVolume({ name: 'base' });
    const held = await pawl.apply({ ...data, may_delete: {} });
    expect(held.resources.copy).toMatchObject({ id, error: { code: 'delete_not_allowed' } });
    expect(actionsOf(await pawl.plan(data))).toEqual(['replace copy']);
  });

  it('follows a dependency that is lost and made anew', async () => {
    const { pawl, other, volumes } = startKeyed();
    const found = resource('data.t.found', 'openstack.volume', { name: ref('a', 'name') }, { lookup: 'one' });
    const data = allowing(
      compiled([disk('a', { name: 'base' }), found, disk('copy', { source_vol_id: ref('data.t.found') })]),
    );
    const { resources } = await pawl.apply(data);
    other('DELETE', 'cinder', `/volumes/${resources.a.id}`);
    await pawl.pass(10_000);
    const planned = await pawl.plan(data);
    expect([planned.problems, actionsOf(planned)]).toEqual([[], ['create a', 'replace copy']]);
    expect(volumes()).toHaveLength(1);
  });
});

describe('a round', () => {
  it('never replaces what is to be forgotten', async () => {
    const { pawl } = startKeyed();
    await pawl.apply(compiled([disk('t.a'), disk('t.copy', { source_vol_id: ref('t.a') })]));
    const round = allowing(compiled([disk('t.a', { image_id: IMAGE })], { ...LATER, forget: ['t.copy'] }));
    await expect(pawl.apply(round)).rejects.toThrow(/t.copy is to be forgotten.*pawl forget/);
  });

  it.each([
    ['is to be forgotten', { ...LATER, forget: ['t.a'] }],
    ['a deferred block may want again', { deferred: ['t.a'] }],
  ])('does not try again to delete what %s', async (_, more) => {
    const { pawl, simulator, volumes } = startKeyed();
    await pawl.apply(compiled([disk('t.a[0]')]));
    simulator.inject({ method: 'DELETE', status: 403, times: 1 });
    expect((await pawl.apply(allowing(compiled([])))).phase).toBe('failed');
    await pawl.apply(compiled([resource('t.n', 'openstack.network')], more));
    expect(volumes()).toHaveLength(1);
  });
});

describe('a sensitive id', () => {
  it.each([
    ['with', KEY, ['litter-a', 'copy']],
    ['without', undefined, ['litter-a', 'litter-b', 'copy']],
  ])('keeps what it names from a sweep %s the key', async (_, PAWL_KEY, left) => {
    const { pawl, foreignVolume, volumes } = startKeyed();
    const id = await foreignVolume({ name: 'litter-a' });
    await foreignVolume({ name: 'litter-b' });
    await pawl.apply(compiled([disk('copy', { name: 'copy', source_vol_id: sealed(id) })]));
    Object.assign(pawl.runtime.env, { PAWL_KEY });
    const match = { name: 'litter-*', older_than: '0s' };
    const policies = [{ name: 'litter', kind: 'openstack.volume', match, action: 'delete', grace: '0s' }];
    await pawl.publish(JSON.stringify(pawl.event('pawl.sweep', { policies })));
    await pawl.pass(120_000);
    expect(volumes().map(({ name }) => name)).toEqual(left);
  });

  it('keeps what it names from the same request', async () => {
    const { pawl } = startKeyed();
    const { id } = (await pawl.apply(compiled([disk('a')]))).resources.a;
    const next = allowing(compiled([disk('copy', { source_vol_id: sealed(id) })]));
    expect((await pawl.plan(next)).refusals).toMatchObject([{ resource: 'copy', code: 'invalid' }]);
  });

  it("takes its parent's lock", async () => {
    const { pawl, everything } = startKeyed();
    const { id } = (await pawl.apply(compiled([box(), disk('a')]))).resources.box;
    const spec = { instance_id: sealed(id), volume_id: ref('a') };
    await pawl.apply(compiled([box(), disk('a'), resource('plug', 'openstack.volume_attachment', spec)]));
    expect(everything()).toContain(`server ${id}`);
  });
});

it('fits both generations of a large sensitive value in one record', async () => {
  const { pawl } = startKeyed();
  const put = pawl.store.put.bind(pawl.store);
  const sizes: number[] = [];
  pawl.store.put = (key, body, ...rest) => {
    sizes.push(body.length);
    return put(key, body, ...rest);
  };
  for (const letter of 'ab') {
    const metadata = { 'user-data': sealed(letter.repeat(60_000)) };
    const data = compiled([resource('b', 'google.instance_template', { ...TEMPLATE, metadata })]);
    expect((await pawl.apply(data)).phase).toBe('ready');
  }
  expect(Math.max(...sizes)).toBeLessThan(350_000);
});
