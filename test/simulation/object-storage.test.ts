import { expect, test } from 'vitest';
import { reader } from '../scenarios/lifecycle.ts';
import { container, object, swiftOf } from '../scenarios/openstack/object-storage.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';
import { Team } from '../scenarios/team.ts';

const SECOND = 1000;

/** A stage whose next PUT goes to `carry`, in place of the cloud. */
function stageWithPut() {
  const stage = simulatedStage();
  const { pawl, simulator } = stage;
  const { runtime } = pawl;
  const carriers = [];
  const transport = async (request) => {
    const carry = request.method === 'PUT' && carriers.shift();
    return carry ? carry(request) : runtime.transport?.(request);
  };
  pawl.runtime = { ...runtime, transport };
  /** The call gets no answer, and lands when the test says so. */
  const delayPut = () => {
    const held = { request: undefined, land: () => simulator.handle(held.request) };
    carriers.push((request) => {
      held.request = request;
      throw new Error('The connection was cut');
    });
    return held;
  };
  return { stage, carriers, delayPut, ...swiftOf(stage) };
}

test('a container that somebody makes just before the create stays theirs, and closed', async () => {
  const { stage, carriers, read } = stageWithPut();
  carriers.push((request) => {
    stage.simulator.handle({ ...request, headers: { 'x-auth-token': request.headers['x-auth-token'] } });
    return stage.simulator.handle(request);
  });
  const { resources } = await stage.attempt({ box: container({ name: 'files', container_read: '.r:*' }) });
  expect(resources.box?.error?.code).toBe('already_exists');
  await stage.destroy();
  expect(JSON.stringify(await read('files'))).toMatch(/^(?!.*(pawl|\.r:))\{/);
});

test('a create that lands after its repeat takes nothing from the container', async () => {
  const { stage, delayPut, read } = stageWithPut();
  const first = delayPut();
  await stage.apply({ box: container({ name: 'files', container_read: '.r:*' }) });
  await stage.apply({ box: container({ name: 'files' }) });
  expect(first.land().status).toBe(202);
  await stage.expectNoChanges({ box: container({ name: 'files' }) });
  await stage.destroy();
  expect(await read('files')).toBeUndefined();
});

test('an upload that lands after the delete does not bring the object back', async () => {
  const { stage, delayPut, send, read } = stageWithPut();
  const { pawl, stack } = stage;
  await send('PUT', 'files');
  const page = (content: string) => ({ page: object('page', { container_name: 'files', content }) });
  await stage.apply(page('one'));
  const upload = delayPut();
  await pawl.submit('pawl.stack.apply', stage.manifest(page('two')));
  await pawl.until(async () => upload.request);
  await pawl.submit('pawl.stack.destroy', { stack });
  await pawl.until(async () => !(await read('files/page')));
  await pawl.pass(10 * SECOND);
  expect(upload.land().status).toBe(201);
  await pawl.until(async () => (await pawl.status(stack)).phase === 'destroyed');
  expect(await read('files/page')).toBeUndefined();
});

test("force_destroy does not take another stack's object", async () => {
  const stage = simulatedStage();
  await stage.apply({ box: container({ name: 'files', force_destroy: true }) });
  await stage.apply({ page: object('page', { container_name: 'files', content: 'x' }) }, { stack: 'other' });
  expect((await stage.pawl.destroy(stage.stack)).resources.box?.error?.code).toBe('claimed');
  expect(await swiftOf(stage).read('files/page')).toBeDefined();
});

test('no key, secret content or checksum of it is stored', async () => {
  const stage = simulatedStage({ env: { PAWL_SECRET_TEXT: 'hush-content' } });
  const { send, read } = swiftOf(stage);
  await send('PUT', 'files', { 'x-container-meta-temp-url-key': 'hush-url', 'x-container-sync-key': 'hush-sync' });
  const resources = {
    box: { kind: 'openstack.object_container', lookup: { name: 'files' } },
    page: object('page', { content: '${secret.TEXT}' }),
  };
  await stage.apply(resources);
  await stage.expectNoChanges(resources);
  const stored = JSON.stringify(stage.pawl.store.items);
  for (const secret of ['hush-', (await read('files/page'))?.etag]) expect(stored).not.toContain(secret);
});

test('cleanup sees every container, and only the objects that Pawl stored', async () => {
  const stage = simulatedStage();
  const { send } = swiftOf(stage);
  await stage.apply({ box: container({ name: 'files' }), page: object('page') });
  for (const id of ['files/theirs', 'theirs']) await send('PUT', id);
  const listed = async (name: string) => {
    const { kind, context } = await reader(stage, name, {});
    return (await stage.pawl.patiently(async () => kind.list?.(context)))?.items.map(({ id }) => id);
  };
  expect(await listed('openstack.object_container')).toEqual(['files', 'theirs']);
  expect(await listed('openstack.object')).toEqual(['files/page']);
});

test("a limited token neither reads nor writes another's container", async () => {
  const stage = simulatedStage();
  const team = new Team(stage);
  await stage.apply({ box: container({ name: 'payroll' }), page: object('page') });
  const container_name = (await team.apply({ box: container({ metadata: { a: 1 } }), page: object('page') }))('box');
  const inside = object('new', { container_name: 'payroll', content: 'x' });
  await team.expectRefused({
    inside,
    copy: object('copy', { container_name, copy_from: '/payroll/page' }),
    joined: object('joined', { container_name, object_manifest: 'payroll/' }),
    archive: container({ versioning_legacy: { type: 'versions', location: 'payroll' } }),
    open: container({ container_write: '*:*' }),
    signed: container({ metadata: { Temp_URL_Key: 'k' } }),
    file: object('file', { container_name, source_md5: 'a'.repeat(32) }),
    squatter: container({ name: 'backups' }),
  });
  team.grant({ shared: 'openstack.object_container:payroll' });
  await team.apply({ inside }, 'lent');
});

test('a plan refuses a large file that this process does not have, unless the object holds it already', async () => {
  const stage = simulatedStage();
  await stage.apply({ box: container(), page: object('page', { content: '' }) });
  const problems = async (name: string, source_md5: string) =>
    (await stage.plan({ box: container(), page: object(name, { source_md5 }) }, { allow_delete: true })).problems;
  const [held, refused] = ['d41d8cd98f00b204e9800998ecf8427e', [{ code: 'too_large' }]];
  expect(await problems('page', held)).toEqual([]);
  expect(await problems('page', 'a'.repeat(32))).toMatchObject(refused);
  expect(await problems('moved', held)).toMatchObject(refused);
});

test.each([
  [container({ name: 'a/b' }), 'has no slash'],
  [container({ container_read: 'a\r\nX-Other: b' }), 'no line break'],
  [container({ metadata: { Pawl_Mark_x: 'y' } }), 'ownership mark'],
  [container({ metadata: { a_b: '1', 'A-B': '2' } }), 'cannot tell this key'],
  [object('a', { container_name: 'b', source: '/etc/passwd' }), 'filebase64'],
])('bad input is refused before any call: %#', async (it, message) => {
  await expect(simulatedStage().plan({ it })).rejects.toThrow(message);
});
