import { BUILTIN as BUILTIN_TYPES } from '../resource-types/builtin/index.ts';
import { BUILTIN } from './builtin.ts';
import { GOOGLE } from './google.ts';
import { OPENSTACK } from './openstack.ts';
import type { ProviderType } from './provider.ts';

const TYPES = new Map([
  ['openstack', OPENSTACK],
  ['google', GOOGLE],
  ['google-beta', GOOGLE],
  ...Object.keys(BUILTIN_TYPES).map((name) => [name, BUILTIN] as const),
]);

/** `type` is the last part of the provider's source. */
export const providerNamed = (type: string): ProviderType | undefined => TYPES.get(type);
