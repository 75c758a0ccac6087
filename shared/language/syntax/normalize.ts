const BEYOND_LATIN = /[\u0300-\uffff]/;
const MANY_MARKS = /(?:(?!\u034f)\p{M}){30}(?=(?!\u034f)\p{M})/gu;

/**
 * Unicode's form NFC, in which the language keeps all text. Sorting a run of combining marks takes quadratic time, so
 * a joiner goes after every 30, as in Unicode's stream-safe format and in OpenTofu.
 */
export function normalized(text: string): string {
  return BEYOND_LATIN.test(text) ? text.replace(MANY_MARKS, '$&\u034f').normalize() : text;
}
