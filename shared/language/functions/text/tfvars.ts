import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import type { Expression } from '../../syntax/ast.ts';
import { parseFile } from '../../syntax/parse.ts';
import { childrenOf } from '../../syntax/tree.ts';
import { showNumber } from '../../values/decimal.ts';
import { describe } from '../../values/inspect.ts';
import { object } from '../../values/make.ts';
import { markedLike } from '../../values/marks.ts';
import { ANY, STRING } from '../../values/types.ts';
import type { ObjectValue, Value } from '../../values/value.ts';
import type { Builtin, CallContext } from '../builtin.ts';
import { isName, textOf, valueToText } from './define.ts';
import { graphemesOf } from './graphemes.ts';
import { Output } from './output.ts';
import { inString } from './templates.ts';

const ESCAPED = /["\\]|[$%](?=\{)|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu;
const ESCAPES: Record<string, string> = {
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '"': '\\"',
  '\\': '\\\\',
  $: '$$',
  '%': '%%',
};

/** Those of the provider that is built into Terraform. */
export const TFVARS_FUNCTIONS: Record<string, Builtin> = {
  'provider::terraform::encode_expr': valueToText({ name: 'expr' }, (value, budget) => {
    const lines: Line[] = [{ text: '', opens: 0 }];
    append(value, lines, budget);
    return laidOut(lines, budget).slice(0, -1);
  }),
  'provider::terraform::encode_tfvars': valueToText({ name: 'input' }, (value, budget) => {
    if (value.kind !== 'object') throw new ArgumentError(0, `An object is required, not ${describe(value)}`);
    if (![...value.entries.keys()].every(isName)) throw new ArgumentError(0, 'Each key must be a name for a variable');
    const lines: Line[] = [];
    appendEntries(value.entries, lines, budget);
    return laidOut(lines, budget);
  }),
  'provider::terraform::decode_tfvars': {
    parameters: [{ name: 'content', type: STRING, takesSensitive: true }],
    returns: ANY,
    call: ([content], context) => markedLike(decode(content as Value, context), content as Value),
  },
};

function decode(content: Value, { budget, render }: CallContext): Value {
  const source = { name: 'tfvars', text: textOf(content).replace(/^\ufeff/, ''), isPrivate: content.sensitive };
  budget.step(source.text.length >> 1);
  return inString(source, () => {
    const { body, errors } = parseFile(source);
    if (errors[0]) throw errors[0];
    const { attributes, blocks } = body.content({});
    if (blocks[0]) throw new LanguageError('A variable file has no blocks. Write name = value', blocks[0].range);
    for (const { value } of attributes) refuseCalls(value);
    // Attributes are written as an object's entries are. The first one keeps a name such as `for` from starting it.
    const { entries } = render({ ...source, text: `\${{ "" = 0, ${source.text}\n}}` }, new Map()) as ObjectValue;
    return object([...entries].slice(1));
  });
}

function refuseCalls(expression: Expression): void {
  if (expression.type === 'call') throw new LanguageError('A variable file cannot call a function', expression.range);
  for (const child of childrenOf(expression)) refuseCalls(child);
}

interface Line {
  key?: string;
  text: string;
  /** How many more brackets it opens than it closes. */
  opens: number;
}

function append(value: Value, lines: Line[], budget: Budget): void {
  const write = (text: string, opens = 0): void => {
    budget.step();
    budget.allocate(text.length);
    const line = lines.at(-1) as Line;
    line.text += text;
    line.opens += opens;
  };
  if ('items' in value) {
    write('[', 1);
    for (const [index, item] of value.items.entries()) {
      if (index > 0) write(', ');
      append(item, lines, budget);
    }
    write(']', -1);
  } else if ('entries' in value) {
    write('{', 1);
    appendEntries(value.entries, lines, budget);
    if (value.entries.size > 0) lines.push({ text: '', opens: 0 });
    write('}', -1);
  } else if (value.kind === 'string') write(quoted(value.value));
  else if (value.kind === 'number') write(showNumber(value.value));
  else write(value.kind === 'bool' ? String(value.value) : 'null');
}

function appendEntries(entries: ReadonlyMap<string, Value>, lines: Line[], budget: Budget): void {
  for (const [key, item] of entries) {
    budget.allocate(key.length);
    lines.push({ key: isName(key) ? key : quoted(key), text: '', opens: 0 });
    append(item, lines, budget);
  }
}

function quoted(text: string): string {
  const body = text.replace(ESCAPED, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return ESCAPES[character] ?? (hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`);
  });
  return `"${body}"`;
}

/** As `tofu fmt` does: the brackets of one line indent by one level, and a run of one-line entries lines up. */
function laidOut(lines: Line[], budget: Budget): string {
  const output = new Output(budget);
  const widths = lines.map(({ key, opens }) => (key && opens === 0 ? widthOf(key, budget) : 0));
  const levels: number[] = [];
  let [depth, widest] = [0, 0];
  for (const [index, { key, text, opens }] of lines.entries()) {
    const width = widths[index] ?? 0;
    if (!widths[index - 1] || !width) widest = 0;
    if (!widest) for (let at = index; widths[at]; at++) widest = Math.max(widest, widths[at] ?? 0);
    while (opens < 0 && (levels.at(-1) ?? -1) >= depth + opens) levels.pop();
    output.repeat(' ', 2 * levels.length);
    output.write(key ?? '');
    output.repeat(' ', widest - width);
    output.write(`${key ? ' = ' : ''}${text}\n`);
    if (opens > 0) levels.push(depth);
    depth += opens;
  }
  return output.text();
}

/** An accent at the start of a string is not counted as a part of its quote. */
function widthOf(key: string, budget: Budget): number {
  return key.startsWith('"') ? 2 + graphemesOf(key.slice(1, -1), budget).length : graphemesOf(key, budget).length;
}
