import type { Expression, Step } from './ast.ts';
import { readWholeExpression } from './parse.ts';
import { locateWithin } from './quoted.ts';
import { Scanner } from './scanner.ts';
import type { Range } from './source.ts';
import { childrenOf, keysIn } from './tree.ts';

export interface Traversal {
  root: string;
  steps: Step[];
  range: Range;
}

/** For each template of a JSON file, the string that it was parsed from. */
export const LITERALS = new WeakMap<Expression, Expression>();

/** Parses a string's text as an expression, or throws. JSON and old projects write types and references so. */
export function unquoted(expression: Expression): Expression {
  if (expression.type !== 'string') return expression;
  return readWholeExpression(new Scanner(expression.value, locateWithin(expression.range)));
}

/** Takes the strings of an expression in JSON as they are. One in the native syntax stays the same. */
export function literalOf(expression: Expression): Expression {
  const literal = LITERALS.get(expression);
  if (literal) return literal;
  if (expression.type === 'tuple') return { ...expression, items: expression.items.map(literalOf) };
  if (expression.type !== 'object') return expression;
  const entries = expression.entries.map(({ key, value }) => ({ key: literalOf(key), value: literalOf(value) }));
  return { ...expression, entries };
}

/** A variable and the steps that follow it, if the expression is no more than that. A key may be any expression. */
export function traversalOf(expression: Expression): Traversal | undefined {
  const { base, steps } = split(expression);
  return base.type === 'variable' ? { root: base.name, steps, range: expression.range } : undefined;
}

/** Each longest traversal from a variable that no `for` binds, in the order written. Throws for a broken JSON template. */
export function referencesIn(expression: Expression): Traversal[] {
  const found: Traversal[] = [];
  const bound: (string | undefined)[] = [];
  const visit = (node: Expression): void => {
    const { base, steps } = split(node);
    if (base.type === 'variable') {
      if (!bound.includes(base.name)) found.push({ root: base.name, steps, range: node.range });
    } else if (base.type === 'for') {
      visit(base.collection);
      bound.push(base.keyName, base.valueName);
      for (const child of childrenOf(base).slice(1)) visit(child);
      bound.length -= 2;
    } else for (const child of childrenOf(base)) visit(child);
    for (const key of keysIn(steps)) visit(key);
  };
  visit(expression);
  return found;
}

function split(expression: Expression): { base: Expression; steps: Step[] } {
  const steps: Step[] = [];
  let base = expression;
  while (base.type === 'attribute' || base.type === 'index' || base.type === 'splat') {
    const { of, ...step } = base;
    steps.push({ ...step, range: { ...base.range, start: of.range.end } });
    base = of;
  }
  return { base, steps: steps.reverse() };
}
