import type { YAMLError } from 'yaml';
import { type Lexeme, lexemesOf } from './yaml-lexemes.ts';
import { OVER_INDENTED, type Slip, TAB } from './yaml-slips.ts';

/** Where a parser's error began and how to mend it, if that can be told. It quotes nothing of the text. */
export function causeOf({ code, message, pos: [offset] }: YAMLError, text: string): Slip | undefined {
  if (code === 'TAB_AS_INDENT') return { offset, message: TAB };
  if (code === 'BAD_DQ_ESCAPE') return { offset, message: 'Inside double quotes, write a backslash twice' };
  if (code === 'BAD_ALIAS' || code === 'BAD_SCALAR_START') {
    return { offset, message: 'Put quotes around a value that starts with a symbol' };
  }
  const { quote, bracket } = openAt(offset, text);
  if (quote) return { offset: quote.offset, message: 'This quote is not closed. Add one where the text ends' };
  if (bracket && /^Flow .* end with/.test(message)) {
    const advice = `Add "${bracket.source === '{' ? '}' : ']'}", and indent any lines between the two`;
    return { offset: bracket.offset, message: `This "${bracket.source}" is not closed. ${advice}` };
  }
  if (bracket) return undefined;
  if (code === 'BLOCK_AS_IMPLICIT_KEY') {
    // The parser took all up to the next colon for a key.
    const [key = ''] = text.slice(offset).split(/:(?:\s|$)/, 1);
    if (!key.includes('\n')) return { offset, message: 'Put quotes around a value that holds ": " or ends in ":"' };
    return { offset: contentFrom(offset + key.lastIndexOf('\n'), text), message: OVER_INDENTED };
  }
  if (code === 'MULTILINE_IMPLICIT_KEY' || message.startsWith('Implicit map keys')) {
    return { offset, message: 'A key needs a colon and then a space, as in "count: 2"' };
  }
  if (code !== 'BAD_INDENT') return undefined;
  const advice = 'Line up the keys of a map, and the dashes of a list';
  return { offset: contentFrom(offset, text), message: `This line does not line up with those above it. ${advice}` };
}

/** The innermost bracket around an offset, and the quote that ran on to it. */
function openAt(at: number, text: string): { quote?: Lexeme; bracket?: Lexeme } {
  const brackets: Lexeme[] = [];
  for (const lexeme of lexemesOf(text)) {
    const { type, source, offset } = lexeme;
    if (offset > at) break;
    if (type?.endsWith('quoted-scalar') && at <= offset + source.length && !/^(["']).*\1$/.test(source)) {
      return { quote: lexeme };
    }
    if (offset === at) continue;
    if (type === 'flow-map-start' || type === 'flow-seq-start') brackets.push(lexeme);
    if (type === 'flow-map-end' || type === 'flow-seq-end') brackets.pop();
  }
  return { bracket: brackets.at(-1) };
}

function contentFrom(offset: number, text: string): number {
  const indent = /^ *(?=[^\s#])/m.exec(text.slice(offset));
  return offset + (indent ? indent.index + indent[0].length : 0);
}
