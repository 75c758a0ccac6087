import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { jsonLog } from '../../infra/log.ts';
import { cliRig, volumes } from '../support/cli-rig.ts';
import { type Postgres, startLink, startPostgres } from '../support/postgres.ts';
import { contentsOf } from './backup/rig.ts';

const TOKEN = 'a-token-for-the-tests';
const APPLY = JSON.stringify({ type: 'pawl.stack.apply', data: { stack: 'web', resources: volumes(1) } });
const headers = { authorization: `Bearer ${TOKEN}` };

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.close());

/** Servers whose one sink answers only when it is told to, which keeps a step in hand. */
async function team(settings = {}) {
  const rig = await cliRig();
  const calls = [];
  const sink = createServer((incoming, outgoing) => calls.push(outgoing) && incoming.resume());
  await once(sink.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => sink.close().closeAllConnections());
  const webhook = `http://127.0.0.1:${sink.address().port}`;
  const PAWL_SINKS = JSON.stringify([{ name: 'slow', webhook, secret: TOKEN, types: 'pawl.stack.ready' }]);
  const serve = async (more = {}) => {
    const server = rig.start(['serve', '--port', '0'], {
      env: { PAWL_TOKEN: TOKEN, PAWL_SINKS, ...settings, ...more },
    });
    const [url] = await server.printed(/http:\/\/[\d.:]+/);
    const stop = () => server.interrupt().then(() => server.done);
    onTestFinished(stop);
    return { ...server, url, stop, statusOf: async (path: string) => (await fetch(url + path)).status };
  };
  const called = (times: number) => expect.poll(() => calls.length, { timeout: 50_000 }).toBe(times);
  return { ...rig, calls, called, serve };
}

test('a draining server is not ready, and finishes the step and the request that it has in hand', async () => {
  const { env, serve, calls, called } = await team();
  const server = await serve();
  expect(await (await fetch(`${server.url}/ready`)).json()).toEqual({ status: 'ready' });
  await fetch(`${server.url}/events`, { method: 'POST', headers, body: APPLY });
  await called(1);
  const slow = request(`${server.url}/events`, { method: 'POST', headers: { ...headers, expect: '100-continue' } });
  await once(slow, 'continue');

  await server.interrupt();
  expect([await server.statusOf('/ready'), await server.statusOf('/health')]).toEqual([503, 200]);
  // It stops listening while both are still in hand.
  await expect.poll(() => server.statusOf('/health').catch(() => 'refused'), { timeout: 50_000 }).toBe('refused');
  calls[0].end();
  const [answer] = await once(slow.end(APPLY), 'response');
  expect([answer.resume().statusCode, answer.headers.location]).toEqual([202, expect.stringMatching(/^\/requests\//)]);
  expect(await server.done).toMatchObject({ status: 0 });
  const waiting = (await contentsOf(env)).filter(({ type }) => type === 'message');
  expect(waiting.map(({ queue }) => queue)).toEqual(['intake']);
});

test('on PostgreSQL, another server takes over what outlasts the drain', async () => {
  const { serve, calls, called } = await team((await postgres.database()).env);
  const first = await serve({ PAWL_DRAIN_SECONDS: '0' });
  await fetch(`${first.url}/events`, { method: 'POST', headers, body: APPLY });
  await called(1);
  expect(await first.stop()).toMatchObject({ status: 0 });
  await serve();
  await called(2);
  calls[1].end();
});

test('a server is not ready while its database does not answer', async () => {
  const link = await startLink(postgres.port);
  onTestFinished(link.close);
  const server = await (await team((await postgres.database()).envOn(link.port))).serve();
  expect(await server.statusOf('/ready')).toBe(200);
  link.cut();
  expect(await server.statusOf('/ready')).toBe(503);
  link.mend();
  link.reset();
  await expect.poll(() => server.statusOf('/ready'), { timeout: 50_000 }).toBe(200);
});

test.each(['-1', 'soon', '3601'])('PAWL_DRAIN_SECONDS=%s is refused', async (PAWL_DRAIN_SECONDS) => {
  const { start } = await cliRig();
  const { status, stderr } = await start(['serve', '--port', '0'], { env: { PAWL_DRAIN_SECONDS } }).done;
  expect([status, stderr]).toEqual([2, expect.stringContaining('PAWL_DRAIN_SECONDS')]);
});

test('a log line has its priority only if it goes to the journal', () => {
  const { dev, ino } = fstatSync(2, { bigint: true });
  const lineFor = (JOURNAL_STREAM: string) => {
    let line = '';
    jsonLog({ JOURNAL_STREAM }, { write: (it) => (line = it) })('warn', 'Trouble');
    return line;
  };
  expect(lineFor(`${dev}:${ino}`)).toMatch(/^<4>\{.*"Trouble"\}\n$/);
  // A program inherits the variable even where its output is redirected.
  expect(lineFor('0:0')).toMatch(/^\{/);
});
