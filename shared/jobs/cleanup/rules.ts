import { DAY, digest, HOUR } from '../../base/index.ts';
import type { Policy, Rules, Traits } from './policy.ts';
import type { Run } from './records.ts';
import { ORPHANS } from './records.ts';

/** A policy, or the treatment of orphans, with its defaults filled in. */
export interface Rule {
  name: string;
  /** Missing for orphans, which may be of any kind. */
  kind?: string;
  region?: string;
  /** Changes with what it matches, so that an edited policy announces its findings afresh. */
  key: string;
  match: Policy['match'] & { older_than: number };
  exempt: Traits[];
  deletes: boolean;
  graceMs: number;
  max: number;
  snapshotTtlMs?: number;
}

export function rulesOf({ policies = [], orphans = {} }: Rules): Rule[] {
  const all: (Omit<Policy, 'kind'> & { kind?: string })[] = [
    ...policies,
    { ...orphans, name: ORPHANS, match: { older_than: orphans.older_than } },
  ];
  return all.map(
    ({ name, kind, region, match, exempt = [], action, grace = DAY, max = 100, snapshot, snapshot_ttl }) => ({
      name,
      kind,
      region,
      key: digest(name, kind, JSON.stringify(match)).slice(0, 12),
      match: { ...match, older_than: match.older_than ?? HOUR },
      exempt: [exempt].flat(),
      deletes: action === 'delete',
      graceMs: grace,
      max,
      snapshotTtlMs: snapshot ? (snapshot_ttl ?? 30 * DAY) : undefined,
    }),
  );
}

/** Why a rule that deletes may not do so in this run. */
export function whyStopped(run: Run, { name, deletes, max }: Rule): string | undefined {
  if (!deletes) return undefined;
  const { matches = 0, stopped } = run.tallies[name] ?? {};
  if (run.isPartial) return 'A read failed, so nothing is deleted';
  if (stopped) return stopped;
  if (run.hold) return 'Cleanup is on hold, so nothing is deleted';
  return matches > max ? `${matches} match, which is more than max (${max}), so none is deleted` : undefined;
}
