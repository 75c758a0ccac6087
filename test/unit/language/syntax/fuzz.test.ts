import { expect, test } from 'vitest';
import { LanguageError } from '../../../../shared/language/errors.ts';
import type { Body } from '../../../../shared/language/syntax/ast.ts';
import { parseJsonFile } from '../../../../shared/language/syntax/json.ts';
import { parseExpression, parseFile, parseTemplate } from '../../../../shared/language/syntax/parse.ts';
import { diagnosticOf } from '../../../../shared/language/syntax/position.ts';
import { literalOf, referencesIn, unquoted } from '../../../../shared/language/syntax/static.ts';
import { generator } from '../../../support/syntax/generate.ts';

const COUNT = Number(process.env.SYNTAX_CASES ?? 250);

function walk(body: Body) {
  const { attributes, blocks } = body.content({ b: 1 });
  for (const { value } of attributes) referencesIn(unquoted(literalOf(value))).concat(referencesIn(value));
  for (const block of blocks) walk(block.body);
}

function readFile({ body, errors }) {
  if (errors.length > 0) return errors;
  walk(body);
  return [];
}

const READERS = {
  file: (source) => readFile(parseFile(source)),
  json: (source) => readFile(parseJsonFile(source)),
  expression: (source) => referencesIn(parseExpression(source)) && [],
  template: (source) => referencesIn(parseTemplate(source)) && [],
};

test.each(Object.keys(READERS))('a generated %s is read, or refused with a place in it', (kind) => {
  const make = generator(3)[kind];
  let refused = 0;
  for (let index = 0; index < COUNT; index++) {
    const text = make();
    let errors: unknown[];
    try {
      errors = READERS[kind]({ name: 'f', text, isPrivate: index % 2 === 0 });
    } catch (error) {
      errors = [error];
    }
    if (errors.length > 0) refused++;
    const wrong = errors.find((error) => {
      if (!(error instanceof LanguageError)) return true;
      const { start, end } = error.range;
      const { excerpt } = diagnosticOf(error);
      return !(start >= 0 && start <= end && end <= text.length && excerpt.start <= excerpt.text.length);
    });
    if (wrong) expect.fail(`${JSON.stringify(text)}: ${wrong}`);
  }
  expect(refused).toBeGreaterThan(COUNT / 20);
  expect(refused).toBeLessThan(COUNT * 0.9);
});
