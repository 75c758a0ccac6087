import { getOrAdd } from '../../base/index.ts';
import type { Source } from './source.ts';

export interface Line {
  /** From 1. */
  number: number;
  start: number;
  /** Before the line end. */
  end: number;
}

const STARTS = new WeakMap<Source, number[]>();

export function lineAt(source: Source, offset: number): Line {
  const starts = getOrAdd(STARTS, source, () => lineStarts(source.text));
  let low = 0;
  let high = starts.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return { number: low + 1, start: starts[low] ?? 0, end: (starts[low + 1] ?? source.text.length + 1) - 1 };
}

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1)) starts.push(end + 1);
  return starts;
}
