// Times create-then-destroy on the lab, for Pawl and its peers, and writes the results into the docs.
// Usage: npm run bench -- [--peers pawl,script] [--workloads one,fifty,servers,slow,restart] [--repeats 3] [--dry]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { countCalls, withCreateDelay } from './lab/home.ts';
import { empty, openProject } from './lab/project.ts';
import { PEERS } from './peers/index.ts';
import type { Job } from './peers/peer.ts';
import { writeReport } from './report/write.ts';
import { timeRestarts } from './restart.ts';
import { conditions, record, repeatsIn } from './results.ts';
import { WORKLOADS, type Workload } from './workloads.ts';

const JOBS = [...Object.keys(WORKLOADS), 'restart'];
const { values } = parseArgs({
  options: {
    peers: { type: 'string', default: Object.keys(PEERS).join() },
    workloads: { type: 'string', default: JOBS.join() },
    repeats: { type: 'string', default: '3' },
    dry: { type: 'boolean', default: false },
  },
});

function chosen(option: 'peers' | 'workloads', known: string[]) {
  const names = values[option].split(',');
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${option} takes ${known.join(', ')}, not "${unknown}"`);
  return names;
}

const [peers, workloads] = [chosen('peers', Object.keys(PEERS)), chosen('workloads', JOBS)];
const repeats = repeatsIn(values.repeats);
// An exit, unlike a signal, lets the lab's delays be put back.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
const { cloud, site } = await openProject();

async function measure(work: () => Promise<unknown>) {
  // A service logs a call just after it has answered.
  await sleep(100);
  const [calls, start] = [countCalls(cloud.user), performance.now()];
  await work();
  const seconds = (performance.now() - start) / 1000;
  await sleep(100);
  return { seconds, ...calls() };
}

async function expectInCloud(wanted: string[]) {
  const held = [...(await cloud.volumes()), ...(await cloud.servers())].map(({ status }) => status);
  if (held.join() !== wanted.join()) throw new Error(`The cloud holds [${held}], and should hold [${wanted}]`);
}

async function inFolder<T>(workload: Workload, work: (job: Job) => Promise<T>) {
  await empty(cloud);
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
  try {
    const result = await work({ ...site, workload, folder });
    await expectInCloud([]);
    return result;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function runOnce(peer: string, job: Job) {
  const { volumes, servers } = job.workload;
  const before = conditions();
  const { stages, between, version } = await PEERS[peer].prepare(job, measure);
  const first = await measure(stages[0]);
  if (stages.length === 1) return { stages: [first], ...before };
  await expectInCloud([...Array(volumes).fill(servers ? 'in-use' : 'available'), ...Array(servers).fill('ACTIVE')]);
  const more = await between?.();
  return { stages: [first, await measure(stages[1])], version, ...more, ...before };
}

/** Peers take turns within each repeat, so that a change in the machine's mood hits them all. */
async function compare(name: string, workload: Workload) {
  const runs = Object.fromEntries(peers.map((peer) => [peer, [] as object[]]));
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const peer of peers) {
      try {
        const run = await inFolder(workload, (job) => runOnce(peer, job));
        runs[peer].push(run);
        console.log(
          name,
          peer,
          values.dry ? JSON.stringify(run) : run.stages.map((it) => `${it.seconds.toFixed(1)} s`),
        );
        if (!values.dry) record(name, peer, runs[peer]);
      } catch (error) {
        console.error(name, peer, 'failed:', error);
        process.exitCode = 1;
      }
    }
  }
}

for (const name of workloads) {
  const workload = WORKLOADS[name];
  if (workload) await withCreateDelay(workload.createSeconds, () => compare(name, workload));
  else {
    const before = conditions();
    const seconds = await inFolder(WORKLOADS.fifty, timeRestarts);
    console.log(name, seconds);
    const runs = seconds.map((each) => ({ seconds: each, ...before }));
    if (!values.dry) record(name, 'pawl', runs);
  }
}
if (!values.dry) writeReport();
