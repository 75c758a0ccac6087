import { expect, it } from 'vitest';
import { handle } from '../../../functions/index.ts';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { DAY, MINUTE, ValidationError } from '../../../shared/base/index.ts';
import { seeded } from '../../support/memory.ts';
import { apply, Team, volume } from './rig.ts';

const SEEDS = Number(process.env.APPROVAL_SEEDS ?? 80);

class Killed extends Error {}

/** A worker whose calls to the store and the queue take their time, and which dies before or after one of them. */
function mortal(team: Team, random: () => number, risk: number) {
  let isDead = false;
  const pause = async () => {
    for (let turns = Math.floor(random() ** 4 * 12); turns > 0; turns--) await new Promise(setImmediate);
    isDead ||= random() < risk;
    if (isDead) throw new Killed();
  };
  const shaky = (port: object, methods: string[]) =>
    Object.fromEntries(
      methods.map((method) => [
        method,
        async (...args: unknown[]) => {
          await pause();
          const result = await port[method](...args);
          await pause();
          return result;
        },
      ]),
    );
  const store = shaky(team.store, ['get', 'put', 'remove', 'list', 'overdue']);
  return { ...team.runtime, store, queue: shaky(team.queue, ['send']) };
}

async function race(seed: number) {
  const random = seeded(seed);
  const team = new Team();
  const { status } = await team.send('admin', apply({ data: volume({ description: 'a' }), doomed: volume() }));
  const describe = (description: string) =>
    outsider(team.simulator)('PUT', 'cinder', `/volumes/${status.resources.data.id}`, { volume: { description } });
  const unlessKilled = (error: unknown) => {
    if (!(error instanceof Killed || error instanceof ValidationError)) throw error;
    return 'failed';
  };
  team.deliver = async (message) => {
    if (message.queue !== 'intake') return handle(team.runtime, message.queue, message);
    const isOwn = message.body.includes('"type":"approval"');
    if (isOwn && random() < 0.2) return;
    const copies = Array.from({ length: 1 + Math.floor(random() * 3) }, async () => {
      if (random() < 0.1) setImmediate(() => describe(random() < 0.5 ? 'a' : 'b'));
      return handle(mortal(team, random, 0.005), 'intake', message).catch(unlessKilled);
    });
    if ((await Promise.all(copies)).every((it) => it === 'failed') || random() < 0.3)
      team.queue.messages.push({ ...message, dueAt: team.clock.now() + random() * 20 });
  };

  const request = await team.as('ci').submit(apply({ data: volume({ description: 'a' }) }));
  const granted = new Map<string, string[]>();
  for (let round = 0; round < 3; round++) {
    const outcome = await team.until(async () => {
      const now = await team.as('ci').result(request);
      return (now?.approval?.state ?? 'waiting') === 'waiting' && now;
    });
    const { id } = outcome.approval ?? {};
    if (!id) break;
    const deciders = [
      ['lead', 'approve'],
      ['boss', 'approve'],
      ['admin', 'reject'],
      ['ci', 'withdraw'],
    ];
    const deciding = deciders
      .filter(([, method]) => random() < (method === 'approve' ? 0.8 : 0.35))
      .map(async ([name, method]) => {
        const decided = await team
          .as(name, mortal(team, random, 0.02))
          [method]({ id })
          .catch(unlessKilled);
        if (decided !== 'failed') granted.set(decided.id, [...(granted.get(decided.id) ?? []), decided.state]);
      });
    await Promise.all([...deciding, team.pass(50)]);
  }
  await team.pass(5 * MINUTE);
  team.clock.advance(DAY);
  await team.pass(5 * MINUTE);

  const { result, errors } = await team.as('ci').result(request);
  const entries = (await team.audit()).filter((it) => it.request.id === request.id);
  const count = (outcome: string) => entries.filter((it) => it.outcome === outcome).length;
  const isDone = result === 'done';
  expect(errors?.[0].code ?? result).toMatch(/^(done|not_approved)$/);
  expect([team.volumes.length, (await team.status('web')).revision]).toEqual(isDone ? [1, 2] : [2, 1]);
  expect([count('accepted'), count('rejected')]).toEqual(isDone ? [1, 0] : [0, 1]);
  for (const states of granted.values()) expect(states).toHaveLength(1);
  if (isDone) {
    expect([...granted.values()].flat().filter((state) => state !== 'approved')).toEqual([]);
    expect(count('approved')).toBe(count('waiting'));
    expect(count('approved')).toBeGreaterThan(0);
    expect(team.events.filter(({ type }) => type === 'pawl.request.rejected')).toEqual([]);
  }
  expect(await team.as('admin').approvals()).toEqual([]);
  return [result, ...(count('waiting') > 1 ? ['asked again'] : [])];
}

it('leaves one outcome, whoever decides at once, whatever is delivered twice and wherever a worker dies', async () => {
  const seen = new Set<string>();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const endings = await race(seed).catch((error: Error) => {
      throw Object.assign(error, { message: `Seed ${seed}: ${error.message}` });
    });
    for (const ending of endings) seen.add(ending);
  }
  expect([...seen].sort()).toEqual(['asked again', 'done', 'rejected']);
});

it('does not ask again while another worker is about to accept the approved plan', async () => {
  const team = new Team();
  const { status } = await team.send('admin', apply({ data: volume({ description: 'a' }), doomed: volume() }));
  const { id, end } = await team.send('ci', apply({ data: volume({ description: 'a' }) }));
  await team.as('lead').approve({ id });
  const [look] = team.queue.take('intake');
  const store = Object.fromEntries(['get', 'remove', 'list'].map((it) => [it, team.store[it].bind(team.store)]));
  let hasPaused = false;
  store.put = async (key, ...rest) => {
    if (key.partition === 'stacks' && !hasPaused) {
      hasPaused = true;
      outsider(team.simulator)('PUT', 'cinder', `/volumes/${status.resources.data.id}`, {
        volume: { description: 'b' },
      });
      team.clock.advance(MINUTE);
      await handle(team.runtime, 'intake', look);
    }
    return team.store.put(key, ...rest);
  };
  await handle({ ...team.runtime, store }, 'intake', look);
  expect([hasPaused, (await end()).revision]).toEqual([true, 2]);
  expect(team.events.filter(({ type }) => type === 'pawl.request.waiting')).toHaveLength(1);
});
