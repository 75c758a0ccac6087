// A module as it is written, with its override files merged in. Nothing is evaluated but what must be constant.

import type { Attribute, Body, Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { Type } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';

export interface Module {
  /** The value of `path.module`: relative to the root module, which has `.`. */
  path: string;
  /** False if one of its files could not be read, which has been reported. What seems missing may be in there. */
  isWhole?: boolean;
  variables: Map<string, Variable>;
  locals: Map<string, Attribute>;
  outputs: Map<string, Output>;
  /** By `TYPE.NAME` or `data.TYPE.NAME`, those inside `check` blocks too. */
  resources: Map<string, Resource>;
  calls: Map<string, ModuleCall>;
  /** By `NAME` or `NAME.ALIAS`. */
  providers: Map<string, Provider>;
  /** By local name: the type in each entry of `required_providers`, which is the last part of its source. */
  requiredProviders: Map<string, { type: string; range: Range }>;
  moved: Moved[];
  imports: Import[];
  removed: Removed[];
  checks: Check[];
  /** A `backend` or `cloud` block, which says that Terraform keeps a state for this folder. */
  backend?: { type: string; range: Range };
}

export interface Condition {
  condition: Expression;
  message: Expression;
}

export interface Variable {
  name: string;
  /** Left out, any value is taken, and text from `-var` or the environment is not parsed. */
  type?: Type;
  /** Converted to the type. */
  default?: Value;
  description?: string;
  /** Also for one that is `ephemeral`. */
  sensitive: boolean;
  nullable: boolean;
  deprecated?: string;
  validations: Condition[];
  range: Range;
}

export interface Output {
  name: string;
  value: Expression;
  description?: string;
  sensitive: boolean;
  deprecated?: string;
  dependsOn: Expression[];
  preconditions: Condition[];
  range: Range;
}

/** At most one of the three is there. `enabled` is written in `lifecycle`. */
export interface Repetition {
  count?: Expression;
  forEach?: Expression;
  enabled?: Expression;
}

/** Such as `openstack.west`, or `openstack.by_region[each.key]`. */
export interface ProviderReference {
  /** A key of `Module.providers`. */
  name: string;
  key?: Expression;
  range: Range;
}

export interface Resource extends Repetition {
  mode: 'managed' | 'data';
  type: string;
  name: string;
  /** Its arguments and its `timeouts`, without the meta-arguments. */
  body: Body;
  provider?: ProviderReference;
  dependsOn: Expression[];
  createBeforeDestroy?: boolean;
  preventDestroy?: Expression;
  ignoreChanges: 'all' | { path: (string | number)[]; range: Range }[];
  replaceTriggeredBy: Expression[];
  preconditions: Condition[];
  postconditions: Condition[];
  /** Of each `provisioner` block. */
  provisioners: { type: string; body: Body; range: Range }[];
  connection?: Body;
  /** The name of the `check` block that it is in. */
  check?: string;
  range: Range;
}

export interface ModuleCall extends Repetition {
  name: string;
  /** Missing if it could not be loaded, which has been reported. Calls of one folder share one. */
  module?: Module;
  inputs: Map<string, Attribute>;
  /** By the child's name for each. Left out, the child has its parent's default providers. */
  providers?: Map<string, ProviderReference>;
  dependsOn: Expression[];
  range: Range;
}

export interface Provider {
  name: string;
  alias?: string;
  forEach?: Expression;
  /** Without `alias`, `for_each` and `version`. */
  body: Body;
  range: Range;
}

/** A path from a module to a module call or a resource, such as `module.a["x"].TYPE.NAME[0]`. */
export interface Address {
  modules: { name: string; key?: string | number }[];
  /** Missing in the address of a module. */
  resource?: { mode: Resource['mode']; type: string; name: string; key?: string | number };
}

export interface Moved {
  from: Address;
  to: Address;
  range: Range;
}

export interface Import {
  /** An address, whose keys may be expressions. */
  to: Expression;
  id: Expression;
  forEach?: Expression;
  provider?: ProviderReference;
  range: Range;
}

export interface Removed {
  from: Address;
  destroy: boolean;
  range: Range;
}

export interface Check {
  name: string;
  assertions: Condition[];
  range: Range;
}
