import { describe, expect, it } from 'vitest';
import { stackLines } from '../../cli/views/status.ts';
import { newsOf } from '../../shared/chat/news.ts';
import { holdOf, pause, trustOf } from '../../shared/jobs/cleanup/hold.ts';
import { EVERYTHING } from '../../shared/service/caller.ts';
import { inProcess } from '../../shared/service/in-process.ts';
import { withScope } from '../../shared/service/rights.ts';
import { DAY, HOUR, MINUTE, only, Rig, SERVER, volume } from './cleanup/rig.ts';

const HOURLY = { every: '1h', keep: 2 };
const SNAPSHOT = 'openstack.volume_snapshot';
const DISKS = {
  'google.disk': { size: 10, zone: 'us-central1-a' },
  'google.region_disk': { size: 200, replica_zones: ['us-central1-a', 'us-central1-b'] },
};

const stack = (data: object = volume({}, { snapshots: HOURLY }), others: object = {}, more: object = {}) => ({
  stack: 'db',
  resources: { data, ...others },
  ...more,
});
const disk = (kind = 'google.disk', spec: object = {}) => ({
  kind,
  spec: { ...DISKS[kind], ...spec },
  snapshots: HOURLY,
});

class Scheduled extends Rig {
  /** The snapshots that the clouds have, oldest first. */
  readonly live = new Map<string, { status: string; metadata?: object }>();
  made = 0;

  constructor() {
    super(only(/^(openstack\.(volume|server|port$)|google\.(disk|region_disk|snapshot|instance)$)/));
    this.simulator.onEffect(({ action, kind, id, resource }) => {
      if (!kind.endsWith('snapshot')) return;
      if (action === 'create') this.made += 1;
      if (action === 'create') this.live.set(id, resource);
      if (action === 'gone') this.live.delete(id);
    });
  }

  /** Applies the manifest, and lets this many periods begin after the first. */
  static async after(periods: number, manifest: object = stack()) {
    const rig = new Scheduled();
    await rig.apply(manifest);
    await rig.periods(periods);
    return rig;
  }

  get ids() {
    return [...this.live.keys()];
  }

  get service() {
    return inProcess(this, { scope: EVERYTHING });
  }

  /** Ends ten minutes into a period. */
  periods(count: number) {
    return this.pass(count * HOUR - (this.clock.now() % HOUR) + 10 * MINUTE);
  }

  async shown(name = 'data') {
    return (await this.service.status('db'))?.resources[name]?.snapshots;
  }

  async alerts() {
    return [(await this.service.metrics()).overdue_snapshots, this.told('stack.snapshots_overdue').length];
  }

  byHand(volumeId = this.volumes[0]): string {
    return this.other('POST', 'cinder', '/snapshots', { snapshot: { volume_id: volumeId } }).body.snapshot.id;
  }
}

describe('a schedule', () => {
  it.each([volume({}, { snapshots: HOURLY }), ...Object.keys(DISKS).map((kind) => disk(kind))])(
    'keeps the newest snapshots of $kind, which a destroy shows and deletes',
    async (data) => {
      const rig = await Scheduled.after(3, stack(data));
      expect([rig.made, rig.ids.length]).toEqual([4, 2]);
      expect(await rig.shown()).toMatchObject({
        ...HOURLY,
        next_at: new Date(rig.clock.now() + 50 * MINUTE).toISOString(),
        items: rig.ids.toReversed().map((id) => ({ id, phase: 'ready' })),
      });
      expect(await rig.service.stacks()).toMatchObject([{ revision: 1, snapshots: { schedules: 1, overdue: [] } }]);
      expect(rig.events.map(({ type }) => type)).toEqual(['pawl.resource.ready', 'pawl.stack.ready']);
      expect((await rig.plan(stack(data))).changes).toEqual([]);
      expect((await rig.sweep({ orphans: { action: 'delete', grace: '0s', older_than: '1m' } })).candidates).toEqual(
        [],
      );

      const destroy = { type: 'pawl.stack.destroy', data: { stack: 'db' } };
      const { plan, terms } = await rig.service.review(destroy, { exact: true });
      expect(plan).toMatchObject({
        problems: [],
        changes: [{ destroys_data: true, also_deletes: rig.ids.map((id) => ({ id })) }],
      });
      // Even a saved plan outlasts what the schedule does meanwhile.
      await rig.periods(1);
      expect((await rig.request(destroy.type, { ...destroy.data, ...terms })).phase).toBe('destroyed');
      await rig.periods(1);
      expect([rig.ids, rig.made, rig.store.partitions.get('alarms')?.size]).toEqual([[], 5, 0]);
    },
  );

  it('goes on through an attachment, a rename and a resize, and leaves alone what it did not make', async () => {
    const mount = (name: string) => ({
      kind: 'openstack.volume_attachment',
      spec: { instance_id: '${box.id}', volume_id: `\${${name}.id}` },
    });
    const rig = await Scheduled.after(0, stack(undefined, { box: SERVER }));
    const theirs = rig.byHand();
    const store = volume({ size: 2 }, { snapshots: HOURLY, moved_from: 'data' });
    await rig.apply({ stack: 'db', resources: { store, box: SERVER, mount: mount('store') } });
    await rig.periods(2);
    expect([rig.ids.length, rig.ids[0], (await rig.shown('store')).items.length]).toEqual([3, theirs, 2]);

    const before = rig.ids;
    expect((await rig.destroy('db')).resources.store.error.message).toBe(`It is still used by snapshot ${theirs}`);
    expect(rig.ids).toEqual(before);
  });

  it('makes one snapshot after downtime, and says that one was missed', async () => {
    const rig = await Scheduled.after(0);
    rig.clock.advance(3 * DAY);
    expect((await rig.shown()).overdue.reason).toBe('Nothing is running to make it');
    await rig.pass(10 * MINUTE);
    expect([rig.made, await rig.alerts(), rig.told('stack.snapshots_resumed').length]).toEqual([2, [0, 1], 1]);
  });

  it('deletes what fails, keeps the good ones, and alerts until the next good one', async () => {
    const rig = await Scheduled.after(1);
    const good = rig.ids;
    rig.simulator.fail('snapshot_create', {});
    await rig.periods(2);
    expect([rig.ids, await rig.alerts()]).toEqual([good, [1, 1]]);
    expect(rig.told('stack.snapshots_overdue')[0].data).toMatchObject({
      resource: 'data',
      error: { code: 'cloud_error' },
    });
    expect(newsOf(rig.told('stack.snapshots_overdue')[0], '/pawl').title).toMatch(/snapshot of .*data.* is overdue/);
    expect(JSON.stringify(stackLines(await rig.service.status('db'), rig.clock.now()))).toMatch(/overdue by 1h 10m: /);
    rig.logs.length = 0;
    await rig.pass(5 * MINUTE);
    expect(rig.logs).toContainEqual(expect.objectContaining({ level: 'warn', overdue_snapshot: 'db/data' }));

    rig.simulator.heal();
    await rig.periods(1);
    expect([rig.ids.length, await rig.alerts()]).toEqual([2, [0, 1]]);
    expect(rig.told('stack.snapshots_resumed')).toHaveLength(1);
  });

  it('stops making snapshots that fail and cannot be deleted', async () => {
    const rig = await Scheduled.after(0);
    rig.simulator.fail('snapshot_create', {});
    rig.simulator.fail('snapshot_delete', {});
    await rig.periods(2);
    expect([...rig.live.values()].map(({ status }) => status)).toEqual([
      'available',
      ...Array(3).fill('error_deleting'),
    ]);
    expect((await rig.shown()).overdue.reason).toMatch(/^3 snapshots have failed/);
    expect((await rig.destroy('db')).resources.data.error.message).toMatch(/cannot be deleted: .*error_deleting/);
  });

  it('goes on past a snapshot that hangs', async () => {
    const rig = await Scheduled.after(0);
    await rig.until(() => rig.made === 2);
    rig.simulator.hold('snapshot_create', rig.ids[1]);
    await rig.periods(1);
    expect((await rig.shown()).items.map(({ phase }) => phase)).toEqual(['ready', 'creating', 'ready']);
  });

  it('gives up on a delete that the backend takes and does not carry out, and tries again later', async () => {
    const rig = await Scheduled.after(0);
    rig.simulator.inject({ method: 'DELETE', path: '/snapshots/', status: 202 });
    expect((await rig.destroy('db')).resources.data.error.message).toMatch(/still available after 8 deletes/);
    rig.simulator.heal();
    await rig.until(async () => (await rig.status('db')).phase === 'destroyed');
    expect([rig.ids, rig.volumes]).toEqual([[], []]);
  });

  it('prunes nothing to get under a quota', async () => {
    const rig = await Scheduled.after(1);
    const good = rig.ids;
    rig.simulator.openstack.cinder.quota.snapshots = 2;
    await rig.periods(1);
    expect([rig.ids, rig.told('stack.snapshots_overdue')[0].data.error.code]).toEqual([good, 'quota']);
  });

  it('does not count one that was deleted by hand, by id or by an import', async () => {
    const rig = await Scheduled.after(2, stack(volume({}, { snapshots: { every: '1h', keep: 4 } })));
    const [imported, byId, byHand] = rig.ids;
    rig.other('DELETE', 'cinder', `/snapshots/${byHand}`);
    expect((await rig.request('pawl.resource.delete', { kind: SNAPSHOT, id: byId })).phase).toBe('destroyed');
    const kept = { kind: SNAPSHOT, import: imported, spec: { volume_id: rig.volumes[0] } };
    expect((await rig.apply({ stack: 'vault', resources: { kept } })).phase).toBe('ready');
    await rig.periods(5);
    expect([rig.ids.length, rig.ids[0]]).toEqual([5, imported]);
    expect((await rig.shown()).items.map(({ id }) => id)).toEqual(rig.ids.slice(1).reverse());
  });

  it('keeps a snapshot for as long as a volume that was made from it', async () => {
    const rig = await Scheduled.after(0);
    const [first] = rig.ids;
    await rig.apply(stack(undefined, { restored: volume({ snapshot_id: first }) }));
    await rig.periods(3);
    expect([rig.ids.length, rig.ids[0]]).toEqual([3, first]);
    expect((await rig.shown()).items[2].note).toBe(`It is kept, as volume ${rig.volumes[1]} was made from it`);
    await rig.apply(stack(undefined, {}, { allow_delete: true }));
    await rig.periods(1);
    expect(rig.ids).not.toContain(first);
  });

  it('says what a change of the schedule does, and leaves the snapshots when it is removed', async () => {
    const rig = await Scheduled.after(1);
    const fewer = stack(volume({ volume_type: 'fast' }, { snapshots: { every: '1d', keep: 1 } }));
    const { changes, warnings } = await rig.plan(fewer);
    expect(changes[0].fields.at(-1)).toEqual({ field: 'snapshots', from: HOURLY, to: { every: '1d', keep: 1 } });
    expect(warnings.map(({ message }) => message).join()).toMatch(/all but the newest 1 are deleted,Cinder moves no/);

    expect((await rig.plan(stack(volume()))).changes).toMatchObject([{ action: 'update' }]);
    await rig.apply(stack(volume()));
    await rig.periods(2);
    expect([rig.made, await rig.shown()]).toEqual([2, { items: [expect.anything(), expect.anything()] }]);
    await rig.destroy('db');
    expect([rig.ids, rig.volumes]).toEqual([[], []]);
  });

  it('works for a limited token, which may restore its own snapshots and no others', async () => {
    const rig = new Scheduled();
    const limits = (prefix: string) => withScope({}, { prefix, byId: false, readOnly: false }, rig.runtime.env);
    await rig.request('pawl.stack.apply', stack(undefined, { disk: disk() }), limits('db'));
    await rig.periods(0);
    const [own, ofDisk] = [(await rig.shown()).items[0], (await rig.shown('disk')).items[0]];
    expect([own.phase, ofDisk.phase]).toEqual(['ready', 'ready']);
    const restore = (name: string) => ({ stack: name, resources: { copy: volume({ snapshot_id: own.id }) } });
    expect((await rig.request('pawl.stack.apply', restore('db-copy'), limits('db'))).phase).toBe('ready');
    const { resources } = await rig.request('pawl.stack.apply', restore('web'), limits('web'));
    expect(resources.copy.error.code).toBe('forbidden');
  });

  it.each([
    [{ ...SERVER, snapshots: HOURLY }, /openstack.server has no snapshots/],
    [volume({}, { snapshots: { every: '1h', keep: 0 } }), /from 1 to 400/],
    [volume({}, { snapshots: { every: '1h' } }), /keep/],
    [{ ...disk(), snapshots: { every: '5m', keep: 1 } }, /at least 10m for google.disk/],
    [{ kind: 'openstack.volume', lookup: { name: 'a' }, snapshots: HOURLY }, /takes no "snapshots"/],
  ])('is refused where it cannot be kept: %#', async (data, message) => {
    await expect(new Scheduled().apply(stack(data))).rejects.toThrow(message);
  });
});

describe('when the volume goes', () => {
  it('a replacement needs consent, and takes the snapshots along', async () => {
    const rig = await Scheduled.after(1, stack(disk()));
    const replaced = stack(disk('google.disk', { type: 'pd-ssd' }));
    const old = rig.ids;
    expect((await rig.plan(replaced)).changes[0].also_deletes.map(({ id }) => id)).toEqual(old);
    await expect(rig.apply(replaced)).rejects.toThrow(/holds data/);
    await rig.apply({ ...replaced, allow_delete: true });
    await rig.pass(5 * MINUTE);
    expect([rig.ids.length, old.includes(rig.ids[0]), await rig.alerts()]).toEqual([1, false, [0, 0]]);
  });

  it('no replacement deletes the snapshot that its successor is to be made from', async () => {
    const rig = await Scheduled.after(0);
    const [snapshot_id] = rig.ids;
    const inPlace = stack(volume({ snapshot_id }, { snapshots: HOURLY }), {}, { allow_delete: true });
    await expect(rig.apply(inPlace)).rejects.toThrow(`deletes data, and with it ${snapshot_id}`);
    // Intake cannot know what another resource will say.
    const note = volume({ description: snapshot_id });
    const indirect = stack(volume({ snapshot_id: '${note.description}' }), { note }, { allow_delete: true });
    expect((await rig.apply(indirect)).resources.data.error.message).toMatch(/^Its successor is to be made from/);
    expect(rig.ids).toEqual([snapshot_id]);
  });

  it('a destroy waits for the snapshot that is being made', async () => {
    const rig = new Scheduled();
    const release = rig.simulator.hold('snapshot_create');
    await rig.apply(stack());
    await rig.until(() => rig.made);
    await rig.submit('pawl.stack.destroy', { stack: 'db' });
    await rig.pass(MINUTE);
    release();
    expect([(await rig.settle('db')).phase, rig.ids, rig.made]).toEqual(['destroyed', [], 1]);
  });

  it('an expiry deletes the snapshots, unless the volume is protected', async () => {
    const expiring = (protect: boolean) => stack(volume({}, { snapshots: HOURLY, protect }), {}, { ttl: '1h' });
    const rig = await Scheduled.after(2, expiring(true));
    expect([rig.made, rig.ids.length]).toEqual([3, 2]);
    await rig.apply(expiring(false));
    await rig.periods(2);
    expect([rig.ids, rig.volumes]).toEqual([[], []]);
  });

  it('forgetting it leaves the snapshots, without their marks', async () => {
    const rig = await Scheduled.after(1);
    await rig.request('pawl.resource.forget', { stack: 'db', name: 'data' });
    expect([...rig.live.values()].map(({ metadata }) => metadata)).toEqual([{}, {}]);
    await rig.periods(1);
    expect([rig.made, rig.ids.length, rig.store.partitions.get('alarms')?.size]).toEqual([2, 2, 0]);
  });

  it("a lost disk's snapshots are never pruned, restore it in place, and go with the resource", async () => {
    const rig = await Scheduled.after(1, stack(disk()));
    const old = rig.ids;
    const { id } = (await rig.status('db')).resources.data;
    rig.simulator.google.resources.delete(id);
    await rig.periods(1);
    expect((await rig.shown()).overdue.reason).toMatch(/was deleted outside Pawl/);

    expect((await rig.apply(stack(disk('google.disk', { snapshot: old[1] })))).phase).toBe('ready');
    await rig.periods(3);
    expect([rig.ids.length, rig.ids.slice(0, 2)]).toEqual([4, old]);
    await rig.destroy('db');
    expect(rig.ids).toEqual([]);
  });
});

describe('a store that is out of date', () => {
  it('takes back what it lacks, and prunes nothing until cleanup is resumed', async () => {
    const rig = await Scheduled.after(0, stack(volume({}, { snapshots: { every: '1h', keep: 1 } })));
    const restore = rig.backUp();
    await rig.apply(stack(volume({}, { snapshots: { every: '1h', keep: 3 } })));
    await rig.periods(2);
    restore();
    await rig.periods(1);
    expect([rig.made, rig.ids.length, (await rig.shown()).items.length]).toEqual([4, 4, 4]);
    expect(holdOf(await trustOf(rig.runtime))).toMatch(/old backup/);
    await rig.resume();
    await rig.periods(1);
    expect(rig.ids).toHaveLength(1);
  });

  it('destroys the snapshots that it never heard of', async () => {
    const rig = await Scheduled.after(0, stack(disk()));
    const restore = rig.backUp();
    await rig.periods(1);
    restore();
    await pause(rig.runtime, 'operator');
    expect((await rig.plan({ stack: 'db' }, 'pawl.stack.destroy')).changes[0].also_deletes).toHaveLength(2);
    await rig.destroy('db');
    expect(rig.ids).toEqual([]);
  });

  it.each([volume({}, { snapshots: HOURLY }), disk()])(
    'destroys the snapshots of a $kind that it adopted from a lost one',
    async ({ snapshots, ...data }) => {
      const rig = await Scheduled.after(1, stack({ ...data, snapshots }));
      const { id } = (await rig.status('db')).resources.data;
      rig.loseStore();
      await rig.apply(stack({ ...data, import: id }));
      const { changes, problems, refusals } = await rig.plan({ stack: 'db' }, 'pawl.stack.destroy');
      expect([changes[0].also_deletes?.length, problems, refusals]).toEqual([2, [], []]);
      expect([(await rig.destroy('db')).phase, rig.ids]).toEqual(['destroyed', []]);
    },
  );

  it('finds no orphans in the snapshots of a lost one, and goes on with them', async () => {
    const rig = await Scheduled.after(1);
    const installation = rig.metadataOf(rig.volumes[0])['pawl.installation'];
    rig.loseStore();
    expect((await rig.sweep({ installation, dry_run: true })).candidates.map(({ id }) => id)).toEqual(rig.volumes);
    await rig.apply(stack(volume({}, { snapshots: HOURLY, import: rig.volumes[0] })));
    await rig.resume();
    await rig.pass(MINUTE);
    expect([rig.made, (await rig.shown()).items.map(({ id }) => id)]).toEqual([2, rig.ids.toReversed()]);
    await rig.periods(1);
    expect([rig.made, rig.ids.length]).toEqual([3, 2]);
  });
});
