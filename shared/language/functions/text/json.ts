import { printParseErrorCode, visit } from 'jsonc-parser';
import { positionOf } from '../../../base/index.ts';
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { normalized } from '../../syntax/normalize.ts';
import { parseNumber, showNumber } from '../../values/decimal.ts';
import { sameType, typeOf } from '../../values/inspect.ts';
import { bool, nullOf, number, object, string, tuple } from '../../values/make.ts';
import { ANY } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import { requireShallow } from './define.ts';
import { Output } from './output.ts';

/** The value must be wholly known. */
export function encodeJson(value: Value, budget: Budget): string {
  const output = new Output(budget);
  write(value, output);
  return output.text();
}

/** Go also escapes what would be unsafe in a web page. */
export function quoteJson(text: string): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text).replace(/[<>&\u2028\u2029]/g, escaped);
}

function write(value: Value, output: Output): void {
  if ('items' in value) {
    output.write('[');
    for (const [index, item] of value.items.entries()) {
      if (index > 0) output.write(',');
      write(item, output);
    }
    output.write(']');
  } else if ('entries' in value) {
    let separator = '';
    output.write('{');
    for (const [key, item] of value.entries) {
      output.write(`${separator}${quoteJson(key)}:`);
      write(item, output);
      separator = ',';
    }
    output.write('}');
  } else if (value.kind === 'number') {
    const text = showNumber(value.value);
    if (text.endsWith('Inf')) throw new LanguageError('JSON has no way to write infinity');
    output.write(text);
  } else if (value.kind === 'string') output.write(quoteJson(value.value));
  else output.write(value.kind === 'bool' ? String(value.value) : 'null');
}

/** `JSON.parse` would round numbers, and quote the text in its errors. */
export function decodeJson(text: string, budget: Budget): Value {
  const open: { items: Value[]; keys: { name: string; offset: number }[] }[] = [];
  let result: Value | undefined;
  const wrong = (offset: number, cause: string): ArgumentError => {
    const { line, column } = positionOf(text, offset);
    return new ArgumentError(0, `The JSON is not valid at line ${line}, column ${column}: ${cause}`);
  };
  const add = (value: Value): void => {
    budget.step();
    if (open.at(-1)?.items.push(value) === undefined) result = value;
  };
  const begin = (): void => requireShallow(open.push({ items: [], keys: [] }));

  visit(
    text,
    {
      onArrayBegin: begin,
      onObjectBegin: begin,
      onObjectProperty: (name, offset) => void open.at(-1)?.keys.push({ name: normalized(wellFormed(name)), offset }),
      onArrayEnd: () => add(tuple(open.pop()?.items ?? [])),
      onObjectEnd() {
        const { items = [], keys = [] } = open.pop() ?? {};
        const entries = new Map<string, Value>();
        for (const [index, { name, offset }] of keys.entries()) {
          const [earlier, item = nullOf(ANY)] = [entries.get(name), items[index]];
          if (earlier && !sameType(typeOf(earlier), typeOf(item))) throw wrong(offset, 'a key is there twice');
          entries.set(name, item);
        }
        add(object(entries));
      },
      onLiteralValue(value: unknown, offset, length) {
        if (typeof value === 'number') {
          const exact = parseNumber(text.slice(offset, offset + length));
          if (!exact) throw wrong(offset, 'a number is out of range');
          add(number(exact));
        } else if (typeof value === 'string') add(string(wellFormed(value)));
        else add(typeof value === 'boolean' ? bool(value) : nullOf(ANY));
      },
      onError(code, offset) {
        const name = printParseErrorCode(code);
        // Go takes a closing bracket after the value for the end of the text.
        if (result && name === 'EndOfFileExpected' && /[\]}]/.test(text.charAt(offset))) return;
        throw wrong(offset, name.replace(/\B[A-Z]/g, ' $&').toLowerCase());
      },
    },
    { disallowComments: true },
  );
  if (!result) throw wrong(0, 'value expected');
  return result;
}

const wellFormed = (text: string): string => text.replace(/\p{Surrogate}/gu, '\ufffd');
