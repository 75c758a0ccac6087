import { didYouMean, getOrAdd } from '../../../base/index.ts';
import { BUILTIN } from './builtin/index.ts';
import { REMOTE_STATE, remoteState, type StateNames } from './builtin/remote-state.ts';
import type { Declaration, Provider } from './declaration.ts';
import { defineType } from './define.ts';
import { GOOGLE } from './google/index.ts';
import { OPENSTACK } from './openstack/index.ts';
import type { TerraformType } from './type.ts';

export { withNullForUnreadable } from './attributes.ts';

type Mode = 'managed' | 'data';

const PROVIDERS = new Map<string, Provider>([['openstack', OPENSTACK], ['google', GOOGLE], ...Object.entries(BUILTIN)]);

/** Providers that reach no cloud, and that are not built in. */
const HELPERS = ['archive', 'external', 'http'];

const NOUNS = { managed: 'resource type', data: 'data source' };

const built = new Map<Declaration, TerraformType>();

/** A type's name starts with its provider's. */
function split(name: string): [provider: string, rest: string] {
  const [provider = '', ...rest] = name.split('_');
  return [provider, rest.join('_')];
}

export function typeNamed(
  mode: Mode,
  name: string,
  states: StateNames = { env: {}, folder: '.' },
): TerraformType | undefined {
  if (mode === 'data' && name === REMOTE_STATE) return remoteState(states);
  const [provider, rest] = split(name);
  const declarations = PROVIDERS.get(provider)?.[mode] ?? {};
  const declared = Object.hasOwn(declarations, rest) ? declarations[rest] : undefined;
  return declared && getOrAdd(built, declared, () => defineType(declared));
}

export function typeNames(mode: Mode): string[] {
  const declared = [...PROVIDERS].flatMap(([name, it]) => Object.keys(it[mode]).map((rest) => `${name}_${rest}`));
  return mode === 'data' ? [...declared, REMOTE_STATE] : declared;
}

const allIn = (provider: Provider, mode: Mode): string[] => [
  ...Object.keys(provider[mode]),
  ...(provider.others?.[mode] ?? []),
];

/** For a name that `typeNamed` does not know. */
export function whyNoType(mode: Mode, name: string): string {
  const [prefix, rest] = split(name);
  const provider = PROVIDERS.get(prefix);
  const what = `${NOUNS[mode]} "${name}"`;
  if (HELPERS.includes(prefix)) return `Pawl does not have the ${what} of the ${prefix} provider yet`;
  if (!provider) {
    const own = [...PROVIDERS.keys()];
    const guess = didYouMean(prefix, own);
    return `The ${what} belongs to the provider "${prefix}"${guess}. Pawl runs no plugins, and has only the types of openstack and google, and of helpers such as random`;
  }
  if (provider.others?.[mode].includes(rest)) {
    const advice = mode === 'managed' ? provider.advice?.[rest] : undefined;
    return `Pawl has no kind for the ${what} yet${advice ? `. ${advice}` : ''}`;
  }
  const other = mode === 'data' ? 'managed' : 'data';
  if (provider.others && allIn(provider, other).includes(rest))
    return `There is no ${what}, only a ${NOUNS[other]} of that name`;
  const guess = didYouMean(rest, allIn(provider, mode)).replace('"', `"${prefix}_`);
  return provider.others ? `There is no ${what}${guess}` : `Pawl has no kind for the ${what}${guess}`;
}
