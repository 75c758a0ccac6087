import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Presence } from '../../../infra/local/presence.ts';
import { key, openState, stateFolder, wakes } from './rig.ts';

const CHILD = fileURLToPath(new URL('child.ts', import.meta.url));

async function launch(...args: string[]) {
  const child = spawn(process.execPath, ['--import', 'tsx', CHILD, ...args], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  const reader = createInterface(child.stdout);
  await once(reader, 'line');
  const lines: string[] = [];
  reader.on('line', (line) => lines.push(line));
  return { child, lines, closed, go: () => child.stdin.write('go\n') };
}

function enter(folder: string) {
  const presence = new Presence(folder);
  presence.enter();
  onTestFinished(() => presence.leave());
  return presence;
}

describe('several processes on one folder', () => {
  it('race to create it and its key, and lose no compare-and-set', async () => {
    const folders = Array.from({ length: 4 }, stateFolder);
    const racers = await Promise.all([1, 2, 3].map(() => launch('race', ...folders)));
    for (const racer of racers) racer.go();
    expect(await Promise.all(racers.map((racer) => racer.closed))).toEqual(Array(3).fill([0, null]));
    for (const folder of folders) expect((await (await openState(folder)).store.get(key('counter')))?.body).toBe('30');
    const keys = folders.map((folder) => fs.readFileSync(join(folder, 'state.db.key'), 'utf8').trim());
    expect(racers.map(({ lines }) => lines)).toEqual(Array(3).fill(keys));
  });

  it('see a kill -9 at once, take over the messages, and find every write that had resolved', async () => {
    const { folder, queue, store } = await openState();
    await queue.send(wakes('a', 3));
    const me = enter(folder);
    const reclaimed = async () => {
      await queue.reclaim(me.worker, (worker) => me.hasEnded(worker));
      return queue.take(me.worker, 'steps', 10);
    };
    const holder = await launch('hold', folder);
    holder.go();
    await vi.waitFor(() => expect(holder.lines.length).toBeGreaterThan(20), { timeout: 30_000 });
    const worker = holder.lines[0] as string;
    expect(await reclaimed()).toEqual([]);

    holder.child.kill('SIGSTOP');
    expect(me.hasEnded(worker)).toBe(false);
    holder.child.kill('SIGKILL');
    // With the event loop held, the child is not reaped: a zombie, whose process id still answers.
    const nap = new Int32Array(new SharedArrayBuffer(4));
    for (let tries = 0; tries < 3000 && !me.hasEnded(worker); tries++) Atomics.wait(nap, 0, 0, 10);
    expect(me.hasEnded(worker)).toBe(true);
    expect(process.kill(holder.child.pid as number, 0)).toBe(true);

    await holder.closed;
    expect(await reclaimed()).toMatchObject(Array(3).fill({ failures: 0 }));
    expect(Number((await store.get(key('counter')))?.body)).toBeGreaterThanOrEqual(Number(holder.lines.at(-1)));
  });

  it('explain a folder that they may not write, and still read it', async () => {
    const { folder, database, store } = await openState();
    await store.put(key('counter'), '7', undefined);
    await database.close();
    fs.chmodSync(dirname(folder), 0o755);
    fs.chmodSync(join(folder, 'state.db'), 0o444);
    fs.chmodSync(folder, 0o555);
    onTestFinished(() => fs.chmodSync(folder, 0o700));
    const user = await launch('unprivileged', folder, join(folder, 'new'));
    user.go();
    await user.closed;
    const refused = expect.stringMatching(/cannot write to .* set PAWL_STATE/);
    expect(user.lines).toEqual([refused, '7', refused, 'nothing']);
  });
});

describe('presence', () => {
  it('tells workers with one process id apart', () => {
    const folder = stateFolder();
    const [first, second] = [enter(folder), enter(folder)];
    expect([first.hasEnded(second.worker), second.hasEnded(first.worker)]).toEqual([false, false]);
    first.leave();
    expect([first.hasEnded(second.worker), second.hasEnded(first.worker)]).toEqual([false, true]);
  });

  it.each(['', '../state.db', 'lambda-1234'])('is never sure about a worker named "%s"', (worker) => {
    expect(enter(stateFolder()).hasEnded(worker)).toBe(false);
  });

  it('clears away the old files of dead workers, and no others', () => {
    const folder = stateFolder();
    const living = enter(folder).worker;
    const [dead, young] = [new Presence(folder).worker, new Presence(folder).worker];
    for (const name of [dead, young, 'notes.txt']) fs.writeFileSync(join(folder, 'workers', name), '');
    for (const name of [dead, living, 'notes.txt']) fs.utimesSync(join(folder, 'workers', name), 0, 0);
    const next = enter(folder).worker;
    expect(fs.readdirSync(join(folder, 'workers')).sort()).toEqual([living, young, next, 'notes.txt'].sort());
  });
});
