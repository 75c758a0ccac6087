import { spend } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import { VALUE_LIMITS } from './limits.ts';

/**
 * A number as Terraform has it, `mantissa × 2^exponent`. A whole number's exponent is 0, a fraction's mantissa is odd,
 * and an infinity's exponent is `Infinity`.
 */
export type BigFloat = {
  readonly mantissa: bigint;
  readonly exponent: number;
  /** In bits: 512 for what was parsed, 64 for a count, 53 for what `pow` gives. A result has its operands' larger. */
  readonly precision: number;
  readonly isNegativeZero?: true;
};

export const PRECISION = 512;
const SMALL = 2n ** 53n;

const magnitude = (integer: bigint): bigint => (integer < 0n ? -integer : integer);

export function bitLength(integer: bigint): number {
  const hex = magnitude(integer).toString(16);
  return (hex.length - 1) * 4 + 32 - Math.clz32(Number.parseInt(hex.charAt(0), 16));
}

const trailingZeros = (integer: bigint): number => bitLength(integer & -integer) - 1;

export function outOfRange(): LanguageError {
  const digits = Math.floor(VALUE_LIMITS.exponent * Math.log10(2));
  return new LanguageError(`A number must be 0 or lie between 1e-${digits} and 1e${digits}`, undefined, 'too_large');
}

export function zero(isNegative: boolean, precision: number): BigFloat {
  return { mantissa: 0n, exponent: 0, precision, ...(isNegative && { isNegativeZero: true }) };
}

export function infinity(isNegative: boolean, precision = PRECISION): BigFloat {
  return { mantissa: isNegative ? -1n : 1n, exponent: Infinity, precision };
}

/** The nearest number of that precision. A tie goes to the even one. */
export function rounded(mantissa: bigint, exponent: number, precision: number): BigFloat {
  if (mantissa === 0n) return zero(false, precision);
  if (exponent === 0 && mantissa < SMALL && mantissa > -SMALL) return { mantissa, exponent, precision };
  spend(2);
  let kept = magnitude(mantissa);
  const bits = bitLength(kept);
  if (Math.abs(bits + exponent) > VALUE_LIMITS.exponent) throw outOfRange();
  const excess = Math.max(0, bits - precision);
  if (excess > 0) {
    const dropped = BigInt.asUintN(excess, kept);
    const half = 1n << BigInt(excess - 1);
    kept >>= BigInt(excess);
    if (dropped > half || (dropped === half && (kept & 1n) === 1n)) kept += 1n;
  }
  const shift = Math.min(trailingZeros(kept), -(exponent + excess));
  kept >>= BigInt(shift);
  return { mantissa: mantissa < 0n ? -kept : kept, exponent: exponent + excess + shift || 0, precision };
}

/** The nearest number to `dividend ÷ divisor × 2^exponent`. */
export function quotient(dividend: bigint, divisor: bigint, exponent: number, precision: number): BigFloat {
  if (dividend % divisor === 0n) return rounded(dividend / divisor, exponent, precision);
  const shift = Math.max(0, precision + 2 + bitLength(divisor) - bitLength(dividend));
  const scaled = magnitude(dividend) << BigInt(shift);
  // The last bit tells a tie from what lies just above one.
  const bits = ((scaled / magnitude(divisor)) << 1n) | (scaled % divisor === 0n ? 0n : 1n);
  return rounded(dividend < 0n !== divisor < 0n ? -bits : bits, exponent - shift - 1, precision);
}

/** With 64 bits, as a count or an index has, or as many more as it needs. */
export function fromInteger(integer: bigint | number, precision?: number): BigFloat {
  const exact = BigInt(integer);
  return rounded(exact, 0, precision ?? (magnitude(exact) < SMALL ? 64 : Math.max(64, bitLength(exact))));
}

/** Exactly this JavaScript number, with its 53 bits. */
export function fromDouble(double: number): BigFloat {
  if (Number.isNaN(double)) throw new LanguageError('The result is not a number');
  if (!Number.isFinite(double)) return infinity(double < 0, 53);
  if (double === 0) return zero(Object.is(double, -0), 53);
  let [scaled, exponent] = [double, 0];
  while (!Number.isInteger(scaled)) [scaled, exponent] = [scaled * 2, exponent - 1];
  return rounded(BigInt(scaled), exponent, 53);
}

/** The nearest JavaScript number. */
export function toDouble(value: BigFloat): number {
  if (value.isNegativeZero) return -0;
  if (value.exponent === 0) return Number(value.mantissa);
  if (isInfinite(value)) return Number(value.mantissa) * Infinity;
  const { mantissa, exponent } = rounded(value.mantissa, value.exponent, 53);
  // In two steps, as the power alone may be too small for a double.
  return Number(mantissa) * 2 ** Math.ceil(exponent / 2) * 2 ** Math.floor(exponent / 2);
}

export const isInfinite = (value: BigFloat): boolean => value.exponent === Infinity;
export const isInteger = (value: BigFloat): boolean => value.exponent === 0;
export const isZero = (value: BigFloat): boolean => value.mantissa === 0n;
/** True of minus zero too. */
export const isNegative = (value: BigFloat): boolean => value.mantissa < 0n || value.isNegativeZero === true;

/** The whole part, towards zero. */
export function truncate(value: BigFloat): bigint {
  if (isInfinite(value)) throw new LanguageError('Infinity has no whole part');
  return value.exponent === 0 ? value.mantissa : value.mantissa / (1n << BigInt(-value.exponent));
}

export function floor(value: BigFloat): BigFloat {
  if (isInfinite(value)) return value;
  return rounded(value.mantissa >> BigInt(-value.exponent), 0, value.precision);
}

export function ceil(value: BigFloat): BigFloat {
  if (isInfinite(value)) return value;
  return rounded(-(-value.mantissa >> BigInt(-value.exponent)), 0, value.precision);
}

export function negate(value: BigFloat): BigFloat {
  return isZero(value) ? zero(!value.isNegativeZero, value.precision) : { ...value, mantissa: -value.mantissa };
}

export const abs = (value: BigFloat): BigFloat => (isNegative(value) ? negate(value) : value);

function aligned(a: BigFloat, b: BigFloat): [a: bigint, b: bigint, exponent: number] {
  if (a.exponent === b.exponent) return [a.mantissa, b.mantissa, a.exponent];
  const exponent = Math.min(a.exponent, b.exponent);
  return [a.mantissa << BigInt(a.exponent - exponent), b.mantissa << BigInt(b.exponent - exponent), exponent];
}

/** Below, at or above 0, by exact value. `==` is looser: see `sameNumber`. */
export function compare(a: BigFloat, b: BigFloat): number {
  const side = (value: BigFloat): number => (isInfinite(value) ? Number(value.mantissa) : 0);
  if (isInfinite(a) || isInfinite(b)) return side(a) - side(b);
  const [left, right] = aligned(a, b);
  return left < right ? -1 : Number(left > right);
}

export function add(a: BigFloat, b: BigFloat, precision = Math.max(a.precision, b.precision)): BigFloat {
  if (isInfinite(a) && isInfinite(b) && a.mantissa !== b.mantissa) {
    throw new LanguageError('Infinity cannot be subtracted from infinity');
  }
  if (isInfinite(a) || isInfinite(b)) return infinity(isNegative(isInfinite(a) ? a : b), precision);
  if (a.isNegativeZero && b.isNegativeZero) return zero(true, precision);
  const [left, right, exponent] = aligned(a, b);
  return rounded(left + right, exponent, precision);
}

export const subtract = (a: BigFloat, b: BigFloat): BigFloat => add(a, negate(b));

function product(a: BigFloat, b: BigFloat, precision: number): BigFloat {
  const isMinus = isNegative(a) !== isNegative(b);
  if (isInfinite(a) || isInfinite(b)) {
    if (isZero(a) || isZero(b)) throw new LanguageError('Zero cannot be multiplied by infinity');
    return infinity(isMinus, precision);
  }
  if (isZero(a) || isZero(b)) return zero(isMinus, precision);
  return rounded(a.mantissa * b.mantissa, a.exponent + b.exponent, precision);
}

/** A product takes as many bits as it needs, up to 512. */
export function multiply(a: BigFloat, b: BigFloat): BigFloat {
  const result = product(a, b, PRECISION);
  const least = Math.max(a.precision, b.precision);
  if (least === PRECISION) return result;
  const needed = isZero(result) ? 0 : bitLength(result.mantissa) - trailingZeros(result.mantissa);
  return { ...result, precision: Math.max(least, needed) };
}

/** Dividing by zero gives an infinity. */
export function divide(a: BigFloat, b: BigFloat): BigFloat {
  if (isZero(a) && isZero(b)) throw new LanguageError('Zero cannot be divided by zero');
  if (isInfinite(a) && isInfinite(b)) throw new LanguageError('Infinity cannot be divided by infinity');
  const precision = Math.max(a.precision, b.precision);
  const isMinus = isNegative(a) !== isNegative(b);
  if (isZero(a) || isInfinite(b)) return zero(isMinus, precision);
  if (isZero(b) || isInfinite(a)) return infinity(isMinus, precision);
  return quotient(a.mantissa, b.mantissa, a.exponent - b.exponent, precision);
}

/** It has the sign of `a`, and is `a` itself if `b` is zero. Each step is rounded to the precision of `a`. */
export function modulo(a: BigFloat, b: BigFloat): BigFloat {
  if (isZero(b)) return a;
  if (isInfinite(a)) throw new LanguageError('Infinity has no remainder');
  const times = fromInteger(truncate(divide(a, b)), a.precision);
  return subtract(a, product(b, times, a.precision));
}
