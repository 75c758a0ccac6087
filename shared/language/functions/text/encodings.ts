import { gunzipSync } from 'node:zlib';
import { cachePer, getOrAdd } from '../../../base/index.ts';
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { ANY } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import type { Builtin } from '../builtin.ts';
import { base64Argument, utf8Of } from './bytes.ts';
import { charsetOf } from './charsets.ts';
import { decodeCsv } from './csv.ts';
import { ofTexts, textToText, valueToText } from './define.ts';
import { gzip } from './gzip/gzip.ts';
import { decodeJson, encodeJson } from './json.ts';
import { decodeYaml } from './yaml-decode.ts';
import { encodeYaml } from './yaml-encode.ts';

const MOST_INFLATED = 16 * 2 ** 20;

export const ENCODING_FUNCTIONS: Record<string, Builtin> = {
  base64encode: textToText(['str'], ([text], { budget }) => toBase64(Buffer.from(text), budget)),
  base64decode: textToText(['str'], ([text]) => utf8Of(base64Argument(text))),
  base64gzip: textToText(['str'], ([text], { budget }) => toBase64(gzip(Buffer.from(text), budget), budget)),
  base64gunzip: textToText(['str'], ([text], { budget }) => utf8Of(gunzip(base64Argument(text), budget))),
  textencodebase64: textToText(['string', 'encoding'], ([text, name], { budget }) => {
    const bytes = charsetOf(name).encode(text);
    if (!bytes) throw new ArgumentError(0, 'This has a character that the encoding lacks');
    return toBase64(bytes, budget);
  }),
  textdecodebase64: textToText(['source', 'encoding'], ([source, name]) => {
    const text = charsetOf(name).decode(base64Argument(source));
    if (text.includes('\ufffd')) throw new ArgumentError(0, 'This has bytes that mean nothing in the encoding');
    return text;
  }),
  urlencode: textToText(['str'], ([text], { budget }) => {
    budget.allocate(3 * Buffer.byteLength(text));
    return encodeURIComponent(text)
      .replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`)
      .replaceAll('%20', '+');
  }),
  urldecode: textToText(['str'], ([text]) => {
    try {
      return decodeURIComponent(text.replaceAll('+', ' '));
    } catch {
      throw new ArgumentError(0, 'Each % must be followed by two hexadecimal digits, and these must spell UTF-8');
    }
  }),
  csvdecode: decoder('str', decodeCsv),
  jsondecode: decoder('str', decodeJson),
  yamldecode: decoder('src', decodeYaml),
  jsonencode: valueToText({ name: 'val', takesNull: true }, encodeJson),
  yamlencode: valueToText({ name: 'value', takesNull: true }, encodeYaml),
};

/** A project often decodes one file for each of many resources, so a text is decoded once in an evaluation. */
function decoder(name: string, decode: (text: string, budget: Budget) => Value): Builtin {
  const decodedIn = cachePer((_: Budget) => new Map<string, Value>());
  return ofTexts([name], ANY, ([text], { budget }) => getOrAdd(decodedIn(budget), text, () => decode(text, budget)));
}

function toBase64(bytes: Buffer, budget: Budget): string {
  budget.allocate(Math.ceil((bytes.length * 4) / 3));
  return bytes.toString('base64');
}

function gunzip(bytes: Buffer, budget: Budget): Buffer {
  let inflated: Buffer;
  try {
    inflated = gunzipSync(bytes, { maxOutputLength: MOST_INFLATED });
  } catch (error) {
    if (error instanceof RangeError) {
      throw new LanguageError(`This inflates to more than ${MOST_INFLATED / 2 ** 20} MiB`, undefined, 'too_large');
    }
    // A failure may have cost as much as deflate's best ratio allows, and `try` can repeat it.
    budget.allocate(Math.min(bytes.length * 1032, MOST_INFLATED));
    throw new ArgumentError(0, 'What this holds is not in the gzip format');
  }
  budget.allocate(inflated.length);
  return inflated;
}
