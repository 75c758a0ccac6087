import type { Builtin } from './builtin.ts';
import { COLLECTION_FUNCTIONS } from './collection-functions.ts';
import { TEXT_FUNCTIONS } from './text-functions.ts';

/** All but `try` and `can`, which take expressions and so belong to the evaluator. It has no inherited keys. */
export const FUNCTIONS: Readonly<Record<string, Builtin>> = Object.assign(
  Object.create(null),
  COLLECTION_FUNCTIONS,
  TEXT_FUNCTIONS,
);
