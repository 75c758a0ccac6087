// Compares a server on PostgreSQL with one on SQLite, against the simulator. Both sync every write to the disk.
// Usage: npm run bench:postgres -- [--resources 10000] [--chain 100] [--repeats 3] [--dry]
import { parseArgs } from 'node:util';
import { startPostgres } from '../support/postgres.ts';
import { median, type Run, record, repeatsIn } from './results.ts';
import { type Case, run } from './scale/run.ts';
import { chain, spread } from './scale/stacks.ts';

const MOST_MB = 300;

const { values } = parseArgs({
  options: {
    resources: { type: 'string', default: '10000' },
    chain: { type: 'string', default: '100' },
    repeats: { type: 'string', default: '3' },
    dry: { type: 'boolean' },
  },
});
const [resources, length, repeats] = [Number(values.resources), Number(values.chain), repeatsIn(values.repeats)];
if (!(resources > 0 && resources % 100 === 0)) throw new Error('--resources takes a multiple of 100');
if (!(Number.isInteger(length) && length > 0)) throw new Error('--chain takes a whole number');

const postgres = await startPostgres({ durable: true });

async function measure(platform: 'sqlite' | 'postgres', name: string, given: Case) {
  const runs: Run[] = [];
  while (runs.length < repeats) {
    runs.push(await run(given, { settings: platform === 'postgres' ? (await postgres.database()).env : {} }));
    console.log(platform, name, JSON.stringify(runs.at(-1)));
  }
  if (!values.dry) record('postgres', `${platform}-${name}`, runs);
  return runs;
}

async function figuresOf(platform: 'sqlite' | 'postgres') {
  const wide = await measure(platform, `spread-${resources}`, { resources, manifests: spread(resources), holds: true });
  const long = await measure(platform, `chain-${length}`, {
    resources: length,
    manifests: [chain(length)],
    instant: true,
  });
  return {
    'steps a second': Math.round(median(wide.map(({ steps, seconds }) => steps / seconds))),
    'ms for each resource of a chain': Math.round(
      median(long.map(({ applySeconds }) => (1000 * applySeconds) / length)),
    ),
    'peak MB': Math.round(Math.max(...wide.map(({ peakMb }) => peakMb))),
  };
}

try {
  const figures = { SQLite: await figuresOf('sqlite'), PostgreSQL: await figuresOf('postgres') };
  console.table(figures);
  const [before, after] = Object.values(figures).map((it) => it['ms for each resource of a chain']);
  const peak = figures.PostgreSQL['peak MB'];
  console.log(`PostgreSQL adds ${after - before} ms for each resource that waits for another.`);
  console.log(`With ${resources} resources in flight, its server took ${peak} MB. The target is under ${MOST_MB}.`);
  if (peak >= MOST_MB) process.exitCode = 1;
} finally {
  await postgres.close();
}
