// Two built servers on one database. The tests mostly wait for real time-outs, so they run side by side.

import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startSimulator } from '../../../infra/simulator/server.ts';
import { runInline, startCli } from '../../support/cli.ts';
import { volumes } from '../../support/cli-rig.ts';
import { PASSWORD, startLink, startPostgres } from '../../support/postgres.ts';
import { until } from './rig.ts';

const TOKEN = 't'.repeat(32);
const STACKS = ['a', 'b', 'c', 'd'];
const EACH = 5;
/** Longer than every time-out. Set it for a longer one. */
const CUT_MS = Number(process.env.PAWL_TEST_CUT_SECONDS ?? 11) * 1000;

async function rig({ onTestFinished }, settings: object) {
  const [postgres, cloud] = await Promise.all([startPostgres(), startSimulator({ delays: { scale: 0 } })]);
  const database = await postgres.database();
  const link = await startLink(postgres.port);
  onTestFinished(() => Promise.all([link.close(), cloud.close(), postgres.close()]));
  const pace = { PAWL_POLL_SECONDS: '0.05', PAWL_SETTLE_SECONDS: '1', ...settings };
  const env = { ...cloud.env, ...database.envOn(link.port), ...pace, PAWL_TOKEN: TOKEN };

  async function serve() {
    const server = await startCli(['serve', '--port', '0'], { env });
    onTestFinished(() => void server.child.kill('SIGKILL'));
    const [url] = await server.printed(/http:\/\/127\S+/);
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
    const call = (path: string, event?: object) =>
      fetch(url + path, { headers, ...(event && { method: 'POST', body: JSON.stringify(event) }) });
    const ask = async (verb: string, stack: string, more = {}) =>
      expect((await call('/events', { type: `pawl.stack.${verb}`, data: { stack, ...more } })).status).toBe(202);
    const reach = (phase: string) =>
      until(async () => {
        for (const stack of STACKS) expect(await (await call(`/stacks/${stack}`)).json()).toMatchObject({ phase });
      });
    return { ...server, call, ask, reach, apply: (stack) => ask('apply', stack, { resources: volumes(EACH) }) };
  }

  const held = () => cloud.simulator.openstack.cinder.volumes.size;
  const creates = { method: 'POST', path: /\/volumes$/ };

  /** Everything is made once, and then destroyed, with no dead letter and no server lost. */
  async function finish(...servers: Awaited<ReturnType<typeof serve>>[]) {
    await servers[0].reach('ready');
    expect(held()).toBe(STACKS.length * EACH);
    await Promise.all(STACKS.map((stack, n) => servers[n % servers.length].ask('destroy', stack)));
    await servers[0].reach('destroyed');
    expect(held()).toBe(0);
    expect(await database.sql("SELECT FROM pawl.items WHERE partition = 'dead-letters'")).toEqual([]);
    for (const { child, done } of servers) {
      child.kill('SIGTERM');
      const { status, stderr } = await done;
      expect(status, stderr).toBe(0);
      expect(stderr).not.toContain('Gave up');
      for (const form of [PASSWORD, encodeURIComponent(PASSWORD)]) expect(stderr).not.toContain(form);
    }
  }
  return { postgres, database, link, simulator: cloud.simulator, creates, held, serve, finish };
}

test.concurrent('a server takes over the messages and leases of one that was killed in its calls', async (context) => {
  // No lease runs out during the test.
  const { simulator, creates, held, serve, finish } = await rig(context, { PAWL_CALL_SECONDS: '300' });
  const answer = simulator.inject({ ...creates, lose: 'hang' });
  const first = await serve();
  await Promise.all(STACKS.map(first.apply));
  await until(() => expect(held()).toBeGreaterThan(EACH));
  first.child.kill('SIGKILL');
  await first.done;
  answer();
  await finish(await serve());
});

test.concurrent('two servers ride out a crash and a restart of PostgreSQL', async (context) => {
  const { postgres, database, simulator, creates, held, serve, finish } = await rig(context, {
    PAWL_CALL_SECONDS: '4',
  });
  await expect(runInline(['status'], { env: { ...database.env, PGSSLMODE: 'require' } })).resolves.toMatchObject({
    stderr: expect.stringContaining('does not support SSL'),
  });
  simulator.inject({ ...creates, delayMs: 300 });
  const release = simulator.hold('volume_create');
  const servers = await Promise.all([serve(), serve()]);
  await Promise.all(STACKS.map((stack, n) => servers[n % 2].apply(stack)));
  await until(() => expect(held()).toBeGreaterThan(0));
  await postgres.restart('crash');
  await until(() => expect(held()).toBe(STACKS.length * EACH));
  await postgres.stop();
  release();
  for (const { printed } of servers) await printed(/Waiting for the database/);
  await postgres.start();
  await finish(...servers);
});

test.concurrent('two servers ride out a cut that leaves every connection hanging', {
  timeout: CUT_MS + 120_000,
}, async (context) => {
  const { link, simulator, creates, held, serve, finish } = await rig(context, { PAWL_CALL_SECONDS: '4' });
  simulator.inject({ ...creates, delayMs: 300 });
  const servers = await Promise.all([serve(), serve()]);
  await Promise.all(STACKS.map((stack, n) => servers[n % 2].apply(stack)));
  await until(() => expect(held()).toBeGreaterThan(0));
  link.cut();
  const [answer] = await Promise.all([servers[0].call('/stacks/a'), sleep(CUT_MS)]);
  expect(answer.status).toBe(503);
  link.mend();
  await finish(...servers);
  for (const { output } of servers) expect(output.stderr).toMatch(/Waiting for the database.*The database is back/s);
});
