// The `connection` of a provisioner. Only remote.ts imports this, and that is loaded on demand.

import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import ssh2, { type Client, type ConnectConfig, type ServerHostKeyAlgorithm } from 'ssh2';
import * as z from 'zod';
import { SECOND } from '../../../shared/base/index.ts';
import { parseDuration } from '../../../shared/language/functions/time.ts';
import { type Run, reasonOf } from './run.ts';

const HANDSHAKE_MS = 20 * SECOND;
const LONGEST_PAUSE_MS = 5 * SECOND;
const KEEPALIVE = { keepaliveInterval: 5 * SECOND, keepaliveCountMax: 24 };

const text = z.string().optional();
const port = z.int().min(0).max(65535).optional();

/** As in Terraform, an empty argument is one that is not set. */
export const connectionSchema = z.object({
  type: z.enum(['ssh', ''], 'Pawl has only "ssh", and no WinRM').optional(),
  target_platform: z.enum(['unix', ''], 'Pawl has only "unix"').optional(),
  host: z.string().min(1, 'It is empty'),
  port,
  user: text,
  password: text,
  private_key: text,
  host_key: text,
  agent: z.boolean().default(true),
  timeout: text,
  script_path: text,
  bastion_host: text,
  bastion_port: port,
  bastion_user: text,
  bastion_password: text,
  bastion_private_key: text,
  bastion_host_key: text,
});

type Connection = z.infer<typeof connectionSchema>;
type Hop = Pick<Connection, 'host' | 'port' | 'user' | 'password' | 'private_key' | 'host_key'>;

/** Another try would end the same way. */
class Refused extends Error {}

/** Tries until `timeout`, also after a refused login, as a new machine gets its keys only once it is up. */
export async function withConnection(run: Run, to: Connection, work: (client: Client) => Promise<void>): Promise<void> {
  const timeout = to.timeout || '5m';
  const nanoseconds = parseDuration(timeout);
  if (nanoseconds === undefined) throw new Error('timeout must be a duration, such as "5m"');
  const deadline = Date.now() + Number(nanoseconds / 1_000_000n);
  const clients: Client[] = [];
  const close = (): void => {
    for (const client of clients.splice(0).reverse()) client.end().destroy();
  };
  run.say(`Connecting to ${to.host}${to.bastion_host ? ` through ${to.bastion_host}` : ''}`);
  run.signal.addEventListener('abort', close);
  try {
    let client: Client | undefined;
    for (let pauseMs = SECOND / 4, told = ''; !client; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        client = await connect(run, to, clients);
      } catch (error) {
        close();
        if (error instanceof Refused || run.signal.aborted) throw error;
        const reason = reasonOf(error);
        if (Date.now() + pauseMs > deadline) throw new Error(`no connection within ${timeout}: ${reason}`);
        if (reason !== told) run.say(`Trying again for up to ${timeout}: ${reason}`);
        told = reason;
        await sleep(pauseMs, undefined, { signal: run.signal });
      }
    }
    await work(client);
  } finally {
    run.signal.removeEventListener('abort', close);
    close();
  }
}

async function connect(run: Run, to: Connection, clients: Client[]): Promise<Client> {
  const agent = to.agent ? run.env.SSH_AUTH_SOCK || undefined : undefined;
  if (!to.bastion_host) return logIn(to, { agent }, clients);
  const hop = {
    host: to.bastion_host,
    port: to.bastion_port || to.port,
    user: to.bastion_user || to.user,
    password: to.bastion_password || to.password,
    private_key: to.bastion_private_key || to.private_key,
    host_key: to.bastion_host_key,
  };
  const bastion = await logIn(hop, { agent }, clients);
  const sock = await new Promise<Duplex>((resolve, reject) => {
    setTimeout(() => reject(new Error('The bastion does not reach it')), HANDSHAKE_MS).unref();
    bastion.forwardOut('127.0.0.1', 0, bare(to.host), to.port || 22, (error, channel) =>
      error ? reject(error) : resolve(channel),
    );
  });
  return logIn(to, { agent, sock }, clients);
}

const bare = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function logIn(hop: Hop, more: ConnectConfig, clients: Client[]): Promise<Client> {
  const { host, port, user, password, private_key, host_key } = hop;
  const expected = host_key ? ssh2.utils.parseKey(host_key.trim()) : undefined;
  if (expected instanceof Error) throw new Refused(`the host key for ${host} is no public key`);
  const key = private_key ? ssh2.utils.parseKey(private_key.trim()) : undefined;
  if (key instanceof Error || key?.isPrivateKey() === false)
    throw new Refused(
      `the private key for ${host} cannot be read. It must be in PEM or OpenSSH form, with no passphrase`,
    );
  // A machine has several keys, and must show the one of this type.
  const types = expected?.type === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256', 'ssh-rsa'] : [expected?.type];
  const client = new ssh2.Client();
  clients.push(client);
  return new Promise((resolve, reject) => {
    client
      .on('ready', () => resolve(client.setNoDelay(true)))
      .on('error', (error) => error.level === 'agent' || reject(error))
      .on('close', () => reject(new Error('The connection was closed')))
      .on('keyboard-interactive', (_name, _text, _language, prompts, answer) =>
        answer(prompts.map(() => password ?? '')),
      )
      .connect({
        host: bare(host),
        port: port || 22,
        username: user || 'root',
        password: password || undefined,
        tryKeyboard: Boolean(password),
        privateKey: private_key?.trim() || undefined,
        readyTimeout: HANDSHAKE_MS,
        algorithms: expected && { serverHostKey: types as ServerHostKeyAlgorithm[] },
        hostVerifier: (shown: Buffer): boolean => {
          if (!expected || shown.equals(expected.getPublicSSH())) return true;
          reject(new Refused(`${host} has another host key than the connection gives`));
          return false;
        },
        ...KEEPALIVE,
        ...more,
      });
  });
}
