// Compiling and evaluating cannot wait for the service. So they run with what has been fetched, and again once all that
// they asked for is there.

import { canonical, ProviderError } from '../shared/base/index.ts';

/** Each run is shown all that the last one asked for, so only work that is not repeatable comes near this. */
const MOST_RUNS = 20;

export class Fetched<Question, Answer> {
  readonly #answers = new Map<string, Answer | undefined>();
  readonly #fetch: (questions: Question[]) => Promise<Answer[]>;
  #missing = new Map<string, Question>();

  /** `fetch` answers in the order of the questions. */
  constructor(fetch: (questions: Question[]) => Promise<Answer[]>) {
    this.#fetch = fetch;
  }

  /** Undefined in a run of `settle` that will be thrown away. */
  get(question: Question): Answer | undefined {
    const key = canonical(question);
    if (!this.#answers.has(key)) this.#missing.set(key, question);
    return this.#answers.get(key);
  }

  /** What `work` gives or throws once it lacks nothing. It may be run several times. */
  async settle<T>(work: () => T): Promise<T> {
    for (let run = 0; run < MOST_RUNS; run++) {
      const missing = new Map<string, Question>();
      this.#missing = missing;
      try {
        const result = work();
        if (missing.size === 0) return result;
      } catch (error) {
        if (missing.size === 0) throw error;
      }
      const keys = [...missing.keys()];
      const answers = await this.#fetch([...missing.values()]);
      for (const [at, key] of keys.entries()) this.#answers.set(key, answers[at]);
    }
    throw new ProviderError('not_converging', 'The configuration needs other values each time that it is evaluated');
  }
}
