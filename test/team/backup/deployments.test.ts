import { once } from 'node:events';
import { CreateTableCommand } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { expect, onTestFinished, test } from 'vitest';
import { deploymentOf } from '../../../infra/aws/deployment.ts';
import { DynamoStore } from '../../../infra/aws/store.ts';
import { backUp } from '../../../infra/backup/back-up.ts';
import { fromCommandLine } from '../../../infra/deployed.ts';
import { realHost } from '../../../infra/host.ts';
import { openClients } from '../../platforms/gcp/rig/clients.ts';
import { runInline } from '../../support/cli.ts';
import { all, entriesIn, fill, itemsIn, NEVER, open, scratch } from './rig.ts';

async function dynamoStore() {
  const server = dynalite({ createTableMs: 0 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const deployment = deploymentOf({
    AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'dummy',
    AWS_SECRET_ACCESS_KEY: 'dummy',
  });
  onTestFinished(() => {
    deployment.dynamo.destroy();
    server.close();
  });
  const keys = Object.entries({ pk: 'HASH', sk: 'RANGE' } as const);
  await deployment.dynamo.send(
    new CreateTableCommand({
      TableName: deployment.name,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: keys.map(([AttributeName, KeyType]) => ({ AttributeName, KeyType })),
      AttributeDefinitions: keys.map(([AttributeName]) => ({ AttributeName, AttributeType: 'S' })),
    }),
  );
  return new DynamoStore(deployment);
}

test('DynamoDB is read again if it changed meanwhile, and gives no backup while it keeps changing', async () => {
  const store = await dynamoStore();
  const items = await fill(store, 10);
  // Together they pass the size of a page.
  for (const id of 'abcd') await store.put({ partition: 'large', id }, 'x'.repeat(340_000), undefined);
  const platform = { name: 'aws', ...fromCommandLine(realHost({}), { store, queue: undefined }, true) };
  let changes = 0;
  platform.contents = async function* () {
    for await (const entry of store.contents()) {
      yield entry;
      if (entry.id === 'a' && changes-- > 0) await store.put(entry, entry.body, (await store.get(entry)).version);
    }
  };
  const path = scratch()('b');
  changes = 3;
  await expect(backUp(platform, path, 'on aws', NEVER)).rejects.toThrow('changed while it was read');
  changes = 1;
  expect(await backUp(platform, path, 'on aws', NEVER)).toMatchObject({ items: 14 });
  expect(itemsIn(await entriesIn(path)).slice(4)).toEqual(items);
});

test('Firestore takes a restore, and is read as of one time', async () => {
  const google = await openClients();
  onTestFinished(google.close);
  await google.createQueues();
  const at = scratch();
  const local = await open({ PAWL_STATE: at('state') });
  const items = await fill(local.runtime.store);
  await local.sendText('notify', '"an event"');
  await backUp(local, at('b'), 'here', NEVER);

  const env = { ...google.env, PAWL_PLATFORM: 'gcp' };
  expect(await runInline(['restore', at('b')], { env })).toMatchObject({ status: 0 });
  expect(await google.take('notify')).toMatchObject([{ body: '"an event"' }]);

  const { store } = google;
  const reading = store.contents();
  const { value: first } = await reading.next();
  await Promise.all(items.map(async (key) => store.remove(key, (await store.get(key)).version)));
  expect(itemsIn([first, ...(await all(reading))])).toEqual(items);
});
