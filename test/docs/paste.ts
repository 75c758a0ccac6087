// Runs a page's commands as its reader would.

import { spawn } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import { builtCli } from '../support/cli.ts';
import { PATIENCE_MS, type simulatedShell } from './simulated-shell.ts';

export type Shell = Awaited<ReturnType<typeof simulatedShell>>;

/** Stands in for `npm link`. */
export async function withPawlOnPath({ home, env }: Shell): Promise<Shell> {
  const bin = join(home, 'bin');
  mkdirSync(bin);
  writeFileSync(join(bin, 'pawl'), `#!/bin/sh\nexec '${process.execPath}' '${await builtCli()}' "$@"\n`, {
    mode: 0o755,
  });
  return { home, env: { ...env, PATH: `${bin}${delimiter}${process.env.PATH}` } };
}

/** Gives both streams as a terminal shows them. One that hangs is ended with whatever it has in the background. */
export async function paste(script: string, { home, env }: Shell) {
  const bash = spawn('bash', ['-c', `exec 2>&1\n${script}wait`], {
    cwd: home,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const timer = setTimeout(() => process.kill(-bash.pid, 'SIGKILL'), PATIENCE_MS);
  return readAll(bash.stdout).finally(() => clearTimeout(timer));
}

/** The page may leave out lines, and writes `…` for what differs from run to run. */
export function patternOf(shown: string) {
  const lines = shown.split('\n').filter(Boolean);
  const patterns = lines.map((line) => line.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('…', '.+'));
  return new RegExp(`^${patterns.join('$[^]*?^')}$`, 'm');
}

/** Asks the cloud itself, so that it would also count what Pawl has lost track of. */
export async function countInCloud({ env }: Shell) {
  const domain = { name: 'Default' };
  const user = { name: env.OS_USERNAME, password: env.OS_PASSWORD, domain };
  const scope = { project: { name: env.OS_PROJECT_NAME, domain } };
  const login = await fetch(`${env.OS_AUTH_URL}/auth/tokens`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth: { identity: { methods: ['password'], password: { user } }, scope } }),
  });
  const { catalog } = (await login.json()).token;
  const headers = { 'x-auth-token': login.headers.get('x-subject-token') };
  const count = async (service: RegExp, collection: string) => {
    const [{ url }] = catalog.find(({ type }) => service.test(type)).endpoints;
    return (await (await fetch(`${url}/${collection}`, { headers })).json())[collection].length;
  };
  return { servers: await count(/compute/, 'servers'), volumes: await count(/volume|block-storage/, 'volumes') };
}
