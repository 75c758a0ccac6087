import { GOOGLE } from './google.ts';
import { OPENSTACK } from './openstack.ts';
import type { ProviderType } from './provider.ts';

const TYPES = new Map([
  ['openstack', OPENSTACK],
  ['google', GOOGLE],
  ['google-beta', GOOGLE],
]);

/** `type` is the last part of the provider's source. */
export const providerNamed = (type: string): ProviderType | undefined => TYPES.get(type);
