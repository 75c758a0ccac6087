import type { Input } from '../../base/index.ts';
import type { Expression } from '../syntax/ast.ts';
import type { BigFloat } from './number.ts';
import type { Type } from './types.ts';

/** A value never changes. What a `sensitive` one holds is sensitive too, without being marked itself. */
export type Value =
  StringValue | NumberValue | BoolValue | ListValue | TupleValue | MapValue | ObjectValue | NullValue | UnknownValue;

interface Marked {
  sensitive?: true;
}

export type StringValue = Marked & { kind: 'string'; value: string };
export type NumberValue = Marked & { kind: 'number'; value: BigFloat };
export type BoolValue = Marked & { kind: 'bool'; value: boolean };
/** A set's items are distinct, in Terraform's order, and unmarked: the set bears their mark. */
export type ListValue = Marked & { kind: 'list' | 'set'; element: Type; items: readonly Value[] };
export type TupleValue = Marked & { kind: 'tuple'; items: readonly Value[] };
/** Entries are in the order of their keys' UTF-8 bytes, in an object too. */
export type MapValue = Marked & { kind: 'map'; element: Type; entries: ReadonlyMap<string, Value> };
export type ObjectValue = Marked & { kind: 'object'; entries: ReadonlyMap<string, Value> };
export type NullValue = Marked & { kind: 'null'; type: Type };

/**
 * A value that waits for a resource. `residual` is what is left to evaluate once its inputs are known. Without one
 * nothing can give the value, as after a mistake, and whatever is made from it has none either.
 */
export type UnknownValue = Marked & { kind: 'unknown'; type: Type; residual?: Residual };

/** An expression in which all that was known has been evaluated. Its only variables are those of its own `for`s. */
export type Residual = Expression<ResidualNode>;

export type ResidualNode =
  /** It may hold unknown values, each with a residual. */
  | { type: 'value'; value: Value }
  | { type: 'input'; input: Input }
  | { type: 'convert'; of: Residual; to: Type }
  /** A mistake in a branch that may never be taken. */
  | { type: 'fail'; message: string };
