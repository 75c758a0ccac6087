import { once } from '../../shared/base/http/once.ts';
import type { Host } from '../../shared/base/index.ts';
import type { Runtime } from '../../shared/engine/index.ts';

type Outlet = NonNullable<NonNullable<Runtime['outlets']>[string]>;

/** One machine can reach both clouds' queues. An SDK is loaded when its first event goes out. */
export function lazyOutlets({ env, clock }: Host): Runtime['outlets'] {
  const loaded = new Map<string, Promise<Outlet>>();
  const sqs = async (): Promise<Outlet> => {
    const { deploymentOf } = await import('../aws/deployment.ts');
    return (await import('../aws/outlet.ts')).sqsOutlet(deploymentOf(env));
  };
  const pubsub = async (topic: string): Promise<Outlet> => {
    const { connect } = await import('../gcp/connect.ts');
    const { queue } = await connect({ PAWL_GCP_PROJECT: topic.split('/')[1], ...env }, clock);
    return queue.announce.bind(queue);
  };
  return {
    sqs: async (url, event) => (await once(loaded, 'sqs', sqs))(url, event),
    pubsub: async (topic, event) => (await once(loaded, 'pubsub', () => pubsub(topic)))(topic, event),
  };
}
