// npm run oracle -- [--count 20000] [--seed 1] [--only format,merge,expressions,constraints] [--show 20]
import { parseArgs } from 'node:util';
import { groupBy } from '../../../shared/base/index.ts';
import { type Case, casesOf } from './cases.ts';
import { compare } from './compare.ts';

const text = { type: 'string' } as const;
const { values } = parseArgs({ options: { count: text, seed: text, only: text, show: text } });
const cases = casesOf(Number(values.seed ?? 1), Number(values.count ?? 20_000), values.only?.split(','));
const { agreed, errors, unanswered, refused, different } = compare(cases);

const oneLine = (answer: string) => answer.replace(/\n\s*/g, ' ');
const tally = (all: Case[]) =>
  [...groupBy(all, ({ group }) => group)].map(([group, { length }]) => ` ${group} ${length}`).join(',');

for (const it of different.toSorted((a, b) => a.text.length - b.text.length).slice(0, Number(values.show ?? 20))) {
  console.log(`${it.text}${it.type ? ` as ${it.type}` : ''}`);
  console.log(`  OpenTofu: ${oneLine(it.theirs)}\n  Pawl:     ${oneLine(it.ours)}\n`);
}
console.log(`${agreed} of ${cases.length} agree, and ${errors} of those are errors to both`);
console.log(`${different.length} differ:${tally(different)}`);
console.log(`${refused.length} are past a limit or unsupported:${tally(refused)}`);
console.log(`${unanswered.length} get no answer from OpenTofu:${tally(unanswered)}`);
process.exitCode = different.length > 0 ? 1 : 0;
