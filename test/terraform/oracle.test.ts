import { expect, test } from 'vitest';
import { FUNCTIONS } from '../../shared/language/functions/index.ts';
import type { Expression } from '../../shared/language/syntax/ast.ts';
import { parseExpression } from '../../shared/language/syntax/parse.ts';
import { childrenOf } from '../../shared/language/syntax/tree.ts';
import { casesOf } from './oracle/cases.ts';
import { compare } from './oracle/compare.ts';

const cases = casesOf(1, 2000);

function formsIn(node: Expression): string[] {
  const own =
    node.type === 'call' ? `${node.name}()` : 'operator' in node ? `${node.type} ${node.operator}` : node.type;
  return [own, ...childrenOf(node).flatMap(formsIn)];
}

test('the batch has every function, operator and kind of expression', () => {
  const seen = new Set(cases.flatMap(({ text }) => formsIn(parseExpression({ name: 'case', text }))));
  const wanted = [
    ...[...Object.keys(FUNCTIONS), 'try', 'can', 'core::min'].map((name) => `${name}()`),
    ...'+ - * / % == != < <= > >= && ||'.split(' ').map((operator) => `binary ${operator}`),
    ...[
      'unary -',
      'unary !',
      'template',
      'join',
      'attribute',
      'index',
      'splat',
      'conditional',
      'tuple',
      'object',
      'for',
    ],
  ];
  expect(wanted.filter((form) => !seen.has(form))).toEqual([]);
});

test('generated expressions agree with OpenTofu in value, type, marks and whether they are errors', () => {
  const { agreed, errors, different } = compare(cases);
  expect(different).toEqual([]);
  expect(agreed).toBeGreaterThan(cases.length * 0.99);
  expect(errors).toBeLessThan(agreed / 3);
});
