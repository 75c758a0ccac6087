import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, totalmem } from 'node:os';

const FILE = process.env.BENCH_RESULTS ?? new URL('results.json', import.meta.url);

export type Run = Record<string, ReturnType<typeof JSON.parse>>;

/** By section, then by what was measured: one entry for each repeat. */
export type Results = Record<string, Record<string, Run[]> | undefined>;

export function readResults(): Results {
  return existsSync(FILE) ? JSON.parse(readFileSync(FILE, 'utf8')) : {};
}

/** Replaces the earlier runs of this one measurement, and keeps all others. */
export function record(section: string, key: string, runs: object[]) {
  const results = readResults();
  results[section] = { ...results[section], [key]: runs };
  const rounded = (_, value) => (typeof value === 'number' ? Math.round(value * 1000) / 1000 : value);
  writeFileSync(FILE, `${JSON.stringify(results, rounded, 2)}\n`);
}

export function repeatsIn(option: string) {
  const repeats = Number(option);
  if (!Number.isInteger(repeats) || repeats < 1) throw new Error('--repeats takes a whole number');
  return repeats;
}

export function conditions() {
  const machine = `${cpus().length} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return { machine: `${machine}, Node ${process.versions.node}`, load: loadavg()[0] };
}

export function median(numbers: number[]) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export function total(numbers: Record<string, number> | number[]) {
  return Object.values(numbers).reduce((sum, number) => sum + number, 0);
}
