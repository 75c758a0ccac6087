// Which of a resource's triggers the request would fire.

import { partsOf } from '../../base/index.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import type { Sources } from '../resource/evaluate.ts';
import { predecessorOf } from '../resource/successor.ts';
import { type Fired, firedTriggers, hasPredecessor, triggersNow } from '../resource/triggers.ts';
import type { Findings } from './findings.ts';

/** The instance that the request starts from. */
export function instanceFor({ proposal }: Findings, logicalId: string): Instance | undefined {
  const record = proposal.records.get(logicalId);
  if (!record || record.current || record.pendingCreates.some(({ settled }) => !settled)) return record?.current;
  const desired =
    record.deposed.length > 0 ? proposal.desiredStates.find((it) => it.logicalId === logicalId) : undefined;
  return desired && predecessorOf(record, desired);
}

/** What a record's `changes` will at least be, once its part of the request is done. */
function changesAfter({ proposal, changes }: Findings, logicalId: string, instance: Instance | undefined): number {
  const record = proposal.records.get(logicalId);
  const change = changes.get(logicalId);
  const isChanged = change?.action === 'replace' || (change?.action !== 'create' && !!change?.fields.length);
  const willChange =
    instance?.reached === 'converged' ? isChanged || instance.deleteSent : record && hasPredecessor(record);
  return (record?.changes ?? 0) + (willChange ? 1 : 0);
}

export function firedFor(findings: Findings, desired: DesiredState, sources: Sources, instance: Instance): Fired[] {
  const now = triggersNow(sources, desired, (it) => changesAfter(findings, it, instanceFor(findings, it)));
  return firedTriggers(sources.keyring, desired, instance, now);
}

export function mayBeNoChange({ changes }: Findings, logicalId: string): boolean {
  return changes.get(logicalId)?.fields.every(({ to }) => partsOf(to).length > 0) ?? false;
}
