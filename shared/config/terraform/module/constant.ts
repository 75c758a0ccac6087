import { Budget } from '../../../language/budget.ts';
import { isMistake, LanguageError } from '../../../language/errors.ts';
import { evaluate } from '../../../language/evaluate/evaluate.ts';
import type { World } from '../../../language/functions/builtin.ts';
import type { Attribute, Expression } from '../../../language/syntax/ast.ts';
import { literalOf, referencesIn } from '../../../language/syntax/static.ts';
import { childrenOf } from '../../../language/syntax/tree.ts';
import { tryConvert } from '../../../language/values/convert.ts';
import { nullOf } from '../../../language/values/make.ts';
import { BOOL, STRING } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { CONSTANT_LIMITS } from '../limits.ts';

export type { World };

/** What reading a block needs. */
export interface Reading {
  diagnostics: Diagnostics;
  world: World;
}

/** It has no files, and neither its time nor its random values change between runs. */
export function constantWorld(): World {
  return { budget: new Budget(CONSTANT_LIMITS), now: 0, seed: '' };
}

/** `variables` has each one that the expression refers to. */
export function evaluateWith(expression: Expression, variables: ReadonlyMap<string, Value>, world: World): Value {
  return evaluate(expression, { ...world, lookup: (name) => variables.get(name) ?? nullOf() });
}

/** Evaluates what may use no variable and no function. `what` starts the message. Throws a `LanguageError`. */
export function constantOf(expression: Expression, what: string, world: World): Value {
  const [reference] = referencesIn(expression);
  if (reference)
    throw new LanguageError(`${what} cannot refer to anything. If this is text, put it in quotes`, reference.range);
  const refuseCalls = (node: Expression): void => {
    if (node.type === 'call') throw new LanguageError(`${what} cannot call a function`, node.range);
    for (const child of childrenOf(node)) refuseCalls(child);
  };
  refuseCalls(expression);
  try {
    return evaluateWith(expression, new Map(), world);
  } catch (error) {
    if (isMistake(error) && expression.range.source.isPrivate) error.message = withoutQuotes(error.message);
    throw error;
  }
}

/** For a message about a file that may hold passwords. Signs such as "=" stay. */
export function withoutQuotes(message: string): string {
  return message.replace(/"(?:[^"\\]|\\.)*"/g, (quoted) => (/^"[^\p{L}\p{N}]{0,3}"$/u.test(quoted) ? quoted : '"…"'));
}

export function flagOf(attribute: Attribute | undefined, reading: Reading): boolean | undefined {
  const value = attribute && settingOf(attribute, 'bool', reading);
  return value?.kind === 'bool' ? value.value : undefined;
}

export function textOf(attribute: Attribute | undefined, reading: Reading): string | undefined {
  const value = attribute && settingOf(attribute, 'string', reading);
  return value?.kind === 'string' ? value.value : undefined;
}

function settingOf(
  { name, value }: Attribute,
  kind: 'bool' | 'string',
  { diagnostics, world }: Reading,
): Value | undefined {
  return diagnostics.attempt(() => {
    const converted = tryConvert(constantOf(literalOf(value), name, world), kind === 'bool' ? BOOL : STRING);
    if (converted?.kind === kind) return converted;
    throw new LanguageError(`${name} must be ${kind === 'bool' ? 'true or false' : 'a text'}`, value.range);
  });
}
