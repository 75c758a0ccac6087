import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { tool } from './tools.ts';

/** It has characters that a URL must escape, so every test shows that they arrive. */
export const PASSWORD = 'not/for@the#log';

interface PostgresOptions {
  /** Syncs to the disk, as a benchmark must. */
  durable?: boolean;
  /** Turns TLS on, with a certificate and its key in PEM. */
  tls?: { cert: string; key: string };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/**
 * Starts a real PostgreSQL on loopback, in about a second. Start one for a file, give each test a `database()`, and
 * `close()` it at the end.
 */
export async function startPostgres({ durable = false, tls }: PostgresOptions = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-postgres-'));
  // PostgreSQL refuses to run as root.
  const idOf = (flag: string) => Number(execFileSync('id', [flag, 'nobody']));
  const user = process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  const files = { password: PASSWORD, ...(tls && { 'server.crt': tls.cert, 'server.key': tls.key }) };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text, { mode: 0o600 });
  if (user) for (const name of ['.', ...Object.keys(files)]) chownSync(join(folder, name), user.uid, user.gid);
  chmodSync(folder, 0o700);

  const options = { ...user, cwd: folder, env: {} };
  // English sorts "a" before "B" and passes over punctuation, unlike the bytes that the store must go by.
  const locale = ['--encoding=UTF8', '--locale=C', '--locale-provider=icu', '--icu-locale=en'];
  const login = ['--username=admin', '--auth=scram-sha-256', '--pwfile=password'];
  await promisify(execFile)(tool('postgres', 'initdb'), ['--no-sync', ...locale, ...login, 'data'], options);

  const port = await freePort();
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    ...(durable ? {} : { fsync: 'off', shared_buffers: '32MB' }),
    ...(tls && { ssl: 'on', ssl_cert_file: join(folder, 'server.crt'), ssl_key_file: join(folder, 'server.key') }),
  };
  const args = ['-D', 'data', ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)];
  let child: ReturnType<typeof spawn>;
  let log = '';
  const kill = () => child.kill('SIGQUIT');
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;

  /** Runs statements as the superuser, and gives the rows. */
  async function sql(text: string, database = 'postgres') {
    const client = new pg.Client({ host: '127.0.0.1', port, user: 'admin', password: PASSWORD, database, ssl: false });
    await client.on('error', () => {}).connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async function start() {
    child = spawn(tool('postgres', 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    log = '';
    child.stderr?.on('data', (text) => (log = (log + text).slice(-20_000)));
    process.once('exit', kill);
    while (!log.includes('ready to accept connections')) {
      if (hasEnded()) throw new Error(`PostgreSQL did not start:\n${log}`);
      await sleep(10);
    }
  }

  /** `crash` ends it at once, so that the next start must recover. */
  async function stop(how: 'cleanly' | 'crash' = 'cleanly') {
    process.off('exit', kill);
    if (hasEnded()) return;
    child.kill(how === 'crash' ? 'SIGQUIT' : 'SIGINT');
    await once(child, 'exit');
  }

  await start();
  await sql(`CREATE ROLE pawl LOGIN PASSWORD '${PASSWORD}'`);
  let databases = 0;

  return {
    port,
    sql,
    start,
    stop,
    async restart(how?: 'cleanly' | 'crash') {
      await stop(how);
      await start();
    },
    /** An empty database, owned by an ordinary user. `env` is all that Pawl needs to use it. */
    async database(clauses = '') {
      const name = `pawl_${++databases}`;
      await sql(`CREATE DATABASE ${name} OWNER pawl ${clauses}`);
      const urlOn = (at: number) => `postgres://pawl:${encodeURIComponent(PASSWORD)}@127.0.0.1:${at}/${name}`;
      const envOn = (at: number) => ({ PAWL_PLATFORM: 'postgres', PAWL_DATABASE_URL: urlOn(at) });
      return { name, url: urlOn(port), env: envOn(port), envOn, sql: (text: string) => sql(text, name) };
    },
    async close() {
      await stop('crash');
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** A network in front of a port, which can fail. Give Pawl `database.envOn(link.port)`. */
export async function startLink(target: number) {
  const pairs = new Set<{ near: Socket; far?: Socket }>();
  let isCut = false;
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (near) => {
    const far = isCut ? undefined : connect({ port: target, host: '127.0.0.1', noDelay: true });
    pairs.add({ near: near.on('error', () => {}), far });
    far?.on('error', () => far.listenerCount('data') > 0 && near.destroy());
    if (far) near.pipe(far).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const reset = () => {
    for (const { near, far } of pairs) for (const socket of [near, far]) socket?.destroy();
    pairs.clear();
  };
  return {
    port: (server.address() as AddressInfo).port,
    /** Nothing passes, and neither end is told. Those connections hang for good, as do any made before `mend`. */
    cut() {
      isCut = true;
      for (const { near, far } of pairs) for (const socket of [near, far]) socket?.unpipe();
    },
    /** On the connections that are open, statements still arrive, and their answers do not. */
    loseAnswers() {
      for (const { far } of pairs) far?.unpipe();
    },
    mend() {
      isCut = false;
    },
    /** Breaks every connection, and both ends know. */
    reset,
    close() {
      server.close();
      reset();
    },
  };
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
