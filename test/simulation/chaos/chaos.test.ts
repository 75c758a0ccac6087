import { describe, expect, it } from 'vitest';
import { FRAGMENTS } from './fragments.ts';
import { runSeed } from './run.ts';
import { bundle, SAFEGUARDS } from './safeguards.ts';
import { CALM } from './weather.ts';

const range = (count: number) => Array.from({ length: count }, (_, seed) => seed);

describe('the simulation', { timeout: 300_000 }, () => {
  it('finds no fault in a quick batch, which meets every kind of fault', async () => {
    const met = new Set<string>();
    for (const seed of range(120)) {
      const run = await runSeed(seed);
      expect(run.faults, `npm run chaos -- --seed ${seed}`).toEqual([]);
      for (const fault of Object.keys(run.met)) met.add(fault);
    }
    // The simulator bends lists by itself, and keeps no count.
    const counted = Object.keys(CALM).filter((fault) => !fault.endsWith('List'));
    expect([...met]).toEqual(expect.arrayContaining(counted));
  });

  it.each(Object.keys(FRAGMENTS))('finds no fault with %s', async (fragment) => {
    for (const seed of range(2)) {
      const { faults } = await runSeed(seed, { only: [fragment] });
      expect(faults, `npm run chaos -- --only ${fragment} --seed ${seed}`).toEqual([]);
    }
  });

  it('finds no fault with sweeps and an expiry in every run', async () => {
    for (const seed of range(12)) {
      const { faults } = await runSeed(seed, { only: ['volumes'], cleanup: true });
      expect(faults, `npm run chaos -- --only volumes --cleanup --seed ${seed}`).toEqual([]);
    }
  });

  it.each([
    ['two calls that set out together', 76902],
    ['an upload, which checks its lease twice', 507],
  ])('books each call to its own record: %s', async (_, seed) => {
    expect((await runSeed(seed)).faults).toEqual([]);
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
  };

  it.each(Object.keys(SAFEGUARDS))('finds the fault when the %s is taken out', async (safeguard) => {
    const { url, remove } = await bundle(safeguard);
    const weakened = await import(/* @vite-ignore */ url).finally(remove);
    const options = { only: ['volumes'] };
    for (const seed of range(2000)) {
      const { faults } = await weakened.runSeed(seed, options);
      if (!FOUND[safeguard]?.test(faults[0] ?? '')) continue;
      expect((await runSeed(seed, options)).faults).toEqual([]);
      return;
    }
    expect.unreachable(`No seed noticed that the ${safeguard} is missing`);
  });
});
