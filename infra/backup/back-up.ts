import { ProviderError, refuse } from '../../shared/base/index.ts';
import { knownInstallation } from '../../shared/engine/index.ts';
import { fingerprintOf } from '../key.ts';
import type { Platform } from '../platform.ts';
import type { Entry } from './entry.ts';
import { type Summary, writeBackup } from './file.ts';

const TRIES = 3;

/** Writes all that the platform held at one moment to a file. `where` names its store, for an error. */
export async function backUp(platform: Platform, path: string, where: string, signal: AbortSignal): Promise<Summary> {
  const { runtime } = platform;
  // It throws for a store that is half restored.
  await knownInstallation(runtime);
  for (let tries = 1; ; tries++) {
    const key = runtime.env.PAWL_KEY;
    const time = new Date(runtime.clock.now()).toISOString();
    const header = { time, platform: platform.name, keyFingerprint: key ? fingerprintOf(key) : undefined };
    try {
      return await writeBackup(path, header, unlessEmpty(platform.contents(), where), signal);
    } catch (error) {
      const hasChanged = error instanceof ProviderError && error.problem.code === 'busy';
      if (!hasChanged || tries === TRIES) throw error;
    }
  }
}

/** A wrong setting reads as an empty store, whose backup must not take the place of a good one. */
async function* unlessEmpty(entries: AsyncIterable<Entry>, where: string): AsyncGenerator<Entry> {
  let isEmpty = true;
  for await (const entry of entries) {
    isEmpty = false;
    yield entry;
  }
  if (isEmpty) refuse('not_found', `There is nothing to back up ${where}`);
}
