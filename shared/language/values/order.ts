import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { exactDecimal, plainDecimal, roundDecimal, showNumber } from './decimal.ts';
import { factsOf } from './measure.ts';
import { type BigFloat, compare, isInfinite, isNegative, isZero } from './number.ts';
import type { Value } from './value.ts';

/** By UTF-8 bytes, where JavaScript's own order puts an emoji before U+E000. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  let i = 0;
  while (i < a.length && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  if (i > 256) spend(i >> 8);
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}

const ESCAPES = new Map([...'\x07\b\f\n\r\t\v"\\'].map((character, i) => [character, `\\${'abfnrtv"\\'[i]}`]));

/** In quotes, as Go's `%q` writes it. */
export function quote(text: string): string {
  const escaped = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const [prefix, width] = code < 0x80 ? ['\\x', 2] : code < 0x10000 ? ['\\u', 4] : ['\\U', 8];
    return ESCAPES.get(character) ?? prefix + code.toString(16).padStart(width, '0');
  });
  return `"${escaped}"`;
}

/** As Go's `%.10g` writes it. */
function tenDigits(value: BigFloat): string {
  if (isInfinite(value) || isZero(value)) return showNumber(value);
  const { digits, point } = roundDecimal(exactDecimal(value), 10);
  const sign = isNegative(value) ? '-' : '';
  if (point > -4 && point <= 10) return sign + plainDecimal({ digits, point });
  const power = String(Math.abs(point - 1)).padStart(2, '0');
  return `${sign}${plainDecimal({ digits, point: 1 })}e${point > 0 ? '+' : '-'}${power}`;
}

/** Stands for an unknown value in a key, where a string's own would be escaped. */
const UNKNOWN = '\x7f';

function keyOf(value: Value, showing: (number: BigFloat) => string): string {
  const all = (values: Iterable<Value>): string => Array.from(values, (item) => `${keyOf(item, showing)};`).join('');
  switch (value.kind) {
    case 'unknown':
      return UNKNOWN;
    case 'null':
      return '~';
    case 'string':
      return quote(value.value);
    case 'number':
      return showing(value.value);
    case 'bool':
      return value.value ? 'T' : 'F';
    case 'map':
      return `{${Array.from(value.entries, ([key, item]) => `${quote(key)}:${keyOf(item, showing)};`).join('')}}`;
    case 'object':
      return `<${all(value.entries.values())}>`;
    case 'tuple':
      return `<${all(value.items)}>`;
    default:
      // What is unknown in a set may move its other items.
      return value.kind === 'set' && factsOf(value).holdsUnknown ? UNKNOWN : `[${all(value.items)}]`;
  }
}

function charged(value: Value, showing: (number: BigFloat) => string): string {
  spend(factsOf(value).size);
  return keyOf(value, showing);
}

/** Terraform orders a set of collections by this text, so `[10]` comes before `[9]`. */
const sortKey = (value: Value): string => charged(value, tenDigits);

/** A text that wholly known values of one type share if they are equal, and only then. */
export function identityOf(value: Value): string {
  if (value.kind === 'string') return `"${value.value}`;
  return charged(value, (number) => (isZero(number) ? '0' : showNumber(number)));
}

/** The distinct ones among values of one type, in a set's order. Any that are not wholly known count as distinct. */
export function inSetOrder(items: readonly Value[]): Value[] {
  const seen = new Set<string>();
  const distinct = items.filter((item) => factsOf(item).holdsUnknown || seen.size < seen.add(identityOf(item)).size);
  spend(items.length);
  const rank = ({ kind }: Value): number => (kind === 'null' ? 2 : Number(kind === 'unknown'));
  return distinct
    .map((item) => ({ item, key: item.kind === 'string' ? item.value : item.kind === 'number' ? '' : sortKey(item) }))
    .sort((a, b) => {
      if (a.item.kind === 'number' && b.item.kind === 'number') return compare(a.item.value, b.item.value);
      return rank(a.item) - rank(b.item) || compareText(a.key, b.key);
    })
    .map(({ item }) => item);
}

/** False only for a set whose unknown values may yet reorder its items, or make two of them one. */
export function hasKnownOrder(value: Value): boolean {
  if (value.kind !== 'set' || value.items.length < 2 || !factsOf(value).holdsUnknown) return true;
  return getOrAdd(orders, value.items, () => startsDiffer(value.items));
}

const orders = new WeakMap<object, boolean>();

/** Whether neighbours differ before either has an unknown value. */
function startsDiffer(items: readonly Value[]): boolean {
  const starts = items.map((item) => sortKey(item).split(UNKNOWN, 1)[0] ?? '');
  return starts.every((start, i) => {
    const next = starts[i + 1];
    return next === undefined || !(next.startsWith(start) || start.startsWith(next));
  });
}
