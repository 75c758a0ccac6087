// Generated expressions with parts swapped at random, so that operators and functions get what they do not expect.
import { lower } from '../../../shared/config/compiled/lower.ts';
import { Budget } from '../../../shared/language/budget.ts';
import { LanguageError } from '../../../shared/language/errors.ts';
import { inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import { parseExpression } from '../../../shared/language/syntax/parse.ts';
import { childrenOf } from '../../../shared/language/syntax/tree.ts';
import { isPoisoned } from '../../../shared/language/values/inspect.ts';
import { unknown } from '../../../shared/language/values/make.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import { evaluated, typeNamed, worldOf } from '../../support/evaluate.ts';
import { seeded } from '../../support/memory.ts';
import { casesOf } from './cases.ts';

const SECRET = 'hunter2';
const TYPES = ['any', 'string', 'number', 'bool', 'list(any)', 'set(string)', 'map(number)', 'object({ a = any })'];
const ODD = [
  ...[
    'null',
    '[]',
    '{}',
    '-1',
    '1e1000',
    '1e-1000',
    '1e99999999999',
    '(1 / 0)',
    '""',
    '{ __proto__ = 1 }',
    '"constructor"',
  ],
  ...[
    'secret',
    'secret',
    'secrets',
    'secrets',
    '[secret]',
    '{ a = secret }',
    '{ (secret) = [] }',
    '[secrets]',
    '(true ? [] : [secrets])',
    '[secrets, secrets][u2]',
    '[for x in secrets : x[u0]]',
    'try([[for k, x in secrets : "${k}${u0}"], 1][1], 0)',
    'merge({ a = secrets }, u0).a',
    'poison',
    '[poison]',
  ],
  ...['toset([u1, "a"])', '[u0, 1]', '{ a = u0 }', 'sensitive(u0)', ...TYPES.map((_, i) => `u${i}`)],
];

function partsOf(node): { start: number; end: number }[] {
  return childrenOf(node).flatMap((child) => [child.range, ...partsOf(child)]);
}

export function fuzz(seed: number, count: number): { values: number; mistakes: number; faults: string[] } {
  const random = seeded(seed);
  const pick = <T>(items: readonly T[]) => items[Math.floor(random() * items.length)];
  const variables = {
    ...Object.fromEntries(
      TYPES.map((type, i) => [`u${i}`, inputValue({ resource: `u${i}`, path: [] }, typeNamed(type))]),
    ),
    secret: evaluated(`sensitive("${SECRET}")`),
    secrets: evaluated(`sensitive({ ${SECRET} = ["${SECRET}"], ${SECRET}b = { ${SECRET} = 1 } })`),
    poison: unknown(),
  };
  const answers = ['null', '"a"', '1', 'true', '["a", "b"]', '{ a = 1 }', 'secret'].map((it) =>
    evaluated(it, variables),
  );
  const budget = () => new Budget({ steps: 200_000, bytes: 2 ** 22 });
  const result = { values: 0, mistakes: 0, faults: [] as string[] };

  for (const { text: written } of casesOf(seed, count).filter(({ group }) => !/bcrypt|rsa/.test(group))) {
    let text = written;
    try {
      for (let swaps = 1 + Math.floor(random() * 2); swaps > 0; swaps--) {
        const part = pick(partsOf(parseExpression({ name: 'case', text })));
        if (part) text = `${text.slice(0, part.start)}(${pick(ODD)})${text.slice(part.end)}`;
      }
      const value = evaluated(text, variables, { budget: budget() });
      result.values++;
      const mayShow = text.includes('nonsensitive');
      if (!mayShow && showValue(value).includes(SECRET)) result.faults.push(`${text} shows the secret`);
      if (isPoisoned(value) && !text.includes('poison')) result.faults.push(`${text} has no residual`);
      if (isPoisoned(value)) continue;
      const stored = printResidual(value);
      if (!mayShow && !stored.holdsSensitive && stored.text.includes(SECRET))
        result.faults.push(`${text} stores the secret`);
      if (!mayShow && JSON.stringify(lower(value, () => 'sealed')).includes(SECRET))
        result.faults.push(`${text} is lowered with the secret`);
      if (random() < 0.5) substitute(value, () => pick([...answers, undefined]), worldOf({ budget: budget() }));
      else {
        const inputs = stored.inputs.map(() => pick(answers));
        evaluateStored(stored.text, inputs, worldOf({ budget: budget() }));
      }
    } catch (error) {
      result.mistakes++;
      const isLeak = error.message.includes(SECRET) && !text.includes('nonsensitive');
      if (!(error instanceof LanguageError) || isLeak) result.faults.push(`${text}: ${error.stack.slice(0, 400)}`);
    }
  }
  return result;
}
