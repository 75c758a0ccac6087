import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../shared/base/index.ts';
import { apply, destroy, refused, Team, volume } from './rig.ts';

const ONE = { data: volume() };
const extend = (by: string) => ({ type: 'pawl.stack.extend', data: { stack: 'web', by } });
const minutesLeft = async (team: Team) =>
  Math.round((Date.parse((await team.status('web')).expires_at) - team.clock.now()) / MINUTE);

it.each([
  ['an apply', apply(ONE)],
  ['a targeted apply', apply(ONE, { target: ['data'] })],
  ['one resource', { type: 'pawl.resource.apply', data: { stack: 'web', name: 'data', ...volume() } }],
])('gives the longest ttl to a stack that %s starts with none, and says so', async (_, event) => {
  const team = new Team();
  const { warnings } = await team.as('preview').plan(event);
  expect(warnings).toMatchObject([{ message: expect.stringContaining('destroyed at 2030-01-01T04:00') }]);
  await team.send('preview', event);
  expect(await minutesLeft(team)).toBe(240);
  await team.until(() => team.volumes.length === 0, 5 * HOUR);
});

it('counts extensions and repeated applies, and starts anew only after a destroy', async () => {
  const team = new Team();
  await team.send('preview', apply(ONE, { ttl: '2h' }));
  expect((await team.send('preview', extend('1h'))).result).toBe('done');
  expect((await team.send('preview', extend('2h'))).errors).toMatchObject([{ code: 'forbidden' }]);
  await team.pass(2 * HOUR);
  for (const event of [apply(ONE, { ttl: '4h' }), apply(ONE)]) {
    await team.send('preview', event);
    expect(await minutesLeft(team)).toBe(120);
  }
  // A destroy that is called off at once has ended nothing.
  await team.as('preview').submit(destroy());
  team.clock.advance(1);
  await team.send('preview', apply(ONE, { ttl: '4h' }));
  expect(await minutesLeft(team)).toBe(120);

  await team.send('admin', extend('10h'));
  await team.send('preview', apply(ONE));
  expect(await minutesLeft(team)).toBe(720);
  await team.send('preview', destroy());
  await team.send('preview', apply(ONE));
  expect(await minutesLeft(team)).toBe(240);
});

it('gives no unwritten ttl to a stack that was meant to stay', async () => {
  const team = new Team();
  await team.send('admin', apply(ONE));
  await expect(team.as('preview').plan(apply(ONE))).rejects.toThrow('never expires');
  expect((await team.send('preview', apply(ONE))).errors).toMatchObject([{ code: 'forbidden' }]);
  expect((await team.send('preview', apply(ONE, { ttl: '1h' }))).result).toBe('done');
});

it.each([
  ['a longer ttl', apply(ONE, { ttl: '5h' })],
  ['protect', apply({ data: volume({}, { protect: true }) })],
  ['a forget', { type: 'pawl.resource.forget', data: { stack: 'web', name: 'data' } }],
  ['an import with no ttl', apply({ data: volume({}, { import: '11111111-1111-4111-8111-111111111111' }) })],
])('refuses %s', async (_, event) => {
  await expect(new Team().as('preview').submit(event)).rejects.toMatchObject(refused('forbidden'));
});
