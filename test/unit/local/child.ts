// Another process on a state folder. It says "loaded", waits for a line, and then plays its part.
import { once } from 'node:events';
import { Database } from '../../../infra/local/database.ts';
import { LocalKey } from '../../../infra/local/key.ts';
import { Presence } from '../../../infra/local/presence.ts';
import { SqliteQueue } from '../../../infra/local/queue.ts';
import { SqliteStore } from '../../../infra/local/store.ts';

const [part, ...folders] = process.argv.slice(2) as [string, string, ...string[]];
const counter = { partition: 'test', id: 'counter' };

async function increment(store: SqliteStore) {
  for (;;) {
    const item = await store.get(counter);
    const count = Number(item?.body ?? 0) + 1;
    if (await store.put(counter, `${count}`, item?.version)) return count;
  }
}

console.log('loaded');
await once(process.stdin, 'data');

if (part === 'race') {
  for (const folder of folders) {
    const database = await Database.open(folder);
    const store = new SqliteStore(database);
    for (let round = 0; round < 10; round++) await increment(store);
    console.log(await new LocalKey({}, database).get());
    await database.close();
  }
  process.stdin.destroy();
} else if (part === 'hold') {
  process.stdin.on('end', () => process.exit());
  const database = await Database.open(folders[0]);
  const store = new SqliteStore(database);
  const presence = new Presence(folders[0]);
  presence.enter();
  process.on('exit', () => presence.leave());
  await new SqliteQueue(database, Date).take(presence.worker, 'steps', 10);
  console.log(presence.worker);
  for (;;) console.log(await increment(store));
} else {
  // Root may write anywhere, so it becomes nobody, once SQLite's library is loaded.
  await (await Database.open(`${folders[0]}-absent`, { readOnly: true })).close();
  if (process.getuid?.() === 0) process.setuid?.(65534);
  for (const folder of folders) {
    for (const readOnly of [false, true]) {
      const read = Database.open(folder, { readOnly }).then((database) => new SqliteStore(database).get(counter));
      console.log(await read.then((item) => item?.body ?? 'nothing').catch((error) => error.message));
    }
  }
  process.stdin.destroy();
}
