import { LanguageError } from './errors.ts';

/** What evaluation may still cost. Work is charged before it is done, so that nothing too large is ever built. */
export class Budget {
  readonly #limits: { steps: number; bytes: number };
  #steps = 0;
  #bytes = 0;

  constructor(limits: { steps: number; bytes: number }) {
    this.#limits = limits;
  }

  /** A step is an expression that is evaluated, or an item that is made or looked at. */
  step(count = 1): void {
    this.#steps += count;
    if (this.#steps > this.#limits.steps) throw tooLarge(`takes more than ${this.#limits.steps} steps`);
  }

  /** For text that is made or read. */
  allocate(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > this.#limits.bytes) throw tooLarge(`makes more than ${this.#limits.bytes / 2 ** 20} MiB of text`);
  }
}

function tooLarge(what: string): LanguageError {
  return new LanguageError(`Evaluating this configuration ${what}`, undefined, 'too_large');
}

let current: Budget | undefined;

/** Runs `work`, which must not be asynchronous, and charges `budget` for every walk over a value or a type in it. */
export function charging<T>(budget: Budget, work: () => T): T {
  const outer = current;
  current = budget;
  try {
    return work();
  } finally {
    current = outer;
  }
}

/** Charges the evaluation in progress. Outside one, a walk is bounded by the limit on a value's size. */
export function spend(steps = 1): void {
  current?.step(steps);
}
