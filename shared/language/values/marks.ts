import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { factsOf, factsOfType } from './measure.ts';
import { MARKING, record } from './recording.ts';
import { objectOf, type Type, tupleOf } from './types.ts';
import type { Value } from './value.ts';

/** The value marked as sensitive, or as it is if `isSensitive` is false. */
export function marked<V extends Value>(value: V, isSensitive = true): V {
  if (isSensitive) record(MARKING);
  return !isSensitive || value.sensitive ? value : { ...value, sensitive: true };
}

/** The value, marked if one of `sources` is, as an item is that comes out of a sensitive collection. */
export function markedLike<V extends Value>(value: V, ...sources: Value[]): V {
  return marked(
    value,
    sources.some(({ sensitive }) => sensitive),
  );
}

/** Without its own mark. Those inside it stay. */
export function unmarked<V extends Value>(value: V): V {
  if (!value.sensitive) return value;
  const { sensitive: _, ...rest } = value;
  return rest as V;
}

/** Whether it or anything in it is marked. */
export function holdsSensitive(value: Value): boolean {
  return value.sensitive === true || factsOf(value).holdsMark;
}

/** Whether it bears no mark yet and may once it is known, as `merge(secrets, unknown).a`. What it decides must wait. */
export function mayGainMark(value: Value): boolean {
  return factsOf(value).mayGainMark && !holdsSensitive(value);
}

const markedTypes = new WeakMap<Type, Type>();

/** The type of a sensitive value, in which every object's names are sensitive. */
export function markedType(type: Type): Type {
  if (!factsOfType(type).holdsObject || (type.kind === 'object' && type.sensitive)) return type;
  return getOrAdd(markedTypes, type, (): Type => {
    if ('element' in type) return { kind: type.kind, element: markedType(type.element) };
    if (type.kind === 'tuple') return tupleOf(type.elements.map(markedType));
    if (type.kind !== 'object') return type;
    return {
      ...type,
      ...objectOf(
        Array.from(type.attributes, ([name, it]) => [name, markedType(it)]),
        true,
      ),
    };
  });
}

const cleared = new WeakMap<object, Value>();

export function unmarkedDeep<V extends Value>(value: V): V {
  if (!factsOf(value).holdsMark) return unmarked(value);
  return getOrAdd(cleared, value, (): Value => {
    const plain: Value = unmarked(value);
    if ('items' in plain) {
      spend(plain.items.length);
      return { ...plain, items: plain.items.map(unmarkedDeep) };
    }
    if (!('entries' in plain)) return plain;
    spend(plain.entries.size);
    return { ...plain, entries: new Map(Array.from(plain.entries, ([key, item]) => [key, unmarkedDeep(item)])) };
  }) as V;
}
