import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { accountOf, logIn } from '../bench/lab/cloud.ts';
import { type CliResult, runCli, startCli } from '../support/cli.ts';
import { webServer } from '../support/image-files.ts';
import { seeded } from '../support/memory.ts';
import { startLink, startPostgres } from '../support/postgres.ts';
import { faultsIn, manifestOf, wantedAfterApply } from './crashes-judge.ts';

/** docs/postgres.md gives the result with 20. */
const STACKS = Number(process.env.PAWL_TEST_STACKS ?? 4);
const CUT_MS = 60_000;

/** Two servers behind a proxy that takes them in turn, and answers 502 for one that is down. */
async function startServers(env: Record<string, string | undefined>) {
  const urls: string[] = [];
  const servers: Awaited<ReturnType<typeof startCli>>[] = [];
  const start = async (at: number) => {
    servers[at] = await startCli(['serve', '--port', '0'], { env });
    [urls[at]] = await servers[at].printed(/http:\/\/127\.0\.0\.1:\d+/);
  };
  await Promise.all([0, 1].map(start));
  let turn = 0;
  const proxy = await webServer((incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const passed = request(`${urls[turn++ % 2]}${url}`, { method, headers, agent: false }, (answer) =>
      answer.on('error', () => outgoing.destroy()).pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming
      .pipe(passed)
      .on('error', () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end()));
  });
  const kill = async (at: number) => {
    const { child, output } = servers[at];
    expect(child.exitCode, `A server ended by itself:\n${output.stderr.slice(-2000)}`).toBe(null);
    child.kill('SIGKILL');
    await once(child, 'close');
  };
  return {
    url: proxy.origin,
    async killAndStart(at: number) {
      await kill(at);
      await start(at);
    },
    async close() {
      for (const { child } of servers) child.kill('SIGKILL');
      await proxy.close();
    },
  };
}

test.skipIf(!process.env.OS_CLOUD)(
  'two servers on one PostgreSQL serve remote commands through kills, a restart and a cut',
  async ({ annotate }) => {
    const cloud = await logIn(await accountOf(process.env.OS_CLOUD));
    const [network] = (await cloud.call('network', 'GET', '/v2.0/networks?name=private')).networks;
    const postgres = await startPostgres();
    const link = await startLink(postgres.port);
    const [PAWL_TOKEN, PAWL_KEY, run] = [24, 32, 4].map((bytes) => randomBytes(bytes).toString('hex'));
    const database = await postgres.database();
    const servers = await startServers({ ...process.env, ...database.envOn(link.port), PAWL_TOKEN, PAWL_KEY });
    const cwd = mkdtempSync(join(tmpdir(), 'pawl-team-'));
    // The caller has no cloud credentials, no key and no state.
    const remote = (args: string[], input?: object) =>
      runCli([...args, '--json'], { cwd, input: JSON.stringify(input), env: { PAWL_URL: servers.url, PAWL_TOKEN } });
    const stacks = Array.from({ length: STACKS }, (_, at) => `team${run}x${at}`);
    const destroyAll = () => stacks.map((stack) => remote(['destroy', stack, '--yes']));
    onTestFinished(async ({ task }) => {
      link.mend();
      if (task.result?.state === 'fail') await Promise.race([Promise.all(destroyAll()), sleep(300_000)]);
      await servers.close();
      link.close();
      await postgres.close();
      rmSync(cwd, { recursive: true, force: true });
    }, 600_000);

    const random = seeded(18);
    let kills = 0;
    /** The faults begin once the cloud has begun to change, and the kills go on until the last command has ended. */
    async function throughFaults(commands: Promise<CliResult>[], hasBegun: (own: { status: string }[]) => boolean) {
      let working = commands.length;
      const results = Promise.all(commands.map((it) => it.finally(() => working--)));
      const own = async () => (await cloud.volumes()).filter(({ name }) => name?.startsWith(`team${run}`));
      while (working > 0 && !hasBegun(await own())) await sleep(300);
      const killOne = async () => {
        await servers.killAndStart(Math.floor(random() * 2));
        kills++;
      };
      await postgres.restart('crash');
      await killOne();
      expect(working, 'Nothing was left to be cut off').toBeGreaterThan(0);
      link.cut();
      await sleep(CUT_MS);
      link.mend();
      while (working > 0) {
        await sleep(5000 + random() * 15_000);
        await killOne();
      }
      for (const { status, stdout, stderr } of await results) expect(status, stdout + stderr).toBe(0);
      return results;
    }

    const applies = stacks.map((stack) => remote(['apply', '-f', '-'], manifestOf(stack, network.id)));
    const applied = await throughFaults(applies, (volumes) => volumes.length > 0);
    for (const [at, stack] of stacks.entries())
      expect(await faultsIn(cloud, stack, wantedAfterApply(applied[at].json.resources))).toEqual([]);

    await throughFaults(destroyAll(), (volumes) => volumes.some(({ status }) => /ing$/.test(status)));
    for (const stack of stacks) expect(await faultsIn(cloud, stack, [])).toEqual([]);
    expect((await remote(['dead-letters'])).stdout).not.toContain('"reason"');
    expect(readdirSync(cwd)).toEqual([]);
    await annotate(`${kills} kills`);
  },
  1_800_000,
);
