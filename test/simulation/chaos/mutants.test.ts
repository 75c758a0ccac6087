import { describe, expect, it } from 'vitest';
import { type Options, runSeed } from './run.ts';
import { bundle, SAFEGUARDS } from './safeguards.ts';
import { Scheduler } from './scheduler.ts';
import { drawWeather, type Weather } from './weather.ts';

describe('the simulation', { timeout: 300_000 }, () => {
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
    for (let seed = 0; seed < 2000; seed++) {
      if (WHEN[safeguard]?.(drawWeather(new Scheduler(seed))) === false) continue;
      const { faults } = await weakened.runSeed(seed, options);
      if (!FOUND[safeguard]?.test(faults[0] ?? '')) continue;
      expect((await runSeed(seed, options)).faults).toEqual([]);
      return;
    }
    expect.unreachable(`No seed noticed that the ${safeguard} is missing`);
  });
});
