// Sealing, triggers and create_before_destroy, with the worker killed at one write after another and every message doubled.

import { expect, it } from 'vitest';
import {
  allowing,
  box,
  compiled,
  computed,
  disk,
  killAt,
  ref,
  sealed,
  startKeyed,
} from '../simulation/engine/compiled.ts';

const triggered = { dependencies: ['a'], replaceTriggers: [{ resource: 'a', path: ['description'] }] };
const stack = (word: string, more: object) =>
  allowing(
    compiled([
      disk('a', { description: sealed(`horse ${word}`) }),
      box({ user_data: sealed('horse'), metadata: { key: computed('upper($0)', 'a.description') } }, more),
      disk('b', { name: ref('box') }, { replaceTriggers: [{ resource: 'box' }] }),
    ]),
  );

it.each([
  ['last', triggered],
  ['first', { ...triggered, createFirst: true }],
])('one change makes one successor, which comes %s', { timeout: 300_000 }, async (order, more) => {
  let write = 1;
  for (let hasKilled = true; hasKilled; write += 3) {
    const { pawl, servers, volumes, changes, everything } = startKeyed();
    await pawl.apply(stack('one', more));
    const before = changes().length;
    const wasKilled = killAt(pawl, write, write % 2 === 0);
    const { phase, resources } = await pawl.apply(stack('two', more));
    hasKilled = wasKilled();

    const calls = changes()
      .slice(before)
      .filter(({ method, status }) => method !== 'PUT' && status < 300)
      .map(({ method, path }) => `${method} ${/servers|volumes/.exec(path)}`);
    const ofServers = calls.filter((call) => call.endsWith('servers'));
    expect({
      write,
      phase,
      calls: [...new Set(ofServers)],
      creates: calls.filter((it) => it.startsWith('POST')),
    }).toEqual({
      write,
      phase: 'ready',
      calls: order === 'first' ? ['POST servers', 'DELETE servers'] : ['DELETE servers', 'POST servers'],
      creates: ['POST servers', 'POST volumes'],
    });
    expect(servers().map(({ id, metadata }) => [id, metadata.key])).toEqual([[resources.box.id, 'HORSE TWO']]);
    expect(volumes().map(({ name }) => name)).toEqual(['shop-a', resources.box.id]);
    expect((await pawl.plan(stack('two', more))).changes).toEqual([]);
    expect(everything()).not.toMatch(/horse/i);
  }
  expect(write).toBeGreaterThan(20);
});
