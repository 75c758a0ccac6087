import { getOrAdd } from '../../base/index.ts';
import { type Line, lineAt } from './lines.ts';
import type { Range, Source } from './source.ts';

const SECRET_NAME = String.raw`(?:(?:password|passwd|passphrase|secret|token|credential|private_key)[\w-]{0,40}|pass|pwd|keys?)`;
/** With no `=` too, since the mistake may be that it is missing. `each.key` sets nothing. */
const SETS_SECRET = new RegExp(
  String.raw`${SECRET_NAME}(?![\w-])(?<!\.[\w-]{1,60})(?:\\?["']?\s{0,80}[=:](?![=>])\s{0,80}|\s{1,80}(?=["'“‘]))`,
  'i',
);
const SECRET_VARIABLE = new RegExp(
  String.raw`${SECRET_NAME}"?\s{0,80}(?::\s{0,80})?\{|sensitive"?\s{0,80}[=:]\s{0,80}true`,
  'i',
);
const URL_PASSWORD = /:\/\/[^\s:/@"]{0,80}:(?=[^\s/@"]{1,200}@)/;
const DEFAULT = /\bdefault"?\s{0,80}[=:]?\s{0,80}/;
const REFERENCE = /^(?:var|local|module|data|each)\.[\w.-]+$/;
/** Strict, as a line of a private source may be the middle of a value, such as `user:password`. */
const SETS_NAME = /^\s{0,80}(?:[\w-]{1,80}(?: {1,80}= {0,80}|=(?=["[{]))|\{?"[\w-]{1,80}"\s{0,80}[:=] {0,80})/;
/** How far from a `default` its variable's name and `sensitive` are looked for. */
const NEAR = 1000;

const HIDDEN = new WeakMap<Source, Map<number, number | undefined>>();

/** The offset from which the rest of a line may be a secret. */
export function hiddenFrom(source: Source, line: Line): number | undefined {
  const known = getOrAdd(HIDDEN, source, () => new Map<number, number | undefined>());
  if (!known.has(line.number)) known.set(line.number, findHidden(source, line));
  return known.get(line.number);
}

/** Whether a message may repeat what is written there. */
export function mayQuote({ source, start }: Range): boolean {
  return !source.isPrivate && hiddenFrom(source, lineAt(source, start)) === undefined;
}

function findHidden(source: Source, line: Line): number | undefined {
  const text = source.text.slice(line.start, line.end);
  if (source.isPrivate) return line.start + (SETS_NAME.exec(text)?.[0].length ?? 0);
  const fallback = DEFAULT.exec(text);
  const setter = fallback && isInSecretVariable(source.text, line) ? fallback : undefined;
  const ends = [setter, SETS_SECRET.exec(text), URL_PASSWORD.exec(text)].flatMap((match) =>
    match ? [match.index + match[0].length] : [],
  );
  if (ends.length === 0) return undefined;
  const value = Math.min(...ends);
  return REFERENCE.test(text.slice(value)) ? undefined : line.start + value;
}

function isInSecretVariable(text: string, line: Line): boolean {
  const before = text.slice(Math.max(0, line.start - NEAR), line.start).split(/^\}/m);
  const after = text.slice(line.start, line.end + NEAR).split(/^\}|\nvariable\b/m);
  return SECRET_VARIABLE.test(`${before.at(-1)}${after[0]}`);
}
