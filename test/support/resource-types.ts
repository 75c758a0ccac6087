import type { Json } from '../../shared/base/index.ts';
import { typeNamed } from '../../shared/config/terraform/resource-types/index.ts';
import type { Schema } from '../../shared/config/terraform/resource-types/type.ts';
import { Budget } from '../../shared/language/budget.ts';
import { inputValue } from '../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../shared/language/evaluate/stored.ts';
import { convert } from '../../shared/language/values/convert.ts';
import { fromJson, toJson } from '../../shared/language/values/json.ts';
import { nullOf, object, tuple } from '../../shared/language/values/make.ts';
import { unmarkedDeep } from '../../shared/language/values/marks.ts';
import { ANY, STRING } from '../../shared/language/values/types.ts';
import type { ObjectValue, Value } from '../../shared/language/values/value.ts';
import type { Raw } from '../scenarios/openstack/witness.ts';

const wrapped = new WeakSet<object>();

/** Lets a value of the language stand in a configuration that is otherwise JSON. */
export function held(value: Value | undefined) {
  if (!value) throw new Error('There is no such value');
  wrapped.add(value);
  return value;
}

export const ref = (resource: string, output = 'id') =>
  held(inputValue({ resource, path: [output] }, output === 'id' ? STRING : ANY));

function lifted(json: Json): Value {
  if (wrapped.has(json as object)) return json as Value;
  return Array.isArray(json) ? tuple(json.map(lifted)) : fromJson(json);
}

export function configOf({ attributes, blocks }: Schema, given: Raw): ObjectValue {
  const stray = Object.keys(given).find(
    (name) => !blocks[name] && !attributes[name]?.optional && !attributes[name]?.required,
  );
  if (stray) throw new Error(`There is no argument ${stray}`);
  return object([
    ...Object.entries(attributes).map(
      ([name, { type }]) => [name, name in given ? convert(lifted(given[name]), type) : nullOf(type)] as const,
    ),
    ...Object.entries(blocks).map(
      ([name, { schema }]) => [name, tuple([given[name] ?? []].flat().map((it: Raw) => configOf(schema, it)))] as const,
    ),
  ]);
}

/** One instance of a type such as `data.openstack_x`, whose own outputs are those of the resource `name`. */
export function instanceOf(address: string, given: object, name = 'self', ignored: string[][] = []) {
  const type = typeNamed(address.startsWith('data.') ? 'data' : 'managed', address.replace('data.', ''));
  if (!type) throw new Error(`There is no type ${address}`);
  const config = configOf(type.schema, given);
  const refusals: string[] = [];
  const spec = type.specOf(config, (path, message) => refusals.push(`${path.join('.')}: ${message}`));
  const attributes = type.attributesOf(config, (...path) => inputValue({ resource: name, path }), ignored);
  return {
    type,
    config,
    spec,
    refusals,
    attributes,
    get: (attribute: string) => held(attributes.entries.get(attribute)),
  };
}

export type Outputs = Record<string, Raw>;

/** What a step makes of a value, by way of its stored form. */
export function settled(value: Value, outputs: Outputs = {}) {
  const { text, inputs } = printResidual(value);
  const values = inputs.map((input) => {
    const json = 'resource' in input ? input.path.reduce((it, step) => it?.[step], outputs[input.resource]) : undefined;
    if (json === undefined) throw new Error(`There is no output ${JSON.stringify(input)}`);
    return fromJson(json);
  });
  const world = { budget: new Budget({ steps: 1e6, bytes: 1e7 }), now: 0, seed: '' };
  return toJson(unmarkedDeep(evaluateStored(text, values, world))) as Raw;
}

/** A spec as it is sent, without the fields that are null. */
export const sent = (spec: Value, outputs?: Outputs) =>
  JSON.parse(JSON.stringify(settled(spec, outputs), (_, it) => it ?? undefined));
