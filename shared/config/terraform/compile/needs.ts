// What must be ready before a value is used. Terraform waits for every instance of each block that an expression names.
// Where the expression picks its instances, Pawl waits only for those.

import { cachePer } from '../../../base/index.ts';
import { groupName } from '../../../engine/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { evaluate } from '../../../language/evaluate/evaluate.ts';
import { inputsOf } from '../../../language/evaluate/residual.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Value } from '../../../language/values/value.ts';
import { COSTS, type Compilation } from './compilation.ts';
import { DEFERRED, type Instances, type ModuleInstance, type Need } from './instance.ts';
import type { Reference } from './references.ts';
import { instanceAt, type Site, scopeOf } from './scope.ts';

/** `values` are what the expressions with these references came to. */
export function needsOf(site: Site, references: Reference[], values: Value[] = []): ReadonlySet<Need> {
  const { compilation, instance } = site;
  const read = resourcesReadBy(values);
  const groupsRead = new Set(read.map(groupName));
  const needsOfOne = (reference: Reference): Iterable<Need> | undefined => {
    const { to, name } = reference;
    if (to === 'variable') return instance.variables.get(name)?.needs;
    if (to === 'local') return instance.locals.get(name)?.needs;
    if (to === 'module') return needsOfCall(site, reference);
    const block = instance.resources.get(name);
    if (!block || block.needs().has(DEFERRED)) return block?.needs();
    const one = pickedBy(site, block, reference.key);
    if (one) return [one.name];
    // An id is never known in advance, so those that `element(a.*.id, i)` uses are among the inputs.
    return reference.member === 'id' && groupsRead.has(groupName(instance.prefix + name)) ? [] : block.needs();
  };
  return union(compilation, [read, ...references.map((reference) => needsOfOne(reference) ?? [DEFERRED as Need])]);
}

export function resourcesReadBy(values: Value[]): string[] {
  return values.flatMap(inputsOf).flatMap((input) => ('resource' in input ? input.resource : []));
}

const NONE: ReadonlySet<Need> = new Set();

/** Most values need what one other does, and then share its set. */
export function union({ world }: Compilation, all: Iterable<Need>[]): ReadonlySet<Need> {
  const parts = [...new Set(all)].filter((some) => !some[Symbol.iterator]().next().done);
  const [first = NONE] = parts;
  if (parts.length < 2 && first instanceof Set) return first;
  const needs = new Set<Need>();
  for (const some of parts) {
    for (const need of some) {
      world.budget.step(COSTS.need);
      needs.add(need);
    }
  }
  return needs;
}

function needsOfCall(site: Site, { name, key, member, rest }: Reference): Iterable<Need> | undefined {
  const call = site.instance.calls.get(name);
  if (!call?.expansion.isKnown) return undefined;
  const one = rest[0]?.type === 'splat' && !key ? undefined : (call.byKey.get(undefined) ?? pickedBy(site, call, key));
  // The rest of the module may not have been evaluated yet.
  if (namesOneOutput({ key, member, rest })) return one?.outputs.get(member ?? '')?.needs ?? call.expansion.needs;
  return one ? needsOfModule(site.compilation)(one) : call.needs();
}

/** Otherwise Terraform waits for all that the module holds, and projects rely on that without knowing. */
export function namesOneOutput({ key, member, rest }: Pick<Reference, 'key' | 'member' | 'rest'>): boolean {
  return member !== undefined && rest[0]?.type !== 'splat' && (!key || key.type === 'string' || key.type === 'number');
}

/** Undefined if the key cannot be told here, as when it comes from a `for`. */
function pickedBy<T>(site: Site, instances: Instances<T>, key: Expression | undefined): T | undefined {
  try {
    return key && instanceAt(instances, evaluate(key, scopeOf(site)));
  } catch (error) {
    if (error instanceof LanguageError && error.code !== 'too_large') return undefined;
    throw error;
  }
}

/** All that an instance of a module holds, less what the rest of it waits for anyway. */
export const needsOfModule = cachePer((compilation: Compilation) =>
  cachePer((instance: ModuleInstance): ReadonlySet<Need> => {
    const blocks = [...instance.resources.values(), ...instance.calls.values()];
    const outputs = Array.from(instance.outputs.values(), ({ needs }) => needs);
    const needs = new Set(union(compilation, [instance.needs, ...outputs, ...blocks.map((block) => block.needs())]));
    const implied = [...needs].flatMap((need) =>
      typeof need === 'string' ? (compilation.resources.get(need)?.desired.dependencies ?? []) : [],
    );
    compilation.world.budget.step(implied.length);
    for (const name of implied) needs.delete(name);
    return needs;
  }),
);
