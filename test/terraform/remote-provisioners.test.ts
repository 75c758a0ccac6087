import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runCli } from '../support/cli.ts';
import { folderRig } from '../support/folder-rig.ts';
import { freePort, hasSshd, keyPair, startSshd } from '../support/sshd.ts';

async function rigWithKey() {
  const rig = await folderRig({ 'remote/keep': '' });
  const remote = join(rig.root, 'remote');
  const authorized = keyPair(join(rig.root, 'key'), '-t', 'rsa', '-b', '2048', '-m', 'PEM');
  const configure = (connection: string[], ...provisioners: string[]) =>
    rig.write({
      'main.tf': `resource "terraform_data" "box" {
        input = "127.0.0.1"
        connection {\nhost = self.input\nscript_path = "${remote}/it's %RAND%.sh"\n${connection.join('\n')}\n}
        ${provisioners.join('\n')}\n}`,
    });
  return { ...rig, remote, authorized, configure, read: (path: string) => readFileSync(join(remote, path), 'utf8') };
}

async function startAgent(folder: string, key: string) {
  const SSH_AUTH_SOCK = join(folder, 'agent');
  const agent = spawn('ssh-agent', ['-D', '-a', SSH_AUTH_SOCK], { stdio: 'ignore' });
  onTestFinished(() => void agent.kill());
  await vi.waitUntil(() => existsSync(SSH_AUTH_SOCK), 60_000);
  execFileSync('ssh-add', ['-q', key], { env: { PATH: process.env.PATH, SSH_AUTH_SOCK } });
  return SSH_AUTH_SOCK;
}

const provisioner = (type: string, ...lines: string[]) => `provisioner "${type}" {\n${lines.join('\n')}\n}`;
const login = ({ port, user }) => [`port = ${port}`, `user = "${user}"`];
const KEY = 'private_key = file("key")';
const TRUE = provisioner('remote-exec', 'inline = ["true"]');

describe.skipIf(!hasSshd)('on a real OpenSSH server', () => {
  test('the built command copies files and folders, and runs scripts', async () => {
    const { folder, root, env, remote, authorized, configure, write, read, must } = await rigWithKey();
    const sshd = await startSshd(folder, authorized);
    const big = 'x'.repeat(3_000_000);
    write({
      'tree/a': 'a',
      'tree/deep/b $c': big,
      'one.sh': `echo one >> ${remote}/log`,
      'two.sh': `#!/bin/bash\necho \${BASH:+two} >> ${remote}/log`,
    });
    const copy = (from: string, to: string) => provisioner('file', from, `destination = "${remote}/${to}"`);
    configure(
      [...login(sshd), KEY, `host_key = "${sshd.hostKey}"`],
      copy('content = "for ${self.input}"', 'content'),
      copy('source = "tree/a"', 'single'),
      copy('source = "tree"', ''),
      copy('source = "tree/"', 'flat'),
      provisioner('remote-exec', `inline = ["cd ${remote}", "test -t 1 && echo inline >> log", "echo shown"]`),
      provisioner('remote-exec', 'script = "one.sh"'),
      provisioner('remote-exec', 'scripts = ["two.sh", "one.sh"]'),
      provisioner('remote-exec', 'when = destroy', `inline = ["echo gone >> ${remote}/log"]`),
    );
    const { status, stdout, stderr } = await runCli(['apply', '-f', root], { env });
    expect(status, stdout + stderr).toBe(0);
    expect(stderr).toContain('(remote-exec): shown');
    expect(['content', 'single', 'tree/a', 'flat/a'].map(read)).toEqual(['for 127.0.0.1', 'a', 'a', 'a']);
    expect(read('tree/deep/b $c') === big).toBe(true);
    await must('destroy', '--yes');
    expect(read('log')).toBe('inline\none\ntwo\none\ngone\n');
    expect(readdirSync(remote).filter((it) => it.endsWith('.sh'))).toEqual([]);
  });

  test("it goes through a bastion with the agent's key, once the machine is up", async () => {
    const { folder, root, start, remote, authorized, configure, read } = await rigWithKey();
    const SSH_AUTH_SOCK = await startAgent(folder, join(root, 'key'));
    const bastion = await startSshd(folder, authorized);
    const port = await freePort();
    const through = `connection {\nhost = self.input\nbastion_host = "127.0.0.1"\nbastion_port = ${bastion.port}\nbastion_host_key = "${bastion.hostKey}"\n}`;
    configure(
      login({ ...bastion, port }),
      provisioner('remote-exec', `inline = ["echo $SSH_CONNECTION > ${remote}/log"]`, through),
    );
    const running = start(['apply', '-f', root], { env: { SSH_AUTH_SOCK } });
    await running.printed(/Trying again/);
    await startSshd(folder, authorized, port);
    const { status, stdout } = await running.done;
    expect(status, stdout).toBe(0);
    expect([read('log').trim().split(' ').at(-1), bastion.logins() > 1]).toEqual([String(port), true]);
  });

  test.each([
    ['yes', 'lent\n'],
    ['no', 'kept\n'],
  ])('a script runs with AllowAgentForwarding %s', async (allowed, expected) => {
    const { folder, root, start, remote, authorized, configure, read } = await rigWithKey();
    const SSH_AUTH_SOCK = await startAgent(folder, join(root, 'key'));
    const sshd = await startSshd(folder, authorized, undefined, [`AllowAgentForwarding ${allowed}`]);
    const script = `(ssh-add -l > /dev/null 2>&1 && echo lent || echo kept) > ${remote}/log`;
    configure(login(sshd), provisioner('remote-exec', `inline = ["${script}"]`));
    const { status, stdout } = await start(['apply', '-f', root], { env: { SSH_AUTH_SOCK } }).done;
    expect(status, stdout).toBe(0);
    expect(read('log')).toBe(expected);
  });

  test('each failure is named', async () => {
    const { folder, root, inFolder, authorized, configure } = await rigWithKey();
    const sshd = await startSshd(folder, authorized);
    const other = keyPair(join(root, 'other'));
    const failures: [string[], string, string][] = [
      [[KEY], provisioner('remote-exec', 'inline = ["exit 7"]'), 'failed: exit status 7'],
      [[KEY, `host_key = "${other}"`], TRUE, 'has another host key'],
      [
        ['private_key = file("other")', 'timeout = "1s"'],
        TRUE,
        'no connection within 1s: All configured authentication',
      ],
      [['private_key = "key"'], TRUE, 'cannot be read'],
      [[KEY], provisioner('file', 'content = "a"', `destination = "${root}/absent/a"`), 'failed: exit status'],
    ];
    for (const [connection, block, message] of failures) {
      configure([...login(sshd), ...connection], block);
      expect((await inFolder('apply', '--yes')).stdout).toContain(message);
    }
  });
});

// OpenSSH takes only the passwords of the system's own users.
test.skipIf(!hasSshd)('a password logs in, and is not shown', async () => {
  const { root, inFolder, configure } = await rigWithKey();
  const server = new ssh2.Server({ hostKeys: [readFileSync(join(root, 'key'))] }, (client) =>
    client
      .on('error', () => {})
      .on('authentication', (it) =>
        it.method === 'password' && it.password === 'open-sesame' ? it.accept() : it.reject(),
      )
      .on('session', (accept) =>
        accept().on('exec', (start) => {
          const channel = start();
          channel.resume().on('end', () => {
            channel.write('I got open-sesame\n');
            channel.exit(0);
            channel.end();
          });
        }),
      ),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  configure(
    [`port = ${server.address().port}`, 'password = "open-sesame"'],
    provisioner('file', 'content = "a"', 'destination = "a"'),
  );
  const { status, stderr } = await inFolder('apply');
  expect([status, stderr]).toEqual([0, expect.stringContaining('I got (sensitive)')]);
});
