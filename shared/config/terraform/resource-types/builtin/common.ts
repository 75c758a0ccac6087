import { nullOf } from '../../../../language/values/make.ts';
import { mapOf, NUMBER, STRING } from '../../../../language/values/types.ts';
import { argument } from '../arguments.ts';
import { type Attribute, namesIn } from '../declaration.ts';

/** `keepers` or `triggers`. These providers leave a map that is not set null, where the older ones make it empty. */
export const watched = (name: string): Record<string, Attribute> => ({
  [name]: { value: (config) => (argument(config, name).kind === 'null' ? nullOf(mapOf(STRING)) : undefined) },
});

export const numbers = (names: string): Record<string, Attribute> =>
  Object.fromEntries(namesIn(names).map((name) => [name, { type: NUMBER }]));
