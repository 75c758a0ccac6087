// What the providers' blocks have in common.

import { string } from '../../../language/values/make.ts';
import type { Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { argument } from '../resource-types/arguments.ts';
import { namesIn } from '../resource-types/declaration.ts';
import type { Schema, TerraformType } from '../resource-types/type.ts';

export const optional = (type: Type, names: string): Schema['attributes'] =>
  Object.fromEntries(namesIn(names).map((name) => [name, { type, optional: true }]));

/** A setting as text, sensitive or not. As in the providers, "" is none. */
export function settingOf(config: ObjectValue, name: string): string | undefined {
  const value = argument(config, name);
  return value.kind === 'string' || value.kind === 'bool' ? String(value.value) || undefined : undefined;
}

/** The arguments that are set, each under the name that `names` has for it. */
export function settingsOf(config: ObjectValue, names: Record<string, string>): Record<string, string> {
  const entries = Object.entries(names).map(([name, renamed]) => [renamed, settingOf(config, name)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Those that the type takes. A place is never sensitive: the cloud shows it, and a record must have it in clear. */
export function placeFor({ schema }: TerraformType, place: Record<string, string | undefined>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(place).flatMap(([name, text]) =>
      text && schema.attributes[name]?.optional ? [[name, string(text)]] : [],
    ),
  );
}
