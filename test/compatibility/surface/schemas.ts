import type * as z from 'zod';
import { type JsonSchema, toJsonSchema } from '../../../shared/config/manifest/json-schema.ts';
import { manifestSchema, repetition, resourceSchema } from '../../../shared/config/manifest/schema.ts';
import { fileSchema } from '../../../shared/jobs/cleanup/policy.ts';
import { sinkSchema } from '../../../shared/notify/sinks.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { isManaged } from '../../../shared/sdk/index.ts';
import { envelopeSchema } from '../../../shared/service/events/envelope.ts';
import { EVENT_TYPES } from '../../../shared/service/events/types.ts';
import { groupSchema } from '../../../shared/service/sign-in/settings.ts';
import { tokenSchema } from '../../../shared/service/token.ts';
import { type Fact, named, type Surface } from './facts.ts';

const BOUND = /^(exclusive)?(min|max)/i;

function branchesOf(schema: JsonSchema): JsonSchema[] {
  const choices = schema.anyOf ?? schema.oneOf;
  return choices ? choices.flatMap(branchesOf) : [schema];
}

/** The choices of a union share their names, and count as the loosest among them. */
function flatten(name: string, schemas: JsonSchema[], isRequired = false): Surface {
  const branches = schemas.flatMap(branchesOf);
  const all = (pick: (branch: JsonSchema) => unknown) => [...new Set(branches.flatMap((it) => pick(it) ?? []))];
  const objects = branches.filter(({ properties }) => properties);
  const fact: Fact = {
    type: all(({ type }) => type),
    enum: all((it) => it.enum ?? it.const),
    pattern: all(({ pattern, format }) => (format ? undefined : pattern)).join(' or '),
    format: all(({ format }) => format).join(' or '),
    required: isRequired,
    closed: objects.length > 0 && objects.every(({ additionalProperties }) => additionalProperties === false),
  };
  for (const key of all(Object.keys).filter((key) => BOUND.test(key))) {
    const bound = (/min/i.test(key) ? Math.min : Math.max)(...all((it) => it[key]));
    if (Math.abs(bound) !== Number.MAX_SAFE_INTEGER) fact[key] = bound;
  }
  const said = Object.entries(fact).filter(([, value]) => value !== false && value.length !== 0);
  const defaults = branches.flatMap((it) =>
    it.default === undefined ? [] : [['default', JSON.stringify(it.default)]],
  );
  const surface = { [name]: Object.fromEntries([...said, ...defaults]) };

  const descend = (step: string, pick: (branch: JsonSchema) => unknown, required?: boolean) => {
    const inner = all(pick).filter(
      (it) => typeof it === 'object' && (required !== undefined || Object.keys(it).length),
    );
    if (inner.length > 0) Object.assign(surface, flatten(name + step, inner, required));
  };
  for (const key of all(({ properties }) => Object.keys(properties ?? {}))) {
    const required = objects.every((it) => it.required?.includes(key));
    descend(`.${key}`, ({ properties }) => properties?.[key], required);
  }
  descend('[]', ({ items }) => items);
  descend('{}', ({ additionalProperties }) => additionalProperties);
  descend('{key}', ({ propertyNames }) => propertyNames);
  return surface;
}

export const fieldsOf = (name: string, schema: z.ZodType, io: 'input' | 'output' = 'input') =>
  flatten(name, [toJsonSchema(schema, io)]);

export function inputs(): Surface {
  return Object.assign(
    fieldsOf('manifest', manifestSchema),
    fieldsOf('resource', resourceSchema.extend(repetition)),
    fieldsOf('policies', fileSchema),
    fieldsOf('PAWL_SINKS', sinkSchema),
    fieldsOf('PAWL_TOKENS', tokenSchema),
    fieldsOf('PAWL_OIDC_GROUPS', groupSchema),
    fieldsOf('event', envelopeSchema),
    ...[...EVENT_TYPES].map(([type, { schema }]) => fieldsOf(`${type} data`, schema)),
  );
}

export function kinds(): Surface {
  const surface: Surface = {};
  for (const [name, kind] of KINDS) {
    Object.assign(surface, named(`${name} output`, Object.keys(kind.outputs)));
    if (kind.lookup) Object.assign(surface, fieldsOf(`${name} lookup`, kind.lookup.schema, 'output'));
    if (!isManaged(kind)) continue;
    Object.assign(surface, fieldsOf(`${name} spec`, kind.schema, 'output'));
    surface[name] = { holdsData: Boolean(kind.holdsData) };
    for (const [field, { inPlace, inPlaceIf }] of Object.entries(kind.fields)) {
      const fact = surface[`${name} spec.${field}`];
      if (fact && (inPlace || inPlaceIf)) fact.inPlace = inPlace ? ['some', 'all'] : ['some'];
    }
  }
  return surface;
}
