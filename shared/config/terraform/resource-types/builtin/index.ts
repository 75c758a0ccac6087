import type { Provider } from '../declaration.ts';
import { LOCAL } from './local.ts';
import { NULL_PROVIDER, TERRAFORM } from './placeholders.ts';
import { RANDOM } from './random.ts';
import { CLOUDINIT, TEMPLATE } from './templates.ts';
import { TIME } from './time.ts';
import { TLS } from './tls.ts';

/** The providers that reach no cloud, and whose types Pawl has built in. */
export const BUILTIN: Record<string, Provider> = {
  cloudinit: CLOUDINIT,
  local: LOCAL,
  null: NULL_PROVIDER,
  random: RANDOM,
  template: TEMPLATE,
  terraform: TERRAFORM,
  time: TIME,
  tls: TLS,
};
