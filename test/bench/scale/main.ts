// Runs Pawl's local platform against the simulator at sizes that no lab takes, and writes the results into the docs.
// Usage: npm run bench:scale -- [--only NAME,NAME] [--repeats 3] [--dry] [--profile FOLDER]
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { startSimulator } from '../../../infra/simulator/server.ts';
import { writeReport } from '../report/write.ts';
import { conditions, record, repeatsIn } from '../results.ts';
import { fan, plain, spread } from './stacks.ts';

const LONGEST_RUN_MS = 20 * 60_000;
const THROTTLED_PER_SECOND = 100;

interface Case {
  resources: number;
  manifests: object[];
  /** The cloud finishes no create until it has them all, so all are in flight at once. */
  holds?: boolean;
  /** Applied when the cloud has a tenth of the rest. */
  latecomer?: object;
  /** The cloud answers 429 beyond this many calls a second. */
  perSecond?: number;
}

const inFlight = (resources: number) => ({ resources, manifests: spread(resources), holds: true });
const CASES: Record<string, Case> = {
  'spread-1000': inFlight(1000),
  'spread-3000': inFlight(3000),
  'spread-10000': inFlight(10_000),
  'fan-100': { resources: 101, manifests: [fan(100)] },
  'fan-1000': { resources: 1001, manifests: [fan(1000)] },
  small: { resources: 5, manifests: [plain('small', 5)] },
  beside: { resources: 5005, manifests: [plain('huge', 5000)], latecomer: plain('small', 5) },
  throttled: { resources: 300, manifests: spread(300), perSecond: THROTTLED_PER_SECOND },
};

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    repeats: { type: 'string', default: '3' },
    dry: { type: 'boolean' },
    profile: { type: 'string' },
  },
});
const names = values.only?.split(',') ?? Object.keys(CASES);
if (names.some((name) => !CASES[name])) throw new Error(`--only takes ${Object.keys(CASES).join(', ')}`);

const repeats = repeatsIn(values.repeats);

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const subject = path('../../../.tools/bench/subject.mjs');
const bundling = { bundle: true, platform: 'node', format: 'esm', packages: 'external', splitting: true } as const;
await build({
  ...bundling,
  entryPoints: [path('subject.ts')],
  outdir: join(subject, '..'),
  outExtension: { '.js': '.mjs' },
});

async function run({ resources, manifests, holds, latecomer, perSecond = Number.POSITIVE_INFINITY }: Case) {
  const { simulator, env, close } = await startSimulator({ log: false });
  const { cinder } = simulator.openstack;
  cinder.quota.volumes = -1;
  let release = holds ? simulator.hold('volume_create') : undefined;
  const folder = mkdtempSync(join(tmpdir(), 'pawl-scale-'));
  const execArgv = values.profile ? ['--cpu-prof', `--cpu-prof-dir=${values.profile}`] : [];
  const child = fork(subject, { env: { ...env, PAWL_STATE: folder }, execArgv, timeout: LONGEST_RUN_MS });

  const cloud = { calls: 0, refused: 0, most: 0 };
  const window = { second: 0, calls: 0 };
  const { handle } = simulator;
  simulator.handle = (request) => {
    const second = Math.floor(performance.now() / 1000);
    Object.assign(window, { second, calls: second === window.second ? window.calls + 1 : 1 });
    cloud.calls += 1;
    if (window.calls > perSecond) {
      cloud.refused += 1;
      return { status: 429, headers: {}, body: '' };
    }
    const answer = handle(request);
    if (cinder.volumes.size <= cloud.most) return answer;
    cloud.most = cinder.volumes.size;
    if (latecomer && cloud.most === Math.floor(resources / 10)) child.send('now');
    if (cloud.most === resources) release = void release?.();
    return answer;
  };

  try {
    const before = conditions();
    const ended = once(child, 'exit');
    child.send({ manifests, latecomer });
    const [figures] = await Promise.race([once(child, 'message'), ended]);
    await ended;
    const left = simulator.openstack.cinder.volumes.size;
    if (!figures?.seconds) throw new Error(`Pawl's process ended with status ${figures}`);
    if (cloud.most !== resources || left > 0) throw new Error(`${cloud.most} volumes were made, and ${left} are left`);
    return { resources, ...figures, calls: cloud.calls, refused: cloud.refused, perSecond, ...before };
  } finally {
    await close();
    rmSync(folder, { recursive: true, force: true });
  }
}

for (const name of names) {
  const runs: object[] = [];
  while (runs.length < repeats) {
    runs.push(await run(CASES[name]));
    console.log(name, JSON.stringify(runs.at(-1)));
  }
  if (!values.dry) record('scale', name, runs);
}
if (!values.dry) writeReport();
