import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, type TestContext, test, vi } from 'vitest';
import { accountOf, logIn } from '../bench/lab/cloud.ts';
import { runCli, startCli } from '../support/cli.ts';
import { tool } from '../support/tools.ts';

const TOKEN = 'correct-horse-battery';
const NODES = ['control', 'worker'];
const RESOURCES = 14;
const GUARDED = 'modules/node/guarded_override.tf';
const PREVENT_DESTROY =
  'resource "openstack_blockstorage_volume_v3" "data" {\nlifecycle { prevent_destroy = true }\n}\n';
const run = promisify(execFile);

/** All that has such a name, by a client that shares no code with Pawl. Only an administrator is shown user data. */
async function listing(prefix: string) {
  const { call } = await logIn(await accountOf(process.env.PAWL_TEST_ADMIN_CLOUD));
  const lists = await Promise.all([
    ...['networks', 'subnets', 'security-groups', 'ports'].map((it) =>
      call('network', 'GET', `/v2.0/${it}?fields=id&fields=name&fields=fixed_ips`),
    ),
    call('compute', 'GET', `/servers/detail?all_tenants=1&name=${prefix}`),
    call('volumev3', 'GET', '/volumes?all_tenants=1'),
  ]);
  return lists.flatMap(Object.entries).flatMap(([type, items]) =>
    items
      .filter(({ name }) => name?.startsWith(prefix))
      .map(({ id, name, fixed_ips, ...it }) => ({
        type,
        id,
        name,
        fixed_ips,
        user_data: it['OS-EXT-SRV-ATTR:user_data'],
      }))
      .sort((a, b) => a.id.localeCompare(b.id)),
  );
}

function rigFor({ onTestFinished }: TestContext) {
  const name = `folder${randomUUID().slice(0, 8)}`;
  const root = mkdtempSync(join(tmpdir(), 'pawl-folder-'));
  const cwd = join(root, name);
  cpSync(new URL('./fixtures/cluster', import.meta.url), cwd, { recursive: true });
  const program = tool('terraform', 'tofu');
  const env = {
    ...process.env,
    TF_CLI_CONFIG_FILE: join(dirname(program), '../offline.tfrc'),
    TF_VAR_name: name,
    TF_VAR_join_token: TOKEN,
    PAWL_PLATFORM: 'local',
    PAWL_STATE: join(cwd, '.pawl'),
    PAWL_TOKEN: randomUUID(),
  };
  const tofu = async (...args: string[]) => (await run(program, args, { cwd, env })).stdout;
  const pawl = async (args: string[], status = 0) => {
    const result = await runCli([...args, '--json'], { cwd, env });
    expect(result.status, result.stdout + result.stderr).toBe(status);
    expect(result.stdout + result.stderr).not.toContain(TOKEN);
    return result.json;
  };
  const inCloud = () => listing(name);
  const expectSealed = () => {
    const files = readdirSync(env.PAWL_STATE, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
    const all = files.map((it) => readFileSync(join(it.parentPath, it.name), 'latin1')).join('');
    expect([all.includes(name), all.includes(TOKEN)]).toEqual([true, false]);
  };
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') {
      rmSync(join(cwd, GUARDED), { force: true });
      await runCli(['destroy', '--yes'], { cwd, env });
      if (readdirSync(cwd).includes('terraform.tfstate')) await tofu('destroy', '-auto-approve');
    }
    rmSync(root, { recursive: true, force: true });
  }, 600_000);
  return { name, options: { cwd, env }, tofu, pawl, inCloud, expectSealed };
}

describe.skipIf(!process.env.OS_CLOUD || !process.env.PAWL_TEST_ADMIN_CLOUD).concurrent('a Terraform folder', () => {
  test('is killed half way, is finished by serve alone, plans empty and is destroyed', async (context) => {
    const { name, options, pawl, inCloud, expectSealed } = rigFor(context);
    const apply = await startCli(['apply'], options);
    await apply.printed(/port_v2\.this: creating/);
    apply.child.kill('SIGKILL');
    await apply.done;
    const { phase, resources } = await pawl(['status', name]);
    const phases = Object.values(resources).map((it) => it.phase);
    expect([phase, phases.includes('ready'), apply.child.signalCode]).toEqual(['working', true, 'SIGKILL']);

    // With no variables and no folder, it has only the store to go by.
    const { TF_VAR_name: _, TF_VAR_join_token: __, ...env } = options.env;
    const serve = await startCli(['serve', '--port', '0'], { cwd: tmpdir(), env });
    try {
      const [url] = await serve.printed(/http:\/\/127\.0\.0\.1:\d+/);
      const hasEnded = async () => {
        const answer = await fetch(`${url}/stacks/${name}`, { headers: { authorization: `Bearer ${env.PAWL_TOKEN}` } });
        expect((await answer.json()).phase).not.toBe('working');
      };
      await vi.waitFor(hasEnded, { timeout: 480_000, interval: 1000 });
    } finally {
      serve.child.kill();
      await serve.done;
    }
    const [status, plan, held] = await Promise.all([
      pawl(['status', name]),
      pawl(['plan', '--detailed-exitcode']),
      inCloud(),
    ]);
    expect([status.phase, plan.changes]).toEqual(['ready', []]);
    expect(held.map(({ type }) => type).join(' ')).toBe(
      'networks subnets subnets security_groups ports ports servers servers volumes volumes',
    );
    for (const node of NODES) {
      const [port, server] = ['ports', 'servers'].map((type) =>
        held.find((it) => it.type === type && it.name === `${name}-${node}`),
      );
      const addresses = port.fixed_ips.map(({ ip_address }) => ip_address).sort();
      const userData = Buffer.from(server.user_data, 'base64').toString();
      expect(userData.match(/(?<=listen ).*/g)).toEqual(addresses);
      expect([addresses.length, status.outputs.addresses[node]]).toEqual([2, addresses]);
      expect(userData).toContain(`token ${TOKEN}`);
    }
    expectSealed();

    await pawl(['destroy', '--yes']);
    expect(await inCloud()).toEqual([]);
  });

  test('that OpenTofu built is refused, is imported, plans empty and is destroyed', async (context) => {
    const { options, tofu, pawl, inCloud, expectSealed } = rigFor(context);
    writeFileSync(join(options.cwd, GUARDED), PREVENT_DESTROY);
    await tofu('init');
    await tofu('apply', '-auto-approve', '-parallelism=20');
    const built = await inCloud();
    expect(built.filter(({ user_data }) => user_data)).toHaveLength(NODES.length);
    const command = 'pawl import --terraform-state terraform.tfstate -f .';
    expect((await pawl(['apply'], 2)).error.message).toContain(`"${command}"`);

    const { imported, left_out, changed_user_data, outputs } = await pawl(command.split(' ').slice(1));
    const addresses = (await tofu('state', 'list')).split('\n').filter((it) => it && !it.startsWith('data.'));
    expect(imported.map(({ name }) => name).sort()).toEqual(addresses.sort());
    expect([imported.length, left_out, changed_user_data]).toEqual([RESOURCES, [], []]);
    expect(outputs.addresses).toEqual(JSON.parse(await tofu('output', '-json', 'addresses')));
    expect((await pawl(['plan', '--detailed-exitcode'])).changes).toEqual([]);
    expectSealed();

    // The plan is empty because the user data is the same, and not because it is overlooked.
    const { changes } = await pawl(['plan', '--var', 'join_token=another', '--allow-delete']);
    const servers = changes.filter(({ kind }) => kind === 'openstack.server');
    expect(servers).toMatchObject(NODES.map(() => ({ action: 'replace', fields: [{ field: 'user_data' }] })));

    expect((await pawl(['destroy', '--yes'], 2)).error.message).toContain('is protected');
    rmSync(join(options.cwd, GUARDED));
    await pawl(['apply']);
    expect(await inCloud()).toEqual(built);

    await pawl(['destroy', '--yes']);
    expect(await inCloud()).toEqual([]);
  });
});
