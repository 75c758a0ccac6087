import { describe, expect, it } from 'vitest';
import { FRAGMENTS } from './fragments.ts';
import type { Plot } from './plots.ts';
import { runSeed } from './run.ts';
import { CALM } from './weather.ts';

const range = (count: number) => Array.from({ length: count }, (_, seed) => seed);

describe('the simulation', { timeout: 300_000 }, () => {
  it('finds no fault in a quick batch, which meets every kind of fault', async () => {
    // The simulator bends lists by itself, and keeps no count.
    const unmet = new Set(Object.keys(CALM).filter((fault) => !fault.endsWith('List')));
    for (let seed = 0; seed < 60 || (unmet.size > 0 && seed < 200); seed++) {
      const run = await runSeed(seed);
      expect(run.faults, `npm run chaos -- --seed ${seed}`).toEqual([]);
      for (const fault of Object.keys(run.met)) unmet.delete(fault);
    }
    expect([...unmet]).toEqual([]);
  });

  it.each(Object.keys(FRAGMENTS))('finds no fault with %s', async (fragment) => {
    for (const seed of range(2)) {
      const { faults } = await runSeed(seed, { only: [fragment] });
      expect(faults, `npm run chaos -- --only ${fragment} --seed ${seed}`).toEqual([]);
    }
  });

  it('finds no fault with sweeps and an expiry in every run', async () => {
    for (const seed of range(8)) {
      const { faults } = await runSeed(seed, { only: ['volumes'], cleanup: true });
      expect(faults, `npm run chaos -- --only volumes --cleanup --seed ${seed}`).toEqual([]);
    }
  });

  const MET = {
    restore: ['storeLost', 'storeRestored', 'backupAtWork', 'lostAtWork', 'adopted'],
    servers: ['serverShelved', 'serverSuspended', 'serverBroken', 'destroyedUnmended'],
    projects: ['boundBySender', 'boundByIntake', 'stepDeclined', 'movedOver'],
    logins: ['lockedOut', 'lockedOutForGood', 'loginRefused', 'expiryRetried', 'expiryAlert'],
    snapshots: ['snapshotPruned', 'snapshotFailed', 'snapshotAlert', 'destroyedWithSnapshots'],
    targets: ['targetedApply', 'targetedDestroy', 'replaceAsked'],
    compiled: ['computed', 'sealed', 'createFirst', 'renamed', 'round', 'forgotten', 'destroyedWithoutKey'],
  };

  it.each(Object.keys(MET))('finds no fault in the plot %s, which meets all of its own', async (plot) => {
    const only = plot === 'servers' ? 'laden' : 'volumes';
    const unmet = new Set(MET[plot]);
    for (let seed = 0; unmet.size > 0 && seed < 60; seed++) {
      const run = await runSeed(seed, { only: [only], plot: plot as Plot });
      expect(run.faults, `npm run chaos -- --only ${only} --plot ${plot} --seed ${seed}`).toEqual([]);
      for (const fault of Object.keys(run.met)) unmet.delete(fault);
    }
    expect([...unmet]).toEqual([]);
  });

  it('has no resource name in two fragments', () => {
    const names = Object.values(FRAGMENTS).flatMap((fragment) => Object.keys(fragment((first) => first, 'main')));
    expect(names.filter((name, at) => names.indexOf(name) !== at)).toEqual([]);
  });

  it('replays a seed exactly', async () => {
    const [first, again, other] = [
      await runSeed(7, { trace: true }),
      await runSeed(7, { trace: true }),
      await runSeed(8),
    ];
    expect(again).toEqual(first);
    expect(other.fingerprint).not.toBe(first.fingerprint);
  });
});
