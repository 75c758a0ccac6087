import type { BinaryOperator, Expression, Step } from './ast.ts';
import { readObject, readTuple } from './collections.ts';
import type { Scanner } from './scanner.ts';
import { readTemplate } from './template.ts';
import type { Token } from './tokens.ts';

/** From the loosest to the tightest. */
const LEVELS: BinaryOperator[][] = [['||'], ['&&'], ['==', '!='], ['<', '<=', '>', '>='], ['+', '-'], ['*', '/', '%']];
const OPERATORS = new Map<string, { operator: BinaryOperator; level: number }>(
  LEVELS.flatMap((operators, level) => operators.map((operator) => [operator, { operator, level }] as const)),
);
const NUMBER = /^\d+(?:\.\d*)?(?:[eE][+-]?\d+)?$/;

export function readExpression(scanner: Scanner): Expression {
  const { start } = scanner.peek();
  const condition = readOperation(scanner, 0);
  if (!scanner.accept('?')) return condition;
  return scanner.nested(() => {
    const ifTrue = readExpression(scanner);
    scanner.expect(':', '":" and the value for when the condition is false');
    const ifFalse = readExpression(scanner);
    return { type: 'conditional', condition, ifTrue, ifFalse, range: scanner.since(start) };
  });
}

/** Takes the operators of `level` and tighter ones. */
function readOperation(scanner: Scanner, level: number): Expression {
  const { start } = scanner.peek();
  let left = readOperand(scanner);
  for (;;) {
    const next = OPERATORS.get(scanner.peek().text);
    if (!next || next.level < level) return left;
    scanner.take();
    const right = readOperation(scanner, next.level + 1);
    left = { type: 'binary', operator: next.operator, left, right, range: scanner.since(start) };
  }
}

function readOperand(scanner: Scanner): Expression {
  const { start, text } = scanner.peek();
  if (text === '-' || text === '!') {
    scanner.take();
    const operand = scanner.nested(() => readOperand(scanner));
    return { type: 'unary', operator: text, operand, range: scanner.since(start) };
  }
  let of = readTerm(scanner);
  for (let step = readStep(scanner); step; step = readStep(scanner)) of = { ...step, of, range: scanner.since(start) };
  return of;
}

function readTerm(scanner: Scanner): Expression {
  const token = scanner.peek();
  if (token.kind === 'number') return readNumber(scanner);
  if (token.kind === 'name') return readWord(scanner);
  if (token.kind === 'heredoc' || token.text === '"') return readTemplate(scanner, scanner.take(), readExpression);
  if (token.text === '[') return readTuple(scanner, scanner.take(), readExpression);
  if (token.text === '{') return readObject(scanner, scanner.take(), readExpression);
  if (token.text !== '(') throw scanner.unexpected('a value');
  return scanner.within(scanner.take(), false, () => {
    const inner = readExpression(scanner);
    scanner.expect(')', '")"');
    return inner;
  });
}

function readNumber(scanner: Scanner): Expression {
  const token = scanner.take();
  if (!NUMBER.test(token.text)) throw scanner.error('This is no number. An address or a version needs quotes', token);
  return { type: 'number', text: token.text, range: scanner.since(token.start) };
}

function readWord(scanner: Scanner): Expression {
  const { start } = scanner.peek();
  let name = scanner.name('a name');
  if (!scanner.sees('(') && !scanner.sees('::')) {
    const range = scanner.since(start);
    if (name === 'true' || name === 'false') return { type: 'bool', value: name === 'true', range };
    return name === 'null' ? { type: 'null', range } : { type: 'variable', name, range };
  }
  while (scanner.accept('::')) name += `::${scanner.name('the name of a function after "::"')}`;
  if (!scanner.sees('(')) throw scanner.unexpected('"(" after the name of a function');
  return scanner.within(scanner.take(), false, () => {
    const args: Expression[] = [];
    let expands = false;
    while (!scanner.accept(')')) {
      args.push(readExpression(scanner));
      expands = scanner.accept('...');
      if (scanner.sees(')')) continue;
      if (expands) throw scanner.unexpected('")", as only the last argument can have "..."');
      scanner.expect(',', '"," or ")"');
    }
    return { type: 'call', name, args, expands, range: scanner.since(start) };
  });
}

function readStep(scanner: Scanner): Step | undefined {
  if (scanner.sees('[')) return readBrackets(scanner, scanner.take());
  if (!scanner.sees('.')) return undefined;
  const { start } = scanner.take();
  if (!scanner.accept('*')) return readAfterDot(scanner, start);
  // The old splat reaches only over what is written with dots.
  const steps: Step[] = [];
  while (scanner.sees('.')) {
    const dot = scanner.take();
    if (scanner.sees('*')) throw scanner.error('One ".*" cannot follow another. Write "[*]" for both', scanner.peek());
    steps.push(readAfterDot(scanner, dot.start));
  }
  return { type: 'splat', steps, range: scanner.since(start) };
}

function readAfterDot(scanner: Scanner, start: number): Step {
  const token = scanner.peek();
  if (token.kind !== 'number')
    return { type: 'attribute', name: scanner.name('a name after "."'), range: scanner.since(start) };
  if (token.text.includes('.')) throw scanner.error('Two indexes in a row need brackets, as in [0][1]', token);
  return { type: 'index', key: readNumber(scanner), range: scanner.since(start) };
}

function readBrackets(scanner: Scanner, opener: Token): Step {
  if (!scanner.accept('*')) {
    return scanner.within(opener, false, () => {
      const key = readExpression(scanner);
      scanner.expect(']', '"]"');
      return { type: 'index', key, range: scanner.since(opener.start) };
    });
  }
  scanner.expect(']', '"]" after "[*"');
  return scanner.nested(() => {
    const steps: Step[] = [];
    for (let step = readStep(scanner); step; step = readStep(scanner)) steps.push(step);
    return { type: 'splat', steps, range: scanner.since(opener.start) };
  });
}
