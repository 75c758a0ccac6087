// Why a request needs approval: what it would delete or take down, now or through a setting.

import { durationText } from '../../base/index.ts';
import {
  type Action,
  type DesiredState,
  expiryOf,
  lifeFor,
  type Plan,
  type PlannedChange,
  type Proposal,
  type Request,
} from '../../engine/index.ts';
import { takesDiskAlong } from './disks.ts';

/** The words, and the resources that they are about. */
export interface Reason {
  what: string;
  names: string[];
}

const MOST_NAMED = 5;
const LONGEST_NAME = 200;

const VERBS: Record<string, string> = {
  delete: 'deletes',
  replace: 'replaces',
  rebuild: 'rebuilds',
  restart: 'restarts',
  forget: 'stops managing',
};

/** These act on a resource even where their plan has no change to show. */
const OUTRIGHT: Partial<Record<Action['type'], string>> = {
  'resource.delete': 'deletes',
  'resource.detach': 'detaches',
  'resource.forget': 'stops managing',
};

const verbFor = ({ action, disruption }: PlannedChange): string | undefined => VERBS[disruption ?? action];

export const needsApproval = (change: PlannedChange): boolean => verbFor(change) !== undefined;

export function changeReasons({ changes }: Plan): Reason[] {
  return Object.values(VERBS).flatMap((verb) =>
    about(
      `It ${verb}`,
      changes.flatMap((change) => (verbFor(change) === verb ? change.resource : [])),
    ),
  );
}

/** Empty if the request only creates and updates. */
export function reasonsFor(request: Request, plan: Plan, proposal: Proposal, now: number): Reason[] {
  const { action } = request;
  const changing = changeReasons(plan);
  const what = OUTRIGHT[action.type] && `It ${OUTRIGHT[action.type]}`;
  if (what && 'target' in action && !changing.some((reason) => reason.what === what))
    changing.unshift({ what, names: ['id' in action.target ? action.target.id : action.target.name] });
  return [...changing, ...resourceReasons(proposal), ...stackReasons(request, plan, proposal, now)];
}

function resourceReasons({ before, desiredStates, revision, records }: Proposal): Reason[] {
  const earlier = new Map(before.map((desired) => [desired.logicalId, desired]));
  const asked = desiredStates.filter((it) => it.revision === revision && it.action === 'apply' && !it.lookup);
  const named = (test: (desired: DesiredState, was: DesiredState | undefined) => unknown): string[] =>
    asked.filter((desired) => test(desired, earlier.get(desired.logicalId))).map(({ name }) => name);
  const prunesSooner = ({ snapshots, logicalId }: DesiredState, was: DesiredState | undefined): boolean => {
    if (!snapshots) return false;
    // A schedule that was taken off has left its snapshots, and a new one prunes them.
    if (!was?.snapshots) return records.get(logicalId)?.hasNested === true;
    return snapshots.keep < was.snapshots.keep || snapshots.everyMs < was.snapshots.everyMs;
  };
  return [
    ...about(
      'It lifts the protection of',
      named((desired, was) => was?.protect && !desired.protect),
    ),
    ...about('It prunes snapshots sooner, of', named(prunesSooner)),
  ];
}

function stackReasons(
  request: Request,
  { changes }: Plan,
  { previous, desiredStates }: Proposal,
  now: number,
): Reason[] {
  const { action } = request;
  const live = previous?.destroy === false ? previous : undefined;
  // A live stack keeps its settings through a request for a part of it.
  const manifest = action.type === 'stack.apply' && !(live && action.targets) ? action.manifest : undefined;
  const today = (live && expiryOf(live)) ?? Number.POSITIVE_INFINITY;
  const asked = manifest ? now + (manifest.ttlMs ?? Number.POSITIVE_INFINITY) : today;
  const end = Math.min(asked, lifeFor(request, previous, now)?.until ?? asked);
  const wanted = new Map(desiredStates.flatMap((it) => (it.action === 'apply' ? [[it.name, it]] : [])));
  const expiring = (test: (change: PlannedChange) => boolean): string[] =>
    Number.isFinite(end) ? changes.filter(test).map(({ resource }) => resource) : [];
  const settings = [
    live && end < today && `It has the stack destroyed sooner, by a ttl of ${durationText(manifest?.ttlMs ?? 0)}`,
    manifest?.drift === 'mend' &&
      live?.drift !== 'mend' &&
      'It sets "drift: mend", with which a sweep may replace or restart resources',
  ];
  return [
    ...settings.flatMap((what) => (what ? { what, names: [] } : [])),
    ...about(
      'The stack expires, which deletes what it imports:',
      expiring((it) => it.action === 'import'),
    ),
    ...about(
      'The stack expires, which deletes an existing disk of',
      expiring((it) => takesDiskAlong(it, wanted)),
    ),
  ];
}

function about(what: string, names: string[]): Reason[] {
  return names.length > 0 ? [{ what, names }] : [];
}

export function inWords({ what, names }: Reason): string {
  const shown = names.slice(0, MOST_NAMED).map((name) => name.slice(0, LONGEST_NAME));
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  return `${what} ${shown.join(', ')}${more}`.trim();
}
