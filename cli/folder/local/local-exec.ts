import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { type JsonObject, SECOND } from '../../../shared/base/index.ts';
import { failureOf, type Run, sayLines, texts } from './run.ts';

const SHELL = process.platform === 'win32' ? ['cmd', '/C'] : ['/bin/sh', '-c'];
/** What a command leaves running in the background may hold its output open for good. */
const LAST_OUTPUT_MS = SECOND;

const schema = z.object({
  command: z.string().min(1),
  interpreter: texts.default([]),
  working_dir: z.string().default('.'),
  environment: z.record(z.string(), z.string().nullable()).default({}),
  quiet: z.boolean().default(false),
});

export async function localExec(run: Run, values: JsonObject): Promise<void> {
  const { command, interpreter, working_dir, environment, quiet } = schema.parse(values);
  const [program = '', ...args] = [...(interpreter.length > 0 ? interpreter : SHELL), command];
  const cwd = resolve(run.folder, working_dir);
  if (!existsSync(cwd)) throw new Error('its working_dir does not exist');
  const added = Object.entries(environment).flatMap(([name, value]) => (value === null ? [] : [[name, value]]));
  const env = { ...run.env, PWD: cwd, ...Object.fromEntries(added) };
  if (!quiet) run.say(`Running ${JSON.stringify([program, ...args])}`);
  const child = spawn(program, args, { cwd, env, signal: run.signal, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = new Promise((done) => child.on('close', done));
  try {
    sayLines(run, child.stdout, child.stderr);
    const [status, signal] = await once(child, 'exit');
    await Promise.race([closed, sleep(LAST_OUTPUT_MS, undefined, { ref: false })]);
    if (status !== 0) throw failureOf(status, signal);
  } finally {
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.unref();
  }
}
