// Go maps one character to one, with no regard to its neighbours, where JavaScript makes "SS" of "ß".

/** These have another case only since Unicode 16, and OpenTofu has 15. */
const NEWER =
  /[\u019b\u0264\u1c89\u1c8a\ua7cb-\ua7cf\ua7d2-\ua7d5\ua7da-\ua7dc\u{10d50}-\u{10d85}\u{16ea0}-\u{16ed3}]/u;
const DIGRAPHS = 'ǅǈǋǲ';
const GEORGIAN = /[\u10d0-\u10ff]/;

export function lowerCase(text: string): string {
  return text.replace(/[A-Z]+|\P{ASCII}/gu, (found) =>
    found === 'İ' ? 'i' : NEWER.test(found) ? found : found.toLowerCase(),
  );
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
  if (NEWER.test(character)) return character;
  const capital = character.toUpperCase();
  if (capital.length === character.length) return capital;
  // Greek with an iota below has a capital of one character, too.
  const code = character.charCodeAt(0);
  if (/[ᾀ-ᾇᾐ-ᾗᾠ-ᾧ]/.test(character)) return String.fromCharCode(code + 8);
  return /[ᾳῃῳ]/.test(character) ? String.fromCharCode(code + 9) : character;
}
