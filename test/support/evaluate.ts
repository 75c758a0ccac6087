import { Budget } from '../../shared/language/budget.ts';
import { evaluate } from '../../shared/language/evaluate/evaluate.ts';
import { scopeOf } from '../../shared/language/evaluate/residual.ts';
import type { World } from '../../shared/language/functions/builtin.ts';
import { parseExpression } from '../../shared/language/syntax/parse.ts';
import { parseConstraint, withDefaults } from '../../shared/language/values/constraint.ts';
import { convert } from '../../shared/language/values/convert.ts';
import type { Value } from '../../shared/language/values/value.ts';

export const worldOf = (given: Partial<World> = {}): World => ({
  budget: new Budget({ steps: 5_000_000, bytes: 64 * 2 ** 20 }),
  now: 0,
  seed: 'seed',
  ...given,
});

export const parsed = (text: string) => parseExpression({ name: 'main.tf', text });

export const evaluated = (text: string, variables: Record<string, Value> = {}, world: Partial<World> = {}) =>
  evaluate(parsed(text), scopeOf(worldOf(world), variables));

export const typeNamed = (text: string) => parseConstraint(parsed(text), worldOf());

/** As a variable of that type takes it. */
export function constrained(value: Value, text: string): Value {
  const type = typeNamed(text);
  return convert(withDefaults(value, type), type);
}
