// Plain references are read without Terraform's language. It is loaded for the first manifest that needs more.

import type { Json } from '../../base/index.ts';
import type { DesiredResource, Manifest } from '../../engine/index.ts';
import type { Path } from './problems.ts';
import type { Reading } from './reading.ts';
import type { Scope } from './scope.ts';
import type { Interpolation } from './template.ts';

/** What a manifest's modules add to its stack. */
export type Called = Pick<Manifest, 'resources' | 'conditions' | 'checks' | 'deferred' | 'forget'>;

/** Evaluates the expressions of one manifest. All but `parse` report their mistakes, and then give `UNKNOWN`. */
export interface Evaluator {
  /** Gives the offset past its `}`. Throws a `Mistake`. */
  parse(interpolation: Interpolation): number;
  evaluate(interpolation: Interpolation, path: Path, scope: Scope): Json;
  /** Fills in what a plan has shown of the outputs that a `count`, `for_each` or `when` waits for. */
  settle(value: Json, path: Path, scope: Scope): Json;
  /** Adds all that a module holds to the scope's needs. Throws a `Mistake`. */
  dependOn(module: string, scope: Scope): void;
  /** Evaluates the locals and modules that nothing has asked for. `resources` are the manifest's own. */
  finish(resources: DesiredResource[], scope: Scope): Called;
}

export type Language = (reading: Reading) => Evaluator;

/** Ends a reading that was started without the language and turns out to need it. */
export const NEEDS_LANGUAGE = new Error('This needs the expression language, which is not loaded');

/** Runs `read` with no language, and once more with it if that was not enough. */
export async function withLanguage<T>(read: (language?: Language) => T): Promise<T> {
  try {
    return read();
  } catch (error) {
    if (error !== NEEDS_LANGUAGE) throw error;
    return read((await import('./expressions/evaluator.ts')).languageOfEvents);
  }
}
