import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openPlatform } from '../../infra/platform.ts';
import { keepLetter } from '../../shared/service/kept-letters.ts';
import { mount, os, server } from '../simulation/chaos/fragments.ts';
import { cliRig } from '../support/cli-rig.ts';
import { textOf } from '../support/source.ts';
import { readPage } from './markdown.ts';
import { commandsIn } from './shell.ts';

const VOLUME = os('volume', { size: 1 });
const ATTACHED = { box: server(), data: VOLUME, mount: mount('box', 'data') };

/** The commands of a section of the page, without the blocks for AWS and Google Cloud. */
function stepsOf(heading: string) {
  const section = textOf('docs/operating.md')
    .split(/^## /m)
    .find((it) => it.startsWith(`${heading}\n`))
    // test/team/backup has the move.
    .split('### Move to')[0];
  const blocks = readPage('docs/operating.md', section).blocks.filter(({ text }) => !/^(aws|gcloud) /m.test(text));
  return blocks.flatMap(({ text }) => commandsIn(text));
}

async function operator() {
  const rig = await cliRig();
  const env = { PAWL_STATE: join(rig.folder, '.pawl'), PAWL_SETTLE_SECONDS: '0.1' };
  const words: Record<string, string> = Object.fromEntries(
    ['web.yaml', 'pawl.backup'].map((name) => [name, join(rig.folder, name)]),
  );
  const write = (resources: object) => writeFileSync(words['web.yaml'], JSON.stringify({ stack: 'web', resources }));
  const run = async ([program, ...args]: string[], status = 0) => {
    if (program !== 'pawl') return void execFileSync(program, args, { cwd: rig.folder });
    const result = await rig.start([...args.map((arg) => words[arg] ?? arg), '--json'], { env }).done;
    expect(result.status, `pawl ${args.join(' ')}\n${result.stdout}${result.stderr}`).toBe(status);
    return result.json;
  };
  const apply = (resources: object, status?: number) => {
    write(resources);
    return run(['pawl', 'apply', '-f', 'web.yaml'], status);
  };
  const follow = async (heading: string) => {
    for (const step of stepsOf(heading)) await run(step);
  };
  const createsAndDeletes = () =>
    rig
      .changingCalls()
      .filter(({ method, path }) =>
        method === 'DELETE' ? !/metadata|tags/.test(path) : /(volumes|servers|attachments)$/.test(path),
      );
  return { ...rig, env, words, write, run, apply, follow, createsAndDeletes };
}

const idsOf = ({ resources }) => Object.fromEntries(Object.entries(resources).map(([name, { id }]) => [name, id]));

test('a stuck resource is seen, explained and let go', async () => {
  const { simulator, apply, run, held } = await operator();
  simulator.hold('volume_create');
  await apply({ data: { ...VOLUME, timeouts: { create: '0.2s' } } }, 1);
  const [status, history, forget] = stepsOf('A resource in trouble');
  expect((await run(status)).resources.data).toMatchObject({ phase: 'stuck', error: { code: 'deadline' } });
  expect(JSON.stringify(await run(history))).toContain('stuck');
  await run(forget);
  expect([(await run(status)).resources.data?.id ?? null, held().length]).toEqual([null, 1]);
});

test('dead letters are listed, shown, redriven and discarded', async () => {
  const { env, run, start, held } = await operator();
  const body = JSON.stringify({ type: 'pawl.stack.apply', data: { stack: 'web', resources: { data: VOLUME } } });
  const keep = async () => {
    const { runtime, close } = await openPlatform({ ...env, PAWL_LOG: 'off' });
    await keepLetter(runtime, { id: '3f9a0000', queue: 'intake', body, reason: 'An outage', at: Date.now() });
    await close();
  };
  const [list, show, redrive, discard] = stepsOf('Dead letters');
  await keep();
  expect(JSON.stringify(await run(list))).toContain('An outage');
  expect(JSON.stringify(await run(show))).toContain('pawl.stack.apply');
  await run(discard);
  expect(JSON.stringify(await run(list))).not.toContain('An outage');
  await keep();
  await run(redrive);
  expect(JSON.stringify(await run(list))).not.toContain('An outage');
  const serving = start(['serve', '--port', '0'], { env });
  try {
    await expect.poll(() => held().length, { timeout: 50_000 }).toBe(1);
  } finally {
    await serving.interrupt();
    await serving.done;
  }
});

test('a restored backup takes back what was made after it', async () => {
  const { apply, follow, run, createsAndDeletes } = await operator();
  await apply({ data: VOLUME });
  await follow('Back up');
  const before = await apply({ data: VOLUME, later: VOLUME });
  const calls = createsAndDeletes().length;

  await follow('Restore a backup');
  expect(idsOf(await run(['pawl', 'status', 'web']))).toEqual(idsOf(before));
  expect(createsAndDeletes()).toHaveLength(calls);
  expect(await run(['pawl', 'sweep'])).not.toHaveProperty('warning');
});

test('a lost store is recovered from the marks', async () => {
  const { env, words, apply, run, held, simulator, createsAndDeletes } = await operator();
  const before = await apply(ATTACHED);
  const calls = createsAndDeletes().length;
  rmSync(env.PAWL_STATE, { recursive: true });

  const [pause, sweep, adopt, reapply, resume] = stepsOf('Recover a lost store from the marks');
  await run(pause);
  words.ID = /--installation (\w+)/.exec((await run(sweep)).warning)?.[1];
  await run(adopt);
  const after = await run(reapply);
  await run(resume);

  expect(idsOf(after)).toEqual(idsOf(before));
  expect(createsAndDeletes()).toHaveLength(calls);
  expect(await run(['pawl', 'sweep'])).not.toHaveProperty('warning');
  await run(['pawl', 'destroy', 'web', '--yes']);
  expect([held(), simulator.openstack.nova.servers.size]).toEqual([[], 0]);
});
