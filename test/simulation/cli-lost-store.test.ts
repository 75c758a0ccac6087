import { cpSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { outsider } from '../../infra/simulator/openstack/outsider.ts';
import { cliRig, volumes } from '../support/cli-rig.ts';

const IMAGE = '1a6e0000-0000-4000-a000-000000000001';
const os = (kind: string, spec: object, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });
const disk = (spec: object = {}, more: object = {}) => os('volume', { size: 1, ...spec }, more);

const WHOLE = {
  net: os('network', {}),
  sub: os('subnet', { network_id: '${net.id}', cidr: '10.9.0.0/24' }),
  // It leaves its mark no room for names.
  port: os('port', { network_id: '${sub.network_id}', description: 'x'.repeat(215) }),
  box: os('server', { image_name: 'tiny', flavor_name: 'tiny', network: { port: '${port.id}' } }),
  data: disk(),
  mount: os('volume_attachment', { instance_id: '${box.id}', volume_id: '${data.id}' }),
  far: { kind: 'google.disk', spec: { size: 10, zone: 'us-central1-a' } },
};

async function rig() {
  const base = await cliRig();
  const { env, folder, simulator } = base;
  const lose = () => rmSync(env.PAWL_STATE, { recursive: true });
  const backUp = () => {
    cpSync(env.PAWL_STATE, `${folder}/backup`, { recursive: true });
    return () => {
      lose();
      cpSync(`${folder}/backup`, env.PAWL_STATE, { recursive: true });
    };
  };
  let made = 0;
  simulator.onEffect(({ action }) => {
    made += Number(action === 'create');
  });
  return { ...base, lose, backUp, made: () => made };
}

const idsOf = ({ resources }) =>
  Object.fromEntries(Object.entries<{ id: string }>(resources).map(([name, { id }]) => [name, id]));

describe('with an older store', () => {
  test('the same apply takes every resource back, and destroy leaves nothing', async () => {
    const { apply, pawl, web, backUp, made, held, simulator } = await rig();
    await apply({ first: disk() });
    const restore = backUp();
    const before = await apply({ first: disk(), ...WHOLE });
    const count = made();
    expect(count).toBeGreaterThan(4);
    restore();
    const { changes } = (await pawl('plan', ...web({ first: disk(), ...WHOLE }), '--json')).json;
    expect(changes.find(({ resource }) => resource === 'data')).toMatchObject({
      action: 'import',
      id: before.resources.data.id,
    });
    expect([idsOf(await apply({ first: disk(), ...WHOLE })), made()]).toEqual([idsOf(before), count]);
    expect((await pawl('destroy', 'web', '--yes')).status).toBe(0);
    expect([held(), simulator.openstack.nova.servers.size]).toEqual([[], 0]);
  });

  test.each([
    ['the documented steps', true],
    ['an apply alone', false],
  ])('a volume that was replaced since returns under its name, by %s', async (_, adopts) => {
    const { apply, pawl, web, backUp, held } = await rig();
    await apply({ db: disk() });
    const restore = backUp();
    await pawl('apply', ...web({ db: disk({ image_id: IMAGE }) }), '--allow-delete');
    const today = { db: disk({ image_id: IMAGE }, { protect: true }) };
    const { id } = (await apply(today)).resources.db;
    restore();
    if (adopts) {
      await pawl('sweep', '--pause');
      expect((await pawl('sweep', '--adopt', '--yes', '--json')).json.adopted).toMatchObject([{ name: 'db', id }]);
      expect((await pawl('plan', ...web(today), '--json')).json.changes).toEqual([]);
    }
    const after = await pawl('apply', ...web(today), '--allow-delete', '--json');
    expect([idsOf(after.json), held().map((it) => it.id)]).toEqual([{ db: id }, [id]]);
  });

  test('an orphan that cannot have its name is adopted protected', async () => {
    const { apply, pawl, web, backUp, held, simulator } = await rig();
    const { id } = (await apply({ db: disk() })).resources.db;
    const restore = backUp();
    await pawl('forget', 'web', 'db');
    await apply({ db: disk() });
    restore();
    expect(simulator.openstack.cinder.volumes.has(id)).toBe(true);
    await pawl('sweep', '--adopt', '--yes');
    const after = await pawl('apply', ...web({ db: disk() }), '--allow-delete', '--json');
    expect([after.json.error?.code, held().length]).toEqual(['protected', 2]);
  });

  test('a resource that was made and renamed since is found by moved_from, and never doubled without it', async () => {
    const { apply, pawl, web, backUp, held } = await rig();
    await apply({ first: disk() });
    const restore = backUp();
    const { id } = (await apply({ first: disk(), old: disk() })).resources.old;
    await apply({ first: disk(), db: disk({}, { moved_from: 'old' }) });
    restore();
    const refused = await pawl('apply', ...web({ first: disk(), db: disk() }));
    expect([refused.status, held().length]).toEqual([2, 2]);
    expect(refused.stderr).toContain(`import: ${id}`);
    expect((await apply({ first: disk(), db: disk({}, { moved_from: 'old' }) })).resources.db.id).toBe(id);
  });
});

test("an apply's last line counts what it took back or renamed, and only that once", async () => {
  const { apply, pawl, web, backUp } = await rig();
  const lastLine = async (resources: object) => (await pawl('apply', ...web({ first: disk(), ...resources }))).stdout;
  await apply({ first: disk() });
  const restore = backUp();
  await apply({ first: disk(), old: disk() });
  restore();
  expect(await lastLine({ old: disk() })).toContain('1 imported, 1 unchanged');
  expect(await lastLine({ db: disk({}, { moved_from: 'old' }) })).toContain('1 renamed, 1 unchanged');
  expect(await lastLine({ db: disk({}, { moved_from: 'old' }) })).toContain('2 unchanged');
});

describe('with a new store', () => {
  test('a command on a stack that it lacks names the way to get that back', async () => {
    const { apply, pawl, lose } = await rig();
    await apply({ db: disk() });
    lose();
    expect((await pawl('destroy', 'web', '--yes')).stderr).toMatch(/There is no stack "web".*pawl sweep --adopt/);
  });

  test("another installation's stack stops an apply and an event, and can be adopted as the error says", async () => {
    const { apply, pawl, web, file, lose, made } = await rig();
    const { port, far, ...named } = {
      ...WHOLE,
      box: os('server', { ...WHOLE.box.spec, network: { name: 'private' } }),
    };
    const before = await apply(named);
    const count = made();
    lose();
    expect((await pawl('plan', ...web(named))).status).toBe(1);
    const event = file({ type: 'pawl.stack.apply', data: { stack: 'web', resources: named } });
    expect((await pawl('publish', event, '--no-wait', '--json')).json.error?.code).toBe('already_exists');
    const refused = await pawl('apply', ...web(named));
    expect([refused.status, made()]).toEqual([2, count]);
    expect(refused.stderr).toContain('--fresh');
    const advice = /"pawl (sweep .*?)"/.exec(refused.stderr)?.[1].split(' ') ?? [];
    expect((await pawl(...advice, '--yes')).status).toBe(0);
    expect([idsOf(await apply(named)), made()]).toEqual([idsOf(before), count]);
  });

  test('a mark with no room for names stops it too', async () => {
    const { apply, pawl, web, lose } = await rig();
    const net = { net: os('network', { description: 'x'.repeat(215) }) };
    await apply(net);
    lose();
    expect((await pawl('apply', ...web(net), '--json')).json.error?.code).toBe('already_exists');
  });

  test('--fresh makes a second stack, holds for its later applies, and leaves the first alone', async () => {
    const { apply, pawl, web, lose, held } = await rig();
    const theirs = Object.values(idsOf(await apply(volumes(2))));
    lose();
    expect((await pawl('apply', ...web(volumes(1)), '--fresh')).status).toBe(0);
    await apply(volumes(2));
    expect(held()).toHaveLength(4);
    await pawl('destroy', 'web', '--yes');
    expect(held().map(({ id }) => id)).toEqual(theirs);
    expect((await pawl('apply', ...web(volumes(1)))).status).toBe(2);
  });
});

test('what was forgotten is not taken back, even with its mark on', async () => {
  const { apply, pawl, simulator, held } = await rig();
  await apply({ db: disk() });
  const stop = simulator.inject({ method: 'PUT', path: '/metadata', status: 403 });
  await pawl('forget', 'web', 'db');
  stop();
  await apply({ db: disk() });
  expect(held()).toHaveLength(2);
});

test('the look costs one list for each kind', async () => {
  const { apply, simulator } = await rig();
  outsider(simulator)('POST', 'cinder', '/volumes', { volume: { size: 1 } });
  await apply(volumes(30));
  const firstCreate = simulator.calls.findIndex(({ method, path }) => method === 'POST' && path.endsWith('/volumes'));
  const lists = (calls: typeof simulator.calls) =>
    calls.filter(({ path }) => path.includes('/volumes/detail') && !path.includes('pawl.installation'));
  expect([lists(simulator.calls.slice(0, firstCreate)).length, lists(simulator.calls).length]).toEqual([1, 1]);
});

test('a destroy from an older store does not end in success while the stack has more', async () => {
  const { apply, pawl, backUp, held } = await rig();
  await apply(volumes(1));
  const restore = backUp();
  await apply(volumes(2));
  restore();
  const refused = await pawl('destroy', 'web', '--yes');
  expect([refused.status === 0, held().length]).toEqual([false, 2]);
  expect(refused.stderr).toContain('pawl sweep --adopt');
  await pawl('sweep', '--adopt', '--yes');
  expect([(await pawl('destroy', 'web', '--yes')).status, held()]).toEqual([0, []]);
});

describe('after a restore', () => {
  /** The backup knows only `first`. */
  async function restoredAfter(later: object) {
    const base = await rig();
    await base.apply({ first: disk() });
    const restore = base.backUp();
    const ids = idsOf(await base.apply({ first: disk(), ...later }));
    restore();
    return { ...base, ids };
  }

  test('a destroy fails while a resource of another kind is left', async () => {
    const { pawl, ids, simulator } = await restoredAfter({ net: os('network', {}) });
    const result = await pawl('destroy', 'web', '--yes');
    expect([result.status, result.stderr]).toEqual([1, expect.stringContaining(ids.net)]);
    await pawl('sweep', '--adopt', '--yes');
    expect((await pawl('destroy', 'web', '--yes')).status).toBe(0);
    expect(simulator.openstack.neutron.networks.has(ids.net)).toBe(false);
  });

  test.each(['--no-wait', 'publish'])('so does one by %s', async (how) => {
    const { pawl, file, ids } = await restoredAfter({ net: os('network', {}) });
    const event = file({ type: 'pawl.stack.destroy', data: { stack: 'web' } });
    const result = await pawl(...(how === 'publish' ? [how, event] : ['destroy', 'web', how]), '--yes');
    expect([result.status, result.stderr]).toEqual([1, expect.stringContaining(ids.net)]);
  });

  test('a published destroy is refused like the command', async () => {
    const { pawl, file, held } = await restoredAfter({ db: disk() });
    const event = file({ type: 'pawl.stack.destroy', data: { stack: 'web' } });
    expect([(await pawl('publish', event)).status, held().length]).toEqual([2, 2]);
  });

  test('a replacement does not take a second volume of its name with it', async () => {
    const { apply, pawl, web, held, simulator } = await restoredAfter({ db: disk() });
    const stop = simulator.inject({ method: 'GET', path: '/volumes/detail', status: 403 });
    expect((await apply({ first: disk(), db: disk() })).resources.db.warnings.join()).toContain('cannot tell');
    stop();
    const result = await pawl('apply', ...web({ first: disk(), db: disk({ source_vol_id: '${first.id}' }) }), '--yes');
    expect([result.status, held().length]).toEqual([2, 3]);
  });

  test('a single resource becomes the first instance, and no other', async () => {
    const { pawl, web, ids } = await restoredAfter({ old: disk() });
    const { changes } = (
      await pawl('plan', ...web({ first: disk(), data: disk({}, { moved_from: 'old', count: 2 }) }), '--json')
    ).json;
    expect(changes.map(({ action, id }) => [action, id])).toEqual([
      ['import', ids.old],
      ['create', undefined],
    ]);
  });

  test('what the cloud shows to be made from something else is replaced', async () => {
    const { pawl, web, ids } = await restoredAfter({ seed: disk(), db: disk({ image_id: IMAGE }) });
    const db = disk({ image_id: IMAGE.replace(/1$/, '2') });
    const { changes } = (await pawl('plan', ...web({ first: disk(), seed: disk(), db }), '--json')).json;
    expect(changes.find(({ id }) => id === ids.db)).toMatchObject({ action: 'replace', destroys_data: true });
  });
});

describe('after an adoption', () => {
  const adviceIn = ({ stderr }) => [...(/"pawl (sweep .*?)"/.exec(stderr)?.[1].split(' ') ?? []), '--yes'];

  test('a volume that was once renamed is not deleted for its old name', async () => {
    const { apply, pawl, web, lose, held } = await rig();
    const { id } = (await apply({ old: disk() })).resources.old;
    await apply({ db: disk({}, { moved_from: 'old' }) });
    lose();
    await pawl(...adviceIn(await pawl('apply', ...web({ db: disk() }))));
    const refused = await pawl('apply', ...web({ db: disk() }), '--yes');
    expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining('moved_from: old')]);
    await apply({ db: disk({}, { moved_from: 'old' }) });
    expect(held().map((it) => it.id)).toEqual([id]);
  });

  test("the other installation's other stacks are still its own", async () => {
    const { apply, start, web, folder } = await rig();
    await apply({ db: disk() });
    await apply({ db: disk() }, { stack: 'prod' });
    const env = { PAWL_STATE: `${folder}/other` };
    const refused = await start(['apply', ...web({ db: disk() })], { env }).done;
    expect((await start([...adviceIn(refused), '--json'], { env }).done).json.adopted).toMatchObject([
      { stack: 'web' },
    ]);
    expect((await apply({ db: disk() }, { stack: 'prod' })).phase).toBe('ready');
  });

  test('what had no room for names is not made again', async () => {
    const { apply, pawl, web, backUp } = await rig();
    await apply({ first: disk() });
    const restore = backUp();
    const today = { first: disk(), net: os('network', { description: 'x'.repeat(215) }) };
    const { id } = (await apply(today)).resources.net;
    restore();
    await pawl('sweep', '--adopt', '--yes');
    const refused = await pawl('apply', ...web(today));
    expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining(`import: ${id}`)]);
  });
});

test('a state whose stack was taken over changes nothing of it', async () => {
  const { apply, pawl, start, web, folder, changingCalls } = await rig();
  const stack = {
    box: os('server', { ...WHOLE.box.spec, network: { name: 'private' } }),
    data: disk(),
    mount: WHOLE.mount,
  };
  await apply(stack);
  const other = (...args: string[]) => start(args, { env: { PAWL_STATE: `${folder}/other` } }).done;
  const advice = /"pawl (sweep .*?)"/.exec((await other('apply', ...web(stack))).stderr)?.[1].split(' ') ?? [];
  await other(...advice, '--yes');
  expect((await other('apply', ...web(stack))).status).toBe(0);
  const before = changingCalls().length;
  for (const args of [
    ['apply', ...web(stack)],
    ['destroy', 'web', '--yes'],
  ]) {
    expect((await pawl(...args, '--json')).json.error?.code).toBe('not_ours');
  }
  expect(changingCalls()).toHaveLength(before);
});

test('of two volumes that had one name in turn, the later gets it back', async () => {
  const { apply, pawl, web, lose } = await rig();
  const each = (name: string, more?: object) => ({ [name]: disk({}, { count: 6, ...more }) });
  await apply(each('db'));
  await apply(each('retired', { moved_from: 'db' }));
  const today = { ...each('retired'), ...each('db') };
  const ids = idsOf(await apply(today));
  lose();
  const advice = /"pawl (sweep .*?)"/.exec((await pawl('apply', ...web(today))).stderr)?.[1].split(' ') ?? [];
  const { adopted } = (await pawl(...advice, '--yes', '--json')).json;
  const named = adopted.filter(({ name }) => name in ids);
  expect(named.map(({ name, id }) => id === ids[name])).toEqual(Array(6).fill(true));
  expect((await pawl('apply', ...web(today), '--yes')).stderr).toContain('moved_from: db-0-_2');
});

test('adopting what is not there is an error', async () => {
  const { pawl } = await rig();
  expect((await pawl('sweep', '--adopt', '--installation', 'nosuchthing1', '--yes')).status).toBe(2);
});

test("a destroy's last line does not count what was never made as deleted", async () => {
  const { pawl, web, simulator } = await rig();
  simulator.fail('volume_create', { times: 1 });
  await pawl('apply', ...web({ first: disk(), second: disk({ source_vol_id: '${first.id}' }) }));
  expect((await pawl('destroy', 'web', '--yes')).stdout).toContain('1 absent, 1 deleted');
});
