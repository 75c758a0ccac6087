import * as z from 'zod';
import { type Json, ProviderError } from '../../../../base/index.ts';
import { text } from '../../../../sdk/fields.ts';
import type { Observed } from '../../../../sdk/index.ts';

// A user's regular expression runs in RE2, whose time is linear in the name. The engine is large, so it is loaded only
// for a match, and validation looks for what it would refuse.

const LONGEST = 255;
const LARGEST = 1000;
const IGNORE_CASE = /^\(\?i\)/;
const TOKEN = /\\k<|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!]|\{(\d+)(?:,(\d*))?\}|./gs;

/** The length of a pattern with its counted repeats written out, which is what each character of a name costs. */
function sizeOf(tokens: RegExpExecArray[]): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of tokens) {
    if (token === '(') outer.push(size);
    else if (token === ')') last = size - (outer.pop() ?? 0);
    else if (least) size += last * (Math.max(1, Number(most || least)) - 1);
    else [size, last] = [size + 1, 1];
  }
  return size;
}

function flawIn(source: string): string | undefined {
  try {
    RegExp(source.replace(IGNORE_CASE, ''));
  } catch {
    return 'Must be a regular expression';
  }
  const tokens = [...source.matchAll(TOKEN)];
  const lacking = tokens.find(([token]) => /^(\\[1-9]|\\k<|\(\?)/.test(token))?.[0];
  if (lacking)
    return `Pawl matches in linear time, and so takes no lookahead, lookbehind or back reference: ${lacking}`;
  return sizeOf(tokens) <= LARGEST ? undefined : `Its repeats come to more than ${LARGEST} characters. Use * or +`;
}

export function pattern(): z.ZodType<string> {
  return text(
    z.string().superRefine((source, context) => {
      const message = source.length > LONGEST ? `It takes at most ${LONGEST} characters` : flawIn(source);
      if (message) context.addIssue({ code: 'custom', message });
    }),
  );
}

export const nameRegex = pattern()
  .optional()
  .describe('A regular expression that the name must match, with no lookaround or back reference.');

/** The filter for `name_regex`. */
export const byNameRegex = {
  async keep<T extends Observed>(found: T[], wanted: Json): Promise<T[]> {
    const fits = await matcherOf(String(wanted));
    return found.filter(({ fields }) => fits(String(fields.name)));
  },
};

/** Gives a test of whether a name holds a match. */
export async function matcherOf(source: string): Promise<(name: string) => boolean> {
  const { RE2JS } = await import('re2js');
  const flags = IGNORE_CASE.test(source) ? RE2JS.CASE_INSENSITIVE : 0;
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source.replace(IGNORE_CASE, '')), flags);
    return (name) => compiled.test(name);
  } catch (cause) {
    throw new ProviderError('invalid', `name_regex is not a pattern that RE2 takes: ${(cause as Error).message}`, {
      cause,
    });
  }
}
