// A cloud may repeat, in an error or an output, a secret or a sensitive value that it was given.

import {
  type Host,
  holdsSealed,
  isExpression,
  isObject,
  isSealed,
  isSecret,
  type Json,
  type JsonObject,
  ProviderError,
  partsOf,
  SENSITIVE,
  showPart,
} from '../../base/index.ts';
import { instancesOf, type ResourceRecord } from '../model/records.ts';
import type { Keyring } from './keyring.ts';

/** The texts to look out for. */
export interface Concealed {
  /** Each with what is shown in its place. */
  secrets: [text: string, shown: string][];
  sensitive: string[];
}

/** Starts the name of the setting that holds a secret. */
export const SECRET_PREFIX = 'PAWL_SECRET_';

/** A shorter secret, such as a user's name, may well be in a stranger's resource by chance. */
export const TELLING_LENGTH = 8;

export function secretValue({ env }: Host, name: string): string {
  const value = env[SECRET_PREFIX + name];
  if (value) return value;
  throw new ProviderError(
    'secret_missing',
    `\${secret.${name}} is not set. Set ${SECRET_PREFIX}${name} where Pawl runs`,
  );
}

/** Each name and value of the operator's secrets that can be known again in any text. */
export function tellingSecrets({ env }: Pick<Host, 'env'>): [name: string, value: string][] {
  return Object.entries(env).flatMap(([name, value = '']): [string, string][] =>
    name.startsWith(SECRET_PREFIX) && value.length >= TELLING_LENGTH ? [[name.slice(SECRET_PREFIX.length), value]] : [],
  );
}

/** The texts and numbers in a value that is in clear. */
export function leavesOf(value: Json | undefined): string[] {
  if (typeof value === 'string' || typeof value === 'number') return value === '' ? [] : [String(value)];
  if (isExpression(value)) return value.$expr.filter((part) => typeof part === 'string');
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(leavesOf) : [];
}

function secretsIn({ env }: Host, value: Json): Concealed['secrets'] {
  return partsOf(value)
    .filter(isSecret)
    .map((part) => [env[SECRET_PREFIX + part.secret] ?? '', showPart(part)]);
}

/** What a spec refers to or has sealed, as far as this process has the secrets and the key. */
export function concealedIn(host: Host, keyring: Keyring, spec: JsonObject): Concealed {
  const sealed = partsOf(spec).flatMap((part) => (isSealed(part) ? [{ $expr: [part] }] : []));
  return { secrets: secretsIn(host, spec), sensitive: leavesOf(keyring.openIfAble({ sealed })) };
}

/** What the record's instances were given. */
export function concealedBy(host: Host, keyring: Keyring, record: ResourceRecord): Concealed[] {
  return [...instancesOf(record), ...record.pendingCreates].map((made) => {
    const applied = { ...made.applied, ...made.generated };
    const opened = keyring.openIfAble(applied);
    // A block is sealed whole, with words such as "volume" that were never sensitive.
    const sensitive = Object.entries(opened)
      .filter(([field]) => holdsSealed(applied[field]))
      .flatMap(([, value]) => leavesOf(value).filter((it) => typeof value !== 'object' || it.length >= TELLING_LENGTH));
    return { secrets: secretsIn(host, opened), sensitive };
  });
}

/** Takes them all out of a text, in any form that a cloud may give them. */
export function hideIn(text: string, all: Concealed[]): string {
  const sensitive = [...new Set(all.flatMap((it) => it.sensitive))];
  const forms = [
    ...all.flatMap(({ secrets }) => secrets),
    ...sensitive
      .filter((it) => it.length >= TELLING_LENGTH)
      .flatMap((it) => [it, Buffer.from(it).toString('base64')].map((form) => [form, SENSITIVE] as const)),
  ].flatMap(([from, to]) => formsOf(from).map((form) => [form, to] as const));
  // One may be a part of another.
  const hidden = [...new Map(forms.sort(([a], [b]) => b.length - a.length))].reduce(
    (rest, [from, to]) => replaceCut(rest.split(from).join(to), from, to),
    text,
  );
  return sensitive
    .filter((it) => it.length < TELLING_LENGTH)
    .flatMap(formsOf)
    .reduce(hideWord, hidden);
}

/** A short value is also in many words by chance. */
function hideWord(text: string, word: string): string {
  if (!text.includes(word)) return text;
  const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
  return text.replace(new RegExp(`(?<![\\p{L}\\p{N}])${literal}(?![\\p{L}\\p{N}])`, 'gu'), SENSITIVE);
}

export function repeatsSecret(value: Json | undefined, { secrets }: Concealed): boolean {
  if (secrets.length === 0) return false;
  return textsOf(value).some((text) => hideIn(text, [{ secrets, sensitive: [] }]) !== text);
}

export function repeatsSensitive(value: Json | undefined, { sensitive }: Concealed): boolean {
  if (sensitive.length === 0) return false;
  const wanted = new Set(sensitive.map((it) => it.trim() || it));
  const telling = [...wanted].filter((it) => it.length >= TELLING_LENGTH);
  return textsOf(value).some((text) => wanted.has(text.trim()) || telling.some((it) => text.includes(it)));
}

function textsOf(value: Json | undefined): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(textsOf) : [];
}

/** A cloud may trim a text, or quote it as JSON or Python does, and its error is then put on one line. */
function formsOf(secret: string): string[] {
  const forms = [secret, secret.trim()].flatMap((text) => {
    const json = JSON.stringify(text).slice(1, -1);
    const ascii = json.replace(/[^ -~]/g, (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, '0')}`);
    const python = json.replaceAll('\\"', '"').replaceAll("'", "\\'");
    return [text, json, ascii, python];
  });
  return [...forms, ...forms.map((form) => form.replace(/[\p{Cc}\s]+/gu, ' ').trim())].filter(Boolean);
}

/** A long error is cut short, and may end in the start of a secret. */
function replaceCut(text: string, from: string, to: string): string {
  const start = from.slice(0, TELLING_LENGTH);
  for (let at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
    const end = text.indexOf('…', at + start.length);
    if (end < 0) break;
    if (from.startsWith(text.slice(at, end))) return text.slice(0, at) + to + text.slice(end);
  }
  return text;
}
