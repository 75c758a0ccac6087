// Keeps a command at hand for the local steps of its own request, while it follows that.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Attendance, attendanceOn, type LocalTask } from '../../../infra/hosting.ts';
import { type Host, lazily, SECOND } from '../../../shared/base/index.ts';
import type { LocalWork } from '../../../shared/config/terraform/compile/local-work.ts';
import type { Attend, Session } from '../../session.ts';
import { warning } from '../../terminal/text.ts';
import { carryOut } from './tasks.ts';
import { hasWritten } from './written.ts';

/** As Terraform's default parallelism. */
const AT_ONCE = 10;
const RENEW_MS = 10 * SECOND;
/** How often the records are read. That takes at most one part in `SCAN_SHARE` of the time. */
const LOOK_MS = { here: 25, elsewhere: SECOND };
const SCAN_SHARE = 10;

/** `env` is what a `local-exec` inherits, so it is from before any `provider` block's login was added. */
export function attendFor(stack: string, work: LocalWork, env: Host['env']): Attend | undefined {
  if (work.files.size + work.create.size + work.destroy.size === 0 && !hasWritten(work.folder, stack)) return undefined;
  return async (session, requestId) => {
    const attendance = attendanceOn(session.platform, stack, requestId);
    await attendance.renew();
    const stop = new AbortController();
    const signal = AbortSignal.any([session.signal, stop.signal]);
    // Once the command has left, each resource that waits for it says so.
    const giveUp = (error: unknown): void => {
      session.terminal.say(warning(`Provisioners and local files cannot go on: ${(error as Error).message}`));
      stop.abort();
    };
    let ended: Promise<void> | undefined;
    const leave = (): Promise<void> => attendance.leave().catch(giveUp);
    return {
      start(revision) {
        attendance.revision = revision;
        ended = serve({ ...session, signal, env }, attendance, work, giveUp).then(leave);
      },
      async stop() {
        stop.abort();
        await (ended ?? leave());
      },
    };
  };
}

async function serve(
  session: Session,
  attendance: Attendance,
  work: LocalWork,
  giveUp: (error: unknown) => void,
): Promise<void> {
  const { signal, now, platform } = session;
  const running = new Map<string, Promise<void>>();
  const keyOf = ({ activity, instance }: LocalTask): string => `${activity} ${instance.token}`;
  try {
    for (let renewAt = 0; !signal.aborted; ) {
      const began = now();
      if (began >= renewAt) {
        await attendance.renew();
        renewAt = began + RENEW_MS;
      }
      // Taken before the read, which may still show a task that ends meanwhile.
      const busy = new Set(running.keys());
      const tasks = (await attendance.tasks()).filter((it) => !busy.has(keyOf(it))).slice(0, AT_ONCE - running.size);
      const values = lazily(() => attendance.values());
      for (const task of tasks) {
        const begin = (): Promise<boolean> => attendance.begin(task);
        const done = carryOut(session, work, { ...task, values: await values(), begin })
          .then((result) => result && attendance.finish(task, result))
          .catch(giveUp)
          .finally(() => running.delete(keyOf(task)));
        running.set(keyOf(task), done);
      }
      const pauseMs = Math.max(platform.work ? LOOK_MS.here : LOOK_MS.elsewhere, (now() - began) * SCAN_SHARE);
      await sleep(Math.min(pauseMs, RENEW_MS), undefined, { signal });
    }
  } catch (error) {
    if (!signal.aborted) giveUp(error);
  }
  await Promise.all(running.values());
}
