/** A mistake in a text. The message quotes none of it, as it may be a secret. */
export interface Slip {
  offset: number;
  message: string;
}

export const TAB = 'YAML is indented with spaces, and this line has a tab';
export const OVER_INDENTED = 'This line is indented further than the one above it. Line them up';
export const NO_BREAK = 'This line has a no-break space, as in text copied from a web page. Type a plain one';
const CURLY = 'These are curly quotes. Type straight ones. If they are part of the text, put straight ones around them';

/** Slips that may parse, as other text than was meant. A comma or a colon may have cut off the closing quote. */
const IN_PLAIN: [RegExp, string][] = [
  [/^[“”„][^“”]*(?:[“”](?::|$)|$)|^[‘’].*[‘’](?::|$)|^‘[^’]*$/s, CURLY],
  [/(?<=^-?|[\s:])\u00a0|\u00a0(?=#|$)/, NO_BREAK],
  [/- (?<=\n *- )/, OVER_INDENTED],
];

/** What is wrong with a key or a value that has no quotes, and starts at `start`. */
export function slipInPlain(source: string, start: number): Slip | undefined {
  for (const [pattern, message] of IN_PLAIN) {
    const index = source.search(pattern);
    if (index >= 0) return { offset: start + index, message };
  }
  return undefined;
}
