import { cachePer, SECOND } from '../base/index.ts';
import { type Runtime, resources, stacks } from '../engine/index.ts';
import { progressIn } from './progress.ts';
import type { ResourceProgress } from './service.ts';

/** Reading a stack for those who watch it takes at most one part in this many of the time. */
const SHARE = 10;
const FRESH_MS = SECOND;

interface Reading {
  parts: Promise<ResourceProgress[]>;
  until: number;
}

const readings = cachePer((_: Runtime) => new Map<string, Reading>());

/** However many callers watch a stack at work, they share one read of it. Once it has ended, each gets its own. */
export async function watchedProgress(runtime: Runtime, stack: string, revision: number): Promise<ResourceProgress[]> {
  const read = async (): Promise<ResourceProgress[]> => progressIn(await resources(runtime, stack).all(), revision);
  const record = (await stacks(runtime).get(stack))?.value;
  const [shared, began] = [readings(runtime), runtime.clock.now()];
  for (const [key, { until }] of shared) if (until <= began) shared.delete(key);
  if (record?.phase !== 'working') return read();

  const key = JSON.stringify([stack, record.revision, revision]);
  const reading = shared.get(key) ?? { parts: read(), until: Number.POSITIVE_INFINITY };
  if (!shared.has(key)) {
    shared.set(key, reading);
    reading.parts.then(
      () => {
        const now = runtime.clock.now();
        reading.until = now + Math.max(FRESH_MS, (now - began) * SHARE);
      },
      () => shared.delete(key),
    );
  }
  return [...(await reading.parts)];
}
