import type { Provider } from '../declaration.ts';
import { NULL_PROVIDER, TERRAFORM } from './placeholders.ts';
import { RANDOM } from './random.ts';

/** The providers that reach no cloud, and whose types Pawl has built in. */
export const BUILTIN: Record<string, Provider> = { null: NULL_PROVIDER, random: RANDOM, terraform: TERRAFORM };
