import { describe, expect, it, vi } from 'vitest';
import type { Taken } from '../../../infra/worker/queue.ts';
import { stackOfText } from '../../../infra/worker/routing.ts';
import { deadLetterSchema } from '../../../shared/engine/model/message.ts';
import { manualClock, openState, wakes } from './rig.ts';

async function open() {
  const clock = manualClock();
  return { clock, ...(await openState(undefined, { clock })) };
}

function countByStack(taken: Taken[]) {
  const counts: Record<string, number> = {};
  for (const { stack } of taken) counts[stack] = (counts[stack] ?? 0) + 1;
  return counts;
}

describe('taking', () => {
  it('gives a small stack its share at once, behind a huge one, and fills the batch', async () => {
    const { queue, clock } = await open();
    await queue.send(wakes('huge', 2000));
    clock.advance(1000);
    await queue.send([...wakes('small', 3), ...wakes('medium', 100)]);
    const counts = countByStack(await queue.take('w', 'steps', 31));
    expect(counts).toEqual({ huge: 14, medium: 14, small: 3 });
  });

  it('serves a few stacks a batch each, and the others next', async () => {
    const { queue } = await open();
    await queue.send(['a', 'b', 'c', 'd'].flatMap((stack) => wakes(stack, 20)));
    const take = async () => countByStack(await queue.take('w', 'steps', 16, undefined, 8));
    expect([await take(), await take(), await take()]).toEqual([
      { a: 8, b: 8 },
      { c: 8, d: 8 },
      { a: 8, b: 8 },
    ]);
  });

  it('goes round the stacks when there is room for only one message', async () => {
    const { queue } = await open();
    await queue.send([...wakes('a', 5), ...wakes('b', 5), ...wakes('c', 1)]);
    let order = '';
    for (let turn = 0; turn < 7; turn++) order += (await queue.take('w', 'steps', 1))[0]?.stack;
    expect(order).toBe('abcabab');
  });

  it("takes a stack's earliest due first, and knows when the next is", async () => {
    const { queue, clock } = await open();
    const start = clock.now();
    await queue.send([900, 100, 500].map((delayMs) => ({ queue: 'poll', message: { stack: 'a', delayMs }, delayMs })));
    expect(await queue.nextDue('steps')).toBe(start + 100);
    clock.advance(500);
    expect((await queue.take('w', 'steps', 1))[0]?.body).toContain('100');
    expect(await queue.take('w', 'steps', 9)).toHaveLength(1);
    expect(await queue.nextDue('steps')).toBe(start + 900);
    clock.advance(400);
    await queue.take('w', 'steps', 9);
    expect(await queue.nextDue('steps')).toBe(Number.POSITIVE_INFINITY);
  });

  it('leaves other stacks, and messages of none, to a worker without a filter', async () => {
    const { queue } = await open();
    await queue.send([...wakes('mine', 2), ...wakes('theirs', 2), { queue: 'poll', message: {} }]);
    expect(await queue.take('w', 'steps', 10, [])).toEqual([]);
    expect(countByStack(await queue.take('w', 'steps', 10, ['mine']))).toEqual({ mine: 2 });
    expect(await queue.nextDue('steps', ['mine'])).toBe(Number.POSITIVE_INFINITY);
    expect(countByStack(await queue.take('w', 'steps', 10))).toEqual({ theirs: 2, '': 1 });
  });

  it('scans no table, so a long queue does not slow it', async () => {
    const { queue, database } = await open();
    await queue.send(wakes('a', 3));
    const used = vi.spyOn(database, 'sql');
    await queue.take('w', 'steps', 1, ['a']);
    await queue.acknowledge((await queue.take('w', 'steps', 1))[0] as Taken);
    await queue.reclaim('other', () => true);
    const plans = [...new Set(used.mock.calls.map(([text]) => text))].flatMap((text) =>
      database
        .sql<{ detail: string }>(`EXPLAIN QUERY PLAN ${text}`)
        .all(...[...text.matchAll(/\?/g)].map(() => '1'))
        .map(({ detail }) => (text.includes('json_each') && detail.includes('TEMP B-TREE') ? '' : detail)),
    );
    expect(plans.join()).toContain('messages_waiting');
    expect(plans.join()).toContain('(pool=? AND stack=?)');
    expect(plans.filter((plan) => /SCAN (messages|lanes)|TEMP B-TREE/.test(plan))).toEqual([]);
  });

  it.each([
    ['a wake', '{"format":2,"stack":"a"}', 'a'],
    ['an event', '{"type":"pawl.stack.destroy","data":{"stack":"a"}}', 'a'],
    ['an event with a byte-order mark', '\ufeff{"data":{"stack":"a"}}', 'a'],
    ['a notice', '{"event":{"data":{"stack":"a"}}}', 'a'],
    ['a dead letter', JSON.stringify({ queue: 'poll', body: '{"stack":"a"}' }), 'a'],
    ['an event by id', '{"data":{"kind":"k","id":"1"}}', ''],
    ['a stack that is not text', '{"stack":{"a":1}}', ''],
    ['what is not JSON', '{', ''],
  ])('finds the stack of %s', (_, text, stack) => {
    expect(stackOfText(text)).toBe(stack);
  });
});

describe('failures', () => {
  it('backs off, and makes a dead letter of the fifth', async () => {
    const { queue, clock } = await open();
    const queuedAt = clock.now();
    await queue.send(wakes('a', 1));
    const failOnce = async () => queue.fail((await queue.take('w', 'steps', 1))[0] as Taken, 'It broke');
    for (const longest of [500, 2000, 8000, 32_000]) {
      expect(await failOnce()).toBe('again');
      clock.advance(longest * 0.7);
      expect(await queue.take('w', 'steps', 1)).toEqual([]);
      clock.advance(longest * 0.3);
    }
    expect(await failOnce()).toBe('dead');
    expect(await queue.nextDue('steps')).toBe(Number.POSITIVE_INFINITY);
    const [letter] = await queue.take('w', 'requests', 9, ['a']);
    expect(letter?.queue).toBe('dead-letter');
    expect(deadLetterSchema.parse(JSON.parse(letter?.body as string))).toEqual({
      format: 2,
      type: 'dead-letter',
      queue: 'poll',
      body: '{"format":2,"stack":"a","seq":0}',
      reason: '5 deliveries failed, the last with: It broke',
      messageId: `${queuedAt.toString(36)}-1`,
      queuedAt,
    });
  });

  it('never drops or wraps a dead letter', async () => {
    const { queue, clock } = await open();
    await queue.sendText('dead-letter', 'as it was');
    for (let round = 0; round < 60; round++) {
      const taken = await queue.take('w', 'requests', 9);
      expect(taken).toMatchObject([{ body: 'as it was' }]);
      if (round % 2) await queue.fail(taken[0] as Taken, 'No');
      else await queue.reclaim('other', () => true);
      clock.advance(5 * 60_000);
    }
  });
});

describe('held messages', () => {
  it('stay with a living worker, and leave a dead one at once', async () => {
    const { queue } = await open();
    await queue.send(wakes('a', 3));
    await queue.take('living', 'steps', 1);
    await queue.take('dead', 'steps', 2);
    await queue.reclaim('me', (worker) => worker === 'dead');
    expect(await queue.take('me', 'steps', 9)).toMatchObject([{ failures: 0 }, { failures: 0 }]);
  });

  it('outlive many kills, but not without end', async () => {
    const { queue, clock } = await open();
    await queue.send(wakes('a', 1));
    for (let kills = 0; kills < 25; kills++) {
      expect(await queue.take('killed', 'steps', 1)).toMatchObject([{ failures: 0 }]);
      await queue.reclaim('me', () => true);
      clock.advance(2000);
    }
    expect(await queue.take('me', 'steps', 1)).toEqual([]);
    expect((await queue.take('me', 'requests', 1))[0]?.body).toContain('25 workers ended');
  });

  it('leave a suspended worker after five minutes, which then has no say over them', async () => {
    const { queue, clock } = await open();
    await queue.send(wakes('a', 1));
    const stale = (await queue.take('suspended', 'steps', 1))[0] as Taken;
    clock.advance(5 * 60_000);
    await queue.reclaim('me', () => false);
    expect(await queue.take('me', 'steps', 1)).toHaveLength(1);
    await queue.fail({ ...stale, failures: 4 }, 'Late');
    await queue.fail(stale, 'Late');
    await queue.acknowledge(stale);
    await queue.reclaim('next', (worker) => worker === 'me');
    expect(await queue.take('me', 'steps', 9)).toMatchObject([{ failures: 0, deaths: 1 }]);
    expect(await queue.take('me', 'requests', 9)).toEqual([]);
  });
});
