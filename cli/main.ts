#!/usr/bin/env node
import { keepHeapSmall } from '../infra/heap.ts';
import { Interrupt } from './failure.ts';
import { run } from './run.ts';

keepHeapSmall();

const { stdin, stdout, stderr } = process;

// A reader that has gone, as `head` does, is no reason to stop work in a cloud.
for (const stream of [stdout, stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') process.exitCode = 1;
  });
}

const interrupted = new AbortController();
for (const name of ['SIGINT', 'SIGTERM'] as const) {
  process.on(name, () => {
    const interrupt = new Interrupt(name);
    if (interrupted.signal.aborted) process.exit(interrupt.status);
    interrupted.abort(interrupt);
  });
}

const status = await run(process.argv.slice(2), {
  env: process.env,
  stdin,
  stdout,
  stderr,
  signal: interrupted.signal,
});

// Idle connections would keep the process alive, and exiting at once would cut a pipe's output short.
await Promise.all([stdout, stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))));
process.exit(status || process.exitCode);
