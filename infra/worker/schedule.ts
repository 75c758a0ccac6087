import { refuse, SECOND } from '../../shared/base/index.ts';
import { TICK } from '../../shared/jobs/cleanup/messages.ts';
import type { Platform } from '../platform.ts';

/** Sends `sweep` a tick now and then once a period, as the other platforms' schedulers do. Gives what stops it. */
export function startSchedule({ runtime, claimTick }: Platform): () => void {
  const { env, queue, log } = runtime;
  const seconds = Number(env.PAWL_TICK_SECONDS || 60);
  if (!(seconds >= 0.05 && seconds <= 3600)) {
    refuse(
      'invalid',
      `PAWL_TICK_SECONDS is ${JSON.stringify(env.PAWL_TICK_SECONDS)}. Set it to a number from 0.05 to 3600`,
    );
  }
  const send = async (): Promise<void> => {
    if (!claimTick || (await claimTick(seconds * SECOND))) await queue.send([{ queue: 'sweep', message: TICK }]);
  };
  const tick = (): void => {
    send().catch((error: unknown) => log('warn', 'The schedule missed a tick', { reason: String(error) }));
  };
  tick();
  const timer = setInterval(tick, seconds * SECOND);
  return () => clearInterval(timer);
}
