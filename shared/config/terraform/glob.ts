import { lstatSync, readdirSync, type Stats, statSync } from 'node:fs';
import { join, posix, relative, resolve, sep } from 'node:path';
import { RE2JS } from 're2js';
import { getOrAdd } from '../../base/index.ts';
import { LanguageError } from '../../language/errors.ts';

const LONGEST_PATTERN = 4096;
const MOST_ALTERNATIVES = 1000;
const MOST_VISITS = 200_000;
/** An escaped character, a class, or one character. */
const TOKEN = /\\.|\[[!^]?(?:\\.|[^\\\]])+\]|./gsu;

/** What one name in a path must be. `undefined` is `**`, which stands for any number of them. */
type Segment = string | RE2JS | undefined;

/**
 * The regular files that match, relative to `folder`. As in OpenTofu, the folder is part of the pattern, a wildcard
 * matches a leading dot, links are followed, and a folder that cannot be read has no files.
 */
export function filesMatching(root: string, folder: string, pattern: string): string[] {
  const whole = posix.join(folder, pattern).replace(/(?<=.)\/$/s, '');
  if (whole.length > LONGEST_PATTERN) throw tooLarge(`has more than ${LONGEST_PATTERN} characters`);
  const found = new Set<string>();
  const base = resolve(root, folder);
  const shown = (path: string): string => relative(base, path).replaceAll(sep, '/');
  let visits = 0;
  const charge = (count: number): void => {
    visits += count;
    if (visits > MOST_VISITS) throw tooLarge(`leads through more than ${MOST_VISITS} files and folders`);
  };

  /** `above` has the folders that the present `**` has come through. */
  function visit(path: string, segments: Segment[], above: string[] = []): void {
    charge(1);
    const stats = quietly(() => statSync(path));
    if (segments.length === 0) {
      if (stats?.isFile()) found.add(shown(path));
      if (stats || !quietly(() => lstatSync(path))) return;
      throw new LanguageError(`The pattern matches ${JSON.stringify(shown(path))}, which is a broken link`);
    }
    if (!stats?.isDirectory()) return;
    const [segment, ...rest] = segments;
    if (typeof segment === 'string') {
      if (rest.length > 0 || quietly(() => statSync(join(path, segment)))) visit(join(path, segment), rest);
      return;
    }
    const entries = quietly(() => readdirSync(path, { withFileTypes: true })) ?? [];
    charge(entries.length);
    if (segment) {
      for (const { name } of entries) if (segment.testExact(name)) visit(join(path, name), rest);
      return;
    }
    if (above.includes(idOf(stats))) {
      throw new LanguageError(`The pattern leads into a loop of symbolic links at ${JSON.stringify(shown(path))}`);
    }
    visit(path, rest);
    for (const entry of entries) {
      if (!entry.isFile()) visit(join(path, entry.name), segments, [...above, idOf(stats)]);
    }
  }

  const compiled = new Map<string, Segment>();
  for (const alternative of alternativesOf(whole.match(TOKEN) ?? [])) {
    const names = alternative.split('/').filter((name, at, all) => name !== '**' || all[at - 1] !== '**');
    if (names.at(-1) === '**') names.push('*');
    const segments = names.map((name) => getOrAdd(compiled, name, () => segmentOf(name)));
    visit(resolve(root, alternative.startsWith('/') ? '/' : '.'), segments);
  }
  return [...found];
}

const idOf = ({ dev, ino }: Stats): string => `${dev} ${ino}`;

function quietly<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function tooLarge(what: string): LanguageError {
  return new LanguageError(`The pattern ${what}`, undefined, 'too_large');
}

/** Writes out each `{a,b}`. */
function alternativesOf(tokens: string[]): string[] {
  const open: { before: string[]; done: string[] }[] = [];
  let current = [''];
  for (const token of tokens) {
    const group = open.at(-1);
    if (token === '[' || token === '\\' || /^\[[!^]\]$/.test(token) || (token === '}' && !group)) {
      throw new LanguageError(`The pattern has a stray ${token[0]}. To match one, put a backslash before it`);
    }
    if (token === '{') {
      open.push({ before: current, done: [] });
      current = [''];
    } else if (group && (token === ',' || token === '}')) {
      const { before, done } = group;
      if (done.push(...current) * before.length > MOST_ALTERNATIVES) {
        throw tooLarge(`has more than ${MOST_ALTERNATIVES} alternatives`);
      }
      current = token === ',' ? [''] : before.flatMap((start) => done.map((end) => start + end));
      if (token === '}') open.pop();
    } else current = current.map((start) => start + token);
  }
  if (open.length > 0) throw new LanguageError('The pattern has a { that is not closed');
  return current;
}

function segmentOf(name: string): Segment {
  if (name === '**') return undefined;
  const tokens = name.match(TOKEN) ?? [];
  if (!tokens.some((token) => /^[*?[]/.test(token))) return tokens.map(unescaped).join('');
  const parts = tokens.map((token) => {
    if (token === '*') return '.*';
    if (token === '?') return '.';
    return /^\[./s.test(token) ? classOf(token) : quoted(token);
  });
  return RE2JS.compile(parts.join(''), RE2JS.DOTALL);
}

function classOf(token: string): string {
  const isNegated = /^\[[!^]/.test(token);
  const ranges = [...token.slice(isNegated ? 2 : 1, -1).matchAll(/(\\?.)(?:-(\\?.))?/gsu)].map(([, from = '', to]) =>
    to && codeOf(to) > codeOf(from) ? `${quoted(from)}-${quoted(to)}` : quoted(from),
  );
  return `[${isNegated ? '^' : ''}${ranges.join('')}]`;
}

const unescaped = (token: string): string => token.replace(/^\\(?=.)/s, '');
const codeOf = (token: string): number => unescaped(token).codePointAt(0) ?? 0;
const quoted = (token: string): string => `\\x{${codeOf(token).toString(16)}}`;
