import { LanguageError } from '../errors.ts';
import type { Expression } from './ast.ts';
import { normalized } from './normalize.ts';
import type { Scanner } from './scanner.ts';
import { type ReadExpression, readForClause } from './template-pieces.ts';
import type { Token } from './tokens.ts';

type Entry = { key: Expression; value: Expression };

const LITERALS = ['null', 'bool', 'number', 'string'];

/** Reads from after a `[`. */
export function readTuple(scanner: Scanner, opener: Token, read: ReadExpression): Expression {
  return scanner.within(opener, false, () => {
    if (scanner.accept('for')) return readFor(scanner, opener, read);
    const items: Expression[] = [];
    while (!scanner.accept(']')) {
      items.push(read(scanner));
      if (!scanner.sees(']')) scanner.expect(',', '"," or "]"');
    }
    return { type: 'tuple', items, range: scanner.since(opener.start) };
  });
}

/** Reads from after a `{`. */
export function readObject(scanner: Scanner, opener: Token, read: ReadExpression): Expression {
  return scanner.within(opener, false, () => {
    if (scanner.accept('for')) return readFor(scanner, opener, read);
    scanner.seesLines = true;
    const entries: Entry[] = [];
    while (!scanner.accept('}')) {
      if (scanner.accept('\n')) continue;
      const key = readKey(scanner, read);
      if (!scanner.accept(':')) scanner.expect('=', '"=" after the key');
      entries.push({ key, value: read(scanner) });
      if (!scanner.sees('}') && !scanner.accept('\n')) scanner.expect(',', '",", a new line or "}"');
    }
    return { type: 'object', entries, range: scanner.since(opener.start) };
  });
}

function readKey(scanner: Scanner, read: ReadExpression): Expression {
  const first = scanner.peek();
  const key = read(scanner);
  if (first.kind !== 'name') return key;
  if (scanner.offset === first.end) return { type: 'string', value: normalized(first.text), range: key.range };
  if (scanner.takesDottedKeys || !isPlainTraversal(key)) return key;
  throw new LanguageError(
    'This key is ambiguous. Put it in parentheses for a reference, or in quotes for text',
    key.range,
  );
}

/** A variable, with only names and literal keys after it. */
function isPlainTraversal(expression: Expression): boolean {
  let node = expression;
  while (node.type === 'attribute' || (node.type === 'index' && LITERALS.includes(node.key.type))) node = node.of;
  return node.type === 'variable';
}

function readFor(scanner: Scanner, opener: Token, read: ReadExpression): Expression {
  const isObject = opener.text === '{';
  const clause = readForClause(scanner, read);
  scanner.expect(':', '":" after the collection');
  const first = read(scanner);
  if (isObject) scanner.expect('=>', '"=>" between the key and the value');
  else if (scanner.sees('=>') || scanner.sees('...'))
    throw scanner.error('A "for" in [ ] makes a list, which has no keys. For an object, use { }', scanner.peek());
  const result = isObject ? { key: first, value: read(scanner) } : { value: first };
  const groups = scanner.accept('...');
  const filter = scanner.accept('if') ? { condition: read(scanner) } : {};
  const closer = isObject ? '}' : ']';
  scanner.expect(closer, `"${closer}" to end the "for"`);
  return { type: 'for', ...clause, ...result, ...filter, groups, range: scanner.since(opener.start) };
}
