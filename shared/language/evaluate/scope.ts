import type { World } from '../functions/builtin.ts';
import type { Range } from '../syntax/source.ts';
import type { Value } from '../values/value.ts';

/** An object that is resolved a step at a time, so that `local.a` does not need every other local. */
export interface Namespace {
  kind: 'namespace';
  /** Also for `["name"]`, unless there is an `index`. */
  attribute(name: string, range: Range): Value | Namespace;
  /** Only for a key that is known, not null and not sensitive. Any other is looked up in the whole. */
  index?(key: Value, range: Range): Value | Namespace;
  whole(range: Range): Value;
}

/** What it or a namespace throws is a mistake like any other, which `try` catches, unless it is an `UndeclaredError`. */
export type Scope = World & { lookup(name: string, range: Range): Value | Namespace };
