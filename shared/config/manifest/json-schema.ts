import { createHash } from 'node:crypto';
import * as z from 'zod';
import { isManaged, type Kind } from '../../sdk/index.ts';
import type { Kinds } from './reading.ts';
import { resourceName } from './scalars.ts';
import { declarationSchema, IGNORED_KEYS, manifestSchema, moduleSchema, repetition, resourceSchema } from './schema.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const definition = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

/** What may stand for a value of each type, as `check` converts it. */
const SPELLINGS: Record<string, JsonSchema> = {
  reference: { type: 'string', pattern: '\\$\\{' },
  scalar: { anyOf: [{ type: 'number' }, { type: 'boolean' }] },
  quotedNumber: { type: 'string', pattern: '^ *[-+]?[0-9]+(\\.[0-9]+)? *$' },
  quotedBoolean: { type: 'string', pattern: '^([Tt]rue|TRUE|[Ff]alse|FALSE|yes|no|on|off)$' },
};
const SPELLING_OF: Record<string, string> = {
  string: 'scalar',
  number: 'quotedNumber',
  integer: 'quotedNumber',
  boolean: 'quotedBoolean',
};

/** A JSON Schema for editors. It does not check references, or rules between fields. */
export function manifestJsonSchema(kinds: Kinds): JsonSchema {
  return finish({
    title: 'Pawl manifest',
    ...withModules(withResources(manifestSchema)),
    definitions: definitionsOf(kinds),
  });
}

/** Names the draft that editors support best, and defines each set of choices once, as most of them repeat. */
export function finish(schema: JsonSchema): JsonSchema {
  const shared: Record<string, JsonSchema> = {};
  const whole: JsonSchema = JSON.parse(JSON.stringify(schema), (_, value: JsonSchema | null) => {
    if (!Array.isArray(value?.anyOf)) return value;
    const { description, ...choices } = value;
    const name = createHash('sha256').update(JSON.stringify(choices)).digest('hex').slice(0, 10);
    shared[name] = choices;
    return { ...(description ? { description } : {}), ...definition(name) };
  });
  const definitions = { ...(whole.definitions as object), ...shared };
  return { $schema: 'http://json-schema.org/draft-07/schema#', ...whole, definitions };
}

/** A kind's forgiving fields show their strict type as output; Pawl's own fields show theirs as input. */
export function toJsonSchema(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  const { $schema, ...json } = z.toJSONSchema(schema, { io, target: 'draft-7', unrepresentable: 'any' });
  return json;
}

/** The schema of something that holds a manifest's fields. */
export function withResources(schema: z.ZodType): JsonSchema {
  const json = loosenParts(toJsonSchema(schema, 'input'));
  const resources = {
    description: manifestSchema.shape.resources.description,
    type: 'object',
    propertyNames: toJsonSchema(resourceName, 'input'),
    additionalProperties: definition('resource'),
  } as const;
  return { ...json, properties: { ...json.properties, resources }, patternProperties: { [IGNORED_KEYS.source]: {} } };
}

/** With modules, a manifest needs no resources of its own. */
function withModules({ required = [], ...json }: JsonSchema): JsonSchema {
  const call = loosenParts(toJsonSchema(moduleSchema().extend(repetition), 'input'));
  const modules = {
    description: manifestSchema.shape.modules.description,
    type: 'object',
    additionalProperties: { ...call, properties: { ...call.properties, depends_on: dependsOn() } },
  } as const;
  return {
    ...json,
    properties: { ...json.properties, modules },
    required: required.filter((name) => name !== 'resources'),
    if: { not: { required: ['modules'] } },
    // biome-ignore lint/suspicious/noThenProperty: JSON Schema's own keyword.
    then: { required: ['resources'] },
  };
}

function dependsOn(): JsonSchema {
  const schema = { description: resourceSchema.shape.depends_on.description, type: ['array', 'string', 'null'] };
  return schema as JsonSchema;
}

/** The schema of something that holds one resource's fields. */
export function withKind(schema: z.ZodType): JsonSchema {
  const json = loosenParts(toJsonSchema(schema, 'input'));
  const properties = { ...json.properties, kind: definition('kind'), depends_on: dependsOn() };
  return { ...json, properties, allOf: [definition('byKind')] };
}

/** What `withResources` and `withKind` refer to. */
export function definitionsOf(kinds: Kinds): Record<string, JsonSchema> {
  const all = [...kinds.values()];
  const byKind = all.map(({ name }) => ({
    if: { properties: { kind: { const: name } }, required: ['kind'] },
    // biome-ignore lint/suspicious/noThenProperty: JSON Schema's own keyword.
    then: definition(name),
  }));
  return {
    ...SPELLINGS,
    kind: { description: resourceSchema.shape.kind.description, enum: all.map(({ name }) => name) },
    resource: withKind(declarationSchema),
    byKind: { allOf: byKind },
    ...Object.fromEntries(all.map((kind) => [kind.name, kindSchema(kind)])),
  };
}

function kindSchema(kind: Kind): JsonSchema {
  const filters = kind.lookup && toJsonSchema(kind.lookup.schema, 'output');
  const all = toJsonSchema(resourceSchema.shape.all, 'input');
  return {
    description: kind.description,
    properties: {
      spec: isManaged(kind) ? loosen(toJsonSchema(kind.schema, 'output'), true) : false,
      lookup: filters ? loosen({ ...filters, properties: { ...filters.properties, all } }, true) : false,
    },
  };
}

/** Lets a value be a reference, or be spelt in any other way that Pawl reads. */
function loosen(schema: JsonSchema | boolean, optional = false): JsonSchema | boolean {
  if (typeof schema === 'boolean') return schema;
  // zod writes a pattern beside each format, and validators differ on the formats that they know.
  const { description, format, secret, ...strict } = loosenParts(schema);
  const spelling = strict.enum && strict.type === 'string' ? undefined : SPELLING_OF[String(strict.type)];
  const single = strict.type === 'array' && typeof strict.items === 'object' ? [strict.items].flat() : [];
  const others = [definition('reference'), ...(spelling ? [definition(spelling)] : []), ...single];
  const anyOf = [strict, ...others, ...(optional ? [{ type: 'null' }] : [])] as JsonSchema[];
  return { ...(description ? { description } : {}), anyOf };
}

function loosenParts(schema: JsonSchema): JsonSchema {
  const { properties, required = [], additionalProperties, propertyNames, items, anyOf, oneOf, allOf } = schema;
  const { oneOf: _, ...loose } = schema;
  if (properties) {
    const entries = Object.entries(properties).map(([name, field]) => [name, loosen(field, !required.includes(name))]);
    loose.properties = Object.fromEntries(entries);
  }
  if (additionalProperties) loose.additionalProperties = loosen(additionalProperties, true);
  if (typeof propertyNames === 'object') loose.propertyNames = { anyOf: [propertyNames, definition('reference')] };
  if (items && !Array.isArray(items)) loose.items = loosen(items);
  // A reference fits every branch, so none can be the only one.
  if (anyOf ?? oneOf) loose.anyOf = (anyOf ?? oneOf)?.map((branch) => loosen(branch) as JsonSchema);
  if (allOf) loose.allOf = allOf.map(loosenParts);
  return loose;
}
