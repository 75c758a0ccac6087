import type { Expression } from './ast.ts';
import { normalized } from './normalize.ts';
import type { Scanner } from './scanner.ts';
import type { Range } from './source.ts';
import { type Piece, type ReadExpression, readPieces } from './template-pieces.ts';
import type { Token } from './tokens.ts';

/** Reads the string or heredoc that `opener` began. With no opener, the rest of the text is the template. */
export function readTemplate(scanner: Scanner, opener: Token | undefined, read: ReadExpression): Expression {
  const start = opener?.start ?? scanner.offset;
  const pieces = readPieces(scanner, opener, read);
  const [first] = pieces;
  if (pieces.length === 1 && first?.kind === 'interpolation') return first.expression;
  const rest = pieces.reverse();
  const parts = takeParts(scanner, rest);
  const stray = rest.pop();
  if (stray)
    throw scanner.error(`This "${stray.kind}" has no "${stray.kind === 'endfor' ? 'for' : 'if'}" before it`, stray);
  return textOf(parts, scanner.since(start));
}

/** Takes pieces from the end of `rest`, up to a directive that ends something. */
function takeParts(scanner: Scanner, rest: Piece[]): Expression[] {
  const parts: Expression[] = [];
  for (let piece = rest.pop(); piece; piece = rest.pop()) {
    const first = piece;
    if (first.kind === 'text') {
      let { value, end } = first;
      for (let next = rest.at(-1); next?.kind === 'text'; next = rest.at(-1)) {
        value += next.value;
        end = next.end;
        rest.pop();
      }
      if (value) parts.push({ type: 'string', value: normalized(value), range: scanner.locate(first.start, end) });
    } else if (first.kind === 'interpolation') parts.push(first.expression);
    else if (first.kind === 'if') parts.push(scanner.nested(() => takeIf(scanner, first, first.expression, rest)));
    else if (first.kind === 'for') parts.push(scanner.nested(() => takeFor(scanner, first, rest)));
    else {
      rest.push(first);
      break;
    }
  }
  return parts;
}

function takeIf(scanner: Scanner, opener: Piece, condition: Expression, rest: Piece[]): Expression {
  const ifTrue = takeParts(scanner, rest);
  const ifFalse = rest.at(-1)?.kind === 'else' && rest.pop() ? takeParts(scanner, rest) : [];
  const range = takeEnd(scanner, opener, rest);
  return { type: 'conditional', condition, ifTrue: textOf(ifTrue, range), ifFalse: textOf(ifFalse, range), range };
}

function takeFor(scanner: Scanner, opener: Piece & { kind: 'for' }, rest: Piece[]): Expression {
  const parts = takeParts(scanner, rest);
  const range = takeEnd(scanner, opener, rest);
  return {
    type: 'join',
    of: { type: 'for', ...opener.clause, value: textOf(parts, range), groups: false, range },
    range,
  };
}

/** Gives the range of the whole directive. */
function takeEnd(scanner: Scanner, opener: Piece, rest: Piece[]): Range {
  const closer = rest.pop();
  const expected = `end${opener.kind}`;
  if (!closer) throw scanner.error(`This "${opener.kind}" is never closed with %{ ${expected} }`, opener);
  if (closer.kind === expected) return scanner.locate(opener.start, closer.end);
  const open = `the "${opener.kind}" of line ${scanner.lineOf(opener.start)}`;
  throw scanner.error(`Expected "${expected}" for ${open}, but found "${closer.kind}"`, closer);
}

/** Whatever the parts give, this gives text. */
function textOf(parts: Expression[], range: Range): Expression {
  const [first] = parts;
  if (!first) return { type: 'string', value: '', range };
  return parts.length === 1 && first.type === 'string' ? { ...first, range } : { type: 'template', parts, range };
}
