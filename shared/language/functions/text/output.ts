import type { Budget } from '../../budget.ts';

/** Text that is built piece by piece, each paid for as it is added. */
export class Output {
  readonly budget: Budget;
  readonly #pieces: string[] = [];

  constructor(budget: Budget) {
    this.budget = budget;
  }

  write(text: string): void {
    this.budget.step();
    this.budget.allocate(text.length);
    this.#pieces.push(text);
  }

  /** Nothing, for a count below 1. */
  repeat(character: string, count: number): void {
    if (count < 1) return;
    this.budget.allocate(count);
    this.#pieces.push(character.repeat(count));
  }

  text(): string {
    return this.#pieces.join('');
  }
}
