import * as z from 'zod';
import {
  definitionsOf,
  finish,
  type JsonSchema,
  toJsonSchema,
  withKind,
  withResources,
} from '../../config/manifest/json-schema.ts';
import type { Kinds } from '../../config/manifest/reading.ts';
import { fieldsAt } from '../../config/manifest/zod-fields.ts';
import { envelopeSchema } from './envelope.ts';
import { EVENT_TYPES, type EventType } from './types.ts';

/** A JSON Schema for incoming events, structured or bare. It does not look inside `data_base64`. */
export function eventJsonSchema(kinds: Kinds): JsonSchema {
  const { properties } = toJsonSchema(envelopeSchema, 'input');
  const { format, ...time } = (properties?.time ?? {}) as JsonSchema;
  const types = [...EVENT_TYPES];
  return finish({
    title: 'Pawl event',
    type: 'object',
    properties: { ...properties, time, type: { enum: types.map(([name]) => name) }, data_base64: { type: 'string' } },
    required: ['type'],
    dependencies: { specversion: ['id', 'source'] },
    allOf: types.map(([name]) => ({
      if: { properties: { type: { const: name } }, required: ['type'] },
      // biome-ignore lint/suspicious/noThenProperty: JSON Schema's own keyword.
      then: { properties: { data: { $ref: `#/definitions/${name}` } } },
    })),
    definitions: { ...definitionsOf(kinds), ...Object.fromEntries(types.map(([name, type]) => [name, dataOf(type)])) },
  });
}

function dataOf({ description, schema }: EventType): JsonSchema {
  return { description, ...formOf(schema) };
}

function formOf(schema: z.ZodType): JsonSchema {
  const fields = fieldsAt(schema);
  if (!fields.includes('resources')) return fields.includes('spec') ? withKind(schema) : toJsonSchema(schema, 'input');
  return schema instanceof z.ZodUnion ? { anyOf: (schema.options as z.ZodType[]).map(formOf) } : withResources(schema);
}
