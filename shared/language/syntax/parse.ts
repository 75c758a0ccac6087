import { LanguageError } from '../errors.ts';
import type { Body, Expression } from './ast.ts';
import { BodyReader, bodyOf } from './body.ts';
import { readExpression } from './expression.ts';
import { checkSize } from './limits.ts';
import { Scanner } from './scanner.ts';
import type { Source } from './source.ts';
import { readTemplate } from './template.ts';
import { readInterpolation } from './template-pieces.ts';
import { checkDepth } from './tree.ts';

export interface ParsedFile {
  /** Without what could not be read. */
  body: Body;
  errors: LanguageError[];
}

export function parseFile(source: Source): ParsedFile {
  return orRefused(source, () => {
    const reader = new BodyReader(scannerOf(source));
    return { body: reader.read(), errors: reader.errors };
  });
}

export function parseExpression(source: Source): Expression {
  checkSize(source);
  return readWholeExpression(scannerOf(source));
}

export function parseTemplate(source: Source): Expression {
  checkSize(source);
  return readWholeTemplate(scannerOf(source));
}

/** Parses from `offset`, which is just after a `${`, through its `}`. `end` is past that. */
export function parseInterpolation(source: Source, offset: number): { expression: Expression; end: number } {
  const scanner = scannerOf(source);
  return { expression: checkDepth(readInterpolation(scanner, offset, readExpression)), end: scanner.offset };
}

export function readWholeExpression(scanner: Scanner): Expression {
  const expression = readExpression(scanner);
  if (scanner.peek().kind !== 'end') throw scanner.unexpected('the end of the expression');
  return checkDepth(expression);
}

/** `depth` is where in a tree the template will stand. */
export function readWholeTemplate(scanner: Scanner, depth = 1): Expression {
  return checkDepth(readTemplate(scanner, undefined, readExpression), depth);
}

/** A file that is too large, or that `parse` throws for, is empty and has that one mistake. */
export function orRefused(source: Source, parse: () => ParsedFile): ParsedFile {
  try {
    checkSize(source);
    return parse();
  } catch (error) {
    if (!(error instanceof LanguageError)) throw error;
    return { body: bodyOf([], [], { source, start: 0, end: 0 }), errors: [error] };
  }
}

function scannerOf(source: Source): Scanner {
  return new Scanner(source.text, (start, end) => ({ source, start, end }));
}
