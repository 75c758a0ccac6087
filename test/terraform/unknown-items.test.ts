import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isMistake } from '../../shared/language/errors.ts';
import { inputValue } from '../../shared/language/evaluate/residual.ts';
import { showValue } from '../../shared/language/values/show.ts';
import { NUMBER } from '../../shared/language/values/types.ts';
import { evaluated } from '../support/evaluate.ts';
import { seeded } from '../support/memory.ts';
import { tool } from '../support/tools.ts';
import { collectionCalls } from './oracle/collection-calls.ts';

const ROUNDS = Number(process.env.UNKNOWN_ITEMS_ROUNDS ?? 15);
const END = '"end of an answer"';

function hasValue(text: string) {
  try {
    return Boolean(evaluated(text, { zero: evaluated('0') }));
  } catch (error) {
    if (isMistake(error)) return false;
    throw error;
  }
}

/** A variable with no value is unknown in the console. It stops at an error, which then gets no answer. */
function tofuAnswers(texts: string[]): string[] {
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-unknown-'));
  writeFileSync(join(cwd, 'main.tf'), 'variable "unset" {}\n');
  const env = { HOME: cwd, CHECKPOINT_DISABLE: '1', TF_CLI_CONFIG_FILE: '/dev/null' };
  const answers: string[] = [];
  for (let runs = 0; answers.length < texts.length && runs < 20; runs++) {
    const lines = texts.slice(answers.length).map((it) => `[for zero in [length(var.unset)] : ${it}][0]\n${END}\n`);
    const options = { cwd, env, input: lines.join(''), encoding: 'utf8' } as const;
    answers.push(
      ...spawnSync(tool('terraform', 'tofu'), ['console'], options).stdout.split(`${END}\n`).slice(0, -1),
      '',
    );
  }
  rmSync(cwd, { recursive: true });
  return answers;
}

/** The console gives each item a line. */
const knownItems = (shown: string) =>
  shown.split('\n').filter((line) => !/^\s*([\])},]*|\(known after apply\),?)$/.test(line)).length;

test('the result of a function on collections is known wherever it is in OpenTofu', () => {
  const random = seeded(1);
  const waiting = (text: string) => (random() < 0.15 && !/null|\[\]/.test(text) ? `tolist([${text}])[zero]` : text);
  const calls = Object.entries(collectionCalls(random, waiting));
  // OpenTofu tracks how long some unknown lists are, trusts the order of a set with unknown items, and takes an
  // unknown item of a search set to match nothing.
  const texts = Array.from({ length: ROUNDS }, () => calls.map(([name, args]) => `${name}(${args().join(', ')})`))
    .flat()
    .filter((text) => text.includes('zero') && !/^(sort|matchkeys|reverse.*toset)/.test(text) && hasValue(text));
  const zero = inputValue({ resource: 'a', path: ['size'] }, NUMBER);
  const answers = tofuAnswers(texts);
  const results = texts.map((text, i) => ({
    text,
    ours: showValue(evaluated(text, { zero })),
    theirs: answers[i] ?? '',
  }));
  expect(results.filter(({ ours, theirs }) => knownItems(ours) < knownItems(theirs))).toEqual([]);
  expect(results.filter(({ theirs }) => knownItems(theirs) > 0).length).toBeGreaterThan(texts.length / 6);
});
