import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, type TestContext, test, vi } from 'vitest';
import { runCli, startCli } from '../support/cli.ts';
import { tool } from '../support/tools.ts';

const TOKEN = 'correct-horse-battery';
const NODES = ['control', 'worker-a', 'worker-b'];
const RESOURCES = 18;
const run = promisify(execFile);

/** The official SDK, which shares no code with Pawl. Only an administrator is shown user data. */
const LISTING = `
import json, sys, openstack
cloud = openstack.connect(cloud=sys.argv[1])
lists = [cloud.network.networks(), cloud.network.subnets(), cloud.network.security_groups(), cloud.network.ports(),
  cloud.compute.servers(all_projects=True), cloud.block_storage.volumes(all_projects=True)]
print(json.dumps([
  {"type": type(it).__name__, "name": it.name, "id": it.id, "fixed_ips": it.get("fixed_ips"), "user_data": it.get("user_data")}
  for items in lists for it in items if (it.name or "").startswith(sys.argv[2])]))`;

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
  const inCloud = async () => {
    const client = (await run('sh', ['-c', 'command -v openstack'])).stdout.trim();
    const python = readFileSync(client, 'utf8').split('\n', 1)[0].slice('#!'.length).trim();
    return JSON.parse((await run(python, ['-c', LISTING, String(process.env.PAWL_TEST_ADMIN_CLOUD), name])).stdout);
  };
  const expectSealed = () => {
    const files = readdirSync(env.PAWL_STATE, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
    const all = files.map((it) => readFileSync(join(it.parentPath, it.name), 'latin1')).join('');
    expect([all.includes(name), all.includes(TOKEN)]).toEqual([true, false]);
  };
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') {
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
    expect((await apply.done).stderr).not.toContain('compute_instance_v2.this: ready');

    // With no variables and no folder, it has only the store to go by.
    const { TF_VAR_name: _, TF_VAR_join_token: __, ...env } = options.env;
    const serve = await startCli(['serve', '--port', '0'], { cwd: tmpdir(), env });
    try {
      const phase = async () => expect((await pawl(['status', name])).phase).not.toBe('working');
      await vi.waitFor(phase, { timeout: 300_000, interval: 2000 });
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
    expect(
      held
        .map(({ type }) => type)
        .sort()
        .join(' '),
    ).toBe('Network Port Port Port SecurityGroup Server Server Server Subnet Subnet Volume Volume Volume');
    for (const node of NODES) {
      const [port, server] = ['Port', 'Server'].map((type) =>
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
    const { tofu, pawl, inCloud, expectSealed } = rigFor(context);
    await tofu('init');
    await tofu('apply', '-auto-approve', '-parallelism=20');
    const command = 'pawl import --terraform-state terraform.tfstate -f .';
    expect((await pawl(['apply'], 2)).error.message).toContain(`"${command}"`);

    const { imported, left_out, changed_user_data, outputs } = await pawl(command.split(' ').slice(1));
    const addresses = (await tofu('state', 'list')).split('\n').filter((it) => it && !it.startsWith('data.'));
    expect(imported.map(({ name }) => name).sort()).toEqual(addresses.sort());
    expect([imported.length, left_out, changed_user_data]).toEqual([RESOURCES, [], []]);
    expect(outputs.addresses).toEqual(JSON.parse(await tofu('output', '-json', 'addresses')));
    expect((await pawl(['plan', '--detailed-exitcode'])).changes).toEqual([]);
    expectSealed();

    await pawl(['destroy', '--yes']);
    expect(await inCloud()).toEqual([]);
  });
});
