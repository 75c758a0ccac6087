// Terraform's `log` and `pow` round in other places than JavaScript's, and a last digit can decide a `ceil`.

/** The natural logarithm of 2, in two parts so that a multiple of the first is exact. */
const [LN2_HIGH, LN2_LOW] = [0.6931471803691238, 1.9082149292705877e-10];
/** The coefficients of fdlibm's polynomial for the logarithm, highest first, for its odd and its even powers. */
const ODD = [0.14798198605116586, 0.1818357216161805, 0.2857142874366239, 0.6666666666666735];
const EVEN = [0.15313837699209373, 0.22222198432149784, 0.3999999999940942];

const isOrdinary = (value: number): boolean => value > 2 ** -1022 && value < 2 ** 1022;

const polynomial = (coefficients: number[], x: number): number => coefficients.reduce((sum, next) => sum * x + next);

export function logarithm(value: number): number {
  if (!isOrdinary(value)) return Math.log(value);
  const twos = Math.round(Math.log2(value));
  const rest = value / 2 ** twos - 1;
  const ratio = rest / (2 + rest);
  const square = ratio * ratio;
  const fourth = square * square;
  const series = square * polynomial(ODD, fourth) + fourth * polynomial(EVEN, fourth);
  const half = 0.5 * rest * rest;
  return twos * LN2_HIGH - (half - (ratio * (half + series) + twos * LN2_LOW) - rest);
}

/** By repeated squaring. */
export function power(base: number, exponent: number): number {
  const size = Math.abs(exponent);
  if (Math.abs(base) === 1 && size === Infinity) return 1;
  const direct = base ** exponent;
  if (!isOrdinary(Math.abs(direct)) || size === 0) return direct;
  if (size === 0.5) return exponent > 0 ? Math.sqrt(base) : 1 / Math.sqrt(base);
  let whole = Math.floor(size) + Number(size % 1 > 0.5);
  let result = whole === size ? 1 : Math.exp((size - whole) * logarithm(base));
  for (let square = base; whole > 0; whole = Math.floor(whole / 2), square *= square) {
    if (whole % 2 === 1) result *= square;
  }
  return exponent < 0 ? 1 / result : result;
}
