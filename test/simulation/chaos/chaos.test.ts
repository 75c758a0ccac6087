import { describe, expect, it } from 'vitest';
import { FRAGMENTS } from './fragments.ts';
import type { Plot } from './plots.ts';
import { type Options, runSeed } from './run.ts';
import { bundle, SAFEGUARDS } from './safeguards.ts';
import { Scheduler } from './scheduler.ts';
import { CALM, drawWeather, type Weather } from './weather.ts';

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

  const FOUND: Record<string, RegExp> = {
    intent: /is leaked|A second volume/,
    'token-lookup': /is leaked|A second volume/,
    'settle-window': /A second volume/,
    'mark-check': /somebody else's, and was deleted/,
    'sequence-number': /multiply/,
    comparison: /is not as it was asked for/,
    lease: /Two changing calls/,
    'look-for-marks': /doubled in silence/,
    'bound-place': /was sent with the project/,
    'secret-fingerprint': /was sent with the secret/,
    'expiry-retry': /still there, though logins work again/,
    'kept-volume': /volume .* was deleted though no request changed it/,
    'planned-delete': /whose plan did not show that/,
    'kept-by-round': /was deleted though no request changed it/,
    rename: /was deleted though no request changed it/,
    forget: /somebody else's, and was deleted/,
    'sealed-output': /A sensitive value is in clear/,
    'open-snapshot': /second snapshot/,
    'kept-snapshots': /was pruned, and only/,
    turn: /are down together/,
    trigger: /though its trigger changed/,
  };
  const WHERE: Record<string, Options> = {
    'look-for-marks': { plot: 'restore' },
    'bound-place': { plot: 'projects' },
    'secret-fingerprint': { plot: 'projects' },
    'expiry-retry': { plot: 'logins' },
    'kept-volume': { plot: 'servers', only: ['laden'] },
    'kept-by-round': { plot: 'compiled' },
    rename: { plot: 'compiled' },
    forget: { plot: 'compiled' },
    'sealed-output': { plot: 'compiled' },
    'open-snapshot': { plot: 'snapshots' },
    'kept-snapshots': { plot: 'snapshots' },
    turn: { only: ['fleet'] },
    trigger: { plot: 'compiled' },
  };
  // Only certain faults put these to work, so a seed that has few of them is not worth running.
  const WHEN: Record<string, (weather: Weather) => boolean> = {
    'settle-window': ({ landsLate, landsVeryLate, partialList }) => landsLate > 0.1 && !landsVeryLate && !partialList,
    'sequence-number': ({ doubled }) => doubled > 0.15,
    lease: ({ stallsBeforeSending }) => stallsBeforeSending > 0.1,
  };

  let mutants: Promise<{ runSeed: typeof runSeed; mutant: { without: string } }> | undefined;

  it.each(Object.keys(SAFEGUARDS))('finds the fault when the %s is taken out', async (safeguard) => {
    mutants ??= bundle(...Object.keys(SAFEGUARDS)).then(({ url, remove }) =>
      import(/* @vite-ignore */ url).finally(remove),
    );
    const weakened = await mutants;
    weakened.mutant.without = safeguard;
    const options: Options = { only: ['volumes'], plot: 'plain', ...WHERE[safeguard] };
    for (const seed of range(2000)) {
      if (WHEN[safeguard]?.(drawWeather(new Scheduler(seed))) === false) continue;
      const { faults } = await weakened.runSeed(seed, options);
      if (!FOUND[safeguard]?.test(faults[0] ?? '')) continue;
      expect((await runSeed(seed, options)).faults).toEqual([]);
      return;
    }
    expect.unreachable(`No seed noticed that the ${safeguard} is missing`);
  });
});
