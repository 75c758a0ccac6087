// The functions that make a list or a tuple.

import { cachePer } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { ArgumentError, LanguageError } from '../errors.ts';
import { convert, unify } from '../values/convert.ts';
import { sameNumber } from '../values/decimal.ts';
import { holdsAny, itemsOf, sameType, typeOf } from '../values/inspect.ts';
import { list, number, tuple, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { add, type BigFloat, compare, fromInteger } from '../values/number.ts';
import { compareText, hasKnownOrder, identityOf } from '../values/order.ts';
import { ANY, listOf, NUMBER, STRING, type Type, tupleOf } from '../values/types.ts';
import type { ListValue, NumberValue, StringValue, TupleValue, Value } from '../values/value.ts';
import type { Builtin } from './builtin.ts';
import { convertedAt, int64At, isTentative, passedOn, typeAt, valueAt } from './operands.ts';

/** Terraform's own limit. */
const LONGEST_RANGE = 1024;

/** Other items in the place of its own. A set gives a list. */
function withItems(of: ListValue | TupleValue, items: readonly Value[]): Value {
  return markedLike(of.kind === 'tuple' ? tuple(items) : list(of.element, items), of);
}

/** The type that `concat` gives if all its arguments are lists that have one in common. */
function commonList(args: Value[]): Type | undefined {
  const types = args.map((_, index) => typeAt(args, index, 'list', 'tuple'));
  return types.every(({ kind }) => kind === 'list') ? unify(types) : undefined;
}

/** An empty list with no element type leaves `any` in the common one, so the items decide. */
function joined(common: Type, items: Value[]): Value {
  if (!holdsAny(common)) return list(common, items);
  const types = items.map(typeOf).filter(({ kind }) => kind !== 'any');
  const [element = common] = types;
  if (!types.every((type) => sameType(type, element))) throw new LanguageError('All items must have the same type');
  return list(
    element,
    items.map((item) => convert(item, element)),
  );
}

const flattened = cachePer((sequence: Value): Value => {
  const items: Value[] = [];
  let [isKnown, isSensitive] = [true, false];
  const visit = (value: Value): void => {
    spend();
    const mayNest = value.kind === 'unknown' && ['any', 'list', 'set', 'tuple'].includes(value.type.kind);
    if (!mayNest && !('items' in value)) {
      items.push(value);
      return;
    }
    isSensitive ||= value.sensitive === true;
    isKnown &&= !mayNest && hasKnownOrder(value);
    itemsOf(value).forEach(visit);
  };
  visit(sequence);
  return marked(isKnown ? tuple(items) : unknown(), isSensitive);
});

const sorted = cachePer(({ items }: ListValue): Value => {
  spend(items.length * Math.ceil(Math.log2(items.length + 1) / 4));
  const index = items.findIndex(({ kind }) => kind === 'null');
  if (index >= 0) throw new ArgumentError(0, `at [${index}], a string is required, not null`);
  return list(
    STRING,
    (items as StringValue[]).toSorted((a, b) => compareText(a.value, b.value)),
  );
});

/** Where a slice starts and ends, as far as that is known. */
function boundsOf(args: Value[], length: number): (number | undefined)[] {
  const [start, end] = [1, 2].map((index) => {
    if (args[index]?.kind === 'unknown') return undefined;
    const bound = Number(int64At(args, index));
    if (bound < 0) throw new ArgumentError(index, 'the index must not be negative');
    if (bound > length) throw new ArgumentError(index, 'the index must not be greater than the length of the list');
    return bound;
  });
  if ((start ?? 0) > (end ?? Infinity)) throw new ArgumentError(1, 'the start must not be greater than the end');
  return [start, end];
}

function range(given: BigFloat[]): Value[] {
  if (given.length > 3) throw new LanguageError('It takes one, two or three arguments');
  const [start, end, by] = (given.length === 1 ? [fromInteger(0), ...given] : given) as [BigFloat, BigFloat, BigFloat?];
  const step = by ?? fromInteger(compare(end, start) < 0 ? -1 : 1);
  const direction = step.mantissa < 0n ? -1 : 1;
  if (compare(end, start) * direction < 0) throw new ArgumentError(2, 'the step leads away from the limit');
  const items: Value[] = [];
  for (let next = start; compare(end, next) * direction > 0 && !sameNumber(next, end); next = add(next, step)) {
    if (step.mantissa === 0n) throw new ArgumentError(2, 'the step must not be zero');
    if (items.length === LONGEST_RANGE) throw new LanguageError(`A range can have at most ${LONGEST_RANGE} numbers`);
    spend();
    items.push(number(next));
  }
  return items;
}

export const LIST_FUNCTIONS: Record<string, Builtin> = {
  chunklist: {
    parameters: [passedOn('list', listOf(ANY)), { name: 'size', type: NUMBER }],
    returns: (args) => listOf(typeAt(args, 0, 'list')),
    call(args, { budget }) {
      const whole = valueAt(args, 0, 'list');
      const size = Number(int64At(args, 1)) || whole.items.length;
      if (size < 0) throw new ArgumentError(1, 'the size must not be negative');
      budget.step(whole.items.length);
      const chunks = Array.from({ length: size && Math.ceil(whole.items.length / size) }, (_, index) =>
        list(whole.element, whole.items.slice(index * size, (index + 1) * size)),
      );
      return markedLike(list(typeOf(whole), chunks), whole);
    },
  },
  compact: {
    parameters: [{ name: 'list', type: listOf(STRING) }],
    returns: listOf(STRING),
    call(args, { budget }) {
      const { items } = valueAt(args, 0, 'list');
      budget.step(items.length);
      return list(
        STRING,
        items.filter((item) => item.kind === 'string' && item.value !== ''),
      );
    },
  },
  concat: {
    parameters: [passedOn('seqs')],
    rest: passedOn('seqs'),
    returns(args) {
      const common = commonList(args);
      return common && !isTentative(common, args) ? common : ANY;
    },
    call(args, { budget }) {
      const common = args[0]?.kind === 'list' ? commonList(args) : undefined;
      const isSensitive = args.some(({ sensitive }) => sensitive);
      const parts = args.map((_, i) => (common ? convertedAt(args, i, common) : valueAt(args, i, 'list', 'tuple')));
      if ((common && isTentative(common, args)) || parts.some(({ kind }) => kind === 'unknown')) {
        return marked(unknown(), isSensitive);
      }
      for (const part of parts) budget.step(itemsOf(part).length);
      const items = parts.flatMap(itemsOf);
      return marked(common?.kind === 'list' ? joined(common.element, items) : tuple(items), isSensitive);
    },
  },
  distinct: {
    parameters: [{ name: 'list', type: listOf(ANY) }],
    returns: (args) => typeAt(args, 0, 'list'),
    call(args, { budget }) {
      const whole = valueAt(args, 0, 'list');
      budget.step(whole.items.length);
      const seen = new Set<string>();
      return withItems(
        whole,
        whole.items.filter((item) => seen.size < seen.add(identityOf(item)).size),
      );
    },
  },
  flatten: {
    parameters: [passedOn('list')],
    returns: ANY,
    call: (args) => flattened(valueAt(args, 0, 'list', 'tuple', 'set')),
  },
  range: {
    parameters: [{ name: 'params', type: NUMBER }],
    rest: { name: 'params', type: NUMBER },
    returns: listOf(NUMBER),
    call: (args) => list(NUMBER, range((args as NumberValue[]).map(({ value }) => value))),
  },
  reverse: {
    parameters: [passedOn('list')],
    returns(args) {
      const type = typeAt(args, 0, 'list', 'tuple', 'set');
      if (type.kind === 'tuple') return tupleOf(type.elements.toReversed());
      return 'element' in type ? listOf(type.element) : ANY;
    },
    call(args, { budget }) {
      const whole = valueAt(args, 0, 'list', 'tuple', 'set');
      budget.step(whole.items.length);
      if (whole.kind === 'set' && !hasKnownOrder(whole)) return markedLike(unknown(listOf(whole.element)), whole);
      return withItems(whole, whole.items.toReversed());
    },
  },
  slice: {
    parameters: [passedOn('list'), { name: 'start_index', type: NUMBER }, { name: 'end_index', type: NUMBER }],
    returns(args) {
      const type = typeAt(args, 0, 'list', 'tuple');
      const known = args[0]?.kind === 'list' ? args[0].items.length : Infinity;
      const [start, end] = boundsOf(args, type.kind === 'tuple' ? type.elements.length : known);
      if (type.kind !== 'tuple') return type;
      return start === undefined || end === undefined ? ANY : tupleOf(type.elements.slice(start, end));
    },
    call(args, { budget }) {
      const whole = valueAt(args, 0, 'list', 'tuple');
      const [start = 0, end = 0] = boundsOf(args, whole.items.length);
      budget.step(end - start);
      return withItems(whole, whole.items.slice(start, end));
    },
  },
  sort: {
    parameters: [{ name: 'list', type: listOf(STRING) }],
    returns: listOf(STRING),
    call: (args) => sorted(valueAt(args, 0, 'list')),
  },
};
