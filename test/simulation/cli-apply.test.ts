import { existsSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import * as platforms from '../../infra/platform.ts';
import { cliRig, SCREEN, volumes } from '../support/cli-rig.ts';

const PATIENTLY = { timeout: 30_000, interval: 10 };
const box = (spec: object = {}) => ({
  box: {
    kind: 'openstack.server',
    spec: { image_name: 'tiny', flavor_name: 'tiny', network: { name: 'private' }, ...spec },
  },
});

describe('apply', () => {
  test('makes the stack, prints its status, and tells each step in plain lines', async () => {
    const { pawl, web, held } = await cliRig();
    const result = await pawl('apply', ...web(volumes(2), { outputs: { first: '${data[0].id}' } }), '--json');
    const id = held().find(({ name }) => name === 'web-data-0')?.id;
    expect(result.status).toBe(0);
    expect(result.json).toMatchObject({
      stack: 'web',
      phase: 'ready',
      revision: 1,
      outputs: { first: id },
      resources: { 'data[0]': { kind: 'openstack.volume', phase: 'ready', id, error: null }, 'data[1]': {} },
    });
    expect(result.stderr).toMatch(/data\[0\]: creating.*data\[0\]: ready/s);
    expect(result.stderr).not.toContain('\x1b');
    expect((await pawl('status', 'web', '--json')).json.resources).toEqual(result.json.resources);
    expect((await pawl('status')).stdout).toMatch(/web +ready +\d+ /);
  });

  test('with nothing to do, reads 50 volumes in a few calls and changes nothing', async () => {
    const { pawl, apply, web, simulator, changingCalls } = await cliRig();
    await apply(volumes(50));
    simulator.calls.length = 0;
    expect((await pawl('apply', ...web(volumes(50)))).stdout).toContain('50 unchanged');
    expect(changingCalls()).toEqual([]);
    expect(simulator.calls.length).toBeLessThanOrEqual(10);
  });

  test('deletes only with leave: a flag, or a yes on a terminal', async () => {
    const { pawl, start, apply, web, held } = await cliRig();
    await apply(volumes(4));
    const refused = await pawl('apply', ...web(volumes(3)), '--json');
    expect([refused.status, refused.json.error.code]).toEqual([2, 'delete_not_allowed']);
    expect(refused.stderr).toMatch(/data\[3\] +delete +destroys data.*--allow-delete/s);
    for (const input of ['n\n', '\n', '']) {
      expect((await start(['apply', ...web(volumes(3))], { terminal: SCREEN, input }).done).status).toBe(2);
    }
    expect(held()).toHaveLength(4);

    await start(['apply', ...web(volumes(3))], { terminal: SCREEN, input: 'y\n' }).done;
    expect(held()).toHaveLength(3);
    await pawl('apply', ...web(volumes(2)), '--allow-delete');
    expect(held()).toHaveLength(2);
    await pawl('apply', ...web(volumes(1)), '--yes');
    expect(held()).toHaveLength(1);
  });

  test('a yes covers only the plan that was shown', async () => {
    const { start, apply, web, held } = await cliRig();
    await apply(volumes(2));
    const asking = start(['apply', ...web(volumes(1))], { terminal: SCREEN });
    await asking.printed(/deletes 1 resource/);
    await apply(volumes(3));
    asking.stdin.write('y\n');
    await asking.printed(/deletes 2 resources/);
    asking.stdin.write('n\n');
    expect((await asking.done).status).toBe(2);
    expect(held()).toHaveLength(3);
  });

  test("fails with the cloud's reason, and carries on when run again", async () => {
    const { pawl, web, simulator, held } = await cliRig();
    simulator.fail('volume_create', { times: 1 });
    const failed = await pawl('apply', ...web(volumes(2)));
    expect(failed.status).toBe(1);
    expect(failed.stdout).toMatch(/web failed.*1 created, 1 failed.*✗ data\[\d\]: /s);
    expect((await pawl('apply', ...web(volumes(2)))).status).toBe(0);
    expect(held().map(({ status }) => status)).toEqual(['available', 'available']);
  });

  test('keeps a server whose replacement could not be made', async () => {
    const { pawl, apply, web, simulator } = await cliRig();
    const { resources } = await apply(box());
    const result = await pawl('apply', ...web(box({ user_data: 'new', flavor_name: 'tinny' })), '--yes');
    expect([result.status, result.stderr]).toEqual([2, expect.stringContaining('could not be made again')]);
    expect([...simulator.openstack.nova.servers.keys()]).toEqual([resources.box.id]);
  });

  test('--no-wait stores the request, touches no cloud, and says who does the work', async () => {
    const { pawl, apply, web, held } = await cliRig();
    const result = await pawl('apply', ...web(volumes(2)), '--no-wait', '--json');
    expect([result.status, result.json.phase, held()]).toEqual([0, 'working', []]);
    expect(result.stderr).toContain('pawl serve');
    await apply(volumes(2));
    expect(held()).toHaveLength(2);
  });

  test('says so when a later request takes over, but not when that wants the same', async () => {
    const { start, web, simulator, held } = await cliRig();
    const race = async (count: number, rival: string[], revision: number) => {
      const release = simulator.hold('volume_create');
      const first = start(['apply', ...web(volumes(count)), '--json']);
      await expect.poll(held, PATIENTLY).toHaveLength(count);
      const second = start(rival);
      const revisionNow = async () => (await start(['status', 'web', '--json']).done).json.revision;
      await expect.poll(revisionNow, PATIENTLY).toBe(revision);
      release();
      expect((await second.done).status).toBe(0);
      return first.done;
    };
    expect((await race(1, ['apply', ...web(volumes(1))], 2)).status).toBe(0);
    const overtaken = await race(2, ['destroy', 'web', '--yes'], 4);
    expect(overtaken.status).toBe(1);
    expect(overtaken.json).toMatchObject({ phase: 'destroyed', superseded_by: { type: 'pawl.stack.destroy' } });
  });

  test('on a terminal it redraws within the window, and Ctrl-C says how to carry on', async () => {
    const { start, apply, web, simulator, held } = await cliRig();
    const release = simulator.hold('volume_create');
    const running = start(['apply', ...web(volumes(30))], { terminal: SCREEN, env: { NO_COLOR: '1' } });
    await running.printed(/30 creating/);
    await running.interrupt();
    const { status, stderr } = await running.done;
    expect([status, stderr]).toEqual([130, expect.stringContaining('run the same command again')]);
    const codes = stderr.split('\x1b[').slice(1);
    const heights = codes.flatMap((code) => /^(\d+)A/.exec(code)?.[1] ?? []).map(Number);
    expect(Math.max(...heights)).toBeGreaterThan(SCREEN.rows / 2);
    expect(Math.max(...heights)).toBeLessThan(SCREEN.rows);
    expect(codes.filter((code) => /^[\d;]*m/.test(code))).toEqual([]);
    release();
    await apply(volumes(30));
    expect(held()).toHaveLength(30);
  });

  test('shows a create as under way before the cloud has answered it', async () => {
    const { start, web, simulator, server } = await cliRig();
    simulator.inject({ method: 'POST', path: /\/volumes$/, lose: 'hang' });
    const running = start(['apply', ...web(volumes(1))], { terminal: SCREEN, env: { NO_COLOR: '1' } });
    await running.printed(/data\[0\] +volume +creating +\S+s +waiting for the cloud's answer/);
    await running.interrupt();
    await server.close();
    expect((await running.done).status).toBe(130);
  });

  test.each([{ lose: 'cut' as const }, { status: 503 }])('plans again after a read that fails: %o', async (fault) => {
    const { pawl, apply, web, simulator, held } = await cliRig();
    await apply(volumes(1));
    simulator.inject({ method: 'GET', path: /\/volumes\/[\da-f-]{36}/, times: 2, ...fault });
    const { status, stderr } = await pawl('apply', ...web(volumes(1, { size: 2 })));
    expect([status, held()[0]?.size], stderr).toEqual([0, 2]);
    expect(stderr.match(/Trying again/g)).toHaveLength(1);
  });

  test('status says at once that nothing works on what was left', async () => {
    const { pawl, web } = await cliRig();
    await pawl('apply', ...web(volumes(1)), '--no-wait');
    expect((await pawl('status', 'web')).stderr).toContain('Nothing is working on it');
  });

  test('takes variables from files, of which the later wins, and from --var over them', async () => {
    const { pawl, web, file } = await cliRig();
    const spec = { size: '${var.size}', name: '${var.name}', description: '${var.note}' };
    const manifest = web(volumes(1, spec), { vars: { size: 1, name: 'a', note: 'a' } });
    const utf16 = Buffer.from('\ufeffsize: 3\r\nname: Zoë\r\nnote:\r\n', 'utf16le');
    const files = ['--var-file', file({ size: 2, name: 'b', note: 'b' }), '--var-file', file(utf16)];
    const { json } = await pawl('plan', ...manifest, '--var', 'size=4', ...files, '--json');
    const planned = Object.fromEntries(json.changes[0].fields.map(({ field, to }) => [field, to]));
    expect(planned).toEqual({ size: 4, name: 'Zoë', description: 'b' });
    for (const [text, message] of [
      ['sise: 2', /"sise" in .* is not a variable of this manifest \(did you mean "size"/],
      ['size = 2\nname = "b"', /Write "name: value"/],
      ['- size', /This is a list/],
      ['name: ${secret.X}', /cannot hold a reference/],
    ] as const) {
      const refused = await pawl('plan', ...manifest, '--var-file', file(text));
      expect([refused.status, refused.stderr]).toEqual([2, expect.stringMatching(message)]);
    }
  });

  test('needs no credentials where the functions run elsewhere', async () => {
    const { start, web, env, held } = await cliRig();
    const open = platforms.openPlatform;
    const deployed = await open(env, { log: () => {} });
    const working = deployed.work?.(new AbortController().signal);
    const remote = vi.spyOn(platforms, 'openPlatform').mockImplementation(async (...args) => ({
      ...(await open(...args)),
      name: 'aws',
      publish: deployed.publish,
      work: undefined,
    }));
    const blind = (...args: string[]) => start(args, { env: { OS_AUTH_URL: undefined } }).done;
    try {
      expect((await blind('apply', ...web(volumes(1)))).status).toBe(0);
      expect(held()).toHaveLength(1);
      expect((await blind('destroy', 'web')).status).toBe(2);
      expect((await blind('destroy', 'web', '--yes')).status).toBe(0);
      expect(held()).toEqual([]);
    } finally {
      remote.mockRestore();
      await deployed.close();
      await working;
    }
  });

  test.each([
    ['no credentials', { OS_AUTH_URL: undefined }, 2, 'credentials', /OS_CLOUD|OS_AUTH_URL/],
    ['a wrong password', { OS_PASSWORD: 'wrong' }, 2, 'credentials', /OS_PASSWORD/],
    ['a cloud that is down', {}, 1, 'unreachable', /OS_AUTH_URL/],
    ['a wrong setting', { PAWL_POLL_SECONDS: 'soon' }, 2, 'invalid', /PAWL_POLL_SECONDS/],
  ])('with %s it says what to set, and stores no stack', async (_, env, status, code, advice) => {
    const { start, pawl, web, server } = await cliRig();
    if (code === 'unreachable') await server.close();
    const result = await start(['apply', ...web(volumes(1)), '--json'], { env }).done;
    expect([result.status, result.json.error.code]).toEqual([status, code]);
    expect(result.stderr).toMatch(advice);
    expect(result.stderr).not.toMatch(/^\s+at /m);
    expect((await pawl('status', '--json')).json).toEqual({ stacks: [] });
  });
});

describe('plan', () => {
  test('shows changed fields, replacements and detaches, and changes nothing', async () => {
    const { pawl, apply, web, env, simulator, changingCalls } = await cliRig();
    expect((await pawl('plan', ...web(volumes(3)))).stdout).toMatch(/\+ data\[0…2\] +create.*3 to create/s);
    expect(existsSync(env.PAWL_STATE)).toBe(false);

    const spec = { instance_id: '${box.id}', volume_id: '${data[0].id}' };
    const mount = { kind: 'openstack.volume_attachment', spec };
    const { resources } = await apply({ ...box(), ...volumes(2), mount });
    simulator.calls.length = 0;
    const grown = await pawl('plan', ...web({ ...box({ user_data: 'new' }), ...volumes(2, { size: 5 }), mount }));
    expect(grown.status).toBe(0);
    expect(grown.stdout).toMatch(/box +replace.*because user_data cannot change in place.*size +1 → 5/s);
    expect(grown.stdout).toContain('--allow-delete');
    expect((await pawl('plan', ...web(box()))).stdout).toContain(`first detached from server ${resources.box.id}`);
    expect((await pawl('plan', ...web({ ...box(), ...volumes(2), mount }), '--json')).json.changes).toEqual([]);
    expect(changingCalls()).toEqual([]);
  });

  test('exits with 1 when it foresees a failure or a refusal', async () => {
    const { pawl, apply, web, simulator } = await cliRig();
    await apply(volumes(1, { size: 2 }, { protect: true }));
    simulator.openstack.cinder.quota.volumes = 2;
    for (const [resources, reason] of [
      [volumes(3, { size: 2 }), /likely to fail.*quota/is],
      [{ ...volumes(1, { size: 2 }), ...box({ flavor_name: 'tinny' }) }, /likely to fail.*tinny/s],
      [volumes(1, { size: 1 }), /would be refused.*size/s],
      [volumes(0), /would be refused.*protected/s],
    ] as const) {
      expect(await pawl('plan', ...web(resources))).toMatchObject({ status: 1, stdout: expect.stringMatching(reason) });
    }
  });
});

describe('destroy and history', () => {
  test('destroy checks the name, needs a yes, and can be repeated', async () => {
    const { pawl, apply, env, held } = await cliRig();
    expect([(await pawl('destroy', 'web', '--yes')).status, existsSync(env.PAWL_STATE)]).toEqual([2, false]);
    await apply(volumes(2));
    for (const command of ['destroy', 'status', 'history']) {
      expect(await pawl(command, 'wbe', '--yes')).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/"web"\?/),
      });
    }
    expect([(await pawl('destroy', 'web')).status, held().length]).toEqual([2, 2]);
    expect([(await pawl('destroy', 'web', '-y', '--json')).json.phase, held()]).toEqual(['destroyed', []]);
    expect((await pawl('destroy', 'web')).status).toBe(0);
  });

  test('history says who asked, and what each resource did', async () => {
    const { start, pawl, web } = await cliRig();
    await start(['apply', ...web(volumes(1))], { env: { PAWL_ACTOR: 'pipeline' } }).done;
    expect((await pawl('history', 'web')).stdout).toMatch(
      /pawl.stack.apply +ready after .* by pipeline\n.*data\[0\].*█/,
    );
    expect((await pawl('history', 'web', '--steps')).stdout).toMatch(/data\[0\] +creating +create sent/);
    expect((await pawl('history', 'web', '--json')).json.history[0]).toMatchObject({ revision: 1, actor: 'pipeline' });
  });
});
