import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { factsOf } from './measure.ts';
import type { Value } from './value.ts';

/** The value marked as sensitive, or as it is if `isSensitive` is false. */
export function marked<V extends Value>(value: V, isSensitive = true): V {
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
