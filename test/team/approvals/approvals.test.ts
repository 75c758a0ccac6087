import { describe, expect, it } from 'vitest';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { DAY, HOUR, MINUTE } from '../../../shared/base/index.ts';
import { Keyring } from '../../../shared/engine/index.ts';
import { MOST_WAITING } from '../../../shared/service/approvals/records.ts';
import { withTerms } from '../../../shared/service/index.ts';
import { compiled, resource } from '../../support/compiled.ts';
import { apply, destroy, refused, secretOf, server, Team, volume } from './rig.ts';

const SCHEDULE = { every: '1d', keep: 3 };
const STANDING = {
  data: volume(),
  box: server(),
  safe: volume({}, { protect: true }),
  saved: volume({}, { snapshots: SCHEDULE }),
};
const { data: _, ...WITHOUT_DATA } = STANDING;
const changed = (resources: object, more?: object) => apply({ ...STANDING, ...resources }, more);
const named = (verb: string) => ({ type: `pawl.resource.${verb}`, data: { stack: 'web', name: 'data' } });
const byId = (verb: string, id: string) => ({ type: `pawl.resource.${verb}`, data: { kind: 'openstack.volume', id } });

async function teamWith(resources: object = { data: volume() }, env?: Record<string, string>) {
  const team = new Team(env);
  const { result, status } = await team.send('ci', apply(resources));
  expect(result).toBe('done');
  return { team, ids: Object.fromEntries(Object.entries(status.resources).map(([name, { id }]) => [name, id])) };
}

const stray = (team: Team) =>
  outsider(team.simulator)('POST', 'cinder', '/volumes', { volume: { size: 1, metadata: { env: 'ci' } } }).body.volume
    .id;
const resize = (team: Team, id: string) =>
  outsider(team.simulator)('POST', 'nova', `/servers/${id}/action`, { resize: { flavorRef: otherFlavor(team).id } });
const otherFlavor = (team: Team) =>
  outsider(team.simulator)('GET', 'nova', '/flavors').body.flavors.find(({ name }) => name !== 'tiny');

describe('what waits', () => {
  it.each([
    ['an apply that deletes', () => apply(WITHOUT_DATA), 'It deletes data'],
    ['an apply that replaces', () => changed({ box: server({ user_data: 'new' }) }), 'It replaces box'],
    ['a resize', ({ team }) => changed({ box: server({ flavor_name: otherFlavor(team).name }) }), 'It restarts box'],
    ['replace', () => changed({}, { replace: ['data'] }), 'It replaces data'],
    ['a targeted apply', () => apply(WITHOUT_DATA, { target: ['data'] }), 'It deletes data'],
    ['a targeted destroy', () => destroy({ target: ['data'] }), 'It deletes data'],
    ['a delete by name', () => named('delete'), 'It deletes data'],
    ['a detach by name', () => named('detach'), 'It detaches data'],
    ['a forget by name', () => named('forget'), 'It stops managing data'],
    ['a forget by id', ({ ids }) => byId('forget', ids.data), 'It stops managing'],
    ['a delete by id', ({ team }) => byId('delete', stray(team)), 'It deletes'],
    ['a detach by id', ({ team }) => byId('detach', stray(team)), 'It detaches'],
    ['a new ttl', () => changed({}, { ttl: '1h' }), 'by a ttl of 1h'],
    ['drift: mend', () => changed({}, { drift: 'mend' }), 'drift: mend'],
    ['lifting protect', () => changed({ safe: volume({}, { protect: false }) }), 'protection of safe'],
    ['a smaller keep', () => changed({ saved: volume({}, { snapshots: { ...SCHEDULE, keep: 1 } }) }), 'snapshots'],
    [
      'a shorter period',
      () => changed({ saved: volume({}, { snapshots: { ...SCHEDULE, every: '1h' } }) }),
      'snapshots',
    ],
  ])('%s changes nothing until it is approved, and then runs', async (_name, event, reason) => {
    const { team, ids } = await teamWith(STANDING);
    const asked = event({ team, ids });
    await team.pass(MINUTE);
    const calls = team.changingCalls;
    const sent = await team.send('ci', asked);
    expect(sent).toMatchObject({ result: 'waiting', approval: { reasons: [expect.stringContaining(reason)] } });
    await team.pass(2 * MINUTE);
    expect([team.changingCalls, (await team.status('web')).revision]).toEqual([calls, 1]);
    await team.as('lead').approve({ id: sent.id });
    expect(await sent.end()).toMatchObject({ result: 'done' });
  });

  it('lets creates, updates, a longer ttl and an extension through at once', async () => {
    const team = new Team();
    for (const event of [
      apply({ data: volume() }, { ttl: '1h' }),
      apply({ data: volume({ size: 2 }, { protect: true }), more: volume() }, { ttl: '1h' }),
      apply({ data: volume({ size: 2 }), more: volume() }, { ttl: '2h' }),
      { type: 'pawl.stack.extend', data: { stack: 'web', by: '1h' } },
    ])
      expect((await team.send('ci', event)).result).toBe('done');
    const resources = { data: volume({ size: 2 }), more: volume() };
    expect((await team.send('ci', apply(resources, { ttl: '1h' }))).result).toBe('waiting');
    const importing = apply({ ...resources, theirs: volume({}, { import: stray(team) }) }, { ttl: '9h' });
    await team.pass(MINUTE);
    expect((await team.send('ci', importing)).approval.reasons).toEqual([expect.stringContaining('imports: theirs')]);
  });

  it('holds an expiring stack whose server would take an existing volume along', async () => {
    const team = new Team();
    const uuid = stray(team);
    await team.pass(MINUTE);
    const box = (id: string, delete_on_termination: unknown = true) =>
      server({ block_device: [{ source_type: 'Volume', uuid: id, boot_index: -1, delete_on_termination }] });
    const send = (stack: string, resources: object, ttl = '1h') => team.send('ci', apply(resources, { stack, ttl }));
    for (const [stack, resources] of Object.entries({
      plain: { box: box(uuid) },
      found: { theirs: { kind: 'openstack.volume', lookup: { metadata: { env: 'ci' } } }, box: box('${theirs.id}') },
      noted: { own: volume({ description: uuid }), box: box('${own.description}') },
    }))
      expect(await send(stack, resources), stack).toMatchObject({
        approval: { reasons: [expect.stringMatching(/existing disk of box$/)] },
      });
    expect((await send('own', { own: volume(), box: box('${own.id}') })).result).toBe('done');
    expect((await send('kept', { box: box(uuid, false) })).result).toBe('done');
    expect((await send('kept', { box: box(uuid) }, '2h')).result).toBe('waiting');
    await team.pass(2 * MINUTE);
    team.clock.advance(3 * HOUR);
    await team.until(() => team.volumes.length === 1);
    expect(team.volumes).toMatchObject([{ id: uuid }]);
  });

  it('lets no step restart what the plan did not show', async () => {
    const { team, ids } = await teamWith({ data: volume(), box: server() });
    const release = team.simulator.hold('volume_create');
    const box = { ...server(), depends_on: ['slow'] };
    const request = await team.as('ci').submit(apply({ data: volume(), slow: volume(), box }));
    await team.until(async () => (await team.as('ci').result(request))?.accepted);
    resize(team, ids.box);
    await team.pass(MINUTE);
    outsider(team.simulator)('POST', 'nova', `/servers/${ids.box}/action`, { confirmResize: null });
    release();
    const { error } = (await team.settle('web')).resources.box;
    expect(error.message).toContain('box would be restarted, and the plan did not show that');
  });

  it('holds a sweep to its report, and refuses what has no plan', async () => {
    const { team } = await teamWith();
    const id = stray(team);
    await team.pass(2 * HOUR);
    const policies = [
      { name: 'stale', kind: 'openstack.volume', match: { metadata: { env: 'ci' } }, action: 'delete' },
    ];
    const sweep = (data: object) => ({ type: 'pawl.sweep', data });
    const ci = team.as('ci');
    for (const call of [
      () => ci.submit(sweep({ policies })),
      () => ci.submit({ ...destroy(), pawlrestrictions: '{"sender":"ci"}' }),
      () => ci.unspare({ ids: [id], actor: '' }),
      () => ci.resumeCleanup({ actor: '' }),
      () => ci.redrive('any'),
    ])
      await expect(call()).rejects.toMatchObject(refused('forbidden'));
    const { report } = await team.send('ci', sweep({ policies, dry_run: true }));
    const sent = await team.send('ci', sweep({ approve: report.id }));
    expect(sent.approval.changes).toMatchObject([{ action: 'delete', id }]);
    expect(team.volumes).toHaveLength(2);
    await team.as('lead').approve({ id: sent.id });
    await sent.end();
    await team.until(() => team.volumes.length === 1);
  });
});

describe('who decides', () => {
  it('is an approver whose scope covers the stack, and never the asker', async () => {
    const { team } = await teamWith();
    const { id, end } = await team.send('both', destroy());
    for (const [name, code] of Object.entries({
      both: 'forbidden',
      ci: 'forbidden',
      viewer: 'forbidden',
      other: 'not_found',
    }))
      for (const method of ['approve', 'reject'])
        await expect(team.as(name)[method]({ id, actor: 'somebody else' })).rejects.toMatchObject(refused(code));
    await expect(team.as('lead').withdraw({ id })).rejects.toMatchObject(refused('forbidden'));
    expect(await team.as('other').approvals()).toEqual([]);
    expect(await team.as('viewer').approval(id)).toMatchObject({ id, may_approve: false, plan: undefined });
    expect(await team.as('boss').approval(id)).toMatchObject({
      may_approve: true,
      plan: { changes: [{ action: 'delete' }] },
    });
    expect((await team.as('admin').metrics()).waiting_approvals).toBe(1);

    await team.as('boss').approve({ id, comment: 'Unused' });
    await team.as('boss').approve({ id });
    await expect(team.as('lead').reject({ id })).rejects.toMatchObject(refused('already_decided'));
    expect((await end()).status.phase).toBe('destroyed');
    expect((await team.as('admin').metrics()).waiting_approvals).toBe(0);
    const entries = (await team.audit()).filter(({ type }) => type === 'pawl.stack.destroy');
    expect(Object.fromEntries(entries.map((it) => [it.outcome, it]))).toMatchObject({
      waiting: { caller: 'both', changes: [{ resource: 'data', action: 'delete' }] },
      approved: { caller: 'boss', reason: 'Unused' },
      accepted: { caller: 'both', details: { approved_by: 'boss' } },
      done: { caller: 'both' },
    });
    const announced = new Map(team.events.map(({ id, type }) => [id, type]));
    expect([...announced.values()].filter((type) => type.startsWith('pawl.request.'))).toEqual([
      'pawl.request.waiting',
      'pawl.request.approved',
    ]);
  });

  it.each([
    ['was rejected by lead: In use', (team, id) => team.as('lead').reject({ id, comment: 'In use' })],
    ['was withdrawn by ci', (team, id) => team.as('ci').withdraw({ id })],
    ['lapsed after 1d', (team) => team.clock.advance(DAY)],
  ])('ends for good once it %s', async (fate, act) => {
    const { team } = await teamWith();
    const event = { ...destroy(), id: 'once' };
    const { id, end } = await team.send('ci', event);
    await act(team, id);
    await expect(team.as('boss').approve({ id })).rejects.toMatchObject(refused('already_decided'));
    expect((await end()).errors).toEqual([{ code: 'not_approved', message: `Request ${id} ${fate}` }]);
    await team.send('ci', event);
    await team.pass(MINUTE);
    expect(team.volumes).toHaveLength(1);
    expect(
      team.store.items.filter(
        ({ key }) => /^approval(-texts|\/)/.test(key.partition) || key.id.startsWith('approval/'),
      ),
    ).toEqual([]);
    expect(await team.audit()).toContainEqual(
      expect.objectContaining({ outcome: 'rejected', reason: `Request ${id} ${fate}` }),
    );
  });

  it('bounds what one token has waiting, however many come at once', async () => {
    const { team } = await teamWith();
    const ids = Array.from({ length: MOST_WAITING + 3 }, () => stray(team));
    const requests = await Promise.all(ids.map((id) => team.as('ci').submit(byId('delete', id))));
    await team.pass(1000);
    const outcomes = await Promise.all(requests.map((it) => team.as('ci').result(it)));
    expect(outcomes.flatMap(({ errors = [] }) => errors.map(({ code }) => code))).toEqual(['busy', 'busy', 'busy']);
    expect(await team.as('ci').approvals()).toHaveLength(MOST_WAITING);
    expect((await team.send('both', destroy())).result).toBe('waiting');
  });
});

describe('what runs', () => {
  it('is asked again when the stack has changed its plan, and blocks nothing meanwhile', async () => {
    const { team } = await teamWith();
    const ci = team.as('ci');
    const first = await team.send('ci', withTerms(destroy(), (await ci.review(destroy())).terms));
    expect((await team.send('ci', apply({ data: volume(), more: volume() }))).result).toBe('done');
    await team.as('lead').approve({ id: first.id });
    const again = await team.until(async () => (await ci.approvals()).find(({ asked_again }) => asked_again));
    expect(again).toMatchObject({ state: 'waiting', reasons: ['It deletes data, more'] });
    for (const id of [first.id, first.request.id])
      await expect(team.as('lead').approve({ id })).rejects.toMatchObject(refused('plan_mismatch'));
    await team.pass(MINUTE);
    expect(team.volumes).toHaveLength(2);
    await team.as('lead').approve({ id: again.id });
    expect((await first.end()).result).toBe('done');
    expect(team.volumes).toEqual([]);
  });

  it('is asked again when the cloud has changed its plan', async () => {
    const { team, ids } = await teamWith();
    const sent = await team.send('ci', apply({ data: volume({ description: 'a' }) }, { ttl: '1h' }));
    outsider(team.simulator)('PUT', 'cinder', `/volumes/${ids.data}`, { volume: { description: 'b' } });
    await team.as('lead').approve({ id: sent.id });
    await team.pass(1000);
    const { plan, state } = await team.as('lead').approval(sent.id);
    expect([state, plan.changes[0].fields]).toMatchObject(['waiting', [{ from: 'b', to: 'a' }]]);
  });

  it('is a saved plan exactly, or nothing', async () => {
    const { team } = await teamWith();
    const saved = async () => withTerms(destroy(), (await team.as('ci').review(destroy(), { exact: true })).terms);
    const stale = await team.send('ci', await saved());
    await team.send('ci', apply({ data: volume(), more: volume() }));
    const fresh = await team.send('ci', await saved());
    await team.as('lead').approve({ id: stale.id });
    expect((await stale.end()).errors).toMatchObject([{ code: 'revision_mismatch' }]);
    await team.as('lead').approve({ id: fresh.id });
    expect((await fresh.end()).status.phase).toBe('destroyed');
  });

  it('is not another event under the same id', async () => {
    const { team } = await teamWith({ data: volume(), more: volume() });
    const sent = await team.send('ci', { ...apply({ data: volume() }), id: 'same' });
    await team.as('lead').approve({ id: sent.id });
    const [look] = team.queue.take('intake');
    await team.as('ci').submit({ ...destroy(), id: 'same' });
    await team.pass(1000);
    await team.deliver(look);
    expect(Object.keys((await sent.end()).status.resources)).toContain('data');
    expect(team.volumes).toHaveLength(1);
  });

  it('outlasts a cloud that is down, with no dead letter', async () => {
    const { team } = await teamWith();
    const { id, end } = await team.send('ci', destroy());
    const mend = team.simulator.inject({ path: '/volumes', status: 503 });
    await team.as('lead').approve({ id });
    await team.pass(5 * MINUTE);
    mend();
    expect((await end()).result).toBe('done');
    expect(await team.as('admin').deadLetters()).toEqual([]);
  });

  it('keeps a sensitive value out of its plan and its events', async () => {
    const { team } = await teamWith({ data: volume(), more: volume() }, { PAWL_KEY: 'k'.repeat(44) });
    const description = new Keyring(team.runtime, 'web').seal('hunter2');
    const data = compiled([resource('data', 'openstack.volume', { size: 1, description })], { stack: 'web' });
    const { id, end } = await team.send('ci', { type: 'pawl.stack.apply', data: { ...data, allow_delete: true } });
    const shown = JSON.stringify(await team.as('lead').approval(id));
    expect(shown).toContain('(sensitive)');
    await team.as('lead').approve({ id });
    await end();
    expect(team.volumes).toMatchObject([{ description: 'hunter2' }]);
    expect(JSON.stringify([shown, team.events, team.logs, team.store.items])).not.toContain('hunter2');
  });
});

it('takes a request from a bot, announces it in a channel, and is approved there', async () => {
  const env = { PAWL_SINKS: '[{ name: ops, slack: COPS }]', PAWL_CHAT_OPERATORS: 'UALICE, bot:both, bot:bob' };
  const { team } = await teamWith(undefined, env);
  const bot = async (text: string, user?: string) => {
    const { id } = (await team.withToken(secretOf('both'), '/chat/commands', { text, user })).json;
    await team.pass(1000);
    return (await team.withToken(secretOf('both'), `/chat/commands/${id}`)).json;
  };
  const { request } = await bot(`confirm ${(await bot('destroy web')).confirm}`);
  expect(request.result).toBe('waiting');
  const { id } = request.approval;
  expect(team.chat.heard.at(-1).text).toContain(`/pawl approve ${id}`);
  expect(await bot(`approve ${id}`, 'bob')).toMatchObject({
    refused: true,
    text: expect.stringContaining('somebody else'),
  });
  expect(await team.say('approvals')).toContain('It deletes data');
  expect(await team.say(`approve ${id}`, { user: 'UGUEST' })).toContain('Only operators');
  expect(await team.say(`approve ${id}`)).toContain('was approved by');
  await team.until(() => team.volumes.length === 0);
});
