import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Entry } from '../../../infra/backup/entry.ts';
import { BackupFile } from '../../../infra/backup/file.ts';
import { openPlatform } from '../../../infra/platform.ts';

export const NEVER = new AbortController().signal;

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-backup-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return (name = '') => join(folder, name);
}

export async function all<T>(entries: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const entry of entries) found.push(entry);
  return found;
}

export async function entriesIn(path: string) {
  const entries: Entry[] = [];
  const file = await BackupFile.open(path);
  await file.read(NEVER, async (entry) => void entries.push(entry)).finally(() => file.close());
  return entries;
}

export async function open(env, options = {}) {
  const platform = await openPlatform({ ...env, PAWL_LOG: 'off' }, options);
  onTestFinished(() => platform.close());
  return platform;
}

export async function contentsOf(env) {
  const platform = await openPlatform({ ...env, PAWL_LOG: 'off' }, { readOnly: true, toRestore: true });
  return all(platform.contents()).finally(() => platform.close());
}

/** In one order, and without the hold that a restore adds. */
export function itemsIn(entries: Entry[]) {
  return entries
    .filter((it) => it.type === 'item' && it.partition !== 'sweep-trust')
    .sort((a, b) => (`${a.partition}\n${a.id}` < `${b.partition}\n${b.id}` ? -1 : 1));
}

/** More than a page of any store, in partitions that no code knows, with awkward keys and due times. */
export async function fill(store, count = 300) {
  const items = Array.from({ length: count }, (_, at) => ({
    type: 'item' as const,
    partition: `new/é ${at % 7}`,
    id: at === 1 ? '語'.repeat(400) : `a/../${at}`,
    body: JSON.stringify({ format: 2, value: { until: 9e12, text: `line\n\u2028${at}` } }),
    due: at % 3 === 0 ? 9e12 + at : undefined,
  }));
  await Promise.all(items.map(({ partition, id, body, due }) => store.put({ partition, id }, body, undefined, due)));
  return itemsIn(items);
}
