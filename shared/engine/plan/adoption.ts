// Resources that exist in the cloud, and that a plan finds by an import or by their marks.

import { type JsonObject, ProviderError } from '../../base/index.ts';
import type { Context, Managed, Observed, Place } from '../../sdk/index.ts';
import { type DesiredState, type Instance, isWorking } from '../model/records.ts';
import { claimedBy, givesWay, ownerOf } from '../resource/claims.ts';
import type { Sources } from '../resource/evaluate.ts';
import { imported } from '../resource/generated.ts';
import { madeEarlier, takenBack } from '../resource/marks.ts';
import { type Prepared, plainFields } from '../resource/spec.ts';
import type { Findings } from './findings.ts';

/** A wanted resource, with what is known of its spec and where it would be made. */
export interface Subject {
  desired: DesiredState;
  kind: Managed;
  spec: Prepared;
  sources: Sources;
  context: Context;
}

export interface Existing {
  instance: Instance;
  observed: Observed;
}

/** A resource that is known only by its id so far. */
export function standIn({ kind, import: id = '' }: DesiredState, place: Place, applied: JsonObject): Instance {
  return {
    kind,
    id,
    place,
    applied,
    token: '',
    uses: [],
    revision: 0,
    outputs: {},
    source: 'imported',
    reached: 'converged',
  };
}

export async function toImport(
  findings: Findings,
  { desired, kind, spec, context: { place } }: Subject,
): Promise<Existing> {
  if (kind.builtin?.secretId && desired.generated?.id === undefined && !findings.mayCompute(desired))
    throw new ProviderError('too_large', 'A limited token cannot import so many secrets in one request');
  const instance = { ...standIn(desired, place, spec.stored), ...(await imported(kind, desired, spec)) };
  const { stack, removed } = findings.proposal;
  const owner = await ownerOf(findings.runtime, instance);
  // A request that also deletes it is refused for that, with better advice.
  const isOwn =
    owner?.stack === stack && (owner.desired.logicalId === desired.logicalId || removed.has(owner.desired.logicalId));
  if (owner && !isOwn && !isWorking(owner) && !givesWay(owner))
    findings.refuse(desired, claimedBy(findings.runtime, owner, instance).problem);
  const observed = await findings.read(desired, instance);
  if (!observed)
    throw new ProviderError('not_found', `${desired.kind} ${desired.import} does not exist in region ${place.region}`);
  // The cloud may know it by another form of the id.
  const doomed =
    observed.id === instance.id ? undefined : await ownerOf(findings.runtime, { ...instance, id: observed.id });
  if (doomed?.stack === stack && removed.has(doomed.desired.logicalId))
    findings.refuse(desired, claimedBy(findings.runtime, doomed, instance).problem);
  return { instance, observed };
}

/** The create that follows a replacement would take back a second one of the name, whose data no plan has shown. */
export async function refuseSecond(findings: Findings, subject: Subject): Promise<void> {
  const { desired } = subject;
  const second = await toTakeBack(findings, subject);
  if (!second) return;
  const message = `${desired.name} cannot be replaced while ${second.observed.id} bears its mark too, and the store does not know of that. Adopt it with "pawl sweep --adopt", or remove it with "pawl delete"`;
  findings.refuse(desired, { code: 'already_exists', message });
}

export async function toTakeBack(
  findings: Findings,
  { desired, kind, spec, context }: Subject,
): Promise<Existing | undefined> {
  try {
    const record = findings.proposal.records.get(desired.logicalId);
    const observed = await madeEarlier(findings.runtime, kind, context, desired, record, plainFields(spec.values));
    const made = { kind: desired.kind, applied: spec.stored, uses: [], revision: 0 };
    return observed && { observed, instance: takenBack(context, observed, made) };
  } catch (error) {
    if (!(error instanceof ProviderError) || error.problem.code !== 'already_exists') throw error;
    findings.refuse(desired, error.problem);
    return undefined;
  }
}
