import { LIMITS } from '../../../base/index.ts';
import { lexemesOf } from '../../../base/syntax/yaml-lexemes.ts';
import type { Budget } from '../../budget.ts';
import { LanguageError } from '../../errors.ts';
import { requireShallow } from './define.ts';

/** The parser keeps some hundred bytes for each key, value, mark, space and line end. */
const MOST_LEXEMES = 5 * LIMITS.fileEntries;
const QUOTED = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'(?!')/sy;
/** What may hold a bracket that is only text, or else one character. A quote within a plain value starts nothing. */
const IN_BRACKETS = new RegExp(`${QUOTED.source}|#[^\\n]*|[^\\s"'#,:[\\]{}](?:[^\\s,[\\]{}:]| +(?=[^\\s#]))*|.`, 'sy');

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
    budget.step(2);
    if (++count > MOST_LEXEMES) {
      throw new LanguageError(`The YAML has more than ${MOST_LEXEMES} words and marks`, undefined, 'too_large');
    }
    if (type === 'flow-map-start' || type === 'flow-seq-start') requireShallow(brackets.push(offset));
    if (type === 'flow-map-end' || type === 'flow-seq-end') brackets.pop();
    const isCut = type?.endsWith('quoted-scalar') && matchAt(QUOTED, source, 0) !== source;
    if (first < 0 && (isCut || type === 'flow-error-end')) first = brackets[0] ?? offset;
    if (type === 'flow-error-end') brackets.length = 0;
  }
  return first;
}

/** Past what closes the quote or bracket at `start`. */
function endOf(text: string, start: number): number | undefined {
  for (let at = start, depth = 0; at < text.length; ) {
    const token = matchAt(IN_BRACKETS, text, at) ?? ' ';
    if (token === '"' || token === "'") return undefined;
    if (token === '[' || token === '{') depth += 1;
    if (token === ']' || token === '}') depth -= 1;
    at += token.length;
    if (depth === 0) return at;
  }
  return undefined;
}

function matchAt(pattern: RegExp, text: string, offset: number): string | undefined {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0];
}
