/** Bytes to copy from `distance` back, or one literal byte if that is 0. */
export interface Token {
  start: number;
  length: number;
  distance: number;
}

// Each of these numbers decides the output, and is that of Go's default level.
const WINDOW = 32_768;
const SHORTEST = 4;
const LONGEST = 258;
/** The shortest match is not worth its bits from further back. */
const NEAR = 4096;
/** A match of this length ends the search. */
const LONG_ENOUGH = 128;
/** From this length on, a match is taken with no look at the next byte's. */
const TAKEN_AT_ONCE = 16;
const CANDIDATES = 128;
const HASH_BITS = 17;
const HASH_FACTOR = 0x1e35a7bd;

/** Cuts data into literals and matches. `charge` is told how many candidates each search looked at. */
export function* tokensOf(data: Buffer, charge: (candidates: number) => void): Generator<Token> {
  const earlier = chainsOf(data);
  const search = (start: number): Token => longestMatch(data, earlier, start, charge);
  let token = search(0);
  while (token.start < data.length) {
    const { start, length, distance } = token;
    const mayDefer = distance > 0 && length < TAKEN_AT_ONCE && start + 1 + length < data.length;
    const next = mayDefer ? search(start + 1) : token;
    yield next.length > length ? literalAt(start) : token;
    token = next.length > length ? next : search(start + length);
  }
}

const literalAt = (start: number): Token => ({ start, length: 1, distance: 0 });

/** For each place, the last one before it whose four bytes have the same hash, or -1. */
function chainsOf(data: Buffer): Int32Array {
  const last = new Int32Array(2 ** HASH_BITS).fill(-1);
  const earlier = new Int32Array(data.length).fill(-1);
  for (let at = 0; at + SHORTEST <= data.length; at++) {
    const hash = Math.imul(data.readInt32BE(at), HASH_FACTOR) >>> (32 - HASH_BITS);
    earlier[at] = last[hash] ?? -1;
    last[hash] = at;
  }
  return earlier;
}

function longestMatch(data: Buffer, earlier: Int32Array, start: number, charge: (count: number) => void): Token {
  const most = Math.min(LONGEST, data.length - start);
  const oldest = Math.max(start - WINDOW, forgottenAt(start, data.length));
  let best = literalAt(start);
  let tried = 0;
  for (let from = earlier[start] ?? -1; from >= oldest && tried < CANDIDATES; from = earlier[from] ?? -1) {
    tried += 1;
    if (data[from + best.length] !== data[start + best.length]) continue;
    let length = 0;
    while (length < most && data[from + length] === data[start + length]) length += 1;
    if (length <= best.length || length < (start - from > NEAR ? SHORTEST + 1 : SHORTEST)) continue;
    best = { start, length, distance: start - from };
    if (length >= Math.min(LONG_ENOUGH, most)) break;
  }
  charge(tried);
  return best;
}

/** Go holds two windows of data, and drops the first just before it would run out. This is how much has gone. */
function forgottenAt(start: number, size: number): number {
  const needed = Math.min(start + SHORTEST + LONGEST, size);
  return Math.max(0, Math.ceil(needed / WINDOW) - 2) * WINDOW;
}
