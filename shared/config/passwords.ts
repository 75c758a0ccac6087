// Passwords that are written out where nothing takes one. They are known by their text alone, as the message that holds
// one may not be JSON, or may kill whoever parses it.

import { isManaged } from '../sdk/index.ts';
import type { Kinds } from './manifest/reading.ts';
import { fieldsAt, takesSecret } from './manifest/zod-fields.ts';

/** The start of a `NAME=VALUE` whose name says that it is one. */
const TYPED = /(pass(word|wd|phrase)?|pwd?|secret|token)\s*=/i;

const NO_PASSWORD = String.raw`(?!\s*(null\b|"\(not imported\)"|\{\s*"\$expr")|[^,}\n]{0,200}\$\{\s*secret[.[])`;

/** What people write in place of the right argument, or of the name of a kubeconfig. */
const MISTAKEN = [
  new RegExp(String.raw`"(\w*_|admin|root)?pass(word|wd)?"\s*:(?=\s*")${NO_PASSWORD}`, 'i'),
  /"image_source_url"\s*:\s*"\w+:\/\/[^"/@:]*:(?!\$\{)[^"/@]*@/,
  /"kubeconfig"\s*:(?!\s*(null\b|"\w*"|"\$\{))/,
];

export function eventHasPassword(kinds: Kinds, body: string): boolean {
  const fields = [...kinds.values()]
    .filter(isManaged)
    .flatMap(({ schema }) => fieldsAt(schema).filter((field) => takesSecret(schema, field)));
  const inClear = fields.map((field) => new RegExp(String.raw`\b${field}["'\\\s]*:${NO_PASSWORD}`));
  const encoded = /"data_base64"\s*:\s*"([^"]*)/.exec(body)?.[1]?.replace(/\\[nr]/g, '') ?? '';
  const texts = [body, Buffer.from(encoded, 'base64').toString()];
  return [...inClear, ...MISTAKEN].some((pattern) => texts.some((text) => pattern.test(text)));
}

export function commandHasPassword(text: string): boolean {
  return TYPED.test(text);
}

/** A chat command, cut short before its first password. Where that ends cannot be told, as a quote may be open. */
export function withoutPassword(text: string, start: RegExp = TYPED): string {
  const found = start.exec(text);
  return found ? `${text.slice(0, found.index + found[0].length)}…` : text;
}
