import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tool } from '../../support/tools.ts';
import type { Case } from './cases.ts';

export const ERROR = 'error';
/** OpenTofu met a bug of its own, or gave an unknown value where all was known. */
export const NO_ANSWER = 'no answer';

/** The console shows a value's marks and not what is under them, which its JSON does. */
export const REPORT = '[v, try(nonsensitive(sensitive(jsonencode(v))), "no JSON")]';

const SETTINGS =
  'terraform {\n  required_providers {\n    terraform = { source = "terraform.io/builtin/terraform" }\n  }\n}\n';
const END = '"end of an answer"';

function tofu(cwd: string, args: string[], input = '') {
  const env = { PATH: process.env.PATH, HOME: cwd, CHECKPOINT_DISABLE: '1', TF_CLI_CONFIG_FILE: '/dev/null' };
  return spawnSync(tool('terraform', 'tofu'), [...args, '-no-color'], {
    cwd,
    env,
    input,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
}

/** Asks one console, and another for the rest if that one dies. */
function ask(folder: string, texts: string[]): string[] {
  const answers: string[] = [];
  while (answers.length < texts.length) {
    const lines = texts
      .slice(answers.length)
      .map(
        (text) => `try([for v in [${text}] : ${REPORT}][0], "${ERROR}")\n${END}\ntype(try([${text}][0], 0))\n${END}\n`,
      );
    const { stdout, stderr } = tofu(folder, ['console'], `${END}\n${lines.join('')}`);
    // Warnings come before the first.
    const parts = stdout.split(`${END}\n`).slice(1, -1);
    for (let i = 1; i < parts.length; i += 2) {
      const shown = parts[i - 1].trimEnd();
      if (shown === `"${ERROR}"`) answers.push(ERROR);
      else answers.push(shown === '(known after apply)' ? NO_ANSWER : `${shown}\n${parts[i].replace(/\s/g, '')}`);
    }
    if (answers.length === texts.length) break;
    if (!/panic|This is a bug/i.test(stderr)) throw new Error(`OpenTofu refuses ${texts[answers.length]}\n${stderr}`);
    answers.push(NO_ANSWER);
  }
  return answers;
}

/** A default that does not fit stops every command, so `validate` finds those first. Each variable has four lines. */
function askVariables(folder: string, cases: Case[]): string[] {
  const file = join(folder, 'variables.tf');
  const blocks = cases.map(({ type, text }, i) => `variable "v${i}" {\n  type = ${type}\n  default = ${text}\n}\n`);
  writeFileSync(file, blocks.join(''));
  const { stdout, stderr } = tofu(folder, ['validate', '-json']);
  if (/panic/i.test(stderr)) {
    const half = cases.length >> 1;
    writeFileSync(file, '');
    return half === 0
      ? [NO_ANSWER]
      : [cases.slice(0, half), cases.slice(half)].flatMap((it) => askVariables(folder, it));
  }
  const errors = JSON.parse(stdout).diagnostics.filter(({ severity }) => severity === 'error');
  const refused = new Set(errors.map(({ range }) => (range.start.line - 1) >> 2));
  const fitting = [...cases.keys()].filter((i) => !refused.has(i));
  writeFileSync(file, fitting.map((i) => blocks[i]).join(''));
  const answers = ask(
    folder,
    fitting.map((i) => `var.v${i}`),
  );
  writeFileSync(file, '');
  return cases.map((_, i) => (refused.has(i) ? ERROR : answers.shift()));
}

/** For each case `ERROR`, or its value with its marks as the console shows it, and then its type. */
export function tofuAnswers(folder: string, cases: Case[]): string[] {
  const locals: string[] = [];
  // The console knows a provider's function only where the configuration calls it.
  const viaLocal = (text: string) => `local.p${locals.push(`p${locals.length} = try([${text}], [])\n`) - 1}[0]`;
  const texts = cases
    .filter(({ type }) => !type)
    .map(({ text }) => (text.startsWith('provider::') ? viaLocal(text) : text));
  writeFileSync(join(folder, 'main.tf'), `${SETTINGS}locals {\n${locals.join('')}}\n`);
  const plain = ask(folder, texts);
  writeFileSync(join(folder, 'main.tf'), '');
  const typed = cases.filter(({ type }) => type);
  const variables = typed.length > 0 ? askVariables(folder, typed) : [];
  return cases.map(({ type }) => (type ? variables : plain).shift());
}
