import { expect, test } from 'vitest';
import { holdsSealed } from '../../../shared/base/index.ts';
import { compiled, ref, resource } from '../../support/compiled.ts';
import { start } from '../audit/rig.ts';

const DATA = 'builtin.terraform_data';
const applying = (...args: Parameters<typeof compiled>) => ({ type: 'pawl.stack.apply', data: compiled(...args) });

/** An administrator has had a team's stack read another stack, which has a sensitive output. */
async function reader() {
  const { as, admin, send } = start();
  const [sealed] = await admin.seal({ stack: 'base' }, ['correct horse']);
  const outputs = { plain: 'seen', password: { $expr: [{ sealed }] } };
  await send(admin, applying([resource('it', DATA)], { stack: 'base', outputs }));
  const from = resource('from', 'pawl.stack', { name: ref('which', 'output') }, { lookup: 'one' });
  const resources = [resource('which', DATA, { input: 'base' }), from];
  await send(admin, applying(resources, { stack: 'ci-app' }));
  return { admin, send, resources, team: as('team', { prefix: 'ci-', shared: ['pawl.stack:base'] }) };
}

test("a plan gives a limited token nothing to open of another stack's", async () => {
  const { admin, team, resources } = await reader();
  const event = applying(resources, { stack: 'ci-app', deferred: ['later'] });
  const knownTo = async (service) => (await service.plan(event)).known.from.outputs;
  expect(holdsSealed((await knownTo(admin)).password)).toBe(true);
  expect(await knownTo(team)).toEqual({ plain: 'seen' });
});

test("nor can its resource take a sensitive output from the administrator's lookup", async () => {
  const { team, send } = await reader();
  const copy = async (name: string) => {
    const data = { stack: 'ci-app', name, kind: DATA, spec: { input: `\${from.outputs.${name}}` } };
    await send(team, { type: 'pawl.resource.apply', data });
    return (await team.localValues('ci-app', [{ input: { resource: name, path: ['output'] } }]))[0].value;
  };
  expect([await copy('plain'), await copy('password')]).toEqual(['seen', undefined]);
});

test('nor can an output of its stack, through a request whose targets leave the lookup out', async () => {
  const { admin, team, send, resources } = await reader();
  const gone = { stack: 'ci-app', outputs: { it: ref('gone') } };
  await send(admin, applying([...resources, resource('gone', DATA)], gone));
  const { type, data } = applying(resources, { stack: 'ci-app', outputs: { it: ref('from', 'outputs', 'password') } });
  await send(team, { type, data: { ...data, target: ['gone'] } });
  expect((await team.status('ci-app')).revision).toBe(3);
  expect(await team.outputs('ci-app', { reveal: true })).toEqual({});
});
