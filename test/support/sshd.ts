import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const SSHD = '/usr/sbin/sshd';

export const hasSshd = existsSync(SSHD);

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Writes a key pair, and gives the public key. */
export function keyPair(path: string, ...options: string[]) {
  execFileSync('ssh-keygen', ['-q', '-N', '', '-f', path, ...(options.length > 0 ? options : ['-t', 'ed25519'])]);
  return readFileSync(`${path}.pub`, 'utf8').trim();
}

/** An OpenSSH server on loopback for this test, which lets the current user in with `authorized`. */
export async function startSshd(folder: string, authorized: string, port?: number, more: string[] = []) {
  port ??= await freePort();
  const home = join(folder, `sshd-${port}`);
  mkdirSync(home);
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
  keyPair(join(home, 'first'));
  const hostKey = keyPair(join(home, 'second'), '-t', 'ecdsa');
  writeFileSync(join(home, 'authorized'), authorized);
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${home}/first`,
    `HostKey ${home}/second`,
    `AuthorizedKeysFile ${home}/authorized`,
    `SetEnv HOME=${home}`,
    ...['PidFile none', 'StrictModes no', 'UsePAM no', 'PasswordAuthentication no', 'KbdInteractiveAuthentication no'],
    ...more,
  ];
  writeFileSync(join(home, 'config'), `${settings.join('\n')}\n`);
  const child = spawn(SSHD, ['-D', '-e', '-f', join(home, 'config')], { stdio: ['ignore', 'ignore', 'pipe'] });
  onTestFinished(() => void child.kill());
  let log = '';
  await new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error(`sshd ended: ${log}`)));
    child.stderr.setEncoding('utf8').on('data', (text) => {
      log += text;
      if (log.includes('Server listening')) resolve(undefined);
    });
  });
  return { port, hostKey, user: userInfo().username, logins: () => log.match(/Accepted publickey/g)?.length ?? 0 };
}
