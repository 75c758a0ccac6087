import type { Host, ProviderError } from '../../shared/base/index.ts';
import { fromCommandLine } from '../deployed.ts';
import { realHost } from '../host.ts';
import { deployedKey } from '../key.ts';
import type { OpenOptions, Platform } from '../platform.ts';
import { type Deployment, deploymentOf, errorName } from './deployment.ts';
import { SqsQueue } from './queue.ts';
import { type Settings, settingsReader } from './settings.ts';
import { shellSettings } from './shell-settings.ts';
import { DynamoStore } from './store.ts';

export async function openAws(env: Host['env'], { readOnly, log }: OpenOptions): Promise<Platform> {
  const deployment = deploymentOf(env);
  const settings = await settingsOf(deployment);
  const host = realHost(await shellSettings(env, settings ?? {}), log);
  const store = new DynamoStore(deployment);
  const queue = new SqsQueue(deployment, store, host.clock);
  return {
    name: 'aws',
    ...fromCommandLine(host, { store, queue }, readOnly),
    // The shell's own key is of no use if the functions are known to have none.
    key: async () => deployedKey((settings ?? env).PAWL_KEY, `write it to the parameter /${deployment.name}/PAWL_KEY`),
    async close(): Promise<void> {
      deployment.dynamo.destroy();
      deployment.sqs.destroy();
    },
  };
}

/** A plan must look at the cloud that the functions will change. Whoever may not read the settings brings their own. */
function settingsOf(deployment: Deployment): Promise<Settings | undefined> {
  return settingsReader(deployment)().catch((error: ProviderError) => {
    if (errorName(error.cause).startsWith('AccessDenied')) return undefined;
    throw error;
  });
}
