import type { Value } from './value.ts';

/** `any` is a type that is not known yet or, in a constraint, one that the value decides. */
export type Type =
  | { kind: 'string' | 'number' | 'bool' | 'any' }
  | { kind: 'list' | 'set' | 'map'; element: Type }
  | { kind: 'tuple'; elements: readonly Type[] }
  | {
      kind: 'object';
      attributes: ReadonlyMap<string, Type>;
      /** Only in a constraint: the attributes that may be left out, each with its default if it has one. */
      optional?: ReadonlyMap<string, Value | undefined>;
      /** Its names are the keys of a sensitive value. They outlive the mark, as in the type of an empty list. */
      sensitive?: true;
    };

export const STRING: Type = { kind: 'string' };
export const NUMBER: Type = { kind: 'number' };
export const BOOL: Type = { kind: 'bool' };
export const ANY: Type = { kind: 'any' };

export const listOf = (element: Type): Type => ({ kind: 'list', element });
export const setOf = (element: Type): Type => ({ kind: 'set', element });
export const mapOf = (element: Type): Type => ({ kind: 'map', element });
export const tupleOf = (elements: readonly Type[]): Type => ({ kind: 'tuple', elements });
export const objectOf = (attributes: Iterable<readonly [string, Type]>, isSensitive = false): Type => ({
  kind: 'object',
  attributes: new Map(attributes),
  ...(isSensitive && { sensitive: true }),
});
