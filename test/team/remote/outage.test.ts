import { expect, test } from 'vitest';
import { MINUTE } from '../../../shared/base/index.ts';
import { serverUrl } from '../../../shared/service/http/connection.ts';
import { ChattyPawl } from '../../support/chat.ts';
import { compiled, resource } from '../../support/compiled.ts';
import { connectTo, routesOf, tokens } from './rig.ts';

test('a command is at hand for its provisioners for as long as it rides out an outage', async () => {
  const pawl = new ChattyPawl(tokens({}));
  const { service } = connectTo(pawl, 'admin');
  const send = async (type: string, data: object) => {
    const command = { id: type, stack: 'shop', request: { id: type, source: 'test' } };
    await service.attend(command);
    await service.submit({ type, ...command.request, data });
    const { activity, instance } = await pawl.until(async () => (await service.localTasks(command))[0]);
    const task = { activity, logicalId: instance.logicalId, token: instance.token };
    expect(await service.beginTask(command, task)).toBe(true);
    return { command, task };
  };
  const volume = resource('v', 'openstack.volume', { size: 1 }, { local: { create: true, destroy: true } });
  const { command, task } = await send('pawl.stack.apply', compiled([volume]));
  await pawl.pass(5 * MINUTE);
  await service.finishTask(command, task, {});
  expect((await pawl.settle('shop')).phase).toBe('ready');

  await send('pawl.stack.destroy', { stack: 'shop' });
  const { volumes } = pawl.simulator.openstack.cinder;
  await pawl.pass(5 * MINUTE);
  expect(volumes.size).toBe(1);
  await pawl.pass(5 * MINUTE);
  expect(volumes.size).toBe(0);
});

test('a proxy may serve Pawl under a path', async () => {
  const pawl = new ChattyPawl(tokens({}));
  const proxy = async (request) => {
    expect(request.url).toMatch(/^https:\/\/tools.example\/pawl\/service\//);
    return routesOf(pawl)({ ...request, url: request.url.replace('/pawl/', '/') });
  };
  const { service } = connectTo(pawl, 'admin', proxy, { url: serverUrl('https://tools.example/pawl/', 'PAWL_URL') });
  expect(await service.stacks()).toEqual([]);
});
