import type { ProviderType } from './provider.ts';

/** For the providers that reach no cloud, whose blocks are empty. */
export const BUILTIN: ProviderType = {
  schema: { attributes: {}, blocks: {} },
  advice: ([name]) =>
    name === 'proxy' ? 'It serves only the data source tls_certificate, which Pawl lacks' : undefined,
  configure: () => ({ defaultsFor: () => ({}) }),
};
