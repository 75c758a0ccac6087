import { describe, expect, it } from 'vitest';
import { sealer } from '../../../shared/base/index.ts';
import { openOutputs, stacks } from '../../../shared/engine/index.ts';
import {
  actionsOf,
  allowing,
  box,
  compiled,
  computed,
  disk,
  ref,
  resource,
  sealed,
  sealedText,
  startKeyed,
} from './compiled.ts';

const VALUE = 'correct horse battery';
const LONG = `#!/bin/sh\n${'echo horse\n'.repeat(200)}`;

it('sends sensitive values to the cloud, and nowhere else', async () => {
  const { pawl, volumes, everything } = startKeyed();
  const data = compiled(
    [
      disk('a', { name: sealed(VALUE), metadata: { open: 'yes', key: sealed('horse') } }),
      disk('b', { description: { $expr: ['of ', { resource: 'a', path: ['metadata', 'key'] }] } }),
      disk('c', { description: computed('upper($0)', 'a.name') }),
      resource('found', 'openstack.volume', { name: sealed(VALUE) }, { lookup: 'one', dependencies: ['a'] }),
      box({ user_data: sealed(LONG), metadata: sealedText(computed('{ key = "horse ${$0}" }', 'a.id')) }),
    ],
    { outputs: { name: ref('found', 'name'), both: { size: ref('a', 'size'), loud: ref('c', 'description') } } },
  );
  const first = await pawl.plan(data);
  expect(first.changes[0].fields).toContainEqual({ field: 'metadata', to: { open: 'yes', key: '(sensitive)' } });
  const status = await pawl.apply(data);
  expect(status).toMatchObject({ phase: 'ready', outputs: { name: '(sensitive)', both: '(sensitive)' } });
  expect(status.resources.found.id).toBe(status.resources.a.id);
  expect(volumes().map((it) => it.description || it.name)).toEqual([VALUE, 'of horse', VALUE.toUpperCase()]);
  expect(openOutputs(pawl.runtime, (await stacks(pawl.runtime).get('shop')).value)).toEqual({
    name: VALUE,
    both: { size: 1, loud: VALUE.toUpperCase() },
  });

  const second = await pawl.plan(data);
  expect(second).toMatchObject({ changes: [], problems: [] });
  expect(second.changed_outputs).toBeUndefined();
  expect(JSON.stringify([first, second, status, pawl.events])).not.toMatch(/horse|sealed|\$digest/i);
  expect(everything()).not.toMatch(/horse|\$digest/i);
});

it('changes nothing when a value is marked or unmarked', async () => {
  const { pawl, changes } = startKeyed();
  const stack = (mark) => compiled([box({ user_data: mark(LONG), metadata: { key: mark(VALUE) } })]);
  await pawl.apply(stack((it) => it));
  for (const [mark, shown] of [
    [sealed, '(sensitive)'],
    [(it) => it, { key: VALUE }],
  ]) {
    expect((await pawl.plan(stack(mark))).changes).toEqual([]);
    expect((await pawl.apply(stack(mark))).resources.box.outputs.metadata).toEqual(shown);
  }
  expect(changes()).toHaveLength(1);
});

it('finds and mends drift in a sensitive field, and shows neither side', async () => {
  const { pawl, volumes, everything } = startKeyed();
  const data = compiled([disk('a', { description: sealed(VALUE) })]);
  await pawl.apply(data);
  volumes()[0].description = 'another horse';
  expect((await pawl.plan(data)).changes[0].fields).toEqual([
    { field: 'description', from: '(sensitive)', to: '(sensitive)' },
  ]);
  await pawl.apply(data);
  expect(volumes()[0].description).toBe(VALUE);
  await pawl.apply(compiled([disk('a')]));
  expect(everything()).not.toContain('horse');
});

it.each([VALUE, 'horse'])("hides %j in a cloud's error", async (value) => {
  const { pawl, everything } = startKeyed();
  const { transport } = pawl.runtime;
  const body = JSON.stringify({ badRequest: { code: 400, message: `Bad value '${value}'` } });
  pawl.runtime.transport = async (request) =>
    request.method === 'POST' && request.url.includes('/volumes')
      ? { status: 400, headers: {}, body }
      : transport(request);
  const { resources } = await pawl.apply(compiled([disk('a', { metadata: { key: sealed(value) } })]));
  expect(resources.a.error.message).toContain("Bad value '(sensitive)'");
  expect(everything()).not.toContain('horse');
});

it('refuses a name that comes to be sensitive where it is the id', async () => {
  const { pawl } = startKeyed();
  const key = resource('key', 'openstack.keypair', {
    name: ref('a', 'name'),
    public_key: `ssh-ed25519 ${'A'.repeat(68)}`,
  });
  const data = compiled([disk('a', { name: sealed('horse') }), key]);
  expect((await pawl.apply(data)).resources.key.error.message).toMatch(/name of openstack.keypair cannot be sensitive/);
  expect((await pawl.plan(data)).refusals).toMatchObject([{ resource: 'key', code: 'invalid' }]);
});

it("keeps one stack's sensitive values from another", async () => {
  const { pawl, everything } = startKeyed();
  const { resources } = await pawl.apply(compiled([disk('a', { description: sealed(VALUE) })]));
  const found = resource('found', 'openstack.volume', { id: resources.a.id }, { lookup: 'one' });
  const other = await pawl.apply(compiled([found, disk('b', { name: sealed(VALUE) })], { stack: 'other' }));
  expect(other.resources.found.outputs.description).toBe('(hidden)');
  expect(other.resources.b.error.code).toBe('secret_missing');
  expect(everything()).not.toContain('horse');
});

describe.each([
  ['no key', undefined],
  ['another key', 'another'],
])('with %s', (_, key) => {
  it('nothing is replaced, drift is not made up, and a destroy works', async () => {
    const { pawl, servers, changes } = startKeyed();
    await pawl.apply(compiled([box({ user_data: sealed(VALUE) })]));
    pawl.runtime.env.PAWL_KEY = key;
    const data = allowing(compiled([box({ user_data: sealed(VALUE, sealer('another', 'shop')) })]));
    expect(await pawl.plan(data)).toMatchObject({ changes: [], refusals: [{ code: 'secret_missing' }] });
    expect(await pawl.plan({ stack: 'shop' }, 'pawl.stack.mend')).toMatchObject({ changes: [], refusals: [] });
    expect((await pawl.apply(data)).resources.box.error.code).toBe('secret_missing');
    expect(changes()).toHaveLength(1);
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
    expect(servers()).toEqual([]);
  });

  it('nothing is deleted ahead of a dependency', async () => {
    const { pawl, simulator } = startKeyed();
    const snapshot = resource('snap', 'openstack.volume_snapshot', { volume_id: ref('a'), name: sealed(VALUE) });
    await pawl.apply(compiled([disk('a'), snapshot]));
    const next = allowing(compiled([disk('a', { image_id: '1a6e0000-0000-4000-a000-000000000001' }), snapshot]));
    expect(actionsOf(await pawl.plan(next))).toEqual(['replace a', 'replace snap']);
    pawl.runtime.env.PAWL_KEY = key;
    await pawl.apply({ ...next, may_delete: { a: [], snap: [] } });
    expect((await pawl.status('shop')).resources.snap.error.code).toBe('secret_missing');
    expect(simulator.openstack.cinder.snapshots.size).toBe(1);
  });
});
