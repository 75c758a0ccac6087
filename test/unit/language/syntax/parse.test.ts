import { describe, expect, test } from 'vitest';
import { cleanText } from '../../../../shared/base/index.ts';
import { SYNTAX_LIMITS } from '../../../../shared/language/syntax/limits.ts';
import {
  parseExpression,
  parseFile,
  parseInterpolation,
  parseTemplate,
} from '../../../../shared/language/syntax/parse.ts';
import { placeOf } from '../../../../shared/language/syntax/position.ts';
import { referencesIn, traversalOf, unquoted } from '../../../../shared/language/syntax/static.ts';
import { EXPRESSIONS, INVALID_FILES, VALID_FILES } from '../../../support/syntax/cases.ts';
import { print, printSteps } from '../../../support/syntax/print.ts';

const source = (text: string) => ({ name: 'f', text });
const expression = (text: string) => parseExpression(source(text));
const written = ({ range }) => range.source.text.slice(range.start, range.end);
const mistakes = (text: string) =>
  parseFile(source(text)).errors.map((error) => `${placeOf(error.range)} ${error.message}`);

describe('expressions', () => {
  test.each(EXPRESSIONS)('%j is %s', (text, reading) => expect(print(expression(text))).toBe(reading));

  test('a key with dots is ambiguous', () => {
    for (const text of ['{ a.b = 1 }', '{ a["b"] = 1 }']) expect(() => expression(text)).toThrow('ambiguous');
  });

  test('nothing may follow', () => expect(() => expression('1\n2')).toThrow('Expected the end of the expression'));

  test('a range covers the parentheses of its operands', () => {
    expect(written(expression(' (a + b) * (c).d # e'))).toBe('(a + b) * (c).d');
  });

  test('a template file that is one interpolation keeps its type, unless a line end follows', () => {
    expect(print(parseTemplate(source('${a}')))).toBe('a');
    expect(print(parseTemplate(source('${a}\n')))).toBe('join("", [a, "\\n"])');
  });

  test('an interpolation is read from the middle of a text', () => {
    const { expression, end } = parseInterpolation(source('x: ${ f("}") } \'y'), 5);
    expect([print(expression), end]).toEqual(['f("}")', 14]);
  });
});

describe('files', () => {
  test.each(VALID_FILES)('%j is valid', (text) => expect(mistakes(text)).toEqual([]));

  test.each(INVALID_FILES)('%j has one mistake, at %s', (text, place, message) => {
    expect(mistakes(text)).toEqual([expect.stringContaining(message)]);
    expect(mistakes(text)[0].split(' ')[0]).toBe(`f:${place}`);
  });

  test('blocks and attributes keep their order and places', () => {
    const { attributes, blocks } = parseFile(source('z = 1\nb x "y" { c = 2 }\n__proto__ = 3\na {}')).body.content({});
    expect(attributes.map(written)).toEqual(['z', '__proto__']);
    expect(blocks.map((block) => [block.type, block.labels, written(block)])).toEqual([
      ['b', ['x', 'y'], 'b x "y"'],
      ['a', [], 'a'],
    ]);
    expect(print(blocks[0].body.content({}).attributes[0].value)).toBe('2');
  });

  test('a decoded file from Windows reads like a clean one', () => {
    const { body } = parseFile(source(cleanText('\uFEFFa = <<E\r\nx\r\nE\r\n')));
    expect(print(body.content({}).attributes[0].value)).toBe('"x\\n"');
  });

  test('all mistakes are told, and what is between them is read', () => {
    const text = 'b {\n  a = {\n    x = = 1\n    y = 2,\n  }\n  c = [1\n  d = 2\n  e = "\\q"\n}\nf = 1 2\ng = 3\n';
    expect(mistakes(text).map((it) => it.split(' ')[0])).toEqual(['f:3:9', 'f:7:3', 'f:8:8', 'f:10:7']);
    const { attributes, blocks } = parseFile(source(text)).body.content({});
    expect([...blocks[0].body.content({}).attributes, ...attributes].map(written)).toEqual(['d', 'g']);
  });

  test('reading stops after too many mistakes', () => {
    const found = mistakes(`b {\n${'a = ?\n'.repeat(100)}`);
    expect(found).toHaveLength(SYNTAX_LIMITS.mistakes + 1);
    expect(found.at(-1)).toContain('more than 20 mistakes');
  });
});

describe('limits', () => {
  const codes = (text: string) => parseFile(source(text)).errors.map(({ code }) => code);

  test.each([
    ['', '(', '1', ')'],
    ['', '[', '1', ']'],
    ['', '{a=', '1', '}'],
    ['', 'f(', '1', ')'],
    ['', '!', 'a', ''],
    ['', 'a?b:', 'c', ''],
    ['', '"a${', '1', '}"'],
    ['1', '+1', '', ''],
    ['a', '.b', '', ''],
    ['a', '[*]', '', ''],
    ['a[*]', '.b', '', ''],
    ['', '(', '1', '+1+1)'],
  ])('%s%s%s%s repeated is bounded in depth', (first, open, middle, close) => {
    const file = (count: number) => `a = ${first}${open.repeat(count)}${middle}${close.repeat(count)}`;
    expect(codes(file(100))).toEqual([]);
    expect(codes(file(SYNTAX_LIMITS.nesting + 1))).toEqual(['too_large']);
    expect(codes(file(10_000))).toEqual(['too_large']);
  });

  test('blocks and directives are bounded in depth', () => {
    expect(codes('b {\n'.repeat(10_000))).toEqual(['too_large']);
    expect(codes(`a = "${'%{if a}'.repeat(10_000)}"`)).toEqual(['too_large']);
  });

  test('size is counted in bytes', () => {
    expect(codes(`#${'é'.repeat(SYNTAX_LIMITS.fileBytes / 2)}`)).toEqual(['too_large']);
  });

  test('the lines of a template count as tokens', () => {
    expect(() => parseTemplate(source('\n'.repeat(SYNTAX_LIMITS.tokens + 1)))).toThrow('more than 500000');
  });
});

describe('references', () => {
  const show = ({ root, steps }) => root + printSteps(steps);

  test('each longest traversal of a free variable is found', () => {
    const found = referencesIn(
      expression('[for k, v in v.a : f(k, v.b, x.y[v][z.w].u[*].t[q], g(h).i) if "${k}${c}"]'),
    );
    expect(found.map(show)).toEqual(['v.a', 'x.y[v][z.w].u[*].t[q]', 'z.w', 'q', 'h', 'c']);
    expect(written(found[2])).toBe('z.w');
  });

  test('only a variable starts a traversal', () => {
    expect(traversalOf(expression('a.b[0]')).steps.map(written)).toEqual(['.b', '[0]']);
    expect(traversalOf(expression('f(a).b'))).toBeUndefined();
  });

  test('a quoted reference is read with its true places', () => {
    const inner = unquoted(expression('  "a[\\"\\U0001F600\\"].b"'));
    expect(show(traversalOf(inner))).toBe('a["😀"].b');
    expect(traversalOf(inner).steps.map(written)).toEqual(['[\\"\\U0001F600\\"]', '.b']);
  });
});
