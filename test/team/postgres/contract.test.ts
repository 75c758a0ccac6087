import { beforeAll } from 'vitest';
import { deliveryOf } from '../../../infra/worker/queue.ts';
import { poolOf } from '../../../infra/worker/routing.ts';
import { queueContract } from '../../support/contract/queue.ts';
import { storeContract } from '../../support/contract/store.ts';
import { openParts, usePostgres } from './rig.ts';

const postgres = usePostgres();
let database: Awaited<ReturnType<typeof postgres.database>>;
beforeAll(async () => {
  database = await postgres.database();
});

storeContract('PostgreSQL', async () => ({
  store: (await openParts(database.env)).store,
  other: (await openParts(database.env)).store,
}));

queueContract('PostgreSQL', async () => {
  const { queue, worker, clock } = await openParts(database.env);
  await database.sql('DELETE FROM pawl_queue.job');
  // A worker takes from a pool of queues, so what is for another queue is kept until that is asked for.
  let inHand = [];
  const deliver = (settle) => async (name) => {
    inHand.push(...(await queue.take(worker, poolOf(name), 100)));
    const own = inHand.filter((message) => message.queue === name);
    inHand = inHand.filter((message) => message.queue !== name);
    await Promise.all(own.map(settle));
    return own.map(deliveryOf);
  };
  return {
    queue,
    receive: deliver((message) => queue.acknowledge(message)),
    refuse: deliver((message) => queue.fail(message, 'refused')),
    virtualClock: clock,
  };
});
