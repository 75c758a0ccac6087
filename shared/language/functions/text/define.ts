import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { VALUE_LIMITS } from '../../values/limits.ts';
import { string } from '../../values/make.ts';
import { isInteger } from '../../values/number.ts';
import { ANY, STRING } from '../../values/types.ts';
import type { NumberValue, StringValue, Value } from '../../values/value.ts';
import type { Builtin, CallContext, Parameter } from '../builtin.ts';

type Texts<Names extends string[]> = { [Index in keyof Names]: string };

/** For an argument whose parameter is a string. */
export const textOf = (value: Value | undefined): string => (value as StringValue).value;

/** A function whose parameters are all strings. Reading them is paid for, and so a result of about their size. */
export function ofTexts<const Names extends string[]>(
  names: Names,
  returns: Builtin['returns'],
  call: (texts: Texts<Names>, context: CallContext) => Value,
): Builtin {
  return {
    parameters: names.map((name) => ({ name, type: STRING })),
    returns,
    call(args, context) {
      const texts = args.map(textOf);
      for (const text of texts) context.budget.allocate(text.length);
      return call(texts as Texts<Names>, context);
    },
  };
}

/** The same, with a string as its result. */
export function textToText<const Names extends string[]>(
  names: Names,
  call: (texts: Texts<Names>, context: CallContext) => string,
): Builtin {
  return ofTexts(names, STRING, (texts, context) => string(call(texts, context)));
}

/** A function that writes out a value of any type. `encode` pays for what it makes. */
export function valueToText(
  parameter: Omit<Parameter, 'type'>,
  encode: (value: Value, budget: Budget) => string,
): Builtin {
  return {
    parameters: [{ ...parameter, type: ANY }],
    returns: STRING,
    call: ([value], { budget }) => string(encode(value as Value, budget)),
  };
}

/** For an argument whose parameter is a number. */
export function wholeAt(args: Value[], index: number): number {
  const { value } = args[index] as NumberValue;
  if (isInteger(value) && BigInt.asIntN(64, value.mantissa) === value.mantissa) return Number(value.mantissa);
  throw new ArgumentError(index, 'A whole number of at most 64 bits is required');
}

/** For a decoder, which must stop before it has recursed too far. */
export function requireShallow(depth: number): void {
  if (depth <= VALUE_LIMITS.depth) return;
  throw new LanguageError(`The text nests more than ${VALUE_LIMITS.depth} levels deep`, undefined, 'too_large');
}

/** Whether OpenTofu takes it for a name, with no quotes. Its Unicode is too old to allow joiners and middle dots. */
export function isName(text: string): boolean {
  return /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u.test(text) && !/\u200c|\u200d|\u30fb|\uff65/.test(text);
}
