import { CONFLICT_MARKER } from './stray.ts';
import { endOf, endOfLine, heredocMarker, type Token, tokenAt } from './tokens.ts';

const CLOSER_OF = new Map(Object.entries({ '(': ')', '[': ']', '{': '}' }));
/** Without a bound, each bracket that is never closed would have the rest of the file read once more. */
const LOOK_AHEAD = 100_000;
const INDENT = /[ \t]*/y;
const STARTS_ITEM = /[\p{ID_Start}_][\p{ID_Continue}-]*[ \t]*(?:=[ \t]*[^\s=]|["{]|[\w-]+[ \t]*["{])/uy;
const CONTINUES = /[?:&|+.)\]{[]/y;

/** Where to carry on after the attribute or block at `start`, which could not be read beyond `reached`. */
export function skipItem(text: string, start: number, reached: number): number {
  const lineEnd = endOfLine(text, Math.max(start, reached - 1));
  if (CONFLICT_MARKER.test(text.slice(start, start + 8))) return text.length;
  const indent = indentAt(text, start);
  return skipBalanced(text, start, reached, indent) ?? skipIndented(text, lineEnd, indent);
}

/** Of the line that holds `offset`. */
export function indentAt(text: string, offset: number): number {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  return endOf(INDENT, text, start) - start;
}

/** To the first line end outside brackets. Gives nothing if brackets or quotes do not match. */
function skipBalanced(text: string, start: number, reached: number, indent: number): number | undefined {
  const closers: string[] = [];
  let offset = start;
  while (offset < start + LOOK_AHEAD) {
    const token = tokenAt(text, offset);
    offset = token.end;
    const closer = CLOSER_OF.get(token.text);
    if (token.kind === 'end') return closers.length === 0 ? offset : undefined;
    if (token.text === '/*') return text.length;
    if (token.kind === 'heredoc' || token.text === '<<') offset = skipHeredoc(text, token);
    else if (token.text === '"') {
      offset = skipString(text, offset);
      if (offset < 0) return undefined;
    } else if (closer) closers.push(closer);
    else if (')]}'.includes(token.text) && closers.pop() !== token.text) return undefined;
    else if (token.kind === 'newline' && closers.length === 0 && offset > reached && !continues(text, offset, indent))
      return offset;
  }
  return undefined;
}

/** Whether the line at `offset` is the rest of an expression or a block, by its indent or its first sign. */
function continues(text: string, offset: number, indent: number): boolean {
  const first = endOf(INDENT, text, offset);
  return first - offset > indent || endOf(CONTINUES, text, first) > first;
}

/** Interpolations may hold quotes, so a string reaches to the last quote that leaves none of them open. */
function skipString(text: string, start: number): number {
  let open = 0;
  for (let offset = start; offset < text.length; offset++) {
    const character = text[offset];
    if (character === '\\') offset++;
    else if (character === '{' && (open > 0 || /^[^$%]?[$%]$/.test(text.slice(offset - 2, offset)))) open++;
    else if (character === '}' && open > 0) open--;
    else if (character === '"' && open === 0) return offset + 1;
    else if (character === '\n') break;
  }
  return -1;
}

/** Also for one that is opened wrongly, as in `<< 'EOT'`. One that is never closed takes the rest of the file. */
function skipHeredoc(text: string, opener: Token): number {
  const marker =
    opener.kind === 'heredoc'
      ? heredocMarker(opener)
      : /^[-~ '"]*(\w+)/.exec(text.slice(opener.end, opener.end + 80))?.[1];
  if (marker === undefined) return opener.end;
  for (let end = endOfLine(text, opener.start); end < text.length; ) {
    const start = end + 1;
    end = endOfLine(text, start);
    if (text.slice(start, end).trim() === marker) return end;
  }
  return text.length;
}

/** To the next line that, by its indent and its look, starts another item or closes the block. */
function skipIndented(text: string, lineEnd: number, indent: number): number {
  for (let start = lineEnd + 1; start < text.length; start = endOfLine(text, start) + 1) {
    const first = endOf(INDENT, text, start);
    if (first - start > indent) continue;
    if (text[first] === '}' ? first - start < indent : endOf(STARTS_ITEM, text, first) > first) return start;
  }
  return text.length;
}
