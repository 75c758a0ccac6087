import { type Instance, instancesOf, type Made, type ResourceRecord } from '../../../shared/engine/model/records.ts';
import { ownerOf } from '../../../shared/engine/resource/claims.ts';
import { managedKind, readingContext } from '../../../shared/engine/runtime/context.ts';
import { receiptOf } from '../../../shared/engine/stack/receipts.ts';
import { stackStatus } from '../../../shared/engine/stack/status.ts';
import { holdOf, pause, resume, trustOf } from '../../../shared/jobs/cleanup/hold.ts';
import { type Batch, ownOf } from '../../../shared/providers/openstack/kinds/loadbalancer/batch.ts';
import { adopt } from './adoption.ts';
import { MAIN } from './audit.ts';
import { baseOf, type Resources } from './judge.ts';
import type { Backup } from './platform.ts';
import type { Story } from './run.ts';

const MOST_APPLIES = 8;

/** Follows docs/operating.md after a restore, and the advice in Pawl's errors. */
export class Operator {
  readonly #story: Story;
  readonly #today: Resources;
  readonly #installation: string | undefined;
  /** What people remember of the stack, which is never given to Pawl. */
  readonly #records: ResourceRecord[];
  readonly #spares = new Set<string>();
  readonly #imports: Record<string, string> = {};
  readonly #deleted = new Set<string>();
  readonly #moved = new Set<string>();

  /** `today` is what the manifest says, and `lost` is the store at its last moment. */
  constructor(story: Story, today: Resources, lost: Backup) {
    const valuesIn = (partition: string) =>
      lost.items.filter(({ key }) => key.partition === partition).map(({ body }) => JSON.parse(body).value);
    this.#story = story;
    this.#today = today;
    [this.#installation] = valuesIn('settings');
    this.#records = valuesIn(`resources/${MAIN}`);
  }

  /** Whether Pawl showed it as the second of two with one name, and the operator let it go. */
  hasGivenUp(id: string) {
    return this.#spares.has(id);
  }

  sendToday() {
    return this.#story.send(...this.#request());
  }

  async catchUp() {
    const story = this.#story;
    const { observer } = story.audit;
    await pause(observer, 'operator');
    const inUse = new Set(this.#records.flatMap(({ current }) => current?.id ?? []));
    for (const id of await adopt(story, this.#installation, inUse)) this.#spares.add(id);
    for (let applies = 0; applies < MOST_APPLIES; applies++) {
      const asked = await story.ask(...this.#request());
      const receipt = asked && (await receiptOf(observer, asked));
      if (!receipt) return;
      const status = await stackStatus(observer, MAIN);
      const errors = Object.entries(status?.resources ?? {}).map(([resource, { error }]) => ({ ...error, resource }));
      if ((await this.#heed(receipt.accepted ? errors : receipt.problems)) || (await this.#clearUnmarked())) continue;
      if (!receipt.accepted && (await this.#moveAway(receipt.problems))) continue;
      if (!receipt.accepted)
        story.judge.fault(`After the restore, the manifest is refused: ${JSON.stringify(receipt.problems)}`);
      break;
    }
    await resume(observer, 'operator', holdOf(await trustOf(observer)));
  }

  /** Whether there was any new advice to follow. */
  async #heed(errors: { resource?: string; message?: string }[]) {
    let hasActed = false;
    for (const { resource = '', message = '' } of errors) {
      // A batch of members has the id of its pool.
      const id = (/"import: ([^"]+)"/.exec(message) ?? /lb_member ([^/]+)\/\S+ is in the way/.exec(message))?.[1];
      const [, kind, child] = /"pawl delete (\S+) ([^"]+)"/.exec(message) ?? [];
      if (id && !this.#imports[resource]) {
        this.#story.platform.count('importedByHand');
        const [, stack, name] = /Run "pawl forget (\S+) ([^"]+)"/.exec(message) ?? [];
        if (name) await this.#story.ask('pawl.resource.forget', { stack, name });
        this.#imports[resource] = id;
        hasActed = true;
      } else if (kind && child) hasActed = (await this.#delete(kind, child)) || hasActed;
    }
    return hasActed;
  }

  /** Applies by itself what the cloud, unknown to the store, has in the way of a replacement. */
  async #moveAway([problem]: { message: string }[]) {
    const [, name = ''] = /through (\S+) of stack main\. Remove that, or move it away/.exec(problem.message) ?? [];
    if (!this.#today[name] || this.#moved.has(name)) return false;
    this.#moved.add(name);
    await this.#story.ask('pawl.resource.apply', { stack: MAIN, name, ...this.#today[name] });
    return true;
  }

  /** What has no mark, was made after the backup and is in no manifest any more is known to people alone. */
  async #clearUnmarked() {
    const { observer } = this.#story.audit;
    let hasActed = false;
    for (const made of this.#records.flatMap((it): (Made & Partial<Instance>)[] => [
      ...instancesOf(it),
      ...it.pendingCreates,
    ])) {
      const kind = made.source === 'lookup' ? undefined : managedKind(observer, made.kind);
      if (kind?.identity !== 'key') continue;
      const context = readingContext(observer, { installation: '', stack: MAIN, logicalId: '', generation: 0 }, made);
      const id = made.id ?? kind.idOf?.(context, made.applied) ?? (await kind.find(context, made.applied))[0]?.id;
      if (!id || (await ownerOf(observer, { ...made, id })) || !(await kind.read(context, id))) continue;
      hasActed = (await this.#delete(made.kind, id)) || hasActed;
    }
    hasActed = (await this.#clearBatchMembers()) || hasActed;
    return (await this.#clearBlockDevices()) || hasActed;
  }

  /** A batch's tag names its installation, so a new one takes the members that the manifest lacks for somebody else's. */
  async #clearBatchMembers() {
    const { observer } = this.#story.audit;
    const kind = managedKind(observer, 'openstack.lb_members');
    let hasActed = false;
    for (const { desired, current, pendingCreates } of this.#records.filter(
      ({ desired }) => desired.kind === kind.name,
    )) {
      const made = current ?? pendingCreates.at(-1);
      const pool = made?.applied.pool_id;
      if (!made || typeof pool !== 'string') continue;
      const subject = {
        installation: this.#installation ?? '',
        stack: MAIN,
        logicalId: desired.logicalId,
        generation: 0,
      };
      const raw = (await kind.read(readingContext(observer, subject, made), pool))?.raw as Batch | undefined;
      const written = this.#today[desired.name] ?? '';
      const { resources = {} } = (await stackStatus(observer, MAIN)) ?? {};
      const wanted = JSON.stringify(written).replace(
        /\$\{([^}]+)\.access_ip_v4\}/g,
        (_, name) => `${resources[name]?.outputs.access_ip_v4}`,
      );
      for (const { id, address } of raw ? ownOf(raw, []) : []) {
        if (!wanted.includes(`"${address}"`))
          hasActed = (await this.#delete('openstack.lb_member', `${pool}/${id}`)) || hasActed;
      }
    }
    return hasActed;
  }

  /** Nor has a block device a mark. To a store that never heard of it, it is somebody else's attachment. */
  async #clearBlockDevices() {
    const { audit, simulator } = this.#story;
    let hasActed = false;
    for (const { desired, current } of this.#records) {
      const blocks = [current?.applied.block_device, current?.unsettled?.block_device].flat() as { uuid?: string }[];
      const isWanted = JSON.stringify(this.#today[baseOf(desired.name)] ?? '').includes('block_device');
      const disks = isWanted ? [] : (simulator.openstack.nova.servers.get(current?.id ?? '')?.disks ?? []);
      for (const { volumeId } of disks.filter((disk) => blocks.some((block) => block?.uuid === disk.volumeId))) {
        const link = { kind: 'openstack.volume_attachment', id: `${current?.id}/${volumeId}` };
        if (!(await ownerOf(audit.observer, { ...link, place: current?.place })))
          hasActed = (await this.#delete(link.kind, link.id)) || hasActed;
      }
    }
    return hasActed;
  }

  async #delete(kind: string, id: string) {
    if (this.#deleted.has(id)) return false;
    this.#deleted.add(id);
    this.#story.platform.count('deletedByHand');
    await this.#remove({ kind, id });
    return true;
  }

  /** What needs it goes first, as the refusal says, if the manifest lacks that too. */
  async #remove(target: Record<string, string>) {
    const asked = await this.#story.ask('pawl.resource.delete', target);
    const receipt = asked && (await receiptOf(this.#story.audit.observer, asked));
    const refusal = receipt?.accepted === false ? receipt.problems[0].message : '';
    const names = /is needed by (.+)\. Change or remove/.exec(refusal)?.[1].split(/, | and /) ?? [];
    if (names.length === 0 || names.some((name) => this.#today[name] || this.#deleted.has(name))) return;
    for (const name of names) {
      this.#deleted.add(name);
      await this.#remove({ stack: MAIN, name });
    }
    await this.#story.ask('pawl.resource.delete', target);
  }

  #request(): Parameters<Story['ask']> {
    // The backup's queue may have brought in what is protected.
    const { vault } = this.#story.judge.last(MAIN)?.resources ?? {};
    const wanted = Object.entries({ ...(vault?.protect && { vault }), ...this.#today });
    const resources = Object.fromEntries(wanted.map(([name, it]) => [name, { ...it, import: this.#imports[name] }]));
    return wanted.length === 0
      ? ['pawl.stack.destroy', { stack: MAIN }]
      : ['pawl.stack.apply', { stack: MAIN, resources, allow_delete: true }];
  }
}
