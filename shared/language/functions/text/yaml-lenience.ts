import { LIMITS } from '../../../base/index.ts';
import { lexemesOf } from '../../../base/syntax/yaml-lexemes.ts';
import type { Budget } from '../../budget.ts';
import { LanguageError } from '../../errors.ts';
import { requireShallow } from './define.ts';

/** The parser keeps some hundred bytes for each key, value, mark, space and line end. */
const MOST_LEXEMES = 3 * LIMITS.fileEntries;
/** A comment, a run of a plain value, in which a quote starts nothing, or else one character. */
const IN_BRACKETS = /(?<!\S)#[^\n]*|[^\s"',:[\]{}][^\n#,:[\]{}]*|./sy;
const IN_QUOTES: Record<string, RegExp> = { '"': /\\.|"/gs, "'": /''?/g };

/**
 * OpenTofu takes any indentation inside quotes and brackets, as a template that is given JSON or a key often has, and
 * the `yaml` package does not. This indents such lines, and refuses a text that is too large to parse.
 */
export function indentedEnough(source: string, budget: Budget): string {
  for (let text = source, done = -1; ; ) {
    const start = firstCutShort(text, budget);
    const end = start > done ? endOf(text, start) : undefined;
    if (end === undefined) return text;
    const indent = start - text.lastIndexOf('\n', start);
    const lines = text.slice(start, end).split('\n');
    budget.allocate(text.length + lines.length * indent);
    text = text.slice(0, start) + lines.join(`\n${' '.repeat(indent)}`) + text.slice(end);
    done = start;
  }
}

/** Where the first quote or outermost bracket opens that the lexer gives up on, or -1. */
function firstCutShort(text: string, budget: Budget): number {
  const brackets: number[] = [];
  let [count, first] = [0, -1];
  for (const { type, source, offset } of lexemesOf(text)) {
    budget.step(4 + (source.length >> 4));
    if (++count > MOST_LEXEMES) {
      throw new LanguageError(`The YAML has more than ${MOST_LEXEMES} words and marks`, undefined, 'too_large');
    }
    if (type === 'flow-map-start' || type === 'flow-seq-start') requireShallow(brackets.push(offset));
    if (type === 'flow-map-end' || type === 'flow-seq-end') brackets.pop();
    const isCut = type?.endsWith('quoted-scalar') && endOfQuote(source, 0) === undefined;
    if (first < 0 && (isCut || type === 'flow-error-end')) first = brackets[0] ?? offset;
    if (type === 'flow-error-end') brackets.length = 0;
  }
  return first;
}

/** Past what closes the quote or bracket at `start`. */
function endOf(text: string, start: number): number | undefined {
  for (let at: number | undefined = start, depth = 0; at !== undefined && at < text.length; ) {
    IN_BRACKETS.lastIndex = at;
    const token = IN_BRACKETS.exec(text)?.[0] ?? ' ';
    if (token === '[' || token === '{') depth += 1;
    if (token === ']' || token === '}') depth -= 1;
    at = token === '"' || token === "'" ? endOfQuote(text, at) : at + token.length;
    if (depth === 0) return at;
  }
  return undefined;
}

function endOfQuote(text: string, start: number): number | undefined {
  const stops = IN_QUOTES[text.charAt(start)] as RegExp;
  stops.lastIndex = start + 1;
  for (let stop = stops.exec(text); stop; stop = stops.exec(text)) if (stop[0].length === 1) return stops.lastIndex;
  return undefined;
}
