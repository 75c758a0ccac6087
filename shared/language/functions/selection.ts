// The functions that pick one item or one argument.

import { ArgumentError, LanguageError } from '../errors.ts';
import { tryConvert, unify } from '../values/convert.ts';
import { callOf } from '../values/derived.ts';
import { isUntyped, sameType, typeOf } from '../values/inspect.ts';
import { noteRisk, nullOf, unknown } from '../values/make.ts';
import { markedLike } from '../values/marks.ts';
import { hasKnownOrder } from '../values/order.ts';
import { ANY, NUMBER, type Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, Parameter } from './builtin.ts';
import { int64At, isTentative, passedOn, typeAt, valueAt } from './operands.ts';

const CANDIDATE: Parameter = { name: 'vals', type: ANY, takesNull: true, takesUnknown: 'whole' };

/** The item at the second argument, which wraps around at both ends. */
function wrapped<T>(items: readonly T[], args: Value[]): T {
  const index = int64At(args, 1);
  if (items.length === 0) throw new ArgumentError(0, 'the list must not be empty');
  return items.at(Number(index % BigInt(items.length))) as T;
}

function onlyOf<T>(items: readonly T[]): T | undefined {
  if (items.length > 1) throw new ArgumentError(0, 'it must have no more than one item');
  return items[0];
}

function typeOfOnly(args: Value[]): Type {
  const type = typeAt(args, 0, 'list', 'tuple', 'set');
  if (type.kind === 'tuple') return onlyOf(type.elements) ?? ANY;
  return 'element' in type ? type.element : ANY;
}

export const SELECTION_FUNCTIONS: Record<string, Builtin> = {
  coalesce: {
    parameters: [CANDIDATE],
    rest: CANDIDATE,
    returns: ANY,
    call(args) {
      const common = unify(args.map(typeOf));
      if (common ? isTentative(common, args) : args.some(isUntyped)) return unknown();
      if (!common) throw new LanguageError('All arguments must have the same type');
      if (args.some(isUntyped)) noteRisk(callOf('coalesce', args));
      for (const arg of args) {
        const value = tryConvert(arg, common);
        if (!value || value.kind === 'null') continue;
        if (value.kind === 'unknown') return unknown(common);
        if (common.kind !== 'string' || value.kind !== 'string' || value.value !== '') return value;
      }
      throw new LanguageError('Every argument is null or an empty string');
    },
  },
  coalescelist: {
    parameters: [CANDIDATE],
    rest: CANDIDATE,
    returns: ANY,
    call(args) {
      // Terraform checks no argument after an unknown one, and refuses a null only if it has no type.
      for (const [index, arg] of args.entries()) {
        if (arg.kind === 'unknown') break;
        if (typeAt(args, index, 'list', 'tuple').kind === 'any') throw new ArgumentError(index, 'it must not be null');
      }
      const first = args.find((arg) => arg.kind === 'unknown' || ('items' in arg && arg.items.length > 0));
      if (!first) throw new LanguageError('Every argument is null or empty');
      if (first.kind !== 'unknown') {
        const isUnchecked = (arg: Value): boolean => !['list', 'tuple'].includes(typeOf(arg).kind);
        if (args.some(isUnchecked)) noteRisk(callOf('coalescelist', args));
        return first;
      }
      return unknown(args.every((arg) => sameType(typeOf(arg), first.type)) ? first.type : ANY);
    },
  },
  element: {
    parameters: [passedOn('list'), { name: 'index', type: NUMBER }],
    returns(args) {
      const type = typeAt(args, 0, 'list', 'tuple');
      if (type.kind === 'tuple') return args[1]?.kind === 'unknown' ? ANY : wrapped(type.elements, args);
      return 'element' in type ? type.element : ANY;
    },
    call(args) {
      const whole = valueAt(args, 0, 'list', 'tuple');
      return markedLike(wrapped(whole.items, args), whole);
    },
  },
  one: {
    parameters: [{ name: 'list', type: ANY, takesUnknown: 'inside' }],
    returns: typeOfOnly,
    call(args) {
      const whole = valueAt(args, 0, 'list', 'tuple', 'set');
      return hasKnownOrder(whole) ? (onlyOf(whole.items) ?? nullOf(typeOfOnly(args))) : unknown(typeOfOnly(args));
    },
  },
};
