import { parseNumber } from '../../values/decimal.ts';
import { bool, nullOf, number, string } from '../../values/make.ts';
import { ANY } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import { fromBase64 } from './bytes.ts';

const TAGS = ['', 'str', 'bool', 'int', 'float', 'null', 'timestamp', 'binary'];
const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NULL = /^(|~|null|Null|NULL)$/;
const NUMBER = /^([-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|0o[0-7]+|0x[\da-fA-F]+)$/;
const TIMESTAMP = /^(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(?:[.,]\d+)?(Z|[-+]\d\d:\d\d)?)?$/;

/**
 * What OpenTofu makes of a scalar: YAML 1.1's booleans and timestamps, with 1.2's numbers. `tag` is a standard one
 * without its prefix, or empty. A string is what is wrong.
 */
export function scalarOf(text: string, tag: string, isQuoted: boolean): Value | string {
  if (!TAGS.includes(tag)) return 'a value has a tag that is not supported';
  if (tag === 'str') return string(text);
  // The look of a value counts for more than its tag.
  if (tag !== 'binary' && /^([-+.\d~yYnNtTfFoO]|$)/.test(text)) {
    const value = isQuoted ? string(text) : byLook(text, tag);
    if (value) return value;
  }
  if (tag === '') return string(text);
  if (tag === 'null') return nullOf(ANY);
  if (tag === 'binary' && fromBase64(text)) return string(text);
  const value = tag === 'int' || tag === 'float' ? numberOf(text.replaceAll('_', '')) : undefined;
  return value ?? `a value does not fit its tag, !!${tag}`;
}

function byLook(text: string, tag: string): Value | string | undefined {
  if (TRUE.test(text) || FALSE.test(text)) return bool(TRUE.test(text));
  if (NULL.test(text)) return nullOf(ANY);
  if (/^[-+]?\.(inf|Inf|INF)$/.test(text)) return numberOf(text.replace(/\..*/, 'Inf'));
  if (tag === '' && /^\.(nan|NaN|NAN)$/.test(text)) return 'NaN is not a number that the language has';
  if (text.startsWith('.')) return numberOf(text);
  if (NUMBER.test(text)) return numberOf(text) ?? 'a number is out of range';
  return tag === '' || tag === 'timestamp' ? timestampOf(text) : undefined;
}

function numberOf(text: string): Value | undefined {
  const [, sign, prefixed] = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+)$/i.exec(text) ?? [];
  if (prefixed && BigInt(prefixed) >= (sign ? 2n ** 63n + (sign === '-' ? 1n : 0n) : 2n ** 64n)) return undefined;
  const value = parseNumber(prefixed ? String(BigInt(prefixed) * (sign === '-' ? -1n : 1n)) : text);
  return value && number(value);
}

/** As RFC 3339, in whole seconds. */
function timestampOf(text: string): Value | undefined {
  const match = TIMESTAMP.exec(text);
  if (!match) return undefined;
  const [, year, month, day, separator = ' ', hour, minute, second, zone] = match;
  if (separator.startsWith(' ') === (zone !== undefined)) return undefined;
  const two = (digits: string | number = 0): string => String(digits).padStart(2, '0');
  const clock = `${year}-${two(month)}-${two(day)}T${two(hour)}:${two(minute)}:${two(second)}`;
  if (!new Date(`${clock}Z`).toJSON()?.startsWith(clock)) return undefined;
  const [hours = 0, minutes = 0] = zone?.match(/\d+/g)?.map(Number) ?? [];
  if (hours > 24 || minutes > 60) return undefined;
  const offset = hours * 60 + minutes;
  return string(clock + (offset ? `${zone?.[0]}${two(Math.floor(offset / 60))}:${two(offset % 60)}` : 'Z'));
}
