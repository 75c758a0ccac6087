// What earlier requests left to be deleted, which this one will then delete.

import { ifManaged } from '../../sdk/index.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import { ownerOf } from '../resource/claims.ts';
import { Keyring } from '../resource/keyring.ts';
import { givenIn } from '../resource/others.ts';
import { plainFields } from '../resource/spec.ts';
import { OLD_SUFFIX } from '../runtime/identity.ts';
import { showTakenAlong } from './deletions.ts';
import type { Findings } from './findings.ts';
import type { PlannedChange } from './plan.ts';
import { instanceFor } from './triggers.ts';

/** By logical id, the deletes of its deposed instances. */
export async function planLeftovers(findings: Findings, asked: DesiredState[]): Promise<Map<string, PlannedChange[]>> {
  const { proposal, runtime, changes, deletions } = findings;
  const leftovers = new Map<string, PlannedChange[]>();
  const reads: Promise<void>[] = [];
  for (const desired of asked) {
    const { name, logicalId, action } = desired;
    const deposed = proposal.records.get(logicalId)?.deposed ?? [];
    if (action === 'forget' || deposed.length === 0) continue;
    const staying = instanceFor(findings, logicalId);
    const own = changes.get(logicalId);
    for (const instance of deposed) {
      const { kind, id, source, deleteSent, deposedBy } = instance;
      if (instance === staying || source === 'lookup' || source === 'duplicate' || deleteSent) continue;
      let change = own;
      if (change?.id !== id) {
        const reason = 'an earlier request left it to be deleted';
        const holdsData = deposedBy !== undefined && ifManaged(runtime.kinds.get(kind))?.holdsData;
        change = { resource: name + OLD_SUFFIX, kind, action: 'delete', id, fields: [], reason };
        if (holdsData) change.destroys_data = true;
        leftovers.set(logicalId, [...(leftovers.get(logicalId) ?? []), change]);
      } else if (change.action !== 'delete' || deletions.has(logicalId)) continue;
      const shown = change;
      if (findings.thorough) reads.push(findings.noting(name, () => readTaken(findings, desired, instance, shown)));
    }
  }
  await Promise.all(reads);
  return leftovers;
}

async function readTaken(
  findings: Findings,
  desired: DesiredState,
  instance: Instance,
  change: PlannedChange,
): Promise<void> {
  const { runtime, proposal } = findings;
  const { place } = instance;
  const kind = ifManaged(runtime.kinds.get(instance.kind));
  const itsOwn = { ...desired, kind: instance.kind };
  const observed = kind?.takesWith && (await findings.read(itsOwn, instance));
  if (!observed) return;
  const applied = new Keyring(runtime, proposal.stack).openIfAble(instance.applied);
  const context = { ...findings.context(itsOwn, place), given: givenIn(applied) };
  const taken = (await kind.takesWith?.(context, observed, plainFields(applied))) ?? [];
  const owners = await Promise.all(taken.map((it) => ownerOf(runtime, { ...it, place })));
  const unmanaged = taken.filter((_, at) => !owners[at]);
  showTakenAlong(runtime, change, instance, unmanaged);
}
