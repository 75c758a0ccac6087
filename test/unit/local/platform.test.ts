import { existsSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import * as z from 'zod';
import { handle } from '../../../functions/index.ts';
import { serveHttp } from '../../../infra/local/http.ts';
import type { SqliteQueue } from '../../../infra/local/queue.ts';
import { openPlatform } from '../../../infra/platform.ts';
import { deliveryOf } from '../../../infra/worker/queue.ts';
import { deadLetters } from '../../../shared/engine/runtime/tables.ts';
import { listStacks, stackStatus } from '../../../shared/engine/stack/status.ts';
import { stateFolder } from './rig.ts';

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** A kind whose cloud is a map, and is ready at once. */
function thingKind() {
  const things = new Map();
  const kind = {
    name: 'test.thing',
    description: 'A thing.',
    outputs: { id: 'Its id.' },
    schema: z.strictObject({}),
    fields: {},
    identity: 'token',
    locate: async () => ({ project: 'p', region: 'r' }),
    async create({ beforeChange, mark }) {
      await beforeChange();
      const id = mark.token;
      things.set(id, { id, state: 'ready', status: 'ready', mark, fields: {}, outputs: { id }, raw: {} });
      return { id };
    },
    find: async () => [...things.values()],
    read: async (_context, id) => things.get(id),
    async delete({ beforeChange }, { id }) {
      await beforeChange();
      things.delete(id);
      return {};
    },
  };
  return { things, kind };
}

async function open(PAWL_STATE: string, kind = thingKind().kind) {
  const env = { PAWL_STATE, PAWL_TOKEN: 't', PAWL_CHAT_OPERATORS: 'ann', PAWL_POLL_SECONDS: '0.01' };
  const platform = await openPlatform(env, { log: () => {} });
  onTestFinished(() => platform.close());
  platform.runtime.kinds = new Map([[kind.name, kind]]);
  const work = (stacks?: string[]) => platform.work(new AbortController().signal, { stacks });
  const reaches = (stack: string, phase: string) =>
    until(async () => expect((await stackStatus(platform.runtime, stack))?.phase).toBe(phase));
  return { platform, work, reaches };
}

const apply = (stack: string, count = 1) =>
  JSON.stringify({
    type: 'pawl.stack.apply',
    data: { stack, resources: { a: { kind: 'test.thing', count, spec: {} } } },
  });

describe('opening a platform', () => {
  it.each([
    [{ PAWL_PLATFORM: 'azure' }, /PAWL_PLATFORM is "azure".*local/],
    [{ PAWL_CONCURRENCY: '0' }, /PAWL_CONCURRENCY is "0"/],
    [{ PAWL_CONCURRENCY: 'many' }, /from 1 to 10000/],
  ])('refuses %j, and creates nothing', async (env, message) => {
    const PAWL_STATE = stateFolder();
    await expect(openPlatform({ ...env, PAWL_STATE })).rejects.toThrow(message);
    expect(existsSync(PAWL_STATE)).toBe(false);
  });

  it('to read finds no stacks where there is no state, and leaves none', async () => {
    const PAWL_STATE = stateFolder();
    const platform = await openPlatform({ PAWL_STATE }, { readOnly: true });
    expect(await listStacks(platform.runtime)).toEqual([]);
    await platform.close();
    expect(existsSync(PAWL_STATE)).toBe(false);
  });
});

describe('the local platform with the real functions', () => {
  it('takes a stack from an HTTP event to ready and back, past a message that cannot be read', async () => {
    const { things, kind } = thingKind();
    const { platform, work, reaches } = await open(stateFolder(), kind);
    const server = await serveHttp(platform, { port: 0 });
    onTestFinished(() => server.close());
    const call = async (path: string, body?: string) => {
      const headers = { authorization: 'Bearer t', connection: 'close' };
      return (await fetch(server.url + path, { method: body ? 'POST' : 'GET', headers, body })).json();
    };
    await platform.publish('not JSON');
    const working = work();

    await call('/events', apply('web', 20));
    await reaches('web', 'ready');
    expect(things.size).toBe(20);
    expect(await call('/stacks')).toMatchObject({ stacks: [{ stack: 'web', phase: 'ready' }] });
    expect(await call('/stacks/web')).toEqual(await stackStatus(platform.runtime, 'web'));
    expect(await deadLetters(platform.runtime).all()).toMatchObject([{ queue: 'intake', body: 'not JSON' }]);

    await call('/events', '{"type":"pawl.stack.destroy","data":{"stack":"web"}}');
    await reaches('web', 'destroyed');
    expect(things.size).toBe(0);
    await platform.close();
    await expect(working).resolves.toBeUndefined();
  });

  it("works on its own stack and its own event by id, and leaves another process's alone", async () => {
    const folder = stateFolder();
    const [mine, theirs] = [thingKind(), thingKind()];
    const [a, b] = [await open(folder, mine.kind), await open(folder, theirs.kind)];
    const deleteById = (id: string) =>
      JSON.stringify({ type: 'pawl.resource.delete', data: { kind: 'test.thing', id } });
    await b.platform.publish(apply('theirs'));
    await b.platform.publish(deleteById('stranger'));
    await a.platform.publish(apply('mine'));
    void a.work(['mine']);
    await a.reaches('mine', 'ready');
    await a.platform.publish(deleteById([...mine.things.keys()][0]));
    await until(() => expect(mine.things.size).toBe(0));
    expect(await a.platform.runtime.store.list('stacks', '', 9)).toMatchObject([{ key: { id: 'mine' } }]);

    void b.work(['theirs']);
    await b.reaches('theirs', 'ready');
    expect([mine.things.size, theirs.things.size]).toEqual([0, 1]);
  });

  it('leaves a chat command, and then its event, to the server that was asked', async () => {
    const folder = stateFolder();
    const [asked, other] = [(await open(folder)).platform, (await open(folder)).platform];
    const take = ({ runtime }: typeof asked) => (runtime.queue as SqliteQueue).take(runtime.worker, 'requests', 9);
    const server = await serveHttp(asked, { port: 0 });
    onTestFinished(() => server.close());
    const headers = { authorization: 'Bearer t', connection: 'close' };
    await fetch(`${server.url}/chat/commands`, { method: 'POST', headers, body: '{"text":"sweep","user":"ann"}' });

    expect(await take(other)).toEqual([]);
    const commands = await take(asked);
    expect(commands).toMatchObject([{ queue: 'chat' }]);
    await handle(asked.runtime, 'chat', deliveryOf(commands[0]));
    expect(await take(other)).toEqual([]);
    expect(await take(asked)).toMatchObject([{ queue: 'intake' }]);
  });

  it('has not ended while a call outlasts its closing, and then another carries on', async () => {
    const folder = stateFolder();
    const { things, kind } = thingKind();
    let answer: (() => void) | undefined;
    const slow = {
      ...kind,
      create: (context) =>
        kind.create(context).then((sent) => new Promise((resolve) => (answer = () => resolve(sent)))),
    };
    const [first, second] = [await open(folder, slow), await open(folder, kind)];
    await first.platform.publish(apply('web'));
    void first.work();
    await until(() => expect(answer).toBeDefined());
    void second.work();
    await first.platform.close();
    expect(second.platform.runtime.hasEnded(first.platform.runtime.worker)).toBe(false);
    answer?.();
    await second.reaches('web', 'ready');
    expect(things.size).toBe(1);
  });
});
