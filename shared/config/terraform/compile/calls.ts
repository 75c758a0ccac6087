import { lazily } from '../../../base/index.ts';
import type { Value } from '../../../language/values/value.ts';
import { showKey } from '../module/address.ts';
import type { ModuleCall } from '../module/model.ts';
import { COMPILE_LIMITS } from './compilation.ts';
import { collected, expand } from './expansion.ts';
import { addInstance, type Key, type ModuleInstance, type ModuleNode } from './instance.ts';
import { needsOf, needsOfModule, union } from './needs.ts';
import type { Reference } from './references.ts';
import { hasAllOutputs, moduleValue, type Site } from './scope.ts';

/** Makes the instances of one `module` block. `references` are those of its repetition and its `depends_on`. */
export function expandCall(site: Site, node: ModuleNode, call: ModuleCall, references: Reference[]): void {
  const { compilation, instance: parent } = site;
  const expansion = expand(site, call, needsOf(site, references));
  const address = `${parent.prefix}module.${call.name}`;
  if (!expansion.isKnown && !parent.isStandIn) compilation.deferred.push(address);
  compilation.moduleInstances += expansion.repeats.length;
  if (compilation.moduleInstances > COMPILE_LIMITS.moduleInstances) {
    const most = COMPILE_LIMITS.moduleInstances;
    compilation.diagnostics.stop(call.range, `A configuration has at most ${most} instances of modules`);
  }
  const byKey = new Map<Key | undefined, ModuleInstance>();
  for (const repeat of expansion.repeats) {
    const path = [...parent.path, { name: call.name, key: repeat.key }];
    const prefix = `${address}${showKey(repeat.key)}.`;
    const isStandIn = parent.isStandIn || !expansion.isKnown;
    byKey.set(repeat.key, addInstance(node, { parent, path, prefix, repeat, isStandIn, needs: expansion.needs }));
  }
  const value = (): Value => {
    compilation.world.budget.step(byKey.size);
    return collected(
      expansion,
      Array.from(byKey, ([key, instance]) => [key, moduleValue(instance)]),
    );
  };
  const [finalValue, last] = [lazily(value), [...byKey.values()].at(-1)];
  parent.calls.set(call.name, {
    expansion,
    byKey,
    value: () => (!last || hasAllOutputs(last) ? finalValue() : value()),
    needs: lazily(() =>
      union(compilation, [expansion.needs, ...Array.from(byKey.values(), needsOfModule(compilation))]),
    ),
  });
}
