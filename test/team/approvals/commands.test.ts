import { expect, it, onTestFinished } from 'vitest';
import { connect, createEvent } from '../../../client/index.ts';
import { startInline } from '../../support/cli.ts';
import { cliRig, volumes } from '../../support/cli-rig.ts';
import { secretOf, TOKENS } from './rig.ts';

it('waits, is picked up again, and goes on or fails as an approver decides', async () => {
  const rig = await cliRig();
  const serving = rig.start(['serve', '--port', '0'], { env: { PAWL_TOKEN: secretOf('admin'), PAWL_TOKENS: TOKENS } });
  const [url] = await serving.printed(/http:\/\/127\.0\.0\.1:\d+/);
  onTestFinished(() => serving.interrupt().then(() => serving.done));
  const start = (name: string, ...args: string[]) =>
    startInline(args, { env: { HOME: rig.folder, PAWL_URL: url, PAWL_TOKEN: secretOf(name) } });
  const run = (name: string, ...args: string[]) => start(name, ...args).done;
  const WAITING = /"pawl approve (\S+)"/;
  expect((await run('ci', 'apply', ...rig.web(volumes(3)))).status).toBe(0);

  const shrink = ['apply', ...rig.web(volumes(2)), '--yes'];
  const left = await run('ci', ...shrink, '--no-wait', '--json');
  expect([left.status, left.json.result]).toEqual([0, 'waiting']);
  const { id } = left.json.approval;
  const interrupted = start('ci', ...shrink);
  expect((await interrupted.printed(WAITING))[1]).toBe(id);
  await interrupted.interrupt();
  expect((await interrupted.done).stderr).toContain(`pawl withdraw ${id}`);
  expect((await run('lead', 'status')).stdout).toContain('1 request waits for approval');
  expect((await run('lead', 'approvals')).stdout).toMatch(new RegExp(`${id} +web +ci .*It deletes data\\[2]`));
  expect((await run('ci', 'approve', id)).status).toBe(2);
  // The id of its event names no plan.
  expect((await run('lead', 'approve', left.json.request.id)).stderr).toContain('--yes');

  const waiting = start('ci', ...shrink);
  await waiting.printed(WAITING);
  expect(await run('lead', 'approve', id)).toMatchObject({ status: 0, stderr: expect.stringContaining('data[2]') });
  expect((await waiting.done).status).toBe(0);
  expect(rig.held()).toHaveLength(2);

  const doomed = start('ci', 'destroy', 'web', '--yes');
  const [, second] = await doomed.printed(WAITING);
  // Whoever can open the store may decide too.
  expect((await rig.pawl('reject', second, '--comment', 'In use')).status).toBe(0);
  expect(await doomed.done).toMatchObject({ status: 2, stderr: expect.stringMatching(/was rejected by .*: In use/) });
  expect(rig.held()).toHaveLength(2);

  const client = await connect({ url, token: secretOf('ci') });
  const event = createEvent('pawl.stack.destroy', { stack: 'web' });
  await client.publish(event);
  const approving: Promise<{ status: number }>[] = [];
  const outcome = await client.wait(event, { onApprovalNeeded: (it) => approving.push(run('lead', 'approve', it.id)) });
  expect([outcome.result, rig.held()]).toEqual(['done', []]);
  expect(await Promise.all(approving)).toMatchObject([{ status: 0 }]);
});
