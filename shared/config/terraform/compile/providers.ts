// Which `provider` block a resource goes by, and what that says.

import { tryConvert } from '../../../language/values/convert.ts';
import { isWhollyKnown } from '../../../language/values/inspect.ts';
import { STRING } from '../../../language/values/types.ts';
import { quote } from '../../manifest/problems.ts';
import { privately } from '../diagnostics.ts';
import { showKey } from '../module/address.ts';
import type { Module, ModuleCall, Provider, ProviderReference, Resource } from '../module/model.ts';
import type { ProviderSettings, ProviderType } from '../providers/provider.ts';
import { argumentsOf } from './arguments.ts';
import { expand, shapedValueAt, withKnownOutputs } from './expansion.ts';
import { DEFERRED, type Key, type Need } from './instance.ts';
import type { Layout } from './layout.ts';
import { needsOf } from './needs.ts';
import type { Reference } from './references.ts';
import { keyOf, type Site } from './scope.ts';

/** A node or an instance of a module. */
interface Called<T> {
  module: Module;
  call?: ModuleCall;
  parent?: T;
}

interface Found<T> {
  /** Where the block is. Missing if there is none, and the environment decides. */
  owner?: T;
  /** The last reference on the way, and the module whose call has it if that is not the resource's own. */
  reference: ProviderReference;
  passedTo?: T;
}

export function providerReferenceOf({ provider, type, range }: Resource): ProviderReference {
  return provider ?? { name: type.replace(/_.*/s, ''), range };
}

/** The last part of the provider's source, such as `openstack`, for a name such as `os.west`. */
export function providerTypeOf({ requiredProviders }: Module, name: string): string {
  const local = name.replace(/\..*/, '');
  return requiredProviders.get(local)?.type ?? local;
}

export function findProvider<T extends Called<T>>(start: T, wanted: ProviderReference): Found<T> {
  let found: Found<T> = { reference: wanted };
  for (let at: T | undefined = start; at; at = at.parent) {
    const { name } = found.reference;
    const passed = at.call?.providers?.get(name);
    if (passed) found = { reference: passed, passedTo: at };
    else if (at.module.providers.has(name)) return { ...found, owner: at };
    else if (name.includes('.')) break;
    else if (at.parent) found = { ...found, reference: { ...found.reference, name: nameIn(at.parent, at, name) } };
  }
  return found;
}

/** A parent may know the same provider by another name. */
function nameIn({ module }: Called<unknown>, child: Called<unknown>, name: string): string {
  const type = providerTypeOf(child.module, name);
  const names = [name, ...module.requiredProviders.keys(), type];
  return names.find((other) => providerTypeOf(module, other) === type) ?? name;
}

/** The settings for a resource's instance. Its needs hold `DEFERRED` while they are not known. */
export function providerFor(site: Site, resource: Resource): { settings?: ProviderSettings; needs: Iterable<Need> } {
  const { compilation, instance } = site;
  const { owner, reference, passedTo } = findProvider(instance, providerReferenceOf(resource));
  const configured = owner?.providers.get(reference.name);
  if (!configured) return { needs: [] };
  const { parent, repeat, isStandIn } = passedTo ?? {};
  const keySite = parent ? { compilation, instance: parent, repeat, isStandIn } : site;
  const picked = reference.key && shapedValueAt(keySite, reference.key);
  const key = keyOf(picked && tryConvert(picked, STRING));
  const isKnown = picked?.kind !== 'unknown' && !configured.needs.has(DEFERRED);
  if (isKnown && !configured.settings.has(key)) {
    const fault = picked ? 'has no instance with this key' : 'has for_each. Pick an instance with [KEY]';
    compilation.diagnostics.error(reference.range, `The provider ${quote(reference.name)} ${fault}`);
  }
  const settings = configured.settings.get(key);
  return { settings, needs: settings ? configured.needs : [DEFERRED] };
}

export function configureProvider(
  site: Site,
  [name, provider]: [string, Provider],
  type: ProviderType,
  layout: Layout,
  references: Reference[],
): void {
  const { compilation, instance } = site;
  const expansion = expand(site, provider, needsOf(site, references));
  const settings = new Map<Key | undefined, ProviderSettings | undefined>();
  for (const repeat of expansion.repeats) {
    const {
      config: written,
      isWhole,
      rangeOf,
    } = argumentsOf({ ...site, repeat, isStandIn: !expansion.isKnown }, layout);
    const config = withKnownOutputs(site, written, provider);
    const configured =
      config.kind === 'object' && isWhole && isWhollyKnown(config) && !instance.isStandIn
        ? type.configure(config, `${instance.prefix}${name}${showKey(repeat.key)}`, (path, message) =>
            compilation.diagnostics.error(privately(rangeOf(path)), message),
          )
        : undefined;
    settings.set(repeat.key, configured);
    Object.assign(compilation.env, configured?.env);
  }
  instance.providers.set(name, { settings, needs: expansion.needs });
}
