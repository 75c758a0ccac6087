import type { Token } from './tokens.ts';

const LONGEST_QUOTE = 40;
export const CONFLICT_MARKER = /^(?:<{7}|={7}|>{7}|\|{7})(?:\s|$)/;

/** What people type or paste that is never right outside a string. */
const CAUSES: [RegExp, string][] = [
  [CONFLICT_MARKER, 'This is a marker of a merge conflict. Resolve the conflict'],
  [/^'/, 'A string takes double quotes, not single ones'],
  [/^[“”„‘’«»]/, 'This is a curly quote, as a word processor writes. A string takes straight double quotes'],
  [/^```/, 'This is a Markdown fence. Remove it'],
  [/^`/, 'A string takes double quotes, not backticks. For several lines, use a heredoc: <<EOT'],
  [/^[\u00a0\u202f]/, 'This is a no-break space, as is copied from web pages. Replace it with a plain space'],
  [/^[\p{Cc}\p{Cf}\p{Z}]/u, 'There is an invisible character here. Remove it, or replace it with a plain space'],
  [/^[–—−]/, 'This is a typographic dash. Replace it with a plain "-"'],
  [/^;/, 'The language has no semicolons. Put each argument on a line of its own'],
  [/^\/\*/, 'This comment is never closed with "*/"'],
  [/^<</, 'A heredoc starts with << and a word without quotes, as in <<EOT, and nothing may follow on that line'],
  [/^\$\{/, 'An interpolation belongs in a string. Elsewhere, write the expression without "${" and "}"'],
  [/^&(?!&)/, 'There is no operator "&". For "and", write "&&"'],
  [/^\|(?!\|)/, 'There is no operator "|". For "or", write "||"'],
];

/** Why a token is wrong wherever it stands, if it is. */
export function causeOf(token: Token, text: string): string | undefined {
  if (token.kind !== 'sign') return undefined;
  const ahead = text.slice(token.start, token.start + 8);
  return CAUSES.find(([pattern]) => pattern.test(ahead))?.[1];
}

export function describe({ kind, text }: Token, mayQuote: boolean): string {
  if (kind === 'end') return 'the end of the text';
  if (kind === 'newline') return 'the end of the line';
  if (kind === 'number' || kind === 'heredoc') return `a ${kind}`;
  if (text === '"') return 'a quote';
  if (mayQuote && text.length <= LONGEST_QUOTE) return `"${text}"`;
  return kind === 'name' ? 'a word' : 'another sign';
}
