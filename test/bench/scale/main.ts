// Runs Pawl's local platform against the simulator at sizes that no lab takes, and writes the results into the docs.
// Usage: npm run bench:scale -- [--only NAME,NAME] [--repeats 3] [--dry] [--profile FOLDER]
import { parseArgs } from 'node:util';
import { writeReport } from '../report/write.ts';
import { record, repeatsIn } from '../results.ts';
import { type Case, run } from './run.ts';
import { fan, plain, spread } from './stacks.ts';

const THROTTLED_PER_SECOND = 100;

const inFlight = (resources: number) => ({ resources, manifests: spread(resources), holds: true });
const CASES: Record<string, Case> = {
  'spread-1000': inFlight(1000),
  'spread-3000': inFlight(3000),
  'spread-10000': inFlight(10_000),
  'fan-100': { resources: 101, manifests: [fan(100)] },
  'fan-1000': { resources: 1001, manifests: [fan(1000)] },
  small: { resources: 5, manifests: [plain('small', 5)] },
  beside: { resources: 5005, manifests: [plain('huge', 5000)], latecomer: plain('small', 5) },
  throttled: { resources: 300, manifests: spread(300), perSecond: THROTTLED_PER_SECOND },
};

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    repeats: { type: 'string', default: '3' },
    dry: { type: 'boolean' },
    profile: { type: 'string' },
  },
});
const names = values.only?.split(',') ?? Object.keys(CASES);
if (names.some((name) => !CASES[name])) throw new Error(`--only takes ${Object.keys(CASES).join(', ')}`);

const repeats = repeatsIn(values.repeats);

for (const name of names) {
  const runs: object[] = [];
  while (runs.length < repeats) {
    runs.push(await run(CASES[name], values));
    console.log(name, JSON.stringify(runs.at(-1)));
  }
  if (!values.dry) record('scale', name, runs);
}
if (!values.dry) writeReport();
