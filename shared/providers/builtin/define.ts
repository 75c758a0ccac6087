// Kinds that are in no cloud. The engine keeps such a resource in its record, and calls only `generate` and `builtin`.

import type * as z from 'zod';
import { equal, type JsonObject, ProviderError } from '../../base/index.ts';
import { type TextMap, textMap } from '../../sdk/fields.ts';
import {
  type Builtin,
  type Context,
  defineKind,
  type FieldRule,
  type Findable,
  type Managed,
} from '../../sdk/index.ts';

type Common = Pick<Findable, 'name' | 'description' | 'outputs' | 'sensitiveOutputs' | 'madeFrom'>;

interface Declaration<Spec>
  extends Common,
    Builtin<NoInfer<Spec>>,
    Pick<Managed<Spec>, 'timeouts' | 'knownOutputs' | 'lookup'> {
  schema: z.ZodType<Spec> & { shape: object };
  /** What a field that is left out stands for. Writing it out changes nothing. */
  defaults?: JsonObject;
  /** The fields that change in place. */
  inPlace?: string[];
  generate(spec: Spec, context: Context): JsonObject | Promise<JsonObject>;
}

/** The maps whose only use is that a change to them replaces the resource. They are outputs too. */
const WATCHED = ['keepers', 'triggers'];

export const watched = (): z.ZodOptional<z.ZodType<TextMap>> =>
  textMap().optional().describe('Any values. A change to them replaces it.');

export function invalid(message: string): never {
  throw new ProviderError('invalid', message);
}

const locate: Findable['locate'] = async () => ({ project: '', region: '' });

export function builtinKind<Spec extends object>(declared: Declaration<Spec>): Managed {
  const {
    defaults: own,
    inPlace = [],
    generate,
    isLocal,
    sensitiveSources,
    update,
    fromId,
    secretId,
    delay,
    expiresAt,
    ...common
  } = declared;
  const names = Object.keys(declared.schema.shape);
  const maps = WATCHED.filter((field) => names.includes(field));
  const defaults: JsonObject = { ...Object.fromEntries(maps.map((field) => [field, {}])), ...own };
  const withMaps = (spec: object, outputs: JsonObject): JsonObject => ({
    ...Object.fromEntries(maps.map((field) => [field, (spec as JsonObject)[field] ?? {}])),
    ...outputs,
  });
  const ruleFor = (field: string): FieldRule => ({
    inPlace: inPlace.includes(field),
    cleared: defaults[field] ?? null,
    same: ({ from, to }) => equal(from ?? defaults[field] ?? null, to),
  });
  const unreachable = async (): Promise<never> => invalid(`${declared.name} is in no cloud`);
  return defineKind<Spec, unknown>({
    ...common,
    outputs: { ...declared.outputs, ...Object.fromEntries(maps.map((field) => [field, `The \`${field}\`.`])) },
    identity: 'token',
    fields: Object.fromEntries(names.map((field) => [field, ruleFor(field)])),
    deletesWhilePending: true,
    locate,
    generate: async (context, spec) => withMaps(spec, await generate(spec, context)),
    builtin: {
      ...{ isLocal, sensitiveSources, update, secretId, delay, expiresAt },
      fromId: fromId && (async (id, spec) => withMaps(spec, await fromId(id, spec))),
    },
    create: unreachable,
    delete: unreachable,
    find: async () => [],
    read: async () => undefined,
  });
}

/** A lookup whose outputs follow from its filters. */
export function pureLookup<Filters extends JsonObject>(
  schema: z.ZodType<Filters>,
  compute: (filters: Filters, context: Context) => JsonObject | Promise<JsonObject>,
): NonNullable<Findable['lookup']> {
  return {
    schema,
    isPure: true,
    async find(context, filters) {
      const { data, error } = schema.safeParse(filters);
      if (error)
        invalid(error.issues.map(({ path, message }) => `${path.join('.') || 'lookup'}: ${message}`).join('; '));
      const outputs = await compute(data, context);
      return [{ id: String(outputs.id), state: 'ready', status: 'present', fields: {}, outputs, raw: undefined }];
    },
  };
}

export function lookupKind(declared: Common & Required<Pick<Findable, 'lookup'>>): Findable {
  return { ...declared, locate };
}
