import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startSimulator } from '../../infra/simulator/server.ts';
import { type InlineOptions, startInline } from './cli.ts';

export const SCREEN = { columns: 100, rows: 20 };

export function volumes(count: number, spec: object = {}, more: object = {}) {
  return { data: { kind: 'openstack.volume', count, spec: { size: 1, ...spec }, ...more } };
}

/** A quick simulated cloud and a state folder, for the commands of one test. */
export async function cliRig() {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-cli-'));
  const server = await startSimulator({ delays: { scale: 0 } });
  onTestFinished(async () => {
    await server.close();
    rmSync(folder, { recursive: true, force: true });
  });
  const { simulator } = server;
  const env = { ...server.env, HOME: folder, PAWL_STATE: join(folder, 'state'), PAWL_POLL_SECONDS: '0.01' };
  let files = 0;

  const file = (content: string | Buffer | object) => {
    const path = join(folder, `file-${++files}.yaml`);
    writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    return path;
  };
  const start = (args: string[], options: InlineOptions = {}) =>
    startInline(args, { ...options, env: { ...env, ...options.env } });
  const pawl = (...args: string[]) => start(args).done;
  /** The arguments that name a manifest of the stack `web`. */
  const web = (resources: object, more: object = {}) => ['-f', file({ stack: 'web', resources, ...more })];
  /** Applies, and throws unless that succeeds. */
  const apply = async (resources: object, more?: object) => {
    const result = await pawl('apply', ...web(resources, more), '--json');
    if (result.status !== 0) throw new Error(result.stdout + result.stderr);
    return result.json;
  };
  const held = () => [...simulator.openstack.cinder.volumes.values()];
  const changingCalls = () =>
    simulator.calls.filter(({ method, path }) => !['GET', 'HEAD'].includes(method) && !/tokens/.test(path));
  return { folder, env, server, simulator, file, start, pawl, web, apply, held, changingCalls };
}
