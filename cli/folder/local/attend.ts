// Keeps a command at hand for the local steps of its own request, while it follows that.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Host, SECOND } from '../../../shared/base/index.ts';
import type { LocalWork } from '../../../shared/config/terraform/compile/local-work.ts';
import type { Attending, LocalTask } from '../../../shared/service/index.ts';
import type { Attend, Session } from '../../session.ts';
import { warning } from '../../terminal/text.ts';
import { carryOut } from './tasks.ts';
import { LocalValues } from './values.ts';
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
  return async (session, request) => {
    const command = { id: randomUUID(), stack, request };
    await session.service.attend(command);
    const stop = new AbortController();
    const signal = AbortSignal.any([session.signal, stop.signal]);
    // Once the command has left, each resource that waits for it says so.
    const giveUp = (error: unknown): void => {
      session.terminal.say(warning(`Provisioners and local files cannot go on: ${(error as Error).message}`));
      stop.abort();
    };
    let ended: Promise<void> | undefined;
    const leave = (): Promise<void> => session.service.leave(command).catch(giveUp);
    return {
      start(revision) {
        ended = serve({ ...session, signal, env }, command, revision, work, giveUp).then(leave);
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
  command: Attending,
  revision: number,
  work: LocalWork,
  giveUp: (error: unknown) => void,
): Promise<void> {
  const { service, signal, now, platform } = session;
  const running = new Map<string, Promise<void>>();
  const keyOf = ({ activity, instance }: LocalTask): string => `${activity} ${instance.token}`;
  try {
    for (let renewAt = 0; !signal.aborted; ) {
      const began = now();
      if (began >= renewAt) {
        await service.attend(command);
        renewAt = began + RENEW_MS;
      }
      // Taken before the read, which may still show a task that ends meanwhile.
      const busy = new Set(running.keys());
      const tasks = (await service.localTasks(command))
        .filter((it) => !busy.has(keyOf(it)))
        .slice(0, AT_ONCE - running.size);
      for (const task of tasks) {
        const key = { activity: task.activity, logicalId: task.instance.logicalId, token: task.instance.token };
        const begin = (): Promise<boolean> => service.beginTask(command, key);
        const values = new LocalValues(session, command.stack, revision);
        const done = carryOut(session, work, { ...task, values, begin })
          .then((result) => result && service.finishTask(command, key, result))
          .catch(giveUp)
          .finally(() => running.delete(keyOf(task)));
        running.set(keyOf(task), done);
      }
      const pauseMs = Math.max(platform?.work ? LOOK_MS.here : LOOK_MS.elsewhere, (now() - began) * SCAN_SHARE);
      await sleep(Math.min(pauseMs, RENEW_MS), undefined, { signal });
    }
  } catch (error) {
    if (!signal.aborted) giveUp(error);
  }
  await Promise.all(running.values());
}
