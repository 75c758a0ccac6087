// Go maps one character to one, with no regard to its neighbours, where JavaScript makes "SS" of "ß".

/** Newer versions of Unicode than OpenTofu's give these a capital. */
const WITHOUT_CAPITAL = /[\u019b\u0264\ua7d3\ua7d5]/;
const DIGRAPHS = 'ǅǈǋǲ';
const GEORGIAN = /[\u10d0-\u10ff]/;

export function lowerCase(text: string): string {
  return text.replace(/[A-Z]+|\P{ASCII}/gu, (found) => (found === 'İ' ? 'i' : found.toLowerCase()));
}

export function upperCase(text: string): string {
  return text.replace(/[a-z]+/g, (word) => word.toUpperCase()).replace(/\P{ASCII}/gu, capitalOf);
}

/** A word starts after white space, or after ASCII that is no letter, digit or underscore. */
export function titleCase(text: string): string {
  return text.replace(/(?<=^|\p{White_Space}|[^\w\P{ASCII}])./gsu, (first) => {
    if (GEORGIAN.test(first)) return first;
    return [...DIGRAPHS].find((digraph) => digraph.toLowerCase() === first.toLowerCase()) ?? capitalOf(first);
  });
}

function capitalOf(character: string): string {
  if (WITHOUT_CAPITAL.test(character)) return character;
  const capital = character.toUpperCase();
  if (capital.length === character.length) return capital;
  // Greek with an iota below has a capital of one character, too.
  const code = character.charCodeAt(0);
  if (/[ᾀ-ᾇᾐ-ᾗᾠ-ᾧ]/.test(character)) return String.fromCharCode(code + 8);
  return /[ᾳῃῳ]/.test(character) ? String.fromCharCode(code + 9) : character;
}
