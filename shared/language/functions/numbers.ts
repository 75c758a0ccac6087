import { ArgumentError } from '../errors.ts';
import { tryConvert } from '../values/convert.ts';
import { describe } from '../values/inspect.ts';
import { VALUE_LIMITS } from '../values/limits.ts';
import { number } from '../values/make.ts';
import {
  abs,
  add,
  type BigFloat,
  ceil,
  compare,
  floor,
  fromDouble,
  isInfinite,
  outOfRange,
  toDouble,
} from '../values/number.ts';
import { ANY, NUMBER } from '../values/types.ts';
import type { NumberValue, Value } from '../values/value.ts';
import type { Builtin } from './builtin.ts';
import { logarithm, power } from './doubles.ts';
import { int64At, textAt, typeAt, valueAt } from './operands.ts';

const DIGITS = '0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';

const unary = (operation: (value: BigFloat) => BigFloat): Builtin => ({
  parameters: [{ name: 'num', type: NUMBER }],
  returns: NUMBER,
  call: (args) => number(operation(valueAt(args, 0, 'number').value)),
});

const extreme = (side: 1 | -1): Builtin => ({
  parameters: [{ name: 'numbers', type: NUMBER }],
  rest: { name: 'numbers', type: NUMBER },
  returns: NUMBER,
  call: (args) =>
    (args as NumberValue[]).reduce((best, next) => (compare(next.value, best.value) * side > 0 ? next : best)),
});

function doubleAt(args: Value[], index: number): number {
  const { value } = valueAt(args, index, 'number');
  const double = toDouble(value);
  if (!Number.isFinite(double) && !isInfinite(value)) throw new ArgumentError(index, 'the number is too large');
  return double;
}

const onDoubles = (second: string, operation: (a: number, b: number) => number): Builtin => ({
  parameters: [
    { name: 'num', type: NUMBER },
    { name: second, type: NUMBER },
  ],
  returns: NUMBER,
  call: (args) => number(fromDouble(operation(doubleAt(args, 0), doubleAt(args, 1)))),
});

function parseInteger(text: string, base: number): bigint {
  const digits = text.replace(/^[+-]/, '').replace(/^0+(?=.)/, '');
  const wrong = (): Error => new ArgumentError(0, 'this string is not a whole number in that base');
  if (!/^[\da-z]+$/i.test(digits)) throw wrong();
  if (digits.length > VALUE_LIMITS.exponent) throw outOfRange();
  let integer = 0n;
  for (const character of base <= 36 ? digits.toLowerCase() : digits) {
    const digit = DIGITS.indexOf(character);
    if (digit >= base) throw wrong();
    integer = integer * BigInt(base) + BigInt(digit);
  }
  return text.startsWith('-') ? -integer : integer;
}

export const NUMBER_FUNCTIONS: Record<string, Builtin> = {
  abs: unary(abs),
  ceil: unary(ceil),
  floor: unary(floor),
  log: onDoubles('base', (value, base) => logarithm(value) / logarithm(base)),
  max: extreme(1),
  min: extreme(-1),
  parseint: {
    parameters: [
      { name: 'number', type: ANY },
      { name: 'base', type: NUMBER },
    ],
    returns(args) {
      typeAt(args, 0, 'string');
      return NUMBER;
    },
    call(args, { budget }) {
      const [text, base] = [textAt(args, 0), Number(int64At(args, 1))];
      if (base < 2 || base > DIGITS.length) throw new ArgumentError(1, `the base must be from 2 to ${DIGITS.length}`);
      budget.step(text.length);
      return number(parseInteger(text, base));
    },
  },
  pow: onDoubles('power', power),
  signum: {
    parameters: [{ name: 'num', type: NUMBER }],
    returns: NUMBER,
    call: (args) => number(Math.sign(Number(int64At(args, 0)))),
  },
  sum: {
    parameters: [{ name: 'list', type: ANY }],
    returns: NUMBER,
    call(args, { budget }) {
      const { items } = valueAt(args, 0, 'list', 'tuple', 'set');
      if (items.length === 0) throw new ArgumentError(0, 'an empty list has no sum');
      budget.step(items.length);
      const terms = items.map((item, index) => {
        const term = tryConvert(item, NUMBER);
        if (term?.kind === 'number') return term.value;
        throw new ArgumentError(0, `at [${index}], a number is required, not ${describe(item)}`);
      });
      return number(terms.reduce((sum, term) => add(sum, term)));
    },
  },
};
