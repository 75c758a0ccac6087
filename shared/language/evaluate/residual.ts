import { getOrAdd, type Input } from '../../base/index.ts';
import { Budget } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import type { World } from '../functions/builtin.ts';
import type { Expression } from '../syntax/ast.ts';
import { parseExpression } from '../syntax/parse.ts';
import type { Source } from '../syntax/source.ts';
import { held, unknown } from '../values/make.ts';
import { ANY, type Type } from '../values/types.ts';
import type { UnknownValue, Value } from '../values/value.ts';
import { evaluate, type Scope, start } from './evaluate.ts';
import { walk } from './risks.ts';

export { derived } from '../values/derived.ts';

/** What stands for an input until it is known. It is then converted to `type`. */
export const inputValue = (input: Input, type: Type = ANY): UnknownValue => unknown(type, { type: 'input', input });

/** The same for inputs that are the same. */
export const inputKey = (input: Input): string =>
  JSON.stringify('secret' in input ? input.secret : [input.resource, input.path]);

/** All that a value waits for, each once. */
export function inputsOf(value: Value): Input[] {
  const inputs = new Map<string, Input>();
  walk(held(value), new Set(), (node) => node.type === 'input' && inputs.set(inputKey(node.input), node.input));
  return [...inputs.values()];
}

/** A scope with these variables and no others. */
export function scopeOf({ budget, files, now, seed }: World, variables: Readonly<Record<string, Value>> = {}): Scope {
  const lookup = (name: string): Value => {
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    if (!value) throw new LanguageError(`There is no variable "${name}" here`);
    return value;
  };
  return { budget, files, now, seed, lookup };
}

/** Evaluates what can be with the inputs that `valueFor` knows. It throws if that shows a mistake. */
export function substitute(value: Value, valueFor: (input: Input) => Value | undefined, world: World): Value {
  return withoutOwnPlaces(() => start(held(value), scopeOf(world), { valueFor }));
}

const SNIPPET = 'snippet';
const SNIPPET_LIMITS = { steps: 5_000_000, bytes: 64 * 2 ** 20 };
const snippets = new Map<string, Expression>();
const snippetSources = new WeakSet<Source>();

/** Evaluates an expression that is part of Pawl itself, such as `coalesce(a, b)`, over values that may be unknown. */
export function applying(text: string, variables: Record<string, Value>): Value {
  const expression = getOrAdd(snippets, text, () => parseExpression({ name: SNIPPET, text }));
  snippetSources.add(expression.range.source);
  const world = { budget: new Budget(SNIPPET_LIMITS), now: 0, seed: '' };
  return withoutOwnPlaces(() => evaluate(expression, scopeOf(world, variables)));
}

/** No user wrote a snippet, so the caller gives such an error its place. */
function withoutOwnPlaces(work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    if (error instanceof LanguageError && error.range && snippetSources.has(error.range.source))
      error.range = undefined;
    throw error;
  }
}
