// What the references and expressions in one place of a manifest can reach.

import { isExpression, type Json, type JsonObject } from '../../base/index.ts';
import type { Condition } from '../../engine/index.ts';
import type { Path } from './problems.ts';

/** What others may ask of a resource or a module. A member is missing where a mistake, already told, hides it. */
export interface Target {
  /** For people, such as `openstack.volume`. */
  what?: string;
  outputs?: string[];
  repeated: boolean;
  isCounted: boolean;
  hasWhen: boolean;
  /** Worked out when first asked for. Throws a `Mistake` if that leads back here. */
  shape(): Shape;
}

/** Which instances a block has. The only one of a block that is not repeated has the key `''`. */
export interface Shape {
  /** Missing after a mistake, and while the block is deferred. */
  keys?: Set<string>;
  /** Those whose `when` is false. They are not among the keys. */
  off: Set<string>;
  isDeferred: boolean;
}

export interface Instance {
  key?: string;
  index?: Json;
  each?: { key: Json; value: Json };
  /** Its `for_each` is written out, so no variable has a say in `each`. */
  isWritten?: boolean;
}

/** Stands among the needs of whatever must wait for a later round. */
export const DEFERRED = Symbol('deferred');

/** What a value's user takes on besides its references: a name to wait for, or a condition to check first. */
export type Need = string | Condition | typeof DEFERRED;

export interface Sections {
  /** Where the manifest is. */
  at: Path;
  locals: JsonObject;
  modules: ReadonlyMap<string, { fields: JsonObject; target: Target }>;
}

export interface Scope {
  vars: JsonObject;
  /** Filled in as variables are read. */
  usedVars: Set<string>;
  /** Filled in as values are read. */
  needs: Set<Need>;
  instance?: Instance;
  /** Missing when the stack's other resources are not known, and references to them are taken on trust. */
  targets?: ReadonlyMap<string, Target>;
  sections?: Sections;
  /** `values` are variables and the instance's own; `outputs` adds resources; `secrets` adds those too. */
  allows: 'values' | 'outputs' | 'secrets';
  /** Instances are being counted, so the keys of other blocks are taken on trust for now. */
  isCounting?: boolean;
  /** A reference to a resource that is off is null here, and no mistake. */
  takesOff?: boolean;
  /** The result goes back into the language, so what an expression gives is not stored yet. */
  isInterim?: boolean;
}

/** Stands for a value whose mistake has been told or that is deferred, so that no second mistake follows from it. */
export const UNKNOWN: Json = { $expr: [] };

export function isUnknown(value: unknown): boolean {
  return isExpression(value) && value.$expr.length === 0;
}

/** Stands for the instances of a block that are not known, so that its other mistakes are found too. */
export const ANY_INSTANCE: Instance = {
  index: UNKNOWN,
  each: { key: UNKNOWN, value: UNKNOWN },
  isWritten: true,
};

/** The scope of what belongs to no resource, as a local does. */
export function topOf({ vars, usedVars, targets, sections }: Scope): Scope {
  return { vars, usedVars, targets, sections, needs: new Set(), allows: 'outputs' };
}
