import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Worker, type WorkerOptions } from '../../../infra/worker/worker.ts';
import { key, manualClock, openState, storeError, wakes } from './rig.ts';

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 5 });

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

async function rig() {
  const clock = manualClock();
  const state = await openState(undefined, { clock });
  const log = vi.fn();
  const start = (options: Partial<WorkerOptions>) => {
    const stopping = new AbortController();
    const worker = new Worker({
      runtime: { worker: 'me', clock: { ...clock, gather: async () => {} }, log, hasEnded: (name) => name === 'dead' },
      queue: state.queue,
      caps: { steps: 10, requests: 2, notices: 2 },
      stopMs: 20,
      handle: async () => {},
      recover: async () => 0,
      ...options,
    });
    const done = worker.run(stopping.signal);
    done.catch(() => {});
    const stop = () => {
      stopping.abort();
      return done;
    };
    onTestFinished(() => stop().catch(() => {}));
    return { worker, done, stop };
  };
  const left = () => state.database.sql('SELECT holder, failures FROM messages').all();
  return { ...state, clock, log, start, left };
}

describe('the worker', () => {
  it('uses a last free place, though it would rather start a batch', async () => {
    const { queue, start, left } = await rig();
    await queue.send(wakes('a', 34));
    const held = gate();
    const handle = vi.fn(async () => void (handle.mock.calls.length < 32 && (await held.opened)));
    start({ handle, caps: { steps: 32, requests: 1, notices: 1 } });
    await until(() => expect(left()).toHaveLength(31));
    held.open();
  });

  it('starts what is due together in one tick, up to the cap, and gets through the rest', async () => {
    const { queue, start, left } = await rig();
    await queue.send(wakes('a', 35));
    const held = gate();
    const startedByNextTick: number[] = [];
    const handle = vi.fn(async () => {
      queueMicrotask(() => startedByNextTick.push(handle.mock.calls.length));
      await held.opened;
    });
    start({ handle });
    await until(() => expect(startedByNextTick).toEqual(Array(10).fill(10)));
    held.open();
    await until(() => expect(left()).toEqual([]));
    expect(handle).toHaveBeenCalledTimes(35);
  });

  it('needs no timer to notice its own messages, and sets one for the exact due time', async () => {
    const { queue, clock, start } = await rig();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const turns = async () => {
      for (let turn = 0; turn < 20; turn++) await new Promise((resolve) => setImmediate(resolve));
    };
    try {
      const handle = vi.fn(async () => {});
      start({ handle });
      await turns();
      await queue.send([...wakes('a', 1), ...wakes('a', 1, 17)]);
      await turns();
      expect(handle).toHaveBeenCalledTimes(1);
      clock.advance(17);
      vi.advanceTimersByTime(17);
      await turns();
      expect(handle).toHaveBeenCalledTimes(2);
    } finally {
      vi.useRealTimers();
    }
  });

  it("notices another connection's messages, and those of a worker that dies meanwhile", async () => {
    const { folder, clock, start } = await rig();
    const other = await openState(folder, { clock });
    const handle = vi.fn(async () => {});
    start({ handle, stacks: ['a'] });
    await Promise.all([other.queue.send(wakes('a', 2)), other.queue.take('dead', 'steps', 1)]);
    await until(() => expect(handle).toHaveBeenCalledTimes(2));
  });

  it('goes on provisioning while every notice hangs', async () => {
    const { queue, start } = await rig();
    await queue.send(wakes('a', 50).map((sending) => ({ ...sending, queue: 'notify' })));
    const handle = vi.fn((name) => (name === 'notify' ? gate().opened : Promise.resolve()));
    start({ handle });
    await queue.send(wakes('a', 30));
    await until(() => expect(handle.mock.calls.filter(([name]) => name === 'poll')).toHaveLength(30));
  });

  it('delivers a failing message five times, then hands it to the dead-letter function', async () => {
    const { queue, clock, start, log } = await rig();
    await queue.send(wakes('a', 1));
    const handle = vi.fn(async (name, _delivery) => {
      if (name === 'poll') throw new Error('It broke');
    });
    log.mockImplementation(() => clock.advance(60_000));
    start({ handle });
    await until(() =>
      expect(handle.mock.calls.map(([name]) => name)).toEqual([...Array(5).fill('poll'), 'dead-letter']),
    );
    expect(handle.mock.lastCall?.[1].body).toContain('It broke');
    expect(log.mock.calls.map(([level]) => level)).toEqual(['warn', 'warn', 'warn', 'warn', 'error']);
  });

  it('recovers at the start and again later, even after it failed', async () => {
    const { start, log } = await rig();
    const recover = vi.fn().mockRejectedValueOnce(new Error('A bug')).mockResolvedValue(0);
    start({ recover });
    await until(() => expect(recover.mock.calls.length).toBeGreaterThan(1));
    expect(log).toHaveBeenCalledWith('warn', expect.any(String), { reason: 'A bug' });
  });

  it('lets a running step finish after the signal, and starts no other', async () => {
    const { queue, start, left } = await rig();
    await queue.send(wakes('a', 11));
    const held = gate();
    const handle = vi.fn(() => held.opened);
    const { stop } = start({ handle, stopMs: 60_000 });
    await until(() => expect(handle).toHaveBeenCalledTimes(10));
    const stopped = stop();
    setTimeout(held.open, 10);
    await stopped;
    expect(handle).toHaveBeenCalledTimes(10);
    expect(left()).toEqual([{ holder: null, failures: 0 }]);
  });

  it('stops without a step that takes long, whose message stays its own until it finishes', async () => {
    const { queue, start, left } = await rig();
    await queue.send(wakes('a', 1));
    const held = gate();
    const handle = vi.fn(() => held.opened);
    const { stop, worker } = start({ handle });
    await until(() => expect(handle).toHaveBeenCalled());
    await stop();
    expect(left()).toEqual([{ holder: 'me', failures: 0 }]);
    held.open();
    await worker.idle();
    expect(left()).toEqual([]);
  });

  it.each(['throws', 'swallows'])('stops on a full disk that a step %s, and keeps the message', async (how) => {
    const { folder, clock, database, store, queue, start } = await rig();
    await queue.send(wakes('a', 1));
    database.sql('PRAGMA max_page_count = 20').get();
    const { done } = start({
      async handle() {
        const writing = store.put(key('large'), JSON.stringify('x'.repeat(300_000)), undefined);
        await (how === 'throws' ? writing : writing.catch(() => {}));
      },
    });
    await expect(done).rejects.toMatchObject(storeError(/is full/));
    const next = await openState(folder, { clock });
    await next.queue.reclaim('next', () => true);
    expect(await next.queue.take('next', 'steps', 9)).toMatchObject([{ failures: 0 }]);
  });
});
