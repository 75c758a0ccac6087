import type { YAMLError } from 'yaml';
import { NO_BREAK, type Slip, TAB } from '../yaml-slips.ts';

/** Slips that the parser reports on another line, or in words that do not name them. */
const SLIPS: [RegExp, string][] = [
  [/^```/m, 'This line is a Markdown fence. Remove it'],
  [/^ *(?:[\w"-]+:|-)?\u00a0/m, NO_BREAK],
  [/^[ \t]*\/[/*]/m, 'Neither YAML nor JSON has comments that start with "/". Use "#", or remove the line'],
];

/** The likely cause, in a file that does not parse. */
export function knownSlip(text: string): Slip | undefined {
  const tab: [RegExp, string] = [/^ *\t[ \t]*[\w"-]/m, TAB];
  // What follows "|" or ">" is free text, in which any of these may be meant.
  const structure = text.replace(/^( *)[^ \n].*[|>][-+\d]*\n(?:\1 .*\n|\n){1,5000}/gm, (block) =>
    block.replace(/./g, 'x'),
  );
  for (const [pattern, message] of /^\s*\{/.test(text) ? SLIPS : [...SLIPS, tab]) {
    const offset = structure.search(pattern);
    if (offset >= 0) return { offset, message };
  }
  return undefined;
}

/** What only a file of Pawl's own gets wrong. */
export function ownAdvice({ code }: YAMLError, line: string): string | undefined {
  if (code === 'TAG_RESOLVE_FAILED') return 'Pawl reads no YAML tags. If "!" starts a text, put the text in quotes';
  const isBare =
    /^(UNEXPECTED_TOKEN|MISSING_CHAR)$/.test(code) &&
    /[:,[]\s*[\w./-]*\$\{/.test(line.slice(0, 2000).replace(/"[^"]*"|'[^']*'/g, '""'));
  return isBare ? 'Inside { } or [ ], a reference needs quotes around it, as in "${box.id}"' : undefined;
}
