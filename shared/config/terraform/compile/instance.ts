// The modules of a configuration: a node for each path of calls, and an instance for each set of keys along it.

import type { Condition } from '../../../engine/index.ts';
import type { Value } from '../../../language/values/value.ts';
import type { Address, Module, ModuleCall } from '../module/model.ts';
import type { ProviderSettings } from '../providers/provider.ts';

export type Key = string | number;

export interface ModuleNode {
  module: Module;
  /** Both are missing at the root. */
  call?: ModuleCall;
  parent?: ModuleNode;
  /** Such as `module.a.module.b.`, and empty at the root. */
  prefix: string;
  children: Map<string, ModuleNode>;
  instances: ModuleInstance[];
}

/** Stands among the needs of whatever must wait for a later round. */
export const DEFERRED = Symbol('deferred');

/** What a value's users take on: the name of a resource or group to wait for, or a condition to check first. */
export type Need = string | Condition | typeof DEFERRED;

export interface Evaluated {
  value: Value;
  needs: ReadonlySet<Need>;
}

/** One instance of a block. */
export interface Repeat {
  key?: Key;
  /** `count` or `each`. */
  variables: Record<string, Value>;
}

/** What `count`, `for_each` or `enabled` comes to. */
export interface Expansion {
  by: 'count' | 'for_each' | 'enabled' | 'nothing';
  /** If it is not known, there is one, which stands in for all so that the block can be checked. */
  repeats: Repeat[];
  isKnown: boolean;
  /** Those of the block as a whole: of its repetition, its `depends_on` and its module. */
  needs: ReadonlySet<Need>;
}

/** The instances of a `resource`, `data` or `module` block. */
export interface Instances<T> {
  expansion: Expansion;
  byKey: Map<Key | undefined, T>;
  /** What a reference to the whole block gives, and needs. Each is made once, when it is first asked for. */
  value(): Value;
  needs(): ReadonlySet<Need>;
}

export interface ResourceInstance {
  name: string;
  value(): Value;
}

export interface ModuleInstance {
  module: Module;
  node: ModuleNode;
  call?: ModuleCall;
  parent?: ModuleInstance;
  path: Address['modules'];
  /** Such as `module.a["x"].`, and empty at the root. */
  prefix: string;
  repeat: Repeat;
  /** It stands in for instances that are not known yet. */
  isStandIn: boolean;
  /** What everything in it needs. */
  needs: ReadonlySet<Need>;
  variables: Map<string, Evaluated>;
  locals: Map<string, Evaluated>;
  outputs: Map<string, Evaluated>;
  resources: Map<string, Instances<ResourceInstance>>;
  calls: Map<string, Instances<ModuleInstance>>;
  /** An instance has no settings if they are not known yet. */
  providers: Map<string, { settings: Map<Key | undefined, ProviderSettings | undefined>; needs: ReadonlySet<Need> }>;
}

/** Every node of the tree, each before its children. */
export function nodesOf(root: Module): ModuleNode[] {
  const nodes: ModuleNode[] = [{ module: root, prefix: '', children: new Map(), instances: [] }];
  for (const parent of nodes) {
    for (const call of parent.module.calls.values()) {
      if (!call.module) continue;
      const prefix = `${parent.prefix}module.${call.name}.`;
      const child: ModuleNode = { module: call.module, call, parent, prefix, children: new Map(), instances: [] };
      parent.children.set(call.name, child);
      nodes.push(child);
    }
  }
  return nodes;
}

export function addInstance(
  node: ModuleNode,
  particulars: Pick<ModuleInstance, 'parent' | 'path' | 'prefix' | 'repeat' | 'isStandIn' | 'needs'>,
): ModuleInstance {
  const instance: ModuleInstance = {
    ...particulars,
    module: node.module,
    node,
    call: node.call,
    variables: new Map(),
    locals: new Map(),
    outputs: new Map(),
    resources: new Map(),
    calls: new Map(),
    providers: new Map(),
  };
  node.instances.push(instance);
  return instance;
}
