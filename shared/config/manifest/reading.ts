import type { Kind } from '../../sdk/index.ts';
import { Chain } from './chain.ts';
import { Expander } from './expand.ts';
import { type Evaluator, type Language, NEEDS_LANGUAGE } from './language.ts';
import type { Problems } from './problems.ts';

export type Kinds = ReadonlyMap<string, Kind>;

export interface ReadingOptions {
  language?: Language;
  /** What `timestamp()` gives, in milliseconds, and what `uuid()` is made from. */
  request?: { now: number; seed: string };
  /** The `pawl` command reads it, and so can read files, call modules and go in rounds. */
  isCommand?: boolean;
}

/** What every part of reading one manifest or event shares. */
export interface Reading extends ReadingOptions {
  kinds: Kinds;
  problems: Problems;
  expander: Expander;
  chain: Chain;
  usedVars: Set<string>;
  /** Throws `NEEDS_LANGUAGE` if the reading has no language. */
  evaluator(): Evaluator;
  /** Whether anything has needed the evaluator. */
  isEvaluated(): boolean;
}

export function startReading(kinds: Kinds, problems: Problems, options: ReadingOptions = {}): Reading {
  let made: Evaluator | undefined;
  const evaluator = (): Evaluator => {
    if (!options.language) throw NEEDS_LANGUAGE;
    made ??= options.language(reading);
    return made;
  };
  const reading: Reading = {
    ...options,
    kinds,
    problems,
    expander: new Expander(problems, evaluator),
    chain: new Chain(problems),
    usedVars: new Set(),
    evaluator,
    isEvaluated: () => made !== undefined,
  };
  return reading;
}
