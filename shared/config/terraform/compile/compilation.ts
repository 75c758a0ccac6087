// What the parts of one compilation share.

import type { Input, Json } from '../../../base/index.ts';
import type { Condition, DesiredResource } from '../../../engine/index.ts';
import type { World } from '../../../language/functions/builtin.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import type { Kinds } from '../../manifest/reading.ts';
import type { Diagnostics } from '../diagnostics.ts';
import type { Address, Resource } from '../module/model.ts';
import type { StateNames } from '../resource-types/builtin/remote-state.ts';
import type { Path, TerraformType } from '../resource-types/type.ts';
import type { RootValue } from '../variables/values.ts';
import type { LocalWork } from './local-work.ts';

export interface CompileOptions {
  stack: string;
  kinds: Kinds;
  diagnostics: Diagnostics;
  /** Keep it the same while one command compiles again, so that `timestamp()` and `uuid()` stay the same. */
  world: Omit<World, 'budget'>;
  variables: ReadonlyMap<string, RootValue>;
  workspace: string;
  /** The value of `path.cwd`. */
  cwd: string;
  seal(value: Json): string;
  /** An output that a plan has shown. It is asked for only where the number or the place of resources depends on it. */
  known?(input: Input): Value | undefined;
  /** A variable with no value is unknown, and no mistake. */
  onlyValidates?: boolean;
  skipsProvisioners?: boolean;
  /** For `terraform_remote_state`. */
  states?: StateNames;
  /** By default, the types that Pawl has kinds for. */
  typeNamed?(mode: Resource['mode'], name: string): TerraformType | undefined;
}

/** One instance of a `resource` or `data` block. */
export interface CompiledResource {
  address: Address;
  desired: DesiredResource;
  type: TerraformType;
  /** Its arguments, in the provider's terms. It may hold sensitive values in clear. */
  config: ObjectValue;
  /** Where an argument is written, or else the nearest block around it. */
  rangeOf(argument: Path): Range;
  /** It waits for a later round, and is only checked in this one. */
  isDeferred: boolean;
  /** It stands for instances that are not known yet, so there may be none of its name. */
  isStandIn: boolean;
}

export interface Compilation extends CompileOptions {
  world: World;
  typeNamed: NonNullable<CompileOptions['typeNamed']>;
  /** By name. */
  resources: Map<string, CompiledResource>;
  moduleInstances: number;
  /** How many all resources have together. */
  dependencies: number;
  /** The addresses of the blocks that wait for a later round. */
  deferred: string[];
  /** Those with a reference that has been reported. Evaluating one would tell of that again. */
  mistaken: Set<Expression>;
  conditions: Condition[];
  checks: Condition[];
  /** What the `provider` blocks add to the command's environment. */
  env: Record<string, string>;
  local: LocalWork;
}

/** Stated limits on evaluating one configuration. */
export const COMPILE_LIMITS = {
  steps: 20_000_000,
  bytes: 256 * 2 ** 20,
  items: 4_000_000,
  moduleInstances: 10_000,
  /** Of one type in one block. */
  nestedBlocks: 10_000,
} as const;

/** The steps that each of these is charged, by the memory that it keeps, so that the limit on steps bounds that too. */
export const COSTS = { task: 100, run: 32, reference: 16, need: 4, nestedBlock: 160, storedValue: 16 } as const;
