import { LanguageError } from '../errors.ts';
import { evaluate } from '../evaluate/evaluate.ts';
import type { World } from '../functions/builtin.ts';
import type { Expression } from '../syntax/ast.ts';
import { unquoted } from '../syntax/static.ts';
import { childrenOf } from '../syntax/tree.ts';
import { readType } from './type-syntax.ts';
import { ANY, type Type } from './types.ts';

export { withDefaults } from './defaults.ts';

/** A variable's `type`. It may be in quotes, and `list` or `map` may stand alone, as in old projects. */
export function parseConstraint(written: Expression, world: World): Type {
  const expression = unquoted(written);
  if (expression.type === 'variable' && (expression.name === 'list' || expression.name === 'map')) {
    return { kind: expression.name, element: ANY };
  }
  return readType(expression, (fallback) => {
    refuseCalls(fallback);
    return evaluate(fallback, {
      ...world,
      lookup(_, range): never {
        throw new LanguageError("An attribute's default cannot refer to anything", range);
      },
    });
  });
}

function refuseCalls(expression: Expression): void {
  if (expression.type === 'call')
    throw new LanguageError("An attribute's default cannot call a function", expression.range);
  childrenOf(expression).forEach(refuseCalls);
}
