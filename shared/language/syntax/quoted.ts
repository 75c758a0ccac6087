import type { Locate } from './scanner.ts';
import type { Range } from './source.ts';

/** Finds the places of the content of the string at `range`, in either syntax. An escape is longer than what it gives. */
export function locateWithin(range: Range): Locate {
  const { source } = range;
  const written = source.text.slice(range.start, range.end);
  if (!written.startsWith('"')) return () => range;
  const offsets = written.includes('\\') ? offsetsIn(written) : undefined;
  const last = written.length - 1;
  const place = (offset: number): number =>
    range.start + Math.min(last, offsets ? (offsets[offset] ?? last) : offset + 1);
  return (start, end) => ({ source, start: place(start), end: place(end) });
}

function offsetsIn(written: string): number[] {
  const offsets: number[] = [];
  for (let offset = 1; offset < written.length; ) {
    offsets.push(offset);
    const letter = written[offset] === '\\' ? written[offset + 1] : undefined;
    if (letter === 'U' && !written.startsWith('0000', offset + 2)) offsets.push(offset);
    offset += letter === undefined ? 1 : letter === 'u' ? 6 : letter === 'U' ? 10 : 2;
  }
  return offsets;
}
