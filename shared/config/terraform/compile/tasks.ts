// What there is to evaluate in one module, and what each part waits for.

import { cachePer, getOrAdd } from '../../../base/index.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import type { ModuleCall, Resource } from '../module/model.ts';
import { providerNamed } from '../providers/index.ts';
import { type Block, readBlock } from './block.ts';
import { expandCall } from './calls.ts';
import { COSTS, type Compilation } from './compilation.ts';
import { expressionsOf, pendingAmong } from './conditions.ts';
import { DEFERRED, type ModuleNode } from './instance.ts';
import { layoutOf, referencesOfLayout } from './layout.ts';
import { namesOneOutput, needsOf, union } from './needs.ts';
import type { Task } from './order.ts';
import { configureProvider, findProvider, providerReferenceOf, providerTypeOf } from './providers.ts';
import { boundBy, type Reference, ReferenceReader } from './references.ts';
import { expandBlock } from './resources.ts';
import type { Site } from './scope.ts';
import { evaluated, setOutput, setVariable, validateVariable } from './values.ts';

/** After a space, a task's name says which of a block's tasks it is. */
const UNCHECKED = ' (before validation)';
const WHOLE = ' (whole)';

/** A module may be called from thousands of places. */
const blocksOf = cachePer((_: Compilation) => new Map<Resource, Block>());

export function tasksOf(compilation: Compilation, node: ModuleNode): Task[] {
  const { diagnostics, world } = compilation;
  const { module, prefix, parent, call } = node;
  const own = prefix.slice(0, -1);
  const reader = new ReferenceReader(module, compilation);
  const tasks: Task[] = [];
  const add = (name: string, range: Range, after: string[], run: (site: Site) => void): void => {
    const runAll = (): void => {
      for (const instance of node.instances) {
        world.budget.step(COSTS.run + after.length);
        run({ compilation, instance });
      }
    };
    world.budget.step(COSTS.task + after.length * COSTS.reference);
    tasks.push({ name: prefix + name, range, after: [own, ...after], run: runAll });
  };
  const awaited = (references: Reference[], where = node): string[] =>
    references.map((reference) => taskFor(compilation, where, reference));

  for (const variable of module.variables.values()) {
    const name = `var.${variable.name}`;
    const input = call?.inputs.get(variable.name)?.value;
    const passed = parent && call ? new ReferenceReader(parent.module, compilation).read([input], boundBy(call)) : [];
    add(name + UNCHECKED, input?.range ?? variable.range, awaited(passed, parent), (site) =>
      setVariable(site, variable, passed),
    );
    // Two variables may each check themselves against the other.
    const references = reader.read(expressionsOf(variable.validations));
    const after = references.map((it) => taskFor(compilation, node, it) + (it.to === 'variable' ? UNCHECKED : ''));
    add(name, variable.range, [prefix + name + UNCHECKED, ...after], (site) =>
      validateVariable(site, variable, references),
    );
  }
  for (const [name, { value, range }] of module.locals) {
    const references = reader.read([value]);
    add(`local.${name}`, range, awaited(references), (site) =>
      site.instance.locals.set(name, evaluated(site, value, references)),
    );
  }
  for (const [name, provider] of module.providers) {
    const type = providerNamed(providerTypeOf(module, name));
    // Each block that uses another provider is refused, and with none Terraform does not read this either.
    if (!type) continue;
    const reading = { name: `provider ${provider.name}`, diagnostics, advice: (path: string[]) => type.advice(path) };
    const layout = layoutOf(provider.body, type.schema, provider.range, reading);
    const references = reader.read([provider.forEach]).concat(referencesOfLayout(layout, reader, boundBy(provider)));
    add(`provider.${name}`, provider.range, awaited(references), (site) =>
      configureProvider(site, [name, provider], type, layout, references),
    );
  }
  for (const entry of module.resources) {
    const block = getOrAdd(blocksOf(compilation), entry[1], () => readBlock(compilation, module, entry, reader));
    const { owner, reference } = findProvider(node, providerReferenceOf(block.resource));
    // The loader has told of this, unless a manifest calls the module.
    if (!owner && reference.name.includes('.') && diagnostics.count === 0)
      diagnostics.error(reference.range, `There is no provider block for ${quote(reference.name)}`);
    const provider = owner ? [`${owner.prefix}provider.${reference.name}`] : [];
    const after = [...awaited(block.shared.concat(block.references, block.provisioning.references)), ...provider];
    add(block.name, block.resource.range, after, (site) => expandBlock(site, block));
  }
  for (const [name, child] of node.children) {
    const childCall = child.call as ModuleCall;
    const { count, forEach, enabled, providers, dependsOn, range } = childCall;
    const keys = Array.from(providers?.values() ?? [], ({ key }) => key);
    const references = reader
      .read([count, forEach, enabled, ...dependsOn])
      .concat(reader.read(keys, boundBy(childCall)));
    add(`module.${name}`, range, awaited(references), (site) => expandCall(site, child, childCall, references));
  }
  for (const output of module.outputs.values()) {
    const references = reader.read([output.value, ...expressionsOf(output.preconditions), ...output.dependsOn]);
    add(`output.${output.name}`, output.range, awaited(references), (site) => setOutput(site, output, references));
  }
  for (const { name, assertions, range } of module.checks) {
    const references = reader.read(expressionsOf(assertions));
    add(`check.${name}`, range, awaited(references), (site) => {
      const pending = pendingAmong(site, assertions, (at, text) => diagnostics.warn(at, `check.${name}: ${text}`));
      const needs = union(compilation, [site.instance.needs, needsOf(site, references)]);
      if (!needs.has(DEFERRED)) compilation.checks.push(...pending);
    });
  }

  const parts = [
    ...module.resources.keys(),
    ...Array.from(module.outputs.keys(), (name) => `output.${name}`),
    ...Array.from(node.children.keys(), (name) => `module.${name}${WHOLE}`),
  ];
  tasks.push({ name: own + WHOLE, range: call?.range, after: [own, ...parts.map((it) => prefix + it)], run: () => {} });
  return tasks;
}

function taskFor({ diagnostics }: Compilation, { prefix, children }: ModuleNode, reference: Reference): string {
  const { to, name, member, range } = reference;
  if (to === 'resource') return prefix + name;
  if (to !== 'module') return `${prefix}${to === 'local' ? 'local' : 'var'}.${name}`;
  const output = children.get(name)?.module.outputs.get(member ?? '');
  if (output?.deprecated)
    diagnostics.warn(range, `The output ${quote(output.name)} is deprecated. ${output.deprecated}`);
  if (!namesOneOutput(reference)) return `${prefix}module.${name}${WHOLE}`;
  return `${prefix}module.${name}${output ? `.output.${member}` : ''}`;
}
