import { seeded } from '../../support/memory.ts';
import { collectionCalls } from './collection-calls.ts';
import { constraints } from './constraints.ts';
import { expressions } from './expressions.ts';
import { textCalls } from './text-calls.ts';

/** With `type`, the expression is the default of a variable of that type. */
export interface Case {
  group: string;
  text: string;
  type?: string;
}

/** A file of calls gives, for each function, a maker of its arguments as text. */
export type Calls = (random: () => number) => Record<string, () => string[]>;

const CALLS: Calls[] = [collectionCalls, textCalls];

/** These give another value each time, so only its form can be compared. */
export const IMPURE = {
  uuid: 'replace(uuid(), "/[0-9a-f]/", "x")',
  timestamp: 'replace(timestamp(), "/[0-9]/", "0")',
  plantimestamp: 'can(plantimestamp(1))',
  bcrypt: '[substr(bcrypt("a", 4), 0, 7), length(bcrypt("b", 4))]',
};

/**
 * The functions take turns, so a batch a few times their number calls each. `only` names functions, `expressions` or
 * `constraints`.
 */
export function casesOf(seed: number, count: number, only?: string[]): Case[] {
  const random = seeded(seed);
  const [expression, constrained] = [expressions(random), constraints(random)];
  const makers = new Map<string, () => Omit<Case, 'group'>>();
  for (const [name, text] of Object.entries(IMPURE)) makers.set(name, () => ({ text }));
  for (const [name, args] of CALLS.flatMap((calls) => Object.entries(calls(random)))) {
    makers.set(name, () => ({ text: `${name}(${args().join(', ')})` }));
  }
  const functions = [...makers.keys()];
  makers.set('expressions', () => ({ text: expression() }));
  makers.set('constraints', () => {
    const { type, value } = constrained();
    return { text: value, type };
  });
  const unknown = only?.find((name) => !makers.has(name));
  if (unknown) throw new Error(`Nothing generates "${unknown}"`);
  const groups = only ?? functions.flatMap((name, i) => [name, i % 6 === 0 ? 'constraints' : 'expressions']);
  return Array.from({ length: count }, (_, i) => {
    const group = groups[i % groups.length];
    return { group, ...makers.get(group)() };
  });
}
