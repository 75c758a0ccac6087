import { NOWHERE } from '../nowhere.ts';
import type { Residual } from './value.ts';

/** Recorded when a mark is put on. What was recorded before it may hold a sensitive value that bears none. */
export const MARKING: Residual = { type: 'variable', name: '#marking', range: NOWHERE };

let current: Residual[] | undefined;

/** Runs `work`, and adds to `residuals` that of each unknown value that it makes. `try` asks what may still fail. */
export function recording<T>(residuals: Residual[] | undefined, work: () => T): T {
  const outer = current;
  current = residuals;
  try {
    return work();
  } finally {
    current = outer;
  }
}

export function record(residual: Residual): void {
  current?.push(residual);
}
