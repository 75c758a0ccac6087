// What a plan says of schedules, and of the snapshots that go with a resource.

import { equal, mapSome } from '../../base/index.ts';
import { writtenSchedule } from '../../config/snapshots.ts';
import type { Action, DesiredState, Findings, PlanHook, ResourceRecord } from '../../engine/index.ts';
import { ifManaged } from '../../sdk/index.ts';
import { track, withoutGone } from './entries.ts';
import { listScheduled, subjectOf, takeBack } from './marks.ts';
import { goodOf, readSchedule, sourceOf } from './schedule.ts';
import { idsKept } from './steps.ts';

export const planSnapshots: PlanHook = async (findings, request) => {
  const { desiredStates, revision, records } = findings.proposal;
  const concerned = desiredStates.filter(
    (it) => it.revision === revision && (it.snapshots || records.get(it.logicalId)?.hasNested),
  );
  await mapSome(concerned, async (desired) => {
    const record = records.get(desired.logicalId);
    if (desired.action === 'apply') noteSchedule(findings, desired, record);
    if (record?.hasNested) await findings.noting(desired.name, () => noteFate(findings, request, desired, record));
  });
};

function noteSchedule(findings: Findings, desired: DesiredState, record: ResourceRecord | undefined): void {
  const change = findings.changes.get(desired.logicalId);
  const from = change?.action === 'create' ? undefined : writtenSchedule(record?.desired.snapshots);
  const to = writtenSchedule(desired.snapshots);
  if (equal(from, to)) return;
  const field = { field: 'snapshots', from, to };
  if (change) change.fields.push(field);
  else findings.change(desired, { action: 'update', id: record?.current?.id, fields: [field] });
}

async function noteFate(
  findings: Findings,
  request: Action,
  desired: DesiredState,
  record: ResourceRecord,
): Promise<void> {
  const { runtime, thorough, proposal } = findings;
  const { logicalId, name, action } = desired;
  const deletion = findings.deletions.get(logicalId);
  const snapshots = ifManaged(runtime.kinds.get(desired.kind))?.snapshots;
  // Intake wants only reasons to refuse.
  if (!snapshots || (!thorough && !deletion && action !== 'delete')) return;
  const entries = (await readSchedule(runtime, record.stack, logicalId))?.value.entries ?? [];
  const warn = (message: string): void => findings.warn(desired, { code: 'in_use', message });
  if (action === 'forget') {
    if (entries.length > 0) warn(`The scheduled snapshots of ${name} stay in the cloud too, and are no longer pruned`);
    return;
  }
  const source = record.current && sourceOf(runtime, record.current);
  if (action === 'apply' && !deletion) {
    const { length } = goodOf(entries, source ?? '');
    for (const message of length > 0 ? remarks(findings, desired, record, length) : []) warn(message);
    return;
  }

  const all = withoutGone(await track(runtime, entries), runtime.clock.now());
  const { instance } = deletion ?? {};
  const { installation } = findings.context(desired, instance?.place ?? { project: '', region: '' }).mark;
  const subject = instance && subjectOf(runtime, installation, record.stack, instance);
  const observed = subject && (thorough || deletion?.order) && (await findings.read(desired, subject.instance));
  if (observed) all.push(...(await takeBack(subject, observed, await listScheduled(subject), all)).found);
  const going = action === 'delete' ? all : all.filter(({ entry }) => entry.source === source);
  const references = (await idsKept(runtime, going, instance?.place)).map((id) => ({
    kind: snapshots.kind,
    id,
    scheduled: true,
  }));

  // Its disk was lost, and only the snapshots are left.
  if (!findings.changes.has(logicalId) && references.length > 0) {
    findings.change(desired, { action: 'delete', destroys_data: true, fields: [] });
    const message = `${name} has scheduled snapshots, which would be deleted. Allow it with --allow-delete or allow_delete`;
    const isAllowed = !request.type.endsWith('apply') || ('allowDelete' in request && request.allowDelete);
    if (proposal.removed.has(logicalId) && !isAllowed)
      findings.refuse(desired, { code: 'delete_not_allowed', message });
  }
  const change = findings.changes.get(logicalId);
  if (!change) return;
  if (references.length > 0) Object.assign(change, { destroys_data: true, also_deletes: references });
  if (deletion) findings.alongside.push(...references.map((it): Findings['alongside'][number] => [it, deletion]));
}

/** For a resource that stays, and has good snapshots. */
function remarks(findings: Findings, desired: DesiredState, record: ResourceRecord, count: number): string[] {
  const { name, kind, snapshots: now } = desired;
  const { snapshots: was } = record.desired;
  const change = findings.changes.get(desired.logicalId);
  const hindered = ifManaged(findings.runtime.kinds.get(kind))?.snapshots?.hinders ?? {};
  const staying = 'They are no longer pruned, and are deleted with it';
  if (change?.action === 'create') return [`The scheduled snapshots of what ${name} was are kept. ${staying}`];
  const isFewer = now && now.keep < Math.min(count, was?.keep ?? count);
  return [
    ...(was && !now ? [`The snapshots that ${name} has stay. ${staying}`] : []),
    ...(isFewer ? [`After the next snapshot of ${name}, all but the newest ${now.keep} are deleted`] : []),
    ...(change?.fields.flatMap(({ field }) => hindered[field] ?? []) ?? []),
  ];
}
