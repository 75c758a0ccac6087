import { spend } from '../budget.ts';
import { VALUE_LIMITS } from './limits.ts';
import {
  abs,
  type BigFloat,
  bitLength,
  compare,
  infinity,
  isInfinite,
  isInteger,
  isNegative,
  isZero,
  outOfRange,
  PRECISION,
  quotient,
  rounded,
  zero,
} from './number.ts';

/** The size of a number as `0.digits × 10^point`. No zero leads or trails, so zero has no digits. */
export interface Decimal {
  digits: string;
  point: number;
}

/** More digits than a tie between two numbers in range can have. */
const MOST_DIGITS = 5000;

function withoutTrailingZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

/** Reads what `tonumber` does: also `+1`, `.5`, `1.`, `1p4` and `Inf`. It throws if the number is out of range. */
export function parseNumber(text: string, precision = PRECISION): BigFloat | undefined {
  if (/^-?[1-9]\d{0,14}$/.test(text)) return { mantissa: BigInt(text), exponent: 0, precision };
  if (/^[+-]?[Ii]nf$/.test(text)) return infinity(text.startsWith('-'), precision);
  spend(1 + (text.length >> 6));
  const [, sign, whole = '', fraction = '', base, power = '0'] =
    /^([+-]?)(\d*)(?:\.(\d*))?(?:([eEpP])([+-]?\d+))?$/.exec(text) ?? [];
  if (whole === '' && fraction === '') return undefined;
  const written = (whole + fraction).replace(/^0+/, '');
  if (written === '') return zero(sign === '-', precision);
  const significant = withoutTrailingZeros(written);
  const digits = significant.length > MOST_DIGITS ? `${significant.slice(0, MOST_DIGITS)}1` : significant;
  const isBinary = base === 'p' || base === 'P';
  const twos = isBinary ? Number(power) : 0;
  const point = written.length - fraction.length + (isBinary ? 0 : Number(power));
  if (Math.abs(point) > VALUE_LIMITS.exponent || Math.abs(twos) > 2 * VALUE_LIMITS.exponent) throw outOfRange();
  const tens = point - digits.length;
  spend((digits.length + Math.abs(tens)) >> 4);
  const mantissa = BigInt(sign + digits);
  if (tens >= 0) return rounded(mantissa * 10n ** BigInt(tens), twos, precision);
  return quotient(mantissa, 5n ** BigInt(-tens), twos + tens, precision);
}

function decimalOf(mantissa: bigint, exponent: number): Decimal {
  if (mantissa === 0n) return { digits: '', point: 0 };
  const text = String(exponent >= 0 ? mantissa << BigInt(exponent) : mantissa * 5n ** BigInt(-exponent));
  spend(text.length >> 5);
  return { digits: withoutTrailingZeros(text), point: text.length + Math.min(0, exponent) };
}

/** All the digits of a finite number. */
export const exactDecimal = (value: BigFloat): Decimal => decimalOf(abs(value).mantissa, value.exponent);

function cut({ digits, point }: Decimal, length: number, isUp: boolean): Decimal {
  if (!isUp) return { digits: withoutTrailingZeros(digits.slice(0, length)), point };
  const raised = String(BigInt(digits.slice(0, length)) + 1n);
  return { digits: withoutTrailingZeros(raised), point: point + raised.length - length };
}

/** To at most `length` digits. A tie goes to the even one. */
export function roundDecimal(decimal: Decimal, length: number): Decimal {
  const { digits } = decimal;
  if (length >= digits.length) return decimal;
  if (length < 0) return { digits: '', point: 0 };
  const rest = digits.slice(length);
  return cut(decimal, length, rest === '5' ? Number(digits[length - 1] ?? 0) % 2 === 1 : rest > '5');
}

/** The fewest digits that are within half a unit in the last place of a finite number. */
export function shortestDecimal(value: BigFloat): Decimal {
  const exact = exactDecimal(value);
  if (isZero(value)) return exact;
  const shift = value.precision + 1 - bitLength(value.mantissa);
  const halves = abs(value).mantissa << BigInt(shift);
  const below = decimalOf(halves - 1n, value.exponent - shift).digits;
  const above = decimalOf(halves + 1n, value.exponent - shift).digits;
  // A bound itself reads back as this number only if ties round to it.
  const ownsBounds = (halves & 2n) === 0n;
  for (let length = 1; length <= exact.digits.length; length++) {
    const digit = Number(exact.digits[length - 1]);
    const ceiling = Number(above[length - 1] ?? 0);
    const mayFall = digit !== Number(below[length - 1] ?? 0) || (ownsBounds && length === below.length);
    const mayRise = digit !== ceiling && (ownsBounds || digit + 1 < ceiling || length < above.length);
    if (mayFall && mayRise) return roundDecimal(exact, length);
    if (mayFall || mayRise) return length === exact.digits.length ? exact : cut(exact, length, mayRise);
  }
  return exact;
}

/** With no exponent, such as `0.00125` or `1000`. */
export function plainDecimal({ digits, point }: Decimal): string {
  if (digits === '') return '0';
  if (point <= 0) return `0.${'0'.repeat(-point)}${digits}`;
  return point >= digits.length ? digits.padEnd(point, '0') : `${digits.slice(0, point)}.${digits.slice(point)}`;
}

/** As `tostring` gives it. */
export function showNumber(value: BigFloat): string {
  if (isInfinite(value)) return isNegative(value) ? '-Inf' : '+Inf';
  if (value.isNegativeZero) return '-0';
  if (isInteger(value) && BigInt.asIntN(53, value.mantissa) === value.mantissa) return String(value.mantissa);
  return (isNegative(value) ? '-' : '') + plainDecimal(shortestDecimal(value));
}

/** As `==` has it: fractions are equal if they print alike, whatever their precision. */
export function sameNumber(a: BigFloat, b: BigFloat): boolean {
  if (isInteger(a) || isInteger(b) || a.precision === b.precision) return compare(a, b) === 0;
  return showNumber(a) === showNumber(b);
}
