import { deliveryOf } from '../../../infra/worker/queue.ts';
import { poolOf } from '../../../infra/worker/routing.ts';
import type { QueueName } from '../../../shared/engine/model/message.ts';
import { queueContract } from '../../support/contract/queue.ts';
import { storeContract } from '../../support/contract/store.ts';
import { manualClock, openState } from './rig.ts';

storeContract('SQLite', async () => {
  const { store, folder } = await openState();
  return { store, other: (await openState(folder)).store };
});

queueContract('SQLite', async () => {
  const clock = manualClock();
  const { queue } = await openState(undefined, { clock });
  const deliver = async (name: QueueName, succeeds: boolean) => {
    const taken = (await queue.take('worker', poolOf(name), 50)).filter((message) => message.queue === name);
    await Promise.all(taken.map((message) => (succeeds ? queue.acknowledge(message) : queue.fail(message, 'No'))));
    // The other queues of this pool get theirs back.
    await queue.reclaim('other', () => true);
    return taken.map(deliveryOf);
  };
  return { queue, virtualClock: clock, receive: (name) => deliver(name, true), refuse: (name) => deliver(name, false) };
});
