import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { accountOf, logIn } from '../bench/lab/cloud.ts';
import { runCli, startCli } from '../support/cli.ts';

const NETWORK = 'openstack_networking_network_v2.main';
const PORT = 'openstack_networking_port_v2.node';
const PROJECT = `
variable "name" {}
variable "note" { default = "one" }
resource "openstack_networking_network_v2" "main" { name = var.name }
resource "openstack_networking_port_v2" "node" {
  count       = 2
  name        = "\${var.name}-\${count.index}"
  description = var.note
  network_id  = ${NETWORK}.id
}
`;

test.skipIf(!process.env.OS_CLOUD)(
  'targets, a replacement and a saved plan that is killed',
  async ({ onTestFinished }) => {
    const name = `control${randomUUID().slice(0, 8)}`;
    const cwd = mkdtempSync(join(tmpdir(), 'pawl-control-'));
    writeFileSync(join(cwd, 'main.tf'), PROJECT);
    const env = { ...process.env, PAWL_PLATFORM: 'local', PAWL_STATE: join(cwd, '.pawl'), PAWL_SETTLE_SECONDS: '5' };
    const pawl = async (args: string[], status = 0) => {
      const result = await runCli([...args, '--json'], { cwd, env });
      expect(result.status, result.stdout + result.stderr).toBe(status);
      return result.json;
    };
    onTestFinished(async () => {
      await runCli(['destroy', name, '--yes'], { cwd, env });
      rmSync(cwd, { recursive: true, force: true });
    }, 120_000);
    const { call } = await logIn(await accountOf(process.env.OS_CLOUD));
    const list = async (what: string, query: string) => (await call('network', 'GET', `/v2.0/${what}?${query}`))[what];
    const networks = async () => (await list('networks', `name=${name}`)).map(({ id }) => id);
    const ports = async () =>
      (await list('ports', `name=${name}-0&name=${name}-1`))
        .map((it) => [it.name, it.network_id, it.description.split(' ')[0]])
        .sort();
    const ours = ['--stack', name, `-var=name=${name}`];

    await pawl(['apply', ...ours, `-target=${PORT}[0]`]);
    const [first] = await networks();
    expect(await ports()).toEqual([[`${name}-0`, first, 'one']]);

    await pawl(['plan', ...ours, '-var=note=two', `-target=${NETWORK}`, `-replace=${NETWORK}`, '-out=tfplan']);
    await call('network', 'PUT', `/v2.0/networks/${first}`, { network: { admin_state_up: false, name: `${name}-x` } });
    expect((await pawl(['apply', 'tfplan'], 2)).error.code).toBe('plan_mismatch');
    await call('network', 'PUT', `/v2.0/networks/${first}`, { network: { admin_state_up: true, name } });
    const apply = await startCli(['apply', 'tfplan'], { cwd, env });
    await apply.printed(/network_v2\.main: creating/);
    apply.child.kill('SIGKILL');
    await apply.done;
    expect(await pawl(['apply', 'tfplan'])).toMatchObject({ phase: 'ready', revision: 2, targets: [NETWORK] });
    const [second, ...others] = await networks();
    expect([second === first, others, await ports()]).toEqual([false, [], [[`${name}-0`, second, 'one']]]);

    await pawl(['destroy', name, `-target=${NETWORK}`, '-auto-approve']);
    expect([await networks(), await ports()]).toEqual([[], []]);
  },
);
