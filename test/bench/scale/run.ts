// Runs one case: the simulator in this process, and Pawl in another.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { startSimulator } from '../../../infra/simulator/server.ts';
import { conditions } from '../results.ts';

const LONGEST_RUN_MS = 20 * 60_000;

export interface Case {
  resources: number;
  manifests: object[];
  /** The cloud finishes no create until it has them all, so all are in flight at once. */
  holds?: boolean;
  /** The cloud takes no time, and Pawl waits for none. */
  instant?: boolean;
  /** Applied when the cloud has a tenth of the rest. */
  latecomer?: object;
  /** The cloud answers 429 beyond this many calls a second. */
  perSecond?: number;
}

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const subject = path('../../../.tools/bench/subject.mjs');
const bundling = { bundle: true, platform: 'node', format: 'esm', packages: 'external', splitting: true } as const;
await build({
  ...bundling,
  entryPoints: [path('subject.ts')],
  outdir: join(subject, '..'),
  outExtension: { '.js': '.mjs' },
});

/** `settings` choose the platform. `profile` is a folder for a CPU profile. */
export async function run(given: Case, { settings, profile }: { settings?: object; profile?: string }) {
  const { resources, manifests, holds, instant, latecomer, perSecond = Number.POSITIVE_INFINITY } = given;
  const { simulator, env, close } = await startSimulator({ log: false, ...(instant && { delays: { scale: 0 } }) });
  const { cinder } = simulator.openstack;
  cinder.quota.volumes = -1;
  let release = holds ? simulator.hold('volume_create') : undefined;
  const folder = mkdtempSync(join(tmpdir(), 'pawl-scale-'));
  const execArgv = profile ? ['--cpu-prof', `--cpu-prof-dir=${profile}`] : [];
  const child = fork(subject, {
    env: { ...env, PAWL_STATE: folder, ...(instant && { PAWL_POLL_SECONDS: '0.001' }), ...settings },
    execArgv,
    timeout: LONGEST_RUN_MS,
  });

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
