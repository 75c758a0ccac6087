// What Terraform last applied, as a spec. A plan compares with it whatever the cloud does not show, and learns from it
// which arguments have left the configuration since.

import { holdsSealed, isObject, type Json, type JsonObject, objectsIn } from '../../../base/index.ts';
import { tryConvert } from '../../../language/values/convert.ts';
import { isWhollyKnown } from '../../../language/values/inspect.ts';
import { fromJson, toJson } from '../../../language/values/json.ts';
import { nullOf, object, tuple } from '../../../language/values/make.ts';
import { holdsSensitive, unmarkedDeep } from '../../../language/values/marks.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { lowerFields } from '../../compiled/lower.ts';
import { argument, blocksIn, isSet } from '../resource-types/arguments.ts';
import { typeNamed } from '../resource-types/index.ts';
import type { AttributeSchema, Schema, TerraformType } from '../resource-types/type.ts';
import { withoutType } from './generated.ts';
import type { Match } from './match.ts';
import { textsIn } from './values.ts';

/** What the provider writes in place of a name that it can no longer look up. */
const NO_NAME = ['Image not found'];

const typeOf = ({ entry, resource }: Match): TerraformType | undefined =>
  resource?.type ?? typeNamed('managed', entry.type);

/** It is in clear. */
export function priorSpec(match: Match): JsonObject {
  const type = typeOf(match);
  if (!type) return {};
  const config = priorConfig(type.schema, match.entry.attributes, match.resource?.config);
  // An argument that Pawl would refuse to send was sent long ago.
  const spec = type.specOf(config, () => {});
  return lowerFields(unmarkedDeep(spec), () => '');
}

/** The state's arguments, less those that the cloud chose because the configuration leaves them out. */
function priorConfig({ attributes, blocks }: Schema, recorded: JsonObject, config: Value | undefined): ObjectValue {
  const own = Object.entries(attributes).map(([name, schema]): [string, Value] => [
    name,
    priorArgument(schema, recorded[name], argument(config, name)) ?? nullOf(schema.type),
  ]);
  const nested = Object.entries(blocks).map(([name, { schema, computed }]): [string, Value] => {
    const written = blocksIn(argument(config, name));
    const items = computed && written.length === 0 ? [] : objectsIn(recorded[name]);
    return [name, tuple(items.map((item, at) => priorConfig(schema, item, written[at] ?? written[0])))];
  });
  return object([...own, ...nested]);
}

function priorArgument(schema: AttributeSchema, recorded: Json | undefined, written: Value): Value | undefined {
  const isLeftOut = written.kind === 'null';
  if (!(schema.required || schema.optional) || (schema.computed && (isLeftOut || isNoText(written)))) return undefined;
  const known = isWhollyKnown(written) ? unmarkedDeep(written) : undefined;
  // The provider that wrote the state did not have this argument.
  if (recorded === undefined) return known;
  const value = tryConvert(fromJson(schema.type.kind === 'any' ? withoutType(recorded) : recorded), schema.type);
  if (!value || !known) return value;
  // The providers' SDK does not tell an argument that is left out from one that is empty.
  if (isZero(value) && isZero(known) && !schema.default) return known;
  const isSame =
    NO_NAME.includes(String(recorded)) ||
    isOfFamily(recorded, known) ||
    withLf(toJson(value)) === withLf(toJson(known));
  return isSame && !isLeftOut ? known : value;
}

/** Google's provider records the image that a family gave, which may have been deleted since. It goes by the name too. */
function isOfFamily(recorded: Json, written: Value): boolean {
  const image = typeof recorded === 'string' ? /\/global\/images\/([^/]+)$/.exec(recorded)?.[1] : undefined;
  if (!image || written.kind !== 'string' || /\/images\/[^/]+$/.test(written.value)) return false;
  return image.startsWith(`${written.value.replace(/^.*\/|-lts$/g, '')}-`);
}

const isNoText = (value: Value): boolean => value.kind === 'string' && value.value === '';
const isZero = (value: Value): boolean => !isSet(value) || (value.kind === 'bool' && !value.value);

/** Terraform keeps the line ends of a heredoc's file, and Pawl reads them all as LF. */
const withLf = (value: Json): string =>
  JSON.stringify(value, (_, it) => (typeof it === 'string' ? it.replaceAll('\r\n', '\n') : it));

/** The fields of `spec` that the state or the configuration calls sensitive, or that hold one of the `secrets`. */
export function sensitiveFields(match: Match, spec: JsonObject, secrets: string[]): Set<string> {
  const { entry, resource } = match;
  const type = typeOf(match);
  const marked = [
    ...entry.sensitive.map(([name]) => String(name)),
    ...Object.entries(type?.schema.attributes ?? {}).flatMap(([name, { sensitive }]) => (sensitive ? name : [])),
    ...[...(resource?.config.entries ?? [])].flatMap(([name, value]) => (holdsSensitive(value) ? name : [])),
  ];
  const fields = new Set(marked.flatMap((name) => type?.fieldsOf([name]) ?? []).map(([field]) => String(field)));
  for (const [field, value] of Object.entries(spec)) {
    const isFreeText = isObject(value) || field === 'description';
    const isCopy = isFreeText && textsIn(value).some(({ text }) => secrets.some((secret) => text.includes(secret)));
    if (isCopy || holdsSealed(resource?.desired.spec[field])) fields.add(field);
  }
  return fields;
}
