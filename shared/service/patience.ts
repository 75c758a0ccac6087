import { setTimeout as sleep } from 'node:timers/promises';
import { ProviderError, SECOND } from '../base/index.ts';
import type { Repeat } from '../engine/index.ts';

const WAITS_MS = [SECOND / 4, SECOND];
const LONGEST_RETRY_AFTER_MS = 30 * SECOND;

interface Patience {
  /** Whether a cloud that does not answer at all is asked again. */
  ifUnreachable?: boolean;
  /** Told of the first failure. */
  onRetry?(message: string): void;
  signal?: AbortSignal;
}

/** Gives a read of the cloud that was slow, cut or throttled two more tries, for a caller who waits. */
export function patiently({ ifUnreachable = true, onRetry, signal }: Patience = {}): Repeat {
  let hasTold = false;
  return async (work) => {
    for (const waitMs of WAITS_MS) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof ProviderError) || error.handling !== 'retry') throw error;
        const { retryAfterMs = 0, problem } = error;
        if (retryAfterMs > LONGEST_RETRY_AFTER_MS || (problem.code === 'unreachable' && !ifUnreachable)) throw error;
        if (!hasTold) onRetry?.(problem.message);
        hasTold = true;
        await sleep(waitMs + retryAfterMs, undefined, { signal });
      }
    }
    return work();
  };
}
