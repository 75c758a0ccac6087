// In `element(a.*.id, count.index)` the list is the same for every instance. Made for each, it would cost n × n.

import { getOrAdd } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import { childrenOf } from '../../../language/syntax/tree.ts';
import type { Residual, Value } from '../../../language/values/value.ts';

/** Each call of these may differ. A template may call the first two. */
const DRAWS = /^(core::)?(uuid|bcrypt|templatefile|templatestring)$/;
/** These must see their arguments fail, also later. */
const CATCHES = /^(core::)?(try|can)$/;

const varying = new WeakMap<Expression, boolean>();

function varies(node: Expression, variables: Record<string, Value>): boolean {
  return getOrAdd(varying, node, () => {
    if (node.type === 'variable') return Object.hasOwn(variables, node.name);
    return (node.type === 'call' && DRAWS.test(node.name)) || childrenOf(node).some((it) => varies(it, variables));
  });
}

/** Puts its value in place of each costly part that does not use `variables`. One that fails is left to fail in place. */
export function hoisted(
  expression: Expression,
  variables: Record<string, Value>,
  evaluate: (part: Expression) => Value,
): Residual {
  const inner = (node: Expression): Residual => {
    if (['splat', 'call', 'for'].includes(node.type) && !varies(node, variables)) {
      try {
        return { type: 'value', value: evaluate(node), range: node.range } as Residual;
      } catch (error) {
        if (!(error instanceof LanguageError) || error.code === 'too_large') throw error;
        return node;
      }
    }
    switch (node.type) {
      case 'attribute':
      case 'splat':
        return { ...node, of: inner(node.of) };
      case 'index':
        return { ...node, of: inner(node.of), key: inner(node.key) };
      case 'call':
        return CATCHES.test(node.name) ? node : { ...node, args: node.args.map(inner) };
      case 'template':
        return { ...node, parts: node.parts.map(inner) };
      case 'binary':
        return { ...node, left: inner(node.left), right: inner(node.right) };
      case 'conditional':
        return { ...node, condition: inner(node.condition), ifTrue: inner(node.ifTrue), ifFalse: inner(node.ifFalse) };
      case 'tuple':
        return { ...node, items: node.items.map(inner) };
      case 'object':
        return { ...node, entries: node.entries.map(({ key, value }) => ({ key, value: inner(value) })) };
      default:
        return node;
    }
  };
  return inner(expression);
}
