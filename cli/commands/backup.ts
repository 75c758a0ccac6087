import { backUp } from '../../infra/backup/back-up.ts';
import { BackupFile, type Summary } from '../../infra/backup/file.ts';
import { restore as restoreTo } from '../../infra/backup/restore.ts';
import { resumeAll } from '../../infra/hosting.ts';
import { jsonLog } from '../../infra/log.ts';
import { type OpenOptions, openPlatform, type Platform } from '../../infra/platform.ts';
import { refuse } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';
import { Interrupt } from '../failure.ts';
import { isRemote } from '../remote/url.ts';
import { whereStateIs } from '../session.ts';
import { bold, dim, warning } from '../terminal/text.ts';
import { counted } from '../views/words.ts';

export const backup = { run: runBackup };
export const restore = { run: runRestore };

async function runBackup(invocation: Invocation): Promise<number> {
  const { terminal, signal } = invocation;
  const path = pathIn(invocation, 'backup');
  return withPlatform(invocation, { readOnly: true }, async (platform, where) => {
    const summary = await backUp(platform, path, where, signal);
    terminal.result(documentOf(path, summary), () => [[`Backed up ${countsIn(summary)} to `, bold(path), '.']]);
    if (!platform.work) terminal.say(dim('Requests and events that are still in the queues are not in it.'));
    if (!summary.hasSealed) return 0;
    const place = invocation.env.PAWL_KEY || platform.name !== 'local' ? 'PAWL_KEY' : `state.db.key ${where}`;
    terminal.say(
      summary.keyFingerprint
        ? `Its sensitive values need the key, which is not in it. Keep a copy of ${place}.`
        : warning('It has sensitive values, and PAWL_KEY is not set here, so a restore cannot tell a wrong key.'),
    );
    return 0;
  });
}

async function runRestore(invocation: Invocation): Promise<number> {
  const { terminal, signal, flags } = invocation;
  const onlyVerifies = flags.has('verify');
  const path = pathIn(invocation, onlyVerifies ? undefined : 'restore');
  const file = await BackupFile.open(path);
  try {
    const summary = await file.read(signal);
    const what = `${countsIn(summary)}, as of ${summary.time}`;
    if (onlyVerifies) {
      terminal.result(documentOf(path, summary), () => [[bold(path), ` is whole. It has ${what}.`]]);
      return 0;
    }
    return await withPlatform(invocation, { toRestore: true }, async (platform, where) => {
      try {
        await restoreTo(platform, { file, summary, where, signal, withoutKey: flags.has('without-key') });
      } catch (error) {
        if (error instanceof Interrupt) error.advice = 'Run the same command again. Until then the store is not used.';
        throw error;
      }
      // A server does this as it starts.
      if (!platform.work) await resumeAll(platform);
      terminal.result(documentOf(path, summary), () => [`Restored ${what}.`]);
      terminal.say(
        'Cleanup is on hold. If anything has happened since the backup, run "pawl sweep --adopt" and apply each stack.',
        'Then, or if nothing has, run "pawl sweep --resume".',
      );
      return 0;
    });
  } finally {
    await file.close();
  }
}

/** A backup has every team's records, so it is for whoever can open the store, and for no token. */
function pathIn({ operands: [path = ''], env }: Invocation, needsStore: string | undefined): string {
  if (needsStore && isRemote(env)) {
    const advice = "Run it on a server, with the server's settings and without PAWL_URL";
    refuse('unsupported', `"pawl ${needsStore}" needs the store itself, which no token reaches. ${advice}`);
  }
  if (path === '' || path === '-') refuse('invalid', 'A backup is a file. Give its path');
  return path;
}

async function withPlatform<T>(
  { env, terminal }: Invocation,
  options: OpenOptions,
  work: (platform: Platform, where: string) => Promise<T>,
): Promise<T> {
  const platform = await openPlatform(env, { ...options, log: jsonLog(env, { level: 'error', write: terminal.log }) });
  try {
    return await work(platform, whereStateIs({ name: platform.name, env }));
  } finally {
    await platform.close();
  }
}

function countsIn({ stacks, items, messages }: Summary): string {
  return `${counted(stacks, 'stack')} (${counted(items, 'record')} and ${counted(messages, 'queued message')})`;
}

function documentOf(file: string, { time, platform, stacks, items, messages, hasSealed }: Summary): object {
  return { file, time, platform, stacks, records: items, messages, needs_key: hasSealed };
}
