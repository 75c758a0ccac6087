import { describe, expect, it } from 'vitest';
import { actionsOf, box, compiled, computed, disk, ref, resource, startKeyed } from './compiled.ts';

describe('a computed argument', () => {
  const stack = (description, more = {}) => compiled([disk('a', { name: 'one' }), disk('b', { description })], more);

  it('is unknown in the first plan, is evaluated in the step, and is no change when rewritten', async () => {
    const { pawl, volumes } = startKeyed();
    const first = stack(computed('upper($0)', 'a.id'));
    expect((await pawl.plan(first)).changes[1].fields).toContainEqual({
      field: 'description',
      to: { $expr: ['(known after apply)'] },
    });
    const { resources } = await pawl.apply(first);
    expect(volumes()[1].description).toBe(resources.a.id.toUpperCase());
    expect((await pawl.plan(stack(computed('upper(lower($0))', 'a.id')))).changes).toEqual([]);
    expect((await pawl.plan(stack(resources.a.id.toUpperCase()))).changes).toEqual([]);
  });

  it('is shown in a plan that knows its inputs', async () => {
    const { changes } = await startKeyed().pawl.plan(stack(computed('upper($0)', 'a.name')));
    expect(changes[1].fields).toContainEqual({ field: 'description', to: 'ONE' });
  });

  it('takes an output that is lacking for null, and is left out if it comes to null', async () => {
    const { pawl, volumes } = startKeyed();
    const metadata = computed('{ kept = "yes", dropped = $0 }', 'a.attachment.server');
    const data = compiled([disk('a'), disk('b', { metadata, description: computed('$0', 'a.metadata.none') })]);
    expect((await pawl.apply(data)).phase).toBe('ready');
    expect(volumes()[1].metadata).toMatchObject({ kept: 'yes' });
    expect(volumes()[1].metadata).not.toHaveProperty('dropped');
    expect((await pawl.plan(data)).changes).toEqual([]);
  });

  it.each([
    ['a mistake', 'tonumber($0)', 'invalid', /^description: .*number/],
    ['a file', 'file($0)', expect.any(String), /^description: .*file/i],
    ['a result that looks like an expression', '{ "$expr" = [{ secret = $0 }] }', 'invalid', /key "\$expr"/],
    ['too much work', '[for a in range(99): format("%999999s", $0)]', 'too_large', /more than/],
  ])('fails its resource for %s, which a plan foresees', async (_, text, code, message) => {
    const { pawl } = startKeyed();
    const data = stack(computed(text, 'a.name'));
    const problem = { code, message: expect.stringMatching(message) };
    expect((await pawl.plan(data)).problems).toMatchObject([{ resource: 'b', ...problem }]);
    expect((await pawl.apply(data)).resources.b.error).toMatchObject(problem);
  });

  it('is made from a secret that neither the store nor a plan needs', async () => {
    const { pawl, volumes, everything } = startKeyed({ PAWL_SECRET_X: 'correct horse' });
    const named = (name) =>
      compiled([
        disk('a', { name }),
        disk('b', { description: computed('upper("${$0} ${$1}")', 'secret.X', 'a.name') }),
      ]);
    expect((await pawl.apply(named('one'))).resources.b.outputs.description).toBe('(hidden)');
    expect(volumes()[1].description).toBe('CORRECT HORSE ONE');
    expect(everything()).not.toMatch(/horse/i);

    pawl.runtime.env.PAWL_SECRET_X = undefined;
    expect((await pawl.plan(named('one'))).changes).toEqual([]);
    expect(actionsOf(await pawl.plan(named('two')))).toEqual(['update a', 'update b']);
  });

  it('cannot use a hidden output', async () => {
    const { pawl } = startKeyed({ PAWL_SECRET_X: 'correct horse' });
    const secret = disk('a', { description: { $expr: [{ secret: 'X' }] } });
    const { resources } = await pawl.apply(compiled([secret, disk('b', { name: computed('$0', 'a.description') })]));
    expect(resources.b.error.message).toMatch(/is hidden/);
  });
});

it("evaluates a stack's outputs, says why one has no value, and plans those that change", async () => {
  const { pawl } = startKeyed();
  const stack = (outputs) => compiled([disk('a', { name: 'one' })], { outputs });
  const loud = computed('upper($0)', 'a.name');
  const status = await pawl.apply(stack({ loud, old: 1, bad: computed('tonumber($0)', 'a.id') }));
  expect(status).toMatchObject({ phase: 'ready', outputs: { loud: 'ONE' }, missing_outputs: ['bad'] });
  expect(status.output_errors.bad).toMatch(/number/);
  expect(await pawl.plan(stack({ loud, size: ref('a', 'size') }))).toMatchObject({
    changes: [],
    outputs: { loud: 'ONE', size: 1 },
    changed_outputs: ['old', 'size'],
  });
});

it('tells a client with deferred blocks what is known, and status what was left', async () => {
  const { pawl } = startKeyed();
  const image = resource('image', 'openstack.image', { name: 'tiny' }, { lookup: 'one' });
  const deferred = ['openstack_blockstorage_volume_v3.later'];
  const status = await pawl.apply(compiled([disk('a'), box()], { deferred }));
  expect(status.deferred).toEqual(deferred);

  const next = [disk('a', { description: ref('new') }), box({ user_data: 'other' }), disk('new'), image];
  const plan = await pawl.plan(compiled(next, { deferred }));
  expect(plan.deferred).toEqual(deferred);
  expect(Object.keys(plan.known).sort()).toEqual(['a', 'image']);
  expect(plan.known.a).toMatchObject({ id: status.resources.a.id, size: 1 });
  expect(plan.known.a).not.toHaveProperty('description');
  expect(await pawl.plan(compiled(next))).not.toHaveProperty('known');
});
