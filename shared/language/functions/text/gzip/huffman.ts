/** The shortest code with no word over `limit` bits, as a length for each symbol. Ties fall as they do in Go. */
export function codeLengths(counts: readonly number[], limit: number): number[] {
  const leaves = counts
    .flatMap((weight, symbol) => (weight > 0 ? [{ weight, symbol }] : []))
    .sort((a, b) => a.weight - b.weight);
  if (leaves.length <= 2) return counts.map((count) => Math.min(count, 1));

  // Package-merge: each row has the leaves, and the pairs of the row before it.
  const rows: { weight: number; symbol?: number }[][] = [leaves];
  while (rows.length < Math.min(limit, leaves.length - 1)) {
    const weights = (rows[0] ?? []).map(({ weight }) => weight);
    const pairs = weights.flatMap((weight, at) => (at % 2 ? [{ weight: weight + (weights[at - 1] ?? 0) }] : []));
    rows.unshift([...pairs, ...leaves].sort((a, b) => a.weight - b.weight));
  }
  const lengths = counts.map(() => 0);
  let wanted = 2 * leaves.length - 2;
  for (const row of rows) {
    const taken = row.slice(0, wanted);
    wanted = 0;
    for (const { symbol } of taken) {
      if (symbol === undefined) wanted += 2;
      else lengths[symbol] = (lengths[symbol] ?? 0) + 1;
    }
  }
  return lengths;
}

/** The canonical words of RFC 1951 for these lengths, reversed, since the stream starts at the lowest bit. */
export function codeWords(lengths: readonly number[]): number[] {
  const words = lengths.map(() => 0);
  let next = 0;
  for (let length = 1; length <= 15; length++, next *= 2) {
    for (let symbol = lengths.indexOf(length); symbol >= 0; symbol = lengths.indexOf(length, symbol + 1)) {
      let word = 0;
      for (let bit = 0; bit < length; bit++) word = (word << 1) | ((next >> bit) & 1);
      words[symbol] = word;
      next += 1;
    }
  }
  return words;
}
