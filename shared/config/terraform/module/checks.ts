// What can be checked only once a module's caller, or the modules that it calls, are known.

import { cachePer, didYouMean, groupBy } from '../../../base/index.ts';
import { findCycles } from '../../manifest/cycles.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { addressOf, showAddress } from './address.ts';
import type { WrittenCall } from './call.ts';
import type { Definition } from './definition.ts';
import type { Address, Module, ProviderReference } from './model.ts';
import { resourceKey } from './resource.ts';

// A module may be called thousands of times, so what each call is checked against is worked out once.

const requiredVariables = cachePer(({ variables }: Definition): string[] =>
  [...variables.values()].filter((variable) => !variable.default).map(({ name }) => name),
);

const expectedAliases = cachePer(
  ({ requiredProviders, providers }: Definition): Set<string> =>
    new Set([...requiredProviders.values()].flatMap(({ aliases }) => aliases).filter((alias) => !providers.has(alias))),
);

/** All but those that the module's own provider blocks satisfy, by name, with those that have a key first. */
const openReferences = cachePer((module: Definition): Map<string, ProviderReference[]> => {
  const references = [
    ...[...module.resources.values(), ...module.imports].flatMap(({ provider }) => provider ?? []),
    ...[...module.calls.values()].flatMap(({ providers }) => [...(providers?.values() ?? [])]),
  ];
  const open = references.filter(({ name, key }) => {
    const own = module.providers.get(name);
    return own ? Boolean(own.forEach) !== Boolean(key) : name.includes('.');
  });
  const keyedFirst = open.sort((a, b) => Number(!a.key) - Number(!b.key));
  return groupBy(keyedFirst, ({ name }) => name);
});

export function checkCall(call: WrittenCall, parent: Definition, child: Definition, diagnostics: Diagnostics): void {
  if (!child.isWhole) return;
  const module = `The module ${quote(call.name)}`;
  for (const { name, range } of call.inputs.values()) {
    if (child.variables.has(name)) continue;
    diagnostics.error(range, `${module} has no variable ${quote(name)}${didYouMean(name, child.variables.keys())}`);
  }
  const missing = requiredVariables(child).filter((name) => !call.inputs.has(name));
  if (missing.length > 0 && parent.isWhole) {
    diagnostics.error(call.range, `${module} needs a value for ${missing.map(quote).join(', ')}`);
  }
  for (const [name, passed] of call.providers ?? []) {
    const [wanted, given] = [typeOf(child, name), typeOf(parent, passed.name)];
    if (configuredProviders(child).has(name)) {
      diagnostics.error(passed.range, `${module} configures the provider ${name} itself, so it cannot be given one`);
    } else if (wanted !== given) {
      diagnostics.error(passed.range, `${module} takes a provider of type ${wanted} as ${name}, and this is ${given}`);
    }
  }
  for (const alias of expectedAliases(child)) {
    if (call.providers?.has(alias)) continue;
    diagnostics.error(call.range, `${module} needs the provider ${alias}. Add providers = { ${alias} = … }`);
  }
}

/** `call` is undefined for the root module. */
export function checkProviderReferences(
  module: Definition,
  call: WrittenCall | undefined,
  diagnostics: Diagnostics,
): void {
  if (!module.isWhole) return;
  for (const [name, references] of openReferences(module)) {
    const own = module.providers.get(name);
    const isGiven = call && (expectedAliases(module).has(name) || call.providers?.has(name));
    for (const { key, range } of references) {
      if (!own && !isGiven) {
        const advice = call
          ? '. Pass it in the "providers" of the module block'
          : didYouMean(name, module.providers.keys());
        diagnostics.error(range, `There is no provider ${quote(name)}${advice}`);
      } else if (own?.forEach) diagnostics.error(range, `${name} has for_each, so add a key: ${name}[KEY]`);
      else if (key) diagnostics.error(range, `${name} has no for_each here, so it takes no key`);
      else break;
    }
  }
}

/** An empty provider block does not count: it is how old modules say that they expect to be given one. */
export const configuredProviders = cachePer((module: Definition): Set<string> => {
  const configured = [...module.providers].filter(([, { body }]) => {
    const { attributes, blocks } = body.content({});
    return attributes.length + blocks.length > 0;
  });
  return new Set(configured.map(([name]) => name));
});

/** That what is imported has a block, that what is removed has none, and that moves end somewhere. */
export function checkTargets(module: Module, diagnostics: Diagnostics): void {
  const moves = new Map(module.moved.map((move) => [showAddress(move.from), move]));
  for (const [first] of findCycles(Array.from(moves, ([name, { to }]) => ({ name, dependencies: [showAddress(to)] }))))
    diagnostics.error(moves.get(first ?? '')?.range, `The moves from ${first} go round in a circle`);
  for (const { to, provider } of module.imports) {
    const target = addressOf(to, () => undefined);
    const resource = target.resource && module.resources.get(resourceKey(target.resource));
    if (provider && resource && provider.name !== (resource.provider?.name ?? resource.type.replace(/_.*/s, '')))
      diagnostics.error(
        provider.range,
        'A resource is imported with the provider that its own block names. Set it there',
      );
    if (isDeclared(module, target) !== false) continue;
    diagnostics.error(to.range, `There is no resource block for ${showAddress(target)}. Write it before you import it`);
  }
  for (const { from, range } of module.removed) {
    if (!isDeclared(module, from)) continue;
    diagnostics.error(range, `${showAddress(from)} is still in the configuration. Delete its block, or this one`);
  }
}

/** Undefined if a module on the way could not be loaded. */
function isDeclared(from: Module, { modules, resource }: Address): boolean | undefined {
  let module: Module | undefined = from;
  for (const { name } of modules) {
    if (!module?.calls.has(name)) return module && false;
    module = module.calls.get(name)?.module;
  }
  return resource ? module?.resources.has(resourceKey(resource)) : true;
}

function typeOf(module: Definition, reference: string): string {
  const [name = ''] = reference.split('.');
  return module.requiredProviders.get(name)?.type ?? name;
}
