import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { writeBackup } from '../../../infra/backup/file.ts';
import { entriesIn, NEVER, scratch } from './rig.ts';

const HEADER = { time: '2030-01-31T12:00:00.000Z', platform: 'local' };
const ENTRIES = [
  { type: 'item', partition: 'stacks', id: 'web', due: 5, body: `"é\n\0${'語'.repeat(100_000)}"` },
  { type: 'item', partition: 'claims', id: 'a', body: '{}' },
  { type: 'message', queue: 'intake', id: 'm', queuedAt: 1, due: 2, body: 'not JSON' },
];

async function* from(entries, failure?: Error) {
  yield* entries;
  if (failure) throw failure;
}

test('a backup gives back what was written, and is private', async () => {
  const at = scratch();
  const summary = await writeBackup(at('b'), HEADER, from(ENTRIES), NEVER);
  expect(summary).toMatchObject({ stacks: 1, items: 2, messages: 1, hasSealed: false });
  expect(await entriesIn(at('b'))).toEqual(ENTRIES);
  expect([readdirSync(at()), statSync(at('b')).mode & 0o777]).toEqual([['b'], 0o600]);
});

test('a backup that fails leaves the earlier one, which a good one replaces', async () => {
  const at = scratch();
  await writeBackup(at('b'), HEADER, from(ENTRIES), NEVER);
  await expect(writeBackup(at('b'), HEADER, from(ENTRIES, new Error('Cut off')), NEVER)).rejects.toThrow('Cut off');
  await expect(writeBackup(at('b'), HEADER, from(ENTRIES), AbortSignal.abort('stop'))).rejects.toBe('stop');
  expect([readdirSync(at()), await entriesIn(at('b'))]).toEqual([['b'], ENTRIES]);
  await writeBackup(at('b'), HEADER, from(ENTRIES.slice(1)), NEVER);
  expect(await entriesIn(at('b'))).toHaveLength(2);
});

test('nothing but a backup is written over', async () => {
  const at = scratch();
  writeFileSync(at('web.yaml'), 'stack: web');
  writeFileSync(at('other.gz'), gzipSync('other'));
  mkdirSync(at('folder'));
  for (const name of readdirSync(at()))
    await expect(writeBackup(at(name), HEADER, from([]), NEVER)).rejects.toThrow('does not write over');
  await expect(writeBackup(at('no/b'), HEADER, from([]), NEVER)).rejects.toThrow('no such file or folder');
  expect(readFileSync(at('web.yaml'), 'utf8')).toBe('stack: web');
});

const edit = (change: (text: string) => string) => (bytes: Buffer) => gzipSync(change(gunzipSync(bytes).toString()));

test.each([
  ['cut short', (bytes: Buffer) => bytes.subarray(0, -9), 'cut short'],
  ['with a wrong bit', (bytes: Buffer) => bytes.map((it, at) => (at === bytes.length - 6 ? it ^ 1 : it)), 'damaged'],
  ['with an edit', edit((text) => text.replace('"web"', '"wob"')), 'checksum'],
  ['without a line', edit((text) => text.replace(/^.*"claims".*\n/m, '')), 'checksum'],
  ['without its end', edit((text) => text.replace(/^.*"end".*\n/m, '')), 'cut short'],
  ['with more after its end', edit((text) => text + text), 'line 6'],
  ['with an unknown queue', edit((text) => text.replace('intake', 'other')), 'line 4'],
  ['of a newer version', edit((text) => text.replace('"version":1', '"version":2')), 'Upgrade Pawl'],
  ['of newer records', edit((text) => text.replace(/"records":\d+/, '"records":99')), 'Upgrade Pawl'],
  ['that is empty', () => '', 'is no backup'],
  ['of another sort', () => 'SQLite format 3', 'is no backup'],
])('a file %s is refused', async (_, change, reason) => {
  const at = scratch();
  await writeBackup(at('b'), HEADER, from(ENTRIES), NEVER);
  writeFileSync(at('b'), change(readFileSync(at('b'))));
  await expect(entriesIn(at('b'))).rejects.toThrow(reason);
});
