import type { Host } from '../../shared/base/index.ts';
import { fromCommandLine } from '../deployed.ts';
import { realHost } from '../host.ts';
import { deployedKey } from '../key.ts';
import type { OpenOptions, Platform } from '../platform.ts';
import { connect } from './connect.ts';

export async function openGcp(env: Host['env'], { readOnly, log }: OpenOptions): Promise<Platform> {
  const host = realHost(env, log);
  const connection = await connect(env, host.clock);
  const key = async (): Promise<string> =>
    deployedKey(env.PAWL_KEY, `set it both here and in the secret ${connection.deployment.name}-settings`);
  // There is nothing to close, as idle connections do not keep the process running.
  return { name: 'gcp', ...fromCommandLine(host, connection, readOnly), key, close: async () => {} };
}
