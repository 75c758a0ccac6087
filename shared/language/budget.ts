import { LanguageError } from './errors.ts';

interface Limits {
  steps: number;
  bytes: number;
  /** For where there are so many steps that what they make would not fit in memory. */
  items?: number;
}

/** A collection by itself takes the memory of so many items. */
const COLLECTION = 5;

/** What evaluation may still cost. Work is charged before it is done, so that nothing too large is ever built. */
export class Budget {
  readonly #limits: Limits;
  #steps = 0;
  #bytes = 0;
  #items = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  /** A step is an expression that is evaluated, or an item that is made or looked at. */
  step(count = 1): void {
    this.#steps += count;
    if (this.#steps > this.#limits.steps) throw tooLarge(`takes more than ${this.#limits.steps} steps`);
  }

  /** For a collection that has been made. */
  collect(items: number): void {
    this.#items += COLLECTION + items;
    const most = this.#limits.items ?? Number.POSITIVE_INFINITY;
    if (this.#items > most) throw tooLarge(`makes lists and maps of more than ${most} items in all`);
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

export function spendOnCollection(items: number): void {
  current?.collect(items);
}
