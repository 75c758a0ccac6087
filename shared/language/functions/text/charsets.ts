import { getOrAdd } from '../../../base/index.ts';
import { LanguageError } from '../../errors.ts';

interface Charset {
  /** Gives nothing if it lacks a character. */
  encode(text: string): Buffer | undefined;
  /** Gives U+FFFD for bytes that mean nothing. */
  decode(bytes: Buffer): string;
}

/** The upper halves of the code pages that Node lacks. */
const IBM437 =
  'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐' +
  '└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\xa0';
const IBM850 =
  'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐' +
  '└┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\xad±‗¾¶§÷¸°¨·¹³²■\xa0';

const UNDEFINED = '\ufffd';
/** Node fills an encoding's gaps with characters that are for control or for private use. */
const FILLER = /[\x80-\x9f\uf8c1-\uf8c8]/g;
/** Where Node's tables differ from the web's, which OpenTofu follows. */
const CORRECTIONS: Record<string, Record<number, string>> = {
  'koi8-u': { 174: 'ў', 190: 'Ў' },
  'windows-1253': { 170: UNDEFINED },
  'windows-1255': { 202: '\u05ba' },
};
/** Node's label for each of these is one of IANA's names. */
const OTHER_SINGLE_BYTE =
  /^(?:(windows-(?:874|125[0-8])|koi8-[ru]|mac|macintosh)|cs(windows)(874|125[0-8])|cs(koi8)([ru])|(?:ibm|cp|csibm|)(866))$/;
/** The parts of ISO 8859, by their other names. */
const ISO_PARTS: [number, RegExp][] = [
  [1, /^(l1|latin1|csisolatin1|iso-ir-100|ibm819|cp819|iso_8859-1(:1987)?)$/],
  [2, /^(l2|latin2|csisolatin2|iso-ir-101|iso_8859-2(:1987)?)$/],
  [3, /^(l3|latin3|csisolatin3|iso-ir-109|iso_8859-3(:1988)?)$/],
  [4, /^(l4|latin4|csisolatin4|iso-ir-110|iso_8859-4(:1988)?)$/],
  [5, /^((csisolatin)?cyrillic|iso-ir-144|iso_8859-5(:1988)?)$/],
  [6, /^((csisolatin)?arabic|iso-ir-127|ecma-114|asmo-708|iso_8859-6(:1987)?)$/],
  [7, /^((csisolatin)?greek|greek8|iso-ir-126|ecma-118|elot_928|iso_8859-7(:1987)?)$/],
  [8, /^((csisolatin)?hebrew|iso-ir-138|iso_8859-8(:1988)?)$/],
  [9, /^(l5|latin5|csisolatin5|iso-ir-148|iso_8859-9(:1989)?)$/],
  [10, /^(l6|latin6|csisolatin6|iso-ir-157|iso_8859-10:1992)$/],
  [13, /^csiso885913$/],
  [14, /^(l8|latin8|iso-celtic|csiso885914|iso-ir-199|iso_8859-14(:1998)?)$/],
  [15, /^(latin-9|csiso885915|iso_8859-15)$/],
];

/** So that `try` does not take one of these for a mistake, and go on with another value than OpenTofu has. */
const ONLY_IN_OPENTOFU =
  /jis|kanji|euc|2022-?jp|gb|936|big5|8859-?(16|[68]-?[ei])|(l|latin)10|^(ibm|cp|)0*(37|85[258]|86[0235]|1047|1140)$/;

const charsets = new Map<string, Charset>();

/** By a name from IANA's list, in any case. Node's labels are the web's, to which `latin1` is another encoding. */
export function charsetOf(written: string): Charset {
  const name = written.trim().toLowerCase();
  return getOrAdd(charsets, name, () => {
    const charset = unicodeCharset(name) ?? singleByteCharset(name);
    if (charset) return charset;
    throw new LanguageError(
      'The encoding must be UTF-8, UTF-16, UTF-16LE, UTF-16BE, US-ASCII, ISO-8859-1 to 15, windows-874, ' +
        'windows-1250 to 1258, KOI8-R, KOI8-U, macintosh, IBM437, IBM850 or IBM866',
      undefined,
      ONLY_IN_OPENTOFU.test(name) ? 'unsupported' : 'invalid',
    );
  });
}

function unicodeCharset(name: string): Charset | undefined {
  if (/^(utf-|csutf)8$/.test(name)) return { encode: (text) => Buffer.from(text), decode: (bytes) => bytes.toString() };
  const order = /^(?:utf-|csutf)16(le|be|)$/.exec(name)?.[1];
  if (order === undefined) return undefined;
  return {
    encode(text) {
      const bytes = Buffer.from(order ? text : `\ufeff${text}`, 'utf16le');
      return order === 'le' ? bytes : bytes.swap16();
    },
    decode(bytes) {
      const found = order || (bytes[0] === 0xff && bytes[1] === 0xfe ? 'le' : 'be');
      return new TextDecoder(`utf-16${found}`, { ignoreBOM: order !== '' }).decode(bytes);
    },
  };
}

function singleByteCharset(name: string): Charset | undefined {
  const upper = upperHalfOf(name);
  if (upper === undefined) return undefined;
  const characters = bytesFrom(0).toString('latin1') + upper;
  const codes = new Map([...characters].map((character, code) => [character, code]));
  codes.delete(UNDEFINED);
  return {
    encode(text) {
      const bytes = Buffer.alloc(text.length);
      for (let at = 0; at < text.length; at++) {
        const code = codes.get(text.charAt(at));
        if (code === undefined) return undefined;
        bytes[at] = code;
      }
      return bytes;
    },
    decode: (bytes) =>
      bytes.toString('latin1').replace(/[\x80-\xff]/g, (byte) => characters.charAt(byte.charCodeAt(0))),
  };
}

function upperHalfOf(name: string): string | undefined {
  if (/^(us|us-ascii|csascii|iso646-us|iso-ir-6|ansi_x3\.4-19(68|86)|iso_646\.irv:1991|(ibm|cp)367)$/.test(name)) {
    return UNDEFINED.repeat(128);
  }
  if (/^(ibm|cp|cspc8codepage|)437$/.test(name)) return IBM437;
  if (/^((ibm|cp|)850|cspc850multilingual)$/.test(name)) return IBM850;
  const part = ISO_PARTS.find(([number, others]) => name === `iso-8859-${number}` || others.test(name))?.[0];
  const latin1 = bytesFrom(128).toString('latin1');
  if (part === 1) return latin1;
  if (part === 9) return latin1.slice(0, 32) + decodedBy('windows-1254').slice(32);
  const label = part ? `iso-8859-${part}` : OTHER_SINGLE_BYTE.exec(name)?.slice(1).filter(Boolean).join('-');
  if (!label) return undefined;
  const characters = [...decodedBy(label).replace(FILLER, UNDEFINED)];
  return characters.map((character, index) => CORRECTIONS[label]?.[128 + index] ?? character).join('');
}

const bytesFrom = (first: number): Buffer => Buffer.from(Array.from({ length: 128 }, (_, index) => first + index));

/** Unless it streams, Node 20 reads windows-1252 as Latin-1. */
const decodedBy = (label: string): string => new TextDecoder(label).decode(bytesFrom(128), { stream: true });
