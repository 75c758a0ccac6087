import { type Decimal, exactDecimal, plainDecimal, roundDecimal, shortestDecimal } from '../../values/decimal.ts';
import { type BigFloat, isInfinite, isNegative } from '../../values/number.ts';

/** A `%` and what follows it. */
export interface Verb {
  letter: string;
  flags: string;
  width: number;
  precision: number | undefined;
}

const BASES: Record<string, [radix: number, prefix: string]> = { b: [2, '0b'], o: [8, '0'], x: [16, '0x'] };

/** For `%b`, `%d`, `%o`, `%x` and `%X`. */
export function formatInteger(value: bigint, { letter, flags, width, precision }: Verb): string {
  if (value === 0n && precision === 0) return '';
  const [radix, prefix] = BASES[letter.toLowerCase()] ?? [10, ''];
  const start = signOf(value < 0n, flags) + (flags.includes('#') ? prefix : '');
  const fillsWithZeros = flags.includes('0') && !flags.includes('-');
  const least = precision ?? (fillsWithZeros ? width - start.length : 0);
  const text = start + (value < 0n ? -value : value).toString(radix).padStart(least, '0');
  return spaced(letter === 'X' ? text.toUpperCase() : text, flags, width);
}

/** For `%e`, `%E`, `%f`, `%g` and `%G`. */
export function formatFloat(value: BigFloat, { letter, flags, width, precision }: Verb): string {
  const sign = signOf(isNegative(value), flags);
  if (isInfinite(value))
    return spaced(`${!isNegative(value) && flags.includes(' ') ? ' ' : sign || '+'}Inf`, flags, width);
  const digits = digitsOf(value, letter.toLowerCase(), precision);
  const text = /[EG]/.test(letter) ? digits.toUpperCase() : digits;
  return spaced(sign + text.padStart(flags.includes('0') ? width - sign.length : 0, '0'), flags, width);
}

function signOf(isMinus: boolean, flags: string): string {
  return isMinus ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
}

function spaced(text: string, flags: string, width: number): string {
  return flags.includes('-') ? text.padEnd(width) : text.padStart(width);
}

function digitsOf(value: BigFloat, letter: string, precision: number | undefined): string {
  if (letter === 'g') {
    const most = precision === undefined ? undefined : Math.max(1, precision);
    const decimal = most ? roundDecimal(exactDecimal(value), most) : shortestDecimal(value);
    const isPlain = decimal.point > -4 && decimal.point <= (most ?? 6);
    return isPlain ? plainDecimal(decimal) : scientific(decimal, decimal.digits.length - 1);
  }
  const places = precision ?? 6;
  const exact = exactDecimal(value);
  if (letter === 'e') return scientific(roundDecimal(exact, places + 1), places);
  const [whole = '', fraction = ''] = plainDecimal(roundDecimal(exact, exact.point + places)).split('.');
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function scientific({ digits, point }: Decimal, places: number): string {
  const exponent = digits ? point - 1 : 0;
  const fraction = places > 0 ? `.${digits.slice(1).padEnd(places, '0')}` : '';
  return `${digits[0] ?? 0}${fraction}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}
