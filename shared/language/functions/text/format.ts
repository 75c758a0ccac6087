import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { tryConvert } from '../../values/convert.ts';
import { describe, describeType, isWhollyKnown } from '../../values/inspect.ts';
import { list, string, tuple, unknown } from '../../values/make.ts';
import { isInteger } from '../../values/number.ts';
import { ANY, BOOL, listOf, NUMBER, STRING, type Type } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import type { Builtin, CallContext } from '../builtin.ts';
import { textOf } from './define.ts';
import { formatFloat, formatInteger, type Verb } from './format-number.ts';
import { graphemesOf } from './graphemes.ts';
import { encodeJson, quoteJson } from './json.ts';
import { Output } from './output.ts';

const PIECE = /[^%]+|%%|%([-+# 0]*)([1-9]\d*)?(?:\.(\d*))?(?:\[([1-9]\d*)\])?([a-zA-Z])?/g;
/** Go writes a complaint in place of a number that is wider. */
const WIDEST = 1_000_000;
const VERB_TYPES: [letters: string, Type][] = [
  ['v', ANY],
  ['t', BOOL],
  ['sq', STRING],
  ['bdoxXeEfgG', NUMBER],
];

/** One item of `formatlist` that waits for a resource is left as a call of `format`. */
const ONE_ITEM = { name: 'formatlist', text: '${format(spec, args...)}' };

export const FORMAT_FUNCTIONS: Record<string, Builtin> = {
  format: {
    parameters: [{ name: 'format', type: STRING }],
    rest: { name: 'args', type: ANY, takesNull: true },
    returns: STRING,
    call: ([spec, ...args], { budget }) => string(format(textOf(spec), args, budget)),
  },
  formatlist: {
    parameters: [{ name: 'format', type: STRING }],
    rest: { name: 'args', type: ANY, takesNull: true, takesUnknown: 'whole' },
    returns: listOf(STRING),
    call: ([spec, ...args], context) => formatList(textOf(spec), args, context),
  },
};

function formatList(spec: string, args: Value[], { budget, render }: CallContext): Value {
  const first = args.find((arg) => 'items' in arg);
  const length = first?.items.length ?? 1;
  if (args.some(hasUnknownLength)) return unknown(listOf(STRING));
  for (const [index, arg] of args.entries()) {
    if (!('items' in arg) || arg.items.length === length) continue;
    throw new ArgumentError(index + 1, `This has ${arg.items.length} items, where the first list has ${length}`);
  }
  budget.step(length * args.length);
  const items = Array.from({ length }, (_, index) => {
    const row = args.map((arg) => ('items' in arg ? (arg.items[index] as Value) : arg));
    if (row.every(isWhollyKnown)) return string(format(spec, row, budget));
    return render(ONE_ITEM, new Map(Object.entries({ spec: string(spec), args: tuple(row) })));
  });
  return list(STRING, items);
}

function hasUnknownLength(arg: Value): boolean {
  if (arg.kind === 'unknown') return ['any', 'list', 'set', 'tuple'].includes(arg.type.kind);
  return arg.kind === 'set' && !isWhollyKnown(arg);
}

function format(spec: string, args: Value[], budget: Budget): string {
  const output = new Output(budget);
  let [position, highest] = [0, 0];
  for (const match of spec.matchAll(PIECE)) {
    const [piece, flags, width = 0, precision, chosen, letter = ''] = match;
    if (flags === undefined) {
      output.write(piece === '%%' ? '%' : piece);
      continue;
    }
    budget.allocate(piece.length);
    const place = `at character ${match.index + 1} of the format`;
    const type = VERB_TYPES.find(([letters]) => letter && letters.includes(letter))?.[1];
    if (!type) throw new ArgumentError(0, `No verb such as %s or %d starts ${place}. For a percent sign, write %%`);
    position = chosen ? Number(chosen) : position + 1;
    highest = Math.max(highest, position);
    const arg = args[position - 1];
    if (!arg) throw new LanguageError(`There is no value for the verb ${place}`);
    const value = arg.kind === 'null' && type !== ANY ? undefined : tryConvert(arg, type);
    if (!value)
      throw new ArgumentError(position, `The verb ${place} takes ${describeType(type)}, not ${describe(arg)}`);
    if (value.kind === 'number' && 'bdoxX'.includes(letter) && !isInteger(value.value)) {
      throw new ArgumentError(position, `The verb ${place} takes a whole number`);
    }
    write(
      value,
      { letter, flags, width: Number(width), precision: precision === undefined ? undefined : Number(precision) },
      output,
    );
  }
  if (highest < args.length) throw new ArgumentError(highest + 1, 'No verb in the format uses this value');
  return output.text();
}

function write(value: Value, verb: Verb, output: Output): void {
  const { letter, flags, width, precision = 0 } = verb;
  if (value.kind === 'number' && letter !== 'v') {
    if (Math.max(width, precision) > WIDEST) throw new ArgumentError(0, `A number's width is at most ${WIDEST}`);
    output.write('bdoxX'.includes(letter) ? formatInteger(value.value.mantissa, verb) : formatFloat(value.value, verb));
    return;
  }
  const text = unpadded(value, verb, output.budget);
  const padding = width > 0 && letter !== 't' ? width - graphemesOf(text, output.budget).length : 0;
  if (flags.includes('-')) output.write(text);
  output.repeat(flags.includes('0') ? '0' : ' ', padding);
  if (!flags.includes('-')) output.write(text);
}

function unpadded(value: Value, { letter, flags, precision }: Verb, budget: Budget): string {
  if (letter === 's' || letter === 'q') {
    const text = precision ? graphemesOf(textOf(value), budget).slice(0, precision).join('') : textOf(value);
    return letter === 'q' ? quoteJson(text) : text;
  }
  if (value.kind === 'string' && !flags.includes('#')) return value.value;
  if (value.kind !== 'number' || flags.includes('#')) return encodeJson(value, budget);
  return formatFloat(value.value, { letter: 'g', flags: '', width: 0, precision: undefined });
}
