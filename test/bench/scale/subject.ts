// Pawl as a server, alone in its process so that its memory and CPU time can be told from the simulator's.
// It applies the manifests that its parent sends, destroys them, and answers with what that took.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { keepHeapSmall } from '../../../infra/heap.ts';
import { openPlatform } from '../../../infra/platform.ts';
import { stacks } from '../../../shared/engine/runtime/tables.ts';
import { meter } from './stacks.ts';

keepHeapSmall();
const [{ manifests, latecomer }] = await once(process, 'message');
const platform = await openPlatform(process.env, { log: () => {} });
const unmetered = { store: { get: platform.runtime.store.get.bind(platform.runtime.store) } };
const used = meter(platform.runtime);
const working = platform.work(new AbortController().signal);

async function request(type: string, data: { stack: string }[], wanted: string) {
  const start = performance.now();
  await Promise.all(data.map((each) => platform.publish(JSON.stringify({ type, data: each }))));
  for (const { stack } of data) {
    for (let phase: string | undefined; phase !== wanted; phase === wanted || (await sleep(50))) {
      phase = (await stacks(unmetered).get(stack))?.value.phase;
      if (phase === 'failed') throw new Error(`Stack ${stack} failed`);
    }
  }
  return (performance.now() - start) / 1000;
}

async function live() {
  const applied = request('pawl.stack.apply', manifests, 'ready');
  const late = latecomer && once(process, 'message').then(() => request('pawl.stack.apply', [latecomer], 'ready'));
  const [applySeconds, latecomerSeconds] = await Promise.all([applied, late]);
  const names = [...manifests, latecomer ?? []].flat().map(({ stack }) => ({ stack }));
  const seconds = applySeconds + (await request('pawl.stack.destroy', names, 'destroyed'));
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  return { seconds, applySeconds, latecomerSeconds, cpuSeconds, peakMb: (maxRSS * 1024) / 1e6, ...used };
}

process.send(await Promise.race([live(), working]), () => process.exit());
