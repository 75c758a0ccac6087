// What the records and the cloud say of one node.

import { mapSome } from '../../base/index.ts';
import { type Context, type Health, ifManaged, type Observed } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { hasBegun, type Instance, type ResourceRecord } from '../model/records.ts';
import type { Pointer } from '../model/rolls.ts';
import { managedKind, readingContext } from '../runtime/context.ts';
import { readAlone, readTogether } from '../runtime/reader.ts';
import { resources } from '../runtime/tables.ts';

export interface Node {
  /** The record of the server, or whatever else the node is. */
  own: ResourceRecord;
  /** That, and the records of its parts, as far as the stack still wants them. */
  records: ResourceRecord[];
  pools: ResourceRecord[];
}

/** A step, or a plan. */
export interface Reader {
  runtime: Runtime;
  installation: string;
}

/** Undefined until the revision has reached it. */
export async function loadRecord(
  runtime: Runtime,
  stack: string,
  { logicalId, revision }: Pointer,
): Promise<ResourceRecord | undefined> {
  const record = (await resources(runtime, stack).get(logicalId))?.value;
  return record && record.desired.revision >= revision ? record : undefined;
}

/** Undefined until the revision has reached all of it. */
export async function loadNode(runtime: Runtime, stack: string, pointer: Pointer): Promise<Node | undefined> {
  const loadAll = async (pointers: Pointer[] = []): Promise<ResourceRecord[] | undefined> => {
    const all = await mapSome(pointers, (it) => loadRecord(runtime, stack, it));
    return all.every((it) => it !== undefined) ? all.filter(({ desired }) => desired.action === 'apply') : undefined;
  };
  const own = await loadRecord(runtime, stack, pointer);
  const [parts, pools] = await Promise.all([loadAll(own?.desired.roll?.parts), loadAll(own?.desired.roll?.pools)]);
  if (!own || !parts || !pools) return undefined;
  // A request for a part of the stack may have removed it, and nobody must wait for it to come back.
  return { own, records: own.desired.action === 'apply' ? [own, ...parts] : parts, pools };
}

function contextOf({ runtime, installation }: Reader, record: ResourceRecord, target: Instance): Context {
  const { stack, desired, generation } = record;
  return readingContext(runtime, { installation, stack, logicalId: desired.logicalId, generation }, target);
}

/** What the cloud shows of a node on which something may be running. */
async function readRunning(reader: Reader, own: ResourceRecord): Promise<Observed | 'down' | 'nowhere'> {
  const { current, progress } = own;
  if (!current?.reached || current.deleteSent || (hasBegun(own) && progress.replacing)) return 'down';
  const kind = managedKind(reader.runtime, current.kind);
  if (kind.builtin) return 'nowhere';
  const runs = (it: Observed | undefined): it is Observed =>
    it !== undefined && ['ready', 'pending'].includes(it.state) && !kind.isStopped?.(it);
  const context = contextOf(reader, own, current);
  const listed = await readTogether(kind, context, current.id);
  // A list may lag, and what is down needs no turn.
  const observed = runs(listed) ? listed : await readAlone(kind, context, current.id);
  return runs(observed) ? observed : 'down';
}

/** Whether it was in service, and the cloud no longer has it. */
export async function isLost(reader: Reader, own: ResourceRecord): Promise<boolean> {
  const { current } = own;
  const kind = current?.reached && managedKind(reader.runtime, current.kind);
  if (!current || !kind || kind.builtin) return false;
  return !(await readTogether(kind, contextOf(reader, own, current), current.id));
}

/** `down` if nothing runs on it. Otherwise, what each monitor that checks it says. */
export async function healthOf(reader: Reader, { own, records, pools }: Node): Promise<Health[] | 'down'> {
  const { kinds } = reader.runtime;
  const running = await readRunning(reader, own);
  if (running === 'down') return running;
  const addresses = running === 'nowhere' ? [] : (ifManaged(kinds.get(own.desired.kind))?.addresses?.(running) ?? []);
  const answers = await mapSome([...records, ...pools], async (record) => {
    const { current } = record;
    const only = pools.includes(record) ? addresses : undefined;
    return (
      current && ifManaged(kinds.get(current.kind))?.health?.(contextOf(reader, record, current), current.id, only)
    );
  });
  return answers.flatMap((it) => it ?? []);
}

export const isFailing = ({ state }: Health): boolean => state === 'failing';

export function isMonitored({ kinds }: Runtime, { records, pools }: Node): boolean {
  return [...records, ...pools].some(({ desired }) => ifManaged(kinds.get(desired.kind))?.health);
}
