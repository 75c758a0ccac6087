import { describe, expect, it } from 'vitest';
import { logicalIdFor, stacks } from '../../../shared/engine/index.ts';
import { compiled, ref, resource } from '../../support/compiled.ts';
import { IMAGE } from '../chaos/fragments.ts';
import { volume as inManifest, refusalOf, start } from './stacks.ts';

const ODD = 'module.m["eu west"].t_v.disk["a/b]~@*\\"é"]';
const volume = (name, spec = {}, more = {}) => resource(name, 'openstack.volume', { size: 1, ...spec }, more);
const network = (name, spec = {}, more = {}) => resource(name, 'openstack.network', spec, more);
const subnet = (name, on) => resource(name, 'openstack.subnet', { network_id: ref(on), cidr: '10.9.0.0/24' });
const idsOf = ({ resources }) => Object.fromEntries(Object.entries(resources).map(([name, { id }]) => [name, id]));
const actionsOf = ({ changes }) => changes.map(({ action, resource }) => `${action} ${resource}`).sort();
const LATER = { deferred: ['t_v.later'] };

describe('a resource with an address', () => {
  it('has a short default name, and is forgotten, imported and deleted by its address', async () => {
    const { pawl, volumes } = start();
    const { id } = (await pawl.apply(compiled([volume(ODD)]))).resources[ODD];
    expect(volumes()).toMatchObject([{ id, name: expect.stringMatching(/^shop-m-eu-west-disk-a-b-e-\w{8}$/) }]);
    expect(pawl.events.find(({ type }) => type === 'pawl.resource.ready')?.data.name).toBe(ODD);
    const named = { stack: 'shop', name: ODD };
    await pawl.request('pawl.resource.forget', named);
    const late = { time: new Date(pawl.clock.now()).toISOString() };
    const imported = await pawl.request('pawl.resource.apply', { ...named, ...inManifest(), import: id });
    expect(idsOf(imported)).toEqual({ [ODD]: id });
    await pawl.request('pawl.resource.delete', named);
    expect(volumes()).toEqual([]);
    await pawl.request('pawl.resource.apply', { stack: 'shop', name: 'other', kind: 'openstack.network' });
    const overtaken = pawl.submit('pawl.resource.apply', { ...named, ...inManifest() }, late);
    expect(await refusalOf(overtaken)).toEqual(['stale_event']);
  });

  it('takes over what was adopted under the name in its mark', async () => {
    const { pawl, foreignVolume } = start();
    const id = await foreignVolume();
    await pawl.request('pawl.resource.apply', {
      stack: 'shop',
      name: logicalIdFor('shop', 't_v.a'),
      ...inManifest(),
      import: id,
    });
    const data = compiled([volume(ODD, {}, { renames: ['t_v.a'] })]);
    expect(idsOf(await pawl.apply(data))).toEqual({ [ODD]: id });
  });

  it("deletes a manifest's resources only with consent, and the reverse", async () => {
    const { pawl } = start();
    const manifest = { stack: 'shop', resources: { disk: inManifest() } };
    await pawl.apply(manifest);
    const folder = compiled([volume('t_v.disk', {}, { protect: true })]);
    expect(actionsOf(await pawl.plan(folder))).toEqual(['create t_v.disk', 'delete disk']);
    expect(await refusalOf(pawl.apply(folder))).toEqual(['delete_not_allowed']);
    await pawl.apply({ ...folder, allow_delete: true });
    await expect(pawl.apply(manifest)).rejects.toThrow(/"moved_from: t_v.disk". .* without prevent_destroy first/);
    await expect(pawl.apply(compiled([]))).rejects.toThrow(/the configuration lacks it.* a moved block from t_v.disk/);
  });
});

describe('renames', () => {
  it('take the first candidate that the stack has, and change nothing in the cloud', async () => {
    const { pawl, changes } = start();
    const before = idsOf(await pawl.apply(compiled([network('t_n.a', { name: 'n' }), subnet('t_s.s', 't_n.a')])));
    const renames = ['t_s.s', 't_n.none', 't_n.a', 't_n.b'];
    const data = compiled([network(ODD, { name: 'n' }, { renames }), subnet('t_s.s', ODD)]);
    expect((await pawl.plan(data)).changes).toMatchObject([{ action: 'rename', resource: ODD, moved_from: 't_n.a' }]);
    const calls = changes().length;
    for (const _ of ['first', 'again'])
      expect(idsOf(await pawl.apply(data))).toEqual({ [ODD]: before['t_n.a'], 't_s.s': before['t_s.s'] });
    expect(changes()).toHaveLength(calls);
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
  });

  it('are refused if the stack has both names, or the kinds differ', async () => {
    const { pawl } = start();
    await pawl.apply(compiled([network('t_n.a'), network('t_n.b')]));
    const renames = ['t_n.a'];
    await expect(pawl.apply(compiled([network('t_n.b', {}, { renames })]))).rejects.toThrow(/has both.* moved block/);
    await expect(pawl.apply(compiled([volume('t_v.c', {}, { renames })]))).rejects.toThrow(/of kind openstack.network/);
  });
});

describe('forget', () => {
  it('lets go of each instance under an address, with no consent, and of nothing else', async () => {
    const { pawl, volumes } = start();
    const others = [network('module.mm.t_n.a'), network('t_n.ab')];
    await pawl.apply(compiled([volume(ODD, {}, { protect: true }), volume('t_n.a[0]'), volume('t_n.a[1]'), ...others]));
    const data = compiled([volume('t_n.a[1]')], { forget: ['module.m', 't_n.a'] });
    expect(actionsOf(await pawl.plan(data))).toEqual([
      'delete module.mm.t_n.a',
      'delete t_n.ab',
      `forget ${ODD}`,
      'forget t_n.a[0]',
    ]);
    expect((await pawl.apply(data)).phase).toBe('ready');
    expect(await pawl.plan(data)).toMatchObject({ changes: [] });
    await pawl.destroy('shop');
    expect(volumes().map(({ metadata }) => metadata)).toEqual([{}, {}]);
  });

  it('hands a resource to an import in the same request', async () => {
    const { pawl, volumes } = start();
    const { id } = (await pawl.apply(compiled([volume('t_v.a')]))).resources['t_v.a'];
    const status = await pawl.apply(compiled([volume('t_v.b', {}, { import: id })], { forget: ['t_v.a'] }));
    expect(status).toMatchObject({ phase: 'ready', resources: { 't_v.b': { id } } });
    expect(volumes()).toMatchObject([{ metadata: { 'pawl.resource': logicalIdFor('shop', 't_v.b') } }]);
  });

  it('is refused if a delete would take the resource along', async () => {
    const { pawl } = start();
    const block_device = [{ source_type: 'volume', uuid: ref('t_v.a'), delete_on_termination: true }];
    const spec = { image_name: 'tiny', flavor_name: 'tiny', network: [{ name: 'private' }], block_device };
    await pawl.apply(compiled([volume('t_v.a'), resource('t_b.b', 'openstack.server', spec)]));
    const plan = await pawl.plan({ ...compiled([], { forget: ['t_v.a'] }), allow_delete: true });
    expect(plan.refusals).toMatchObject([{ resource: 't_b.b', code: 'claimed' }]);
  });
});

describe('a round with deferred blocks', () => {
  it('keeps what it lacks, and its outputs, until a complete round', async () => {
    const { pawl } = start();
    const outputs = { net: ref('t_n.a'), sub: ref('t_s.s') };
    const all = [network('t_n.a', { name: 'n' }), subnet('t_s.s', 't_n.a'), network('t_n.gone'), volume('t_v.left')];
    const first = await pawl.apply(compiled(all, { outputs }));
    const moved = network(ODD, { name: 'n' }, { renames: ['t_n.a'] });
    const round = compiled([moved], { ...LATER, forget: ['t_v.left'], outputs: { more: 1 } });
    expect(actionsOf(await pawl.plan(round))).toEqual([`rename ${ODD}`]);
    const second = await pawl.apply(round);
    expect(second).toMatchObject({ phase: 'ready', outputs: { ...first.outputs, more: 1 } });
    expect(Object.values(idsOf(second)).sort()).toEqual(Object.values(idsOf(first)).sort());
    expect((await stacks(pawl.runtime).get('shop'))?.value.deferred).toEqual(LATER.deferred);
    expect((await pawl.request('pawl.stack.mend', { stack: 'shop' })).phase).toBe('ready');

    const last = compiled([moved, subnet('t_s.s', ODD)], { forget: ['t_v.left'] });
    expect(actionsOf(await pawl.plan(last))).toEqual(['delete t_n.gone', 'forget t_v.left']);
    expect((await pawl.apply(last)).outputs).toEqual({});
    expect((await stacks(pawl.runtime).get('shop'))?.value.deferred).toBeUndefined();
  });

  it('has a kept resource follow a dependency that is renamed and replaced, if that is allowed', async () => {
    const { pawl, volumes } = start();
    await pawl.apply(compiled([volume('t_v.a'), volume('t_v.copy', { source_vol_id: ref('t_v.a') })]));
    const round = compiled([volume('t_v.a[0]', { image_id: IMAGE }, { renames: ['t_v.a'] })], LATER);
    expect(actionsOf(await pawl.plan(round))).toEqual(['replace t_v.a[0]', 'replace t_v.copy']);
    expect(await refusalOf(pawl.apply(round))).toContain('delete_not_allowed');
    const ids = idsOf(await pawl.apply({ ...round, allow_delete: true }));
    expect(volumes()).toMatchObject([{ id: ids['t_v.a[0]'] }, { id: ids['t_v.copy'] }]);
    expect(volumes()[1].metadata['pawl.source']).toBe(ids['t_v.a[0]']);
  });

  it("renames what a kept resource's expressions, conditions and triggers refer to", async () => {
    const { pawl, volumes } = start();
    const upper = { $expr: [{ compute: 'upper(input[0])', inputs: [{ resource: 't_n.a', path: ['name'] }] }] };
    const kept = (name, more) => volume(name, { description: upper }, more);
    const preconditions = [{ holds: ref('t_n.a', 'admin_state_up'), message: upper }];
    const triggered = kept('t_v.b', { replaceTriggers: [{ resource: 't_n.a', path: ['name'] }] });
    await pawl.apply(compiled([network('t_n.a', { name: 'one' }), kept('t_v.a', { preconditions }), triggered]));
    const round = (name) => compiled([network(ODD, { name }, { renames: ['t_n.a'] })], LATER);
    expect(actionsOf(await pawl.plan(round('one')))).toEqual([`rename ${ODD}`]);
    expect(actionsOf(await pawl.plan(round('two')))).toEqual(['replace t_v.b', `update ${ODD}`, 'update t_v.a']);
    expect((await pawl.apply({ ...round('two'), allow_delete: true })).phase).toBe('ready');
    expect(volumes().map(({ description }) => description)).toEqual(['TWO', 'TWO']);
  });

  it('has a kept resource wait for a whole block under its new name', async () => {
    const { pawl, simulator } = start();
    const waiting = network('t_n.z', {}, { dependencies: ['module.m["a b"].t_n.a[*]'] });
    const { resources } = await pawl.apply(compiled([network('module.m["a b"].t_n.a[0]'), waiting]));
    await pawl.apply(compiled([network('t_n.b[0]', {}, { renames: ['module.m["a b"].t_n.a[0]'] })], LATER));
    const deleted = [];
    simulator.onEffect(({ action, id }) => action === 'delete' && deleted.push(id));
    await pawl.destroy('shop');
    expect(deleted).toEqual([resources['t_n.z'].id, resources['module.m["a b"].t_n.a[0]'].id]);
  });

  it('is refused if a kept resource would close a cycle', async () => {
    const { pawl } = start();
    await pawl.apply(compiled([network('t_n.a'), network('t_n.b[1]', {}, { dependencies: ['t_n.a'] })]));
    const round = compiled([network('t_n.b[0]'), network('t_n.a', {}, { dependencies: ['t_n.b[*]'] })], LATER);
    await expect(pawl.apply(round)).rejects.toThrow(/t_n.b\[1\] is kept until no block is deferred/);
  });
});
