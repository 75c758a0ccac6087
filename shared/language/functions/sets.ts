import { spend } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import { unify } from '../values/convert.ts';
import { itemsOf, sameType, typeOf } from '../values/inspect.ts';
import { list, set, tuple, unknown } from '../values/make.ts';
import { marked, mayGainMark } from '../values/marks.ts';
import { hasKnownOrder, identityOf } from '../values/order.ts';
import { ANY, listOf, setOf, type Type, tupleOf } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, Parameter } from './builtin.ts';
import { convertedAt, isTentative, passedOn, typeAt } from './operands.ts';

type Items = readonly Value[];

const MIXED = 'The items of all the sets must have the same type';

/** An empty set that has no element type has no say in it. */
function commonElement(args: Value[]): Type {
  const elements = args.flatMap((arg, index) => {
    const type = typeAt(args, index, 'set');
    const element = 'element' in type ? type.element : ANY;
    return element.kind === 'any' && arg.kind === 'set' && arg.items.length === 0 ? [] : [element];
  });
  const common = elements.length === 0 ? ANY : unify(elements);
  if (!common) throw new LanguageError(MIXED);
  return common;
}

function operation(parameters: Parameter[], rest: Parameter | undefined, combine: (sets: Items[]) => Items): Builtin {
  const returns = (args: Value[]): Type => {
    const common = setOf(commonElement(args));
    return isTentative(common, args) ? setOf(ANY) : common;
  };
  return {
    parameters,
    rest,
    returns,
    call(args, { budget }) {
      const element = commonElement(args);
      const sets = args.map((_, index) => convertedAt(args, index, setOf(element)));
      if (isTentative(setOf(element), args) || sets.some(({ kind }) => kind === 'unknown'))
        return unknown(returns(args));
      // A null with no type leaves `any` in the common one, which then converts nothing.
      if (!sets.every((each) => sameType(typeOf(each), setOf(element)))) throw new LanguageError(MIXED);
      for (const each of sets) budget.step(itemsOf(each).length);
      return set(element, combine(sets.map(itemsOf)));
    },
  };
}

/** Keeps the items of the first set that are in each of the others, or in none. */
const filtering =
  (isShared: boolean) =>
  (sets: Items[]): Items =>
    sets.reduce((kept, other) => {
      const identities = new Set(other.map(identityOf));
      spend(kept.length);
      return kept.filter((item) => identities.has(identityOf(item)) === isShared);
    });

const aSet = (name: string): Parameter => ({ name, type: setOf(ANY) });
const joined = (name: string): Parameter => ({ ...aSet(name), takesUnknown: 'whole' });
const FACTOR: Parameter = { ...passedOn('sets'), takesUnknown: 'whole' };

/** The arguments of `setproduct`, each tuple as a list, and the type of their product. */
function factorsOf(args: Value[], isEmpty: boolean): { factors: Value[]; type: Type } {
  const factors = args.map((arg, index) => {
    const type = typeAt(args, index, 'list', 'tuple', 'set');
    if (type.kind !== 'tuple') return arg;
    // For an empty product nothing is converted, so the items need only have a type in common.
    const element = isEmpty && unify(type.elements);
    return element ? list(element, []) : convertedAt(args, index, listOf(ANY));
  });
  const types = factors.map((_, index) => typeAt(factors, index, 'list', 'set'));
  if (types.some(({ kind }) => kind === 'any')) return { factors, type: ANY };
  const element = tupleOf(types.map((type) => ('element' in type ? type.element : ANY)));
  return { factors, type: types.every(({ kind }) => kind === 'list') ? listOf(element) : setOf(element) };
}

/** Every way to take one item of each, with the last changing fastest. */
function combinations(factors: Items[]): Value[] {
  if (factors.some(({ length }) => length === 0)) return [];
  const count = factors.reduce((product, { length }) => product * length, 1);
  spend(count * factors.length);
  return Array.from({ length: count }, (_, index) => {
    let period = count;
    return tuple(
      factors.map((items) => {
        period /= items.length;
        return items[Math.floor(index / period) % items.length] as Value;
      }),
    );
  });
}

export const SET_FUNCTIONS: Record<string, Builtin> = {
  setintersection: operation([aSet('first_set')], aSet('other_sets'), filtering(true)),
  setproduct: {
    parameters: [FACTOR, FACTOR],
    rest: FACTOR,
    returns: ANY,
    call(args) {
      const isEmpty = args.some((arg) => 'items' in arg && arg.items.length === 0);
      const { factors, type } = factorsOf(args, isEmpty);
      const isSensitive = args.some(({ sensitive }) => sensitive);
      const isKnown = isEmpty
        ? !args.some((arg) => arg.kind === 'unknown' && mayGainMark(arg))
        : factors.every((factor) => factor.kind !== 'unknown' && hasKnownOrder(factor));
      if (!isKnown || !('element' in type)) return marked(unknown(type), isSensitive);
      return marked((type.kind === 'set' ? set : list)(type.element, combinations(factors.map(itemsOf))), isSensitive);
    },
  },
  setsubtract: operation([aSet('a'), aSet('b')], undefined, filtering(false)),
  setunion: operation([joined('first_set')], joined('other_sets'), (sets) => sets.flat()),
};
