import { exactDecimal, parseNumber, plainDecimal, showNumber } from '../values/decimal.ts';
import { abs, type BigFloat, compare, isInfinite, isNegative, PRECISION, rounded } from '../values/number.ts';

const ESCAPES: Record<string, string> = { '"': '\\"', '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** What goes between the quotes. A `$` at the end is escaped, as it could run into a `${` that follows. */
export function escaped(text: string): string {
  return text.replace(/["\\\p{Cc}\u2028\u2029\ufeff]|[$%](?=\{)|\$$/gu, (character, offset: number) => {
    const isOpener = '$%'.includes(character) && offset + 1 < text.length && text[offset - 1] !== character;
    if (isOpener) return character + character;
    return ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

const isBareKey = (name: string): boolean => /^[A-Za-z_]\w*$/.test(name) && !/^(for|null|true|false)$/.test(name);

export const keyText = (name: string): string => (isBareKey(name) ? name : `"${escaped(name)}"`);

/** The number with that many bits. */
export function withPrecision(value: BigFloat, precision: number): BigFloat {
  return isInfinite(value) || value.mantissa === 0n
    ? { ...value, precision }
    : rounded(value.mantissa, value.exponent, precision);
}

/** Text that evaluates to this very number, once it is rounded to the number's precision. */
export function numberText(value: BigFloat): string {
  const sign = isNegative(value) ? '-' : '';
  if (isInfinite(value)) return `(${sign}1 / 0)`;
  const size = abs(value);
  const shortest = showNumber(size);
  const reread = withPrecision(parseNumber(shortest, PRECISION) ?? size, value.precision);
  return sign + (compare(reread, size) === 0 ? shortest : plainDecimal(exactDecimal(size)));
}
