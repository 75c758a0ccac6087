import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LanguageError } from '../../shared/language/errors.ts';
import { parseFile, parseTemplate } from '../../shared/language/syntax/parse.ts';
import { EXPRESSIONS, INVALID_FILES, VALID_FILES } from '../support/syntax/cases.ts';
import { generator, VARIABLES } from '../support/syntax/generate.ts';
import { print } from '../support/syntax/print.ts';
import { tool } from '../support/tools.ts';

const COUNT = Number(process.env.SYNTAX_CASES ?? 500);

function tofu(args: string[], texts: string[], ending: string, input = '') {
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-syntax-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [index, text] of texts.entries()) writeFileSync(join(cwd, `${index}.${ending}`), text);
  const env = { ...process.env, TF_CLI_CONFIG_FILE: '/dev/null' };
  return spawnSync(tool('terraform', 'tofu'), args, { cwd, env, input, encoding: 'utf8', maxBuffer: 2 ** 30 });
}

/** Whether OpenTofu can parse each file. */
function accepted(files: string[]) {
  const { stderr } = tofu(['fmt', '-no-color', '-write=false'], files, 'tf');
  const refused = new Set([...stderr.matchAll(/^ {2}on (\d+)\.tf line/gm)].map((match) => Number(match[1])));
  return files.map((_, index) => !refused.has(index));
}

/** The JSON of each template's value, or null if it has none. */
function rendered(templates: string[]): (string | null)[] {
  const each = `try(jsonencode(templatefile(name, ${VARIABLES})), null)`;
  const input = `base64encode(jsonencode({ for name in fileset(".", "*.tftpl") : name => ${each} }))`;
  const { stdout, stderr } = tofu(['console'], templates, 'tftpl', input);
  expect(stdout, stderr).toMatch(/^"/);
  const values = JSON.parse(Buffer.from(JSON.parse(stdout), 'base64').toString());
  return templates.map((_, index) => values[`${index}.tftpl`]);
}

test('OpenTofu agrees with the tables of files', () => {
  const invalid = INVALID_FILES.map(([text]) => text);
  const files = [...VALID_FILES, ...invalid];
  const answers = accepted(files);
  expect(files.filter((_, index) => answers[index])).toEqual(VALID_FILES);
});

test('OpenTofu gives each expression of the table the value of its reading', () => {
  const values = rendered(EXPRESSIONS.flat().map((text) => `\${${text}}`));
  expect(EXPRESSIONS.filter((_, at) => values[2 * at] === null || values[2 * at] !== values[2 * at + 1])).toEqual([]);
});

test('generated files are accepted exactly where OpenTofu accepts them', () => {
  const make = generator(1);
  const files = Array.from({ length: COUNT }, make.file);
  const answers = accepted(files);
  const differing = files.filter((text, index) => {
    // OpenTofu finds an ambiguous key only when it evaluates the object.
    const { errors } = parseFile({ name: 'main.tf', text });
    return !errors.some(({ message }) => message.includes('ambiguous')) && (errors.length === 0) !== answers[index];
  });
  expect(differing).toEqual([]);
  expect(answers.filter(Boolean).length).toBeGreaterThan(COUNT / 3);
});

test('generated templates and expressions mean to OpenTofu what they were read as', () => {
  const make = generator(2);
  const texts = Array.from({ length: COUNT }, () => [make.template(), `\${${make.expression()}}`]).flat();
  const readings = texts.map((text) => {
    try {
      return `\${${print(parseTemplate({ name: 'a.tftpl', text }))}}`;
    } catch (error) {
      if (!(error instanceof LanguageError)) throw error;
      return '${ refused }';
    }
  });
  const values = rendered([...texts, ...readings]);
  const pairs = texts.map((text, at) => ({
    text,
    read: readings[at],
    theirs: values[at],
    ours: values[texts.length + at],
  }));
  expect(pairs.filter(({ theirs, ours }) => theirs !== ours)).toEqual([]);
  expect(pairs.filter(({ theirs }) => theirs !== null).length).toBeGreaterThan(COUNT);
});
