import { expect, test, vi } from 'vitest';
import { inProcess } from '../../../shared/service/in-process.ts';
import { EVERYTHING } from '../../../shared/service/index.ts';
import { callApi } from '../../support/api.ts';
import { KEY, serviceContract } from '../../support/contract/service.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { connectTo, tokenOf, tokens } from './rig.ts';

const env = {
  ...tokens({ ci: { prefix: 'ci-' }, viewer: { read_only: true, by_id: true }, junior: { needs_approval: true } }),
  ...KEY,
};

serviceContract('The service over HTTP', () => {
  const pawl = new SimulatedPawl({ env });
  return {
    as: ({ name }) => connectTo(pawl, name).service,
    until: (check) => pawl.until(check),
    enqueue: (text) => pawl.publish(text),
  };
});

const post = (pawl: SimulatedPawl, method: string, body: string) =>
  callApi(pawl, `/service/${method}`, {
    method: 'POST',
    body,
    headers: { authorization: `Bearer ${tokenOf('admin')}` },
  });

test.each([
  ['status', '{"args":[7]}', 'args[0]'],
  ['status', '{"args":["web","more"]}', 'args'],
  ['status', '["web"]', 'The body must be JSON'],
  ['outputs', '{"args":["web",{"reveal":"yes"}]}', 'args[1].reveal'],
  ['plan', `{"args":[${'['.repeat(5000)}${']'.repeat(5000)}]}`, 'nested too deeply'],
  ['status', '{"packed":"none"}', 'not deflated'],
  ['finishTask', '{"args":[{},{},{"outputs":{"$expr":"x"}}]}', 'args[2].outputs'],
])('wrong arguments of %s are refused (%#)', async (method, body, reason) => {
  const { status, json } = await post(new SimulatedPawl({ env }), method, body);
  expect([status, json.error.message]).toEqual([400, expect.stringContaining(reason)]);
});

test('those who watch a stack at work share one read a second, and its end is never stale', async () => {
  const pawl = new SimulatedPawl({ env });
  const resources = { data: { kind: 'openstack.volume', count: 3, spec: { size: 1 } } };
  await pawl.submit('pawl.stack.apply', { stack: 'web', resources });
  const list = vi.spyOn(pawl.store, 'list');
  const watch = () => inProcess(pawl, { name: 'admin', scope: EVERYTHING }).progress('web', 1);
  await Promise.all([watch(), watch()]);
  pawl.clock.advance(900);
  await watch();
  expect(list).toHaveBeenCalledTimes(1);
  pawl.clock.advance(200);
  await watch();
  expect(list).toHaveBeenCalledTimes(2);
  await pawl.until(async () => (await watch()) && (await pawl.status('web')).phase === 'ready');
  expect((await watch()).map(({ result }) => result)).toEqual(['created', 'created', 'created']);
});
