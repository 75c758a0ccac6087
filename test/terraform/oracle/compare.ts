import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { diskFiles } from '../../../shared/config/terraform/files.ts';
import { LanguageError } from '../../../shared/language/errors.ts';
import { applying } from '../../../shared/language/evaluate/residual.ts';
import type { Files } from '../../../shared/language/functions/builtin.ts';
import { typeOf } from '../../../shared/language/values/inspect.ts';
import { compareText } from '../../../shared/language/values/order.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import type { Type } from '../../../shared/language/values/types.ts';
import { constrained, evaluated } from '../../support/evaluate.ts';
import type { Case } from './cases.ts';
import { TEXT_FILES } from './text-calls.ts';
import { ERROR, NO_ANSWER, REPORT, tofuAnswers } from './tofu.ts';

export interface Comparison {
  agreed: number;
  /** How many of those are errors to both. */
  errors: number;
  unanswered: Case[];
  /** Those past one of Pawl's stated limits, or that it says it does not support. */
  refused: (Case & { ours: string })[];
  different: (Case & { ours: string; theirs: string })[];
}

/** As the console's `type` writes it. */
function typeText(type: Type): string {
  if ('element' in type) {
    const isComplex = type.element.kind === 'object' || type.element.kind === 'tuple';
    return `${type.kind}(${typeText(type.element)}${isComplex ? ',' : ''})`;
  }
  if (type.kind === 'tuple') return `tuple([${type.elements.map((it) => `${typeText(it)},`).join('')}])`;
  if (type.kind !== 'object') return type.kind === 'any' ? 'dynamic' : type.kind;
  const attributes = [...type.attributes].sort(([a], [b]) => compareText(a, b));
  return `object({${attributes.map(([name, it]) => `${name}:${typeText(it)},`).join('')}})`;
}

function answerTo({ text, type }: Case, files: Files): { answer: string; error?: LanguageError } {
  try {
    const given = evaluated(text, {}, { files });
    const v = type ? constrained(given, type) : given;
    return { answer: `${showValue(applying(REPORT, { v }))}\n${typeText(typeOf(v)).replace(/\s/g, '')}` };
  } catch (error) {
    if (error instanceof LanguageError) return { answer: ERROR, error };
    throw new Error(`Evaluating ${text} crashed`, { cause: error });
  }
}

/** Compares value, type, marks and whether it is an error. */
export function compare(cases: Case[]): Comparison {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-oracle-')));
  try {
    for (const [path, content] of Object.entries(TEXT_FILES)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    const files = diskFiles(folder, { HOME: folder });
    const result: Comparison = { agreed: 0, errors: 0, unanswered: [], refused: [], different: [] };
    for (const [index, theirs] of tofuAnswers(folder, cases).entries()) {
      const it = cases[index];
      const { answer, error } = answerTo(it, files);
      const ours = error ? `${ERROR}: ${error.message}` : answer;
      if (answer === theirs) {
        result.agreed++;
        if (error) result.errors++;
      } else if (theirs === NO_ANSWER) result.unanswered.push(it);
      else if (error && error.code !== 'invalid') result.refused.push({ ...it, ours });
      else result.different.push({ ...it, ours, theirs });
    }
    return result;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
