// A delete may take along another record's resource, which a later request may want again while that delete is under way.

import type { Reference } from '../../sdk/index.ts';
import { type Outcome, requeueAfter } from '../model/outcome.ts';
import { type Instance, instancesOf, isSameRecord, isWorking, type ResourceRecord } from '../model/records.ts';
import { isDeleting } from '../model/route.ts';
import { save } from '../runtime/outbox.ts';
import { resources, untilWon } from '../runtime/tables.ts';
import type { Step } from './step.ts';

/** Tells `owner` that this step's delete will take its resource. False if it no longer means to delete that. */
export async function tellOwner(
  step: Step,
  { id }: Instance,
  owner: ResourceRecord,
  taken: Reference,
): Promise<boolean> {
  const { runtime, record } = step;
  const table = resources(runtime, owner.stack);
  const answer = await untilWon(async () => {
    const row = await table.get(owner.desired.logicalId);
    if (row && !isDeleting(row.value, taken)) return 'kept';
    const instance = row && instancesOf(row.value).find((it) => it.id === taken.id);
    if (!row || !instance || isSameRecord(owner, record) || instance.deleteSent || instance.carrier?.id === id)
      return 'told';
    instance.carrier = { stack: record.stack, logicalId: record.desired.logicalId, id };
    return save(runtime, table, row, row.value);
  });
  return answer !== 'kept';
}

/** It is not ready while it may yet go with its carrier. Once that is decided, the cloud is read again. */
export async function awaitCarrierDelete({ runtime, now }: Step, instance: Instance): Promise<Outcome | undefined> {
  const { carrier } = instance;
  if (!carrier) return undefined;
  const record = (await resources(runtime, carrier.stack).get(carrier.logicalId))?.value;
  const its = record && instancesOf(record).find(({ id }) => id === carrier.id);
  // A delete whose answer was lost may land even though its record has failed or is blocked since.
  const mayLand = its?.deleteSent && now < (record?.pendingCall?.until ?? 0);
  const mayGo = mayLand || (its && isWorking(record) && (its.deleteSent || isDeleting(record, its)));
  if (!mayGo) instance.carrier = undefined;
  return requeueAfter(`waiting to see whether it goes with ${carrier.id}`);
}
