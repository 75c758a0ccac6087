import { expect, test } from 'vitest';
import { render } from '../../../../cli/terminal/text.ts';
import { problemLines } from '../../../../cli/views/problems.ts';
import { LanguageError } from '../../../../shared/language/errors.ts';
import { parseFile } from '../../../../shared/language/syntax/parse.ts';
import { diagnosticOf } from '../../../../shared/language/syntax/position.ts';

const diagnostics = (text: string, name = 'main.tf', isPrivate = false) =>
  parseFile({ name, text, isPrivate }).errors.map(diagnosticOf);
const shown = (problems) => problemLines(problems).map((line) => render(line, false));

function excerpt(text: string, part: string, isPrivate = false) {
  const start = text.indexOf(part);
  const range = { source: { name: 'f', text, isPrivate }, start, end: start + part.length };
  const found = diagnosticOf(new LanguageError('Wrong', range)).excerpt;
  return [found.text, found.text.slice(found.start, found.start + found.length)];
}

test('mistakes of several files are shown with their lines, and counted', () => {
  const problems = [
    ...diagnostics('\n\ta = "😀" bad\n'),
    ...diagnostics('b =', 'net/x.tf'),
    { code: 'invalid', message: 'Other' },
  ];
  expect(shown(problems)).toEqual([
    'main.tf:2:11: error: Expected a new line after the argument, but found "bad"',
    '   2 │  a = "😀" bad',
    '     │          ^^^',
    '',
    'net/x.tf:1:4: error: Expected a value, but found the end of the text',
    '   1 │ b =',
    '     │    ^',
    '',
    'error: Other',
    '',
    '3 mistakes in 2 files. Nothing was changed.',
  ]);
  expect(shown(problems.slice(0, 1)).at(-1)).toBe('1 mistake in main.tf. Nothing was changed.');
});

test('an excerpt is one line, and of a long one only what is near', () => {
  expect(excerpt('a = [\n1]', '[\n1]')).toEqual(['a = [', '[']);
  expect(excerpt(`${'x'.repeat(500)}here${'y'.repeat(500)}`, 'here')).toEqual([
    `…${'x'.repeat(80)}here${'y'.repeat(56)}…`,
    'here',
  ]);
});

test.each([
  ['  admin_pass = "hunter2"', '  admin_pass = ***'],
  ['x = { a = 1, "API_TOKEN": "hunter2" }', 'x = { a = 1, "API_TOKEN": ***'],
  ['password "hunter2"', 'password ***'],
  ['url = "https://me:hunter2@host"', 'url = "https://me:***'],
  ['variable "db_password" {\n  default = "hunter2"\n}', '  default = ***'],
  ['variable "x" {\n  default = "hunter2"\n  sensitive = true\n}', '  default = ***'],
])('%j is masked', (text, masked) => expect(excerpt(text, 'hunter2')).toEqual([masked, '***']));

test.each([
  'password = var.here',
  'key_pair = "here"',
  'a = b ? each.key : "here"',
  'variable "token" {\n}\nvariable "b" {\n  default = "here"',
])('%j is not masked', (text) => expect(excerpt(text, 'here')).toEqual([text.split('\n').at(-1), 'here']));

test('of a private source only names are shown', () => {
  expect(excerpt('size = "big"', 'size', true)).toEqual(['size = ***', 'size']);
  for (const line of ['  "hunter2",', 'hunter2==', 'hunter2=x', 'hunter2:x'])
    expect(excerpt(line, 'hunter2', true)).toEqual(['***', '***']);
});

test('no message repeats a secret', () => {
  const found = [
    ...diagnostics('a = 1 hunter2\nb = "x" @\n', 'a.tfvars', true),
    ...diagnostics('secret = "a"hunter2"\nprivate_key = "a\nhunter2\nhunter2=\n"\n'),
  ];
  expect(found).toHaveLength(4);
  expect(JSON.stringify(found)).not.toMatch(/hunter2|@/);
});
