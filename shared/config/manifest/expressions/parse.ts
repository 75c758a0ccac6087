// Parses what stands in one `${…}`, and gives it the few meanings that a manifest adds to the language.

import { cachePer } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Expression, Step } from '../../../language/syntax/ast.ts';
import { parseInterpolation } from '../../../language/syntax/parse.ts';
import type { Range, Source } from '../../../language/syntax/source.ts';
import { childrenOf } from '../../../language/syntax/tree.ts';
import type { Within } from '../problems.ts';
import { SECRET_BY_NAME } from '../references.ts';
import type { Interpolation } from '../template.ts';

export interface Parsed {
  expression: Expression;
  end: number;
  depth: number;
}

const origins = new WeakMap<Source, Within>();
const splatted = new WeakSet<Range>();

/** Throws a `LanguageError`. */
export const parsed = cachePer(({ text, start, plain }: Interpolation): Parsed => {
  // Only a plain reference may have its keys in single quotes.
  const own = plain ? text.slice(start, plain.end).replace(/"[^"]*"|'([^']*)'/g, requoted) : text;
  const source = { name: 'expression', text: own };
  origins.set(source, { text, offset: plain ? start : 0 });
  const { expression, end } = parseInterpolation(source, plain ? 2 : start + 2);
  return { expression, end, depth: adapt(expression, []) };
});

function requoted(written: string, key: string | undefined): string {
  return key === undefined ? written : JSON.stringify(key);
}

/** Where in a text of the manifest this is. Undefined in a file of its own. */
export function withinText({ source, start }: Range): Within | undefined {
  const origin = origins.get(source);
  return origin && { text: origin.text, offset: origin.offset + start };
}

/** Whether `[*]` follows, which lists a block's instances whatever their keys. */
export function isSplatted(range: Range): boolean {
  return splatted.has(range);
}

/** Changes the tree in place, and gives its depth. `bound` are the names of the `for`s around it. */
function adapt(node: Expression, bound: (string | undefined)[]): number {
  const freeName = (it: Expression): string | undefined =>
    it.type === 'variable' && !bound.includes(it.name) ? it.name : undefined;
  const quoteKey = (step: Step | Expression): void => {
    if (step.type === 'splat') for (const inner of step.steps) quoteKey(inner);
    if (step.type !== 'index') return;
    const value = freeName(step.key);
    if (value !== undefined && value !== 'index') step.key = { type: 'string', value, range: step.key.range };
  };
  quoteKey(node);
  if (node.type === 'splat') splatted.add(node.of.range);
  if (node.type === 'index' && freeName(node.of) === 'secret' && node.key.type !== 'string')
    throw new LanguageError(SECRET_BY_NAME, node.range);
  const inner = node.type === 'for' ? [...bound, node.keyName, node.valueName] : bound;
  return 1 + childrenOf(node).reduce((most, child, at) => Math.max(most, adapt(child, at === 0 ? bound : inner)), 0);
}
