import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { volumes } from '../../support/cli-rig.ts';
import { block, stateOf } from '../../support/terraform.ts';
import { remoteRig } from './rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const PASSWORD = 'correct-horse-battery';
const succeeds = async (running) => {
  const result = await running;
  expect(result.status, result.stdout + result.stderr).toBe(0);
  return result;
};
const lines = (path: string) => (existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : []);

test('a manifest has the same output and exit status as on this machine', async () => {
  const { remote, start, folder, web } = await remoteRig();
  const local = (...args: string[]) => start(args, { env: { PAWL_STATE: join(folder, 'own') } }).done;
  const transcript = async (pawl) => {
    const results = [];
    for (const args of [
      ['plan', ...web(volumes(2)), '--detailed-exitcode'],
      ['apply', ...web(volumes(2), { outputs: { size: '${data[0].size}' } })],
      ['output', 'web', 'size'],
      ['apply', ...web(volumes(1))],
      ['apply', ...web(volumes(2, { size: 1e6 }))],
      ['destroy', 'web', '--yes'],
    ]) {
      const { status, stdout } = await pawl(...args);
      results.push([status, stdout.replace(/[\d.]+m?s\b|(req-)?[\da-f-]{36}/g, '…')]);
    }
    return results;
  };
  const expected = await transcript(local);
  expect(expected.map(([status]) => status)).toEqual([2, 0, 0, 2, 1, 0]);
  expect(await transcript(remote('admin'))).toEqual(expected);
});

const FOLDER = `
variable "password" { sensitive = true }
data "openstack_images_image_v2" "tiny" { name = "tiny" }
resource "random_password" "db" { length = 20 }
resource "random_integer" "n" {
  min = 2
  max = 2
}
resource "${VOLUME}" "v" {
  count    = random_integer.n.result
  size     = 1
  image_id = data.openstack_images_image_v2.tiny.id
  metadata = { password = var.password }
}
resource "local_sensitive_file" "f" {
  filename = "db.txt"
  content  = "\${var.password} \${random_password.db.result}"
}
resource "terraform_data" "t" {
  input = random_integer.n.result
  provisioner "local-exec" { command = "echo made \${self.output} >> log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo gone \${self.input} >> log"
  }
}
output "db" {
  value     = random_password.db.result
  sensitive = true
}
`;

test('a limited token runs a folder with no key, though the answer to each write is lost', async () => {
  const { remote, root, env, held, proxy, log, pawl: onServer } = await remoteRig({ 'main.tf': FOLDER });
  const counts = new Map();
  proxy.losesAnswer = (method) => {
    counts.set(method, (counts.get(method) ?? 0) + 1);
    return /submit|attend|Task$|leave|seal/.test(method) && counts.get(method) % 2 === 1;
  };
  const pawl = remote('web');
  const folder = ['-f', root, '--stack', 'web-1', '--var', `password=${PASSWORD}`];
  const applied = await succeeds(pawl('apply', ...folder));
  const generated = (await succeeds(pawl('output', 'web-1', 'db', '--raw'))).stdout;
  expect([lines(join(root, 'db.txt')), lines(join(root, 'log'))]).toEqual([[`${PASSWORD} ${generated}`], ['made 2']]);
  expect(held().map(({ metadata }) => metadata.password)).toEqual([PASSWORD, PASSWORD]);
  expect((await onServer('status', 'web-1', '--json')).json.revision).toBe(2);

  rmSync(join(root, 'db.txt'));
  const saved = join(root, 'saved');
  const planned = await succeeds(pawl('plan', ...folder, '--target', 'local_sensitive_file.f', '--out', saved));
  await succeeds(pawl('apply', saved));
  expect(lines(join(root, 'db.txt'))).toEqual([`${PASSWORD} ${generated}`]);

  const stored = readdirSync(env.PAWL_STATE).map((name) => join(env.PAWL_STATE, name));
  const files = [saved, ...stored.filter((path) => statSync(path).isFile())];
  const everything = [log(), applied.stdout, applied.stderr, planned.stdout, ...files.map((it) => readFileSync(it))];
  expect([PASSWORD, generated].filter((secret) => everything.some((it) => it.includes(secret)))).toEqual([]);

  await succeeds(pawl('destroy', ...folder, '--yes'));
  expect([held(), existsSync(join(root, 'db.txt')), lines(join(root, 'log'))]).toEqual([
    [],
    false,
    ['made 2', 'gone 2'],
  ]);
});

test('an apply rides out a restart of the server, in the middle of a provisioner', async () => {
  const { startRemote, restart, root, write, held } = await remoteRig({
    'main.tf': `resource "${VOLUME}" "v" {
      size = 1
      provisioner "local-exec" { command = "echo began | tee -a log; while [ ! -f go ]; do sleep 0.05; done" }
    }`,
  });
  const running = startRemote('admin', ['apply', '-f', root, '--stack', 'shop']);
  await running.printed(/: began/);
  await restart(async () => {
    write({ go: '' });
    await running.printed(/answered 502\. Trying again/);
  });
  await succeeds(running.done);
  expect([held().length, lines(join(root, 'log'))]).toEqual([1, ['began']]);
});

test('Ctrl-C ends a command during an outage, and the server carries on', async () => {
  const { startRemote, proxy, web, held } = await remoteRig();
  proxy.losesAnswer = (method) => method === 'result';
  const running = startRemote('admin', ['apply', ...web(volumes(1))]);
  await running.printed(/Trying again/);
  await running.interrupt();
  expect(await running.done).toMatchObject({ status: 130, stderr: expect.stringContaining('The work goes on') });
  await vi.waitUntil(() => held().length === 1, 30_000);
});

test('a state is imported with its folder', async () => {
  const { remote, root, write, start, folder, web, held } = await remoteRig({
    'main.tf': `resource "${VOLUME}" "v" { size = 1 }\nresource "random_password" "p" { length = 21 }
      output "p" {\nvalue = random_password.p.result\nsensitive = true\n}`,
  });
  await succeeds(start(['apply', ...web(volumes(1))], { env: { PAWL_STATE: join(folder, 'maker') } }).done);
  const state = stateOf(
    block(`${VOLUME}.v`, { attributes: { id: held()[0].id, size: 1 } }),
    block('random_password.p', { attributes: { id: 'none', length: 21, result: PASSWORD } }),
  );
  write({ 'terraform.tfstate': JSON.stringify(state) });
  const [pawl, named] = [remote('admin'), ['-f', root, '--stack', 'shop']];
  expect((await pawl('apply', ...named)).stderr).toContain('Pawl would make it all again');
  await succeeds(pawl('import', '--terraform-state', join(root, 'terraform.tfstate'), ...named));
  await succeeds(pawl('plan', ...named, '--detailed-exitcode'));
  expect((await pawl('output', 'shop', 'p', '--raw')).stdout).toBe(PASSWORD);
});

test("a sweep follows the destroys that it asks for, which are no token's requests", async () => {
  const { remote, web, held } = await remoteRig();
  const pawl = remote('admin');
  await succeeds(pawl('apply', ...web(volumes(1), { ttl: '1s' })));
  await vi.waitUntil(async () => (await succeeds(pawl('sweep', '--yes'))) && held().length === 0, 30_000);
});

test('a folder needs its stack named, and a login in it is refused and never sent', async () => {
  const { remote, root, proxy, env, write } = await remoteRig({ 'main.tf': `resource "${VOLUME}" "v" { size = 1 }` });
  const pawl = remote('admin');
  expect((await pawl('apply', '-f', root)).stderr).toContain('Name the stack with --stack');
  await succeeds(pawl('apply', '-f', root, '--stack', 'shop'));
  const login = `auth_url = "${new URL(env.OS_AUTH_URL ?? 'http://127.0.0.1:1')}"\nuser_name = "ann"\npassword = "${PASSWORD}"`;
  write({ 'provider.tf': `provider "openstack" {\n${login}\ntenant_name = "p"\n}` });
  proxy.calls.length = 0;
  for (const command of ['plan', 'apply', 'destroy']) {
    const { status, stderr } = await pawl(command, '-f', root, '--stack', 'shop');
    expect([status, stderr]).toEqual([2, expect.stringContaining('A provider block has a login')]);
  }
  expect([...new Set(proxy.calls)].sort()).toEqual(['health', 'provenance', 'stack']);
});
