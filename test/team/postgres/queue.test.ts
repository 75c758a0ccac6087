import { expect, onTestFinished, test } from 'vitest';
import { startLink } from '../../support/postgres.ts';
import { manualClock, wakes } from '../../unit/local/rig.ts';
import { openParts, until, usePostgres } from './rig.ts';

const postgres = usePostgres();
const key = { partition: 'p', id: 'i' };
const event = (stack: string) => JSON.stringify({ type: 'pawl.stack.destroy', data: { stack } });

async function rig(clauses?: string) {
  const database = await postgres.database(clauses);
  const clock = manualClock();
  const link = await startLink(postgres.port);
  onTestFinished(link.close);
  const [a, b] = [await openParts(database.envOn(link.port), clock), await openParts(database.env, clock)];
  return { ...database, a, b, clock, link };
}

test('any text is kept, in a database whose encoding has little of it', async () => {
  const { a, b } = await rig("TEMPLATE template0 ENCODING 'LATIN1' LOCALE_PROVIDER libc LOCALE 'C'");
  const text = 'a\0卷💾\\x00';
  const version = await a.store.put({ partition: text, id: text }, text, undefined);
  expect(await b.store.list(text, '', 5)).toEqual([{ key: { partition: text, id: text }, body: text, version }]);
  const bodies = [text, event(text), event('~postgres-not-a-worker')];
  for (const body of bodies) await a.queue.sendText('intake', body);
  expect((await b.queue.take(b.worker, 'requests', 5)).map(({ body }) => body).sort()).toEqual(bodies.sort());
});

test('batches that write the same items in opposite orders do not wait for each other', async () => {
  const { a, b } = await rig();
  const keys = Array.from({ length: 150 }, (_, n) => ({ partition: 'p', id: `${n}` }));
  const create = ({ store }, order) => Promise.all(order.map((it) => store.put(it, '{}', undefined)));
  const versions = await Promise.all([create(a, keys), create(b, keys.toReversed())]);
  expect(versions.flat().filter(Boolean)).toHaveLength(keys.length);
  expect([a.log.mock.calls, b.log.mock.calls]).toEqual([[], []]);
});

test('a small stack is served beside a large one, and a command takes only its own', async () => {
  const { a, b, clock } = await rig();
  await a.queue.send(wakes('large', 300));
  clock.advance(10);
  await a.queue.send([...wakes('small', 3), ...wakes('later', 1, 500)]);
  expect(await b.queue.nextDue('steps', ['later'])).toBe(clock.now() + 500);
  expect(await b.queue.take(b.worker, 'steps', 10, ['later', 'absent'])).toEqual([]);
  const taken = await a.queue.take(a.worker, 'steps', 16, undefined, 8);
  expect(taken.map(({ stack }) => stack)).toEqual([...Array(8).fill('large'), ...Array(3).fill('small')]);
  expect(await b.queue.backlog()).toEqual([{ queue: 'poll', count: 292, oldest: clock.now() - 10 }]);
  const rest = await Promise.all([a, b].map(({ queue, worker }) => queue.take(worker, 'steps', 200, ['large'])));
  expect([rest.flat().length, new Set(rest.flat().map(({ row }) => row)).size]).toEqual([292, 292]);
});

test('what a worker holds or has published is its own until it ends', async () => {
  const { a, b } = await rig();
  await a.queue.sendText('intake', event('web'), a.worker);
  await a.queue.send(wakes('web', 1));
  await a.queue.take(a.worker, 'steps', 1);
  const takeOver = async () => {
    await b.queue.reclaim(b.worker);
    return [...(await b.queue.take(b.worker, 'requests', 5)), ...(await b.queue.take(b.worker, 'steps', 5))];
  };
  expect([await takeOver(), b.presence.hasEnded(a.worker), b.presence.isAlone()]).toEqual([[], false, false]);
  await a.presence.leave();
  expect(await takeOver()).toMatchObject([
    { queue: 'intake', stack: 'web' },
    { queue: 'poll', failures: 0, deaths: 1 },
  ]);
  expect([b.presence.hasEnded(a.worker), b.presence.isAlone()]).toEqual([true, true]);
});

test('the fifth failure makes a dead letter, and one that met an outage is not counted', async () => {
  const { a, clock, link } = await rig();
  await a.queue.send(wakes('web', 1));
  const failOnce = async (during = async () => {}) => {
    clock.advance(60_000);
    await a.queue.reclaim(a.worker);
    const [message] = await a.queue.take(a.worker, 'steps', 1);
    await during();
    return [message.failures, await a.queue.fail(message, 'broken')];
  };
  for (const failures of [0, 1, 2, 3]) expect(await failOnce()).toEqual([failures, 'again']);
  const outage = async () => {
    link.reset();
    await a.store.get(key);
  };
  expect(await failOnce(outage)).toEqual([4, 'again']);
  expect(await failOnce()).toEqual([4, 'dead']);
  const [letter] = await a.queue.take(a.worker, 'requests', 5);
  expect(JSON.parse(letter.body)).toMatchObject({
    queue: 'poll',
    reason: '5 deliveries failed, the last with: broken',
  });
  expect(await a.queue.nextDue('steps')).toBe(Number.POSITIVE_INFINITY);
});

test('a message whose taking got no answer is freed', async () => {
  const { a, link, sql } = await rig();
  await a.queue.send(wakes('web', 1));
  link.loseAnswers();
  const taking = a.queue.take(a.worker, 'steps', 1);
  await until(async () => expect(await sql('SELECT state FROM pawl_queue.job')).toEqual([{ state: 'active' }]));
  link.reset();
  expect(await taking).toEqual([]);
  await a.queue.reclaim(a.worker);
  expect(await a.queue.take(a.worker, 'steps', 1)).toMatchObject([{ failures: 0, deaths: 0 }]);
});

test.each([false, true])('a write whose answer was lost is never said to have lost (overwritten: %s)', async (over) => {
  const { a, b, link } = await rig();
  link.loseAnswers();
  const writing = a.store.put(key, '1', undefined).catch((error) => error.message);
  await until(async () => expect(await b.store.get(key)).toBeDefined());
  const { version } = await b.store.get(key);
  if (over) await b.store.put(key, '2', version);
  link.reset();
  expect(await writing).toEqual(over ? expect.stringContaining('may have been stored') : version);
});

test.each(['~sweep', '~check', '~0a1b'])("Pawl's own stack %s is not taken for a worker's lane", async (stack) => {
  const { a, b } = await rig();
  await a.queue.send([1, 2].map((seq) => ({ queue: 'poll', message: { format: 2, type: 'wake', stack, seq } })));
  expect(await b.queue.take(b.worker, 'steps', 1)).toMatchObject([{ stack }]);
  expect(await b.queue.take(b.worker, 'steps', 1, [stack])).toMatchObject([{ stack }]);
});
