import { type Budget, spend } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { itemsOf } from '../../values/inspect.ts';
import { bool, list, string } from '../../values/make.ts';
import { BOOL, listOf, NUMBER, STRING } from '../../values/types.ts';
import type { Builtin } from '../builtin.ts';
import { ofTexts, textOf, textToText, wholeAt } from './define.ts';
import { graphemesOf } from './graphemes.ts';
import { lowerCase, titleCase, upperCase } from './letter-case.ts';
import { replaceMatches } from './regex.ts';

const SPACE = /\p{White_Space}/u;

export const STRING_FUNCTIONS: Record<string, Builtin> = {
  lower: byCharacter(lowerCase),
  upper: byCharacter(upperCase),
  title: byCharacter(titleCase),
  strrev: textToText(['str'], ([text], { budget }) => graphemesOf(text, budget).reverse().join('')),
  startswith: ofTexts(['str', 'prefix'], BOOL, ([text, prefix]) => bool(text.startsWith(prefix))),
  endswith: ofTexts(['str', 'suffix'], BOOL, ([text, suffix]) => bool(text.endsWith(suffix))),
  strcontains: ofTexts(['str', 'substr'], BOOL, ([text, part]) => bool(text.includes(part))),
  chomp: textToText(['str'], ([text]) => trimEnd(text, (character) => character === '\n' || character === '\r')),
  trimspace: textToText(['str'], ([text]) => trim(text, (character) => SPACE.test(character))),
  trim: textToText(['str', 'cutset'], ([text, cutset]) => {
    const characters = new Set(cutset);
    return trim(text, (character) => characters.has(character));
  }),
  trimprefix: textToText(['str', 'prefix'], ([text, start]) => text.slice(text.startsWith(start) ? start.length : 0)),
  trimsuffix: textToText(['str', 'suffix'], ([text, end]) =>
    text.endsWith(end) ? text.slice(0, text.length - end.length) : text,
  ),
  split: ofTexts(['separator', 'str'], listOf(STRING), ([separator, text], { budget }) => {
    budget.step(occurrences(text, separator));
    return list(STRING, (separator ? text.split(separator) : [...text]).map(string));
  }),
  replace: textToText(['str', 'substr', 'replace'], ([text, part, replacement], { budget }) => {
    const isPattern = part.length > 1 && part.startsWith('/') && part.endsWith('/');
    if (isPattern) return replaceMatches(text, part.slice(1, -1), replacement, budget);
    return replaceAll(text, part, replacement, budget);
  }),
  indent: {
    parameters: [
      { name: 'spaces', type: NUMBER },
      { name: 'str', type: STRING },
    ],
    returns: STRING,
    call(args, { budget }) {
      const [spaces, text] = [wholeAt(args, 0), textOf(args[1])];
      if (spaces < 0) throw new ArgumentError(0, 'The number of spaces cannot be negative');
      budget.allocate(spaces + text.length);
      return string(replaceAll(text, '\n', `\n${' '.repeat(spaces)}`, budget));
    },
  },
  join: {
    parameters: [{ name: 'separator', type: STRING }],
    rest: { name: 'lists', type: listOf(STRING) },
    returns: STRING,
    call([separator, ...lists], { budget }) {
      if (lists.length === 0) throw new LanguageError('At least one list is required');
      const texts = lists.flatMap((items, argument) =>
        itemsOf(items).map((item, index) => {
          if (item.kind === 'null')
            throw new ArgumentError(argument + 1, `Item ${index} is null, and cannot be joined`);
          budget.step();
          budget.allocate(textOf(item).length + textOf(separator).length);
          return textOf(item);
        }),
      );
      return string(texts.join(textOf(separator)));
    },
  },
  substr: {
    parameters: [
      { name: 'str', type: STRING },
      { name: 'offset', type: NUMBER },
      { name: 'length', type: NUMBER },
    ],
    returns: STRING,
    call(args, { budget }) {
      const [offset, length] = [wholeAt(args, 1), wholeAt(args, 2)];
      const rest = graphemesOf(textOf(args[0]), budget).slice(offset);
      // In OpenTofu, a length of 0 after a negative offset means all the rest, too.
      return string((length < 0 || (length === 0 && offset < 0) ? rest : rest.slice(0, length)).join(''));
    },
  },
};

function byCharacter(change: (text: string) => string): Builtin {
  return textToText(['str'], ([text], { budget }) => {
    budget.step((text.length >> 3) + Buffer.byteLength(text) - text.length);
    return change(text);
  });
}

function trim(text: string, isCut: (character: string) => boolean): string {
  let start = 0;
  for (const character of text) {
    if (!isCut(character)) break;
    spend();
    start += character.length;
  }
  return trimEnd(text.slice(start), isCut);
}

function trimEnd(text: string, isCut: (character: string) => boolean): string {
  let end = text.length;
  while (end > 0) {
    const start = end - ((text.codePointAt(end - 2) ?? 0) > 0xffff ? 2 : 1);
    if (!isCut(text.slice(start, end))) break;
    spend();
    end = start;
  }
  return text.slice(0, end);
}

/** Of an empty part, the most that there can be. */
function occurrences(text: string, part: string): number {
  if (part === '') return text.length + 1;
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) count += 1;
  return count;
}

/** An empty part is found around each character. */
function replaceAll(text: string, part: string, replacement: string, budget: Budget): string {
  const count = occurrences(text, part);
  budget.step(count >> 2);
  budget.allocate(count * replacement.length);
  return (part ? text.split(part) : ['', ...text, '']).join(replacement);
}
