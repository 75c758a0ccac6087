// The `remote-exec` and `file` provisioners. They need only a POSIX shell on the machine, and neither scp nor SFTP.

import { randomInt } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readdir, readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, posix, resolve } from 'node:path';
import { Readable } from 'node:stream';
import type { Client } from 'ssh2';
import * as z from 'zod';
import type { JsonObject } from '../../../shared/base/index.ts';
import { failureOf, type Run, sayLines, texts } from './run.ts';
import { connectionSchema, withConnection } from './ssh.ts';

const SCRIPT_PATH = '/tmp/terraform_%RAND%.sh';
/** ssh2 gives this error no code. It comes before the command is sent. */
const AGENT_REFUSED = 'Unable to request agent forwarding';

const text = z.string().optional();
const execSchema = z
  .object({ inline: texts.optional(), script: text, scripts: texts.optional() })
  .refine((it) => Object.keys(it).length === 1, 'Give exactly one of inline, script and scripts');
const fileSchema = z
  .object({ source: text, content: text, destination: z.string().min(1) })
  .refine((it) => Object.keys(it).length === 2, 'Give exactly one of source and content');

interface Machine extends Run {
  client: Client;
}

export async function provisionRemotely(run: Run, type: string, values: JsonObject, to: JsonObject): Promise<void> {
  const connection = connectionSchema.parse(to);
  const work = await (type === 'file' ? copying(run, values) : executing(run, values, connection.script_path));
  await withConnection(run, connection, (client) => work({ ...run, client }));
}

type Work = (machine: Machine) => Promise<void>;

async function executing(run: Run, values: JsonObject, pattern: string | undefined): Promise<Work> {
  const { inline, script, scripts = script === undefined ? [] : [script] } = execSchema.parse(values);
  const contents = inline
    ? [Buffer.from(`${inline.join('\n')}\n`)]
    : await Promise.all(scripts.map((path) => readFile(resolve(run.folder, path))));
  return async (machine) => {
    for (const content of contents) {
      const path = quoted((pattern || SCRIPT_PATH).replaceAll('%RAND%', String(randomInt(2 ** 31))));
      const whole = content.subarray(0, 2).toString() === '#!' ? [content] : [Buffer.from('#!/bin/sh\n'), content];
      // It may hold secrets, so no other user can read it, and it does not stay.
      await execute(machine, `umask 077 && cat > ${path} && chmod 700 ${path}`, Readable.from(whole));
      try {
        await execute(machine, path);
      } finally {
        await execute(machine, `rm -f ${path}`, Readable.from([])).catch(() => {});
      }
    }
  };
}

async function copying({ folder, env }: Run, values: JsonObject): Promise<Work> {
  const { source, content = '', destination } = fileSchema.parse(values);
  const target = quoted(destination);
  const inside = (name: string): string => quoted(posix.join(destination, name));
  const upload = (machine: Machine, name: string, input: Readable): Promise<void> =>
    execute(machine, `if [ -d ${target} ]; then cat > ${inside(name)}; else cat > ${target}; fi`, input);
  if (source === undefined)
    return (machine) => upload(machine, 'tf-file-content', Readable.from([Buffer.from(content)]));
  const path = resolve(
    folder,
    source.replace(/^~(?=\/|$)/, () => env.HOME || homedir()),
  );
  if (!(await stat(path)).isDirectory()) return (machine) => upload(machine, basename(path), createReadStream(path));
  return async (machine) => {
    // As with scp: the folder goes into a destination that exists, unless a slash asks for its contents.
    const goesInside = !source.endsWith('/') && (await statusOf(machine, `test -d ${target}`, Readable.from([]))) === 0;
    await copyFolder(machine, path, goesInside ? posix.join(destination, basename(path)) : destination);
  };
}

async function copyFolder(machine: Machine, from: string, to: string): Promise<void> {
  await execute(machine, `mkdir -p ${quoted(to)}`, Readable.from([]));
  for (const name of await readdir(from)) {
    const [path, target] = [join(from, name), posix.join(to, name)];
    if ((await stat(path)).isDirectory()) await copyFolder(machine, path, target);
    else await execute(machine, `cat > ${quoted(target)}`, createReadStream(path));
  }
}

/** A path as one word of a shell. A session starts in the home folder. */
function quoted(path: string): string {
  const whole = path.startsWith('/') ? path : `./${path.replace(/^~(\/|$)/, '')}`;
  return `'${whole.replaceAll("'", "'\\''")}'`;
}

async function execute(machine: Machine, command: string, input?: Readable): Promise<void> {
  const status = await statusOf(machine, command, input);
  if (status !== 0) throw failureOf(status);
}

/** With no input it gets a terminal, as in Terraform, since `sudo` may ask for one. */
function statusOf(machine: Machine, command: string, input?: Readable): Promise<number | null | undefined> {
  const { client } = machine;
  let onClose = (): void => {};
  return new Promise<number | null | undefined>((resolve, reject) => {
    onClose = () => resolve(undefined);
    input?.on('error', reject);
    client.on('close', onClose);
    // As in Terraform, the login's agent is lent to the machine, and one that refuses it does without.
    const start = async (agentForward: boolean): Promise<void> => {
      const options = { pty: !input, agentForward };
      client.exec(command, options, (error, channel) => {
        if (error?.message === AGENT_REFUSED) return start(false).catch(reject);
        if (error) return reject(error);
        sayLines(machine, channel, channel.stderr);
        channel.on('close', resolve).on('error', reject);
        input?.pipe(channel);
      });
    };
    start(true).catch(reject);
  }).finally(() => {
    client.off('close', onClose);
    input?.destroy();
  });
}
