import type * as z from 'zod';
import {
  type Diagnostic,
  digest,
  fill,
  holdsSealed,
  isExpression,
  isObject,
  isOutput,
  isSecret,
  type Json,
  type JsonObject,
  LIMITS,
  ProviderError,
  partsOf,
  valueAt,
} from '../../base/index.ts';
import { type Context, ifManaged, type Kind, type Managed, type Observed } from '../../sdk/index.ts';
import { masked, needsMask } from '../model/hidden.ts';
import { type Concealed, hideIn } from './conceal.ts';
import { type Evaluated, evaluate, type OutputsOf, type Sources } from './evaluate.ts';
import type { Keyring } from './keyring.ts';

/** A spec with its references filled in. */
export interface Filled {
  /** What to send. It may hold secrets and sensitive values, and is never stored. */
  values: JsonObject;
  /** What to store. */
  stored: JsonObject;
  /** Fields that wait for a resource that is not there yet. */
  unknown: string[];
}

export interface Prepared extends Filled {
  /** `stored` before its sensitive fields were sealed. Specs are compared in this form, so that sealing is no change. */
  opened: JsonObject;
  /** What a plan shows. */
  shown: JsonObject;
  /** By field, what each digest in `stored` stands for. A secret in one is still a reference. */
  longTexts: JsonObject;
  concealed: Concealed;
  keyring: Keyring;
}

type Schema = z.ZodType<JsonObject>;

const LONG_TEXT = 1024;

function hasSecret(value: Json | undefined): boolean {
  return partsOf(value).some(isSecret);
}

/** For a step that is about to send: every reference and secret must be there, and the whole must be valid. */
export async function prepare(sources: Sources, schema: Schema, spec: JsonObject): Promise<Prepared> {
  const evaluated = await evaluate(sources, spec);
  const parsed = schema.safeParse(withoutNulls(evaluated.reveal(), spec));
  if (!parsed.success) {
    const issues = parsed.error.issues.map(({ path, message }) => `${path.join('.') || 'spec'}: ${message}`);
    throw new ProviderError('invalid', hideIn(issues.join('; '), [evaluated.concealed]));
  }
  return prepared(sources.keyring, spec, evaluated, () => parsed.data);
}

/** For a plan, which needs no secrets: fields that still hold a reference are left as they are. */
export async function preparePlanned(sources: Sources, schema: Schema, spec: JsonObject): Promise<Prepared> {
  return prepared(sources.keyring, spec, await evaluate(sources, spec), (template) => parseKnown(schema, template));
}

/** The same with no key and no evaluation, so what is sealed or computed is left as it is too. */
export function prepareKnown(schema: Schema, spec: JsonObject, outputsOf: OutputsOf): Filled {
  const template = fill(spec, (part) =>
    isOutput(part) ? valueAt(outputsOf(part.resource) ?? {}, part.path) : undefined,
  );
  const values = parseKnown(schema, template);
  return { values, stored: remember(values, template), unknown: unknownIn(template) };
}

function prepared(
  keyring: Keyring,
  spec: JsonObject,
  { template, concealed }: Evaluated,
  valuesOf: (template: JsonObject) => JsonObject,
): Prepared {
  const clear = withoutNulls(keyring.open(template), spec);
  const values = valuesOf(clear);
  const opened = remember(values, clear);
  if (needsMask(spec) && JSON.stringify(opened).length > LIMITS.resourceBytes)
    throw new ProviderError('too_large', `Its arguments come to more than ${LIMITS.resourceBytes / 1024} KiB`);
  const stored = mapFields(opened, (value, field) => keyring.seal(value, holdsSealed(template[field])));
  const shown = mapFields(opened, (value, field) =>
    needsMask(template[field]) ? masked(template[field] ?? null) : value,
  );
  const long = Object.keys(stored).filter((field) => isDigest(stored[field]));
  const longTexts = Object.fromEntries(long.map((it) => [it, hasSecret(clear[it]) ? clear[it] : values[it]]));
  return { values, opened, stored, shown, longTexts, unknown: unknownIn(clear), concealed, keyring };
}

function mapFields(object: JsonObject, change: (value: Json, field: string) => Json | undefined): JsonObject {
  return Object.fromEntries(
    Object.entries(object).map(([field, value]) => [field, value === undefined ? value : change(value, field)]),
  );
}

export function unknownIn(template: JsonObject): string[] {
  return Object.keys(template).filter((field) => partsOf(template[field]).some(isOutput));
}

/** Leaves out each field and attribute that an expression made null. A null that was written stays. */
function withoutNulls(object: JsonObject, written: JsonObject | 'computed'): JsonObject {
  const walk = (value: Json, source: Json | undefined, isComputed: boolean): Json => {
    if (typeof value !== 'object' || value === null || isExpression(value)) return value;
    const isWhole = isComputed || (isExpression(source) && needsMask(source));
    if (Array.isArray(value))
      return value.map((item, at) => walk(item, Array.isArray(source) ? source[at] : undefined, isWhole));
    return withoutNulls(value, isWhole ? 'computed' : isObject(source) ? source : {});
  };
  const entries = Object.entries(object).flatMap(([key, value]) => {
    const source = written === 'computed' ? undefined : written[key];
    const isLeftOut = value === undefined || (value === null && (written === 'computed' || isExpression(source)));
    return isLeftOut ? [] : [[key, walk(value, source, written === 'computed')]];
  });
  return Object.fromEntries(entries);
}

function parseKnown(schema: Schema, template: JsonObject): JsonObject {
  const whole = partsOf(template).length === 0 ? schema.safeParse(template).data : undefined;
  return whole ?? mapFields(template, (value, field) => parseField(schema, field, value));
}

export function parseField(schema: z.ZodType, field: string, value: Json): Json {
  const { shape } = schema as { shape?: Record<string, z.ZodType<Json>> };
  return (partsOf(value).length === 0 ? shape?.[field]?.safeParse(value).data : undefined) ?? value;
}

/** A field with a secret is remembered as it is written, whatever came of it, since a plan knows no more. */
function remember(values: JsonObject, template: JsonObject): JsonObject {
  const withSecrets = Object.entries(template).filter(([, value]) => hasSecret(value));
  return mapFields({ ...values, ...Object.fromEntries(withSecrets) }, (value) => {
    const isLong = (typeof value === 'string' || isExpression(value)) && JSON.stringify(value).length > LONG_TEXT;
    return isLong ? { $digest: digest(JSON.stringify(value)), secret: hasSecret(value) } : value;
  });
}

/** What is stored in place of a long text. */
export function isDigest(value: Json | undefined): value is { $digest: string; secret: boolean } {
  return isObject(value) && '$digest' in value;
}

/** Whether a stored field, once it is opened, stands for a value with a secret in it. */
export function isConcealed(value: Json | undefined): boolean {
  return hasSecret(value) || (isDigest(value) && value.secret);
}

/** The fields that are known in full. */
export function plainFields(spec: JsonObject): JsonObject {
  const isPlain = (value: Json | undefined): boolean => partsOf(value).length === 0 && !isDigest(value);
  return Object.fromEntries(Object.entries(spec).filter(([, value]) => isPlain(value)));
}

/** These say where a resource is. */
export const PLACE_FIELDS = ['region', 'project'];
/** Where an id is a name, these are its parts. */
export const ID_FIELDS = ['name', 'name_prefix', 'container_name', 'zone', 'location', ...PLACE_FIELDS];

/** A destroy needs a resource's place and id, and has no key. */
export function sensitiveRefusal(kind: Kind, spec: JsonObject): Diagnostic | undefined {
  const managed = ifManaged(kind);
  const fields = managed?.identity === 'name' || managed?.idOf ? ID_FIELDS : PLACE_FIELDS;
  const field = fields.find((it) => holdsSealed(spec[it]));
  if (!field) return undefined;
  const message = `The ${field} of ${kind.name} cannot be sensitive, as it is stored and shown with the id. If it may be seen, use nonsensitive()`;
  return { code: 'invalid', message };
}

const isEmpty = (value: Json | undefined): boolean =>
  (value ?? '') === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

/** A spec that says what a resource is now. It leaves out what is empty, and what only stands for unfinished work. */
export function specFor(kind: Managed, context: Context, observed: Observed): JsonObject {
  const fields = Object.entries(kind.specOf?.(observed) ?? observed.fields);
  const isLeftOut = (field: string, value: Json | undefined): boolean =>
    (!kind.specOf && isEmpty(value)) || kind.fields[field]?.isStandIn?.(observed, context) === true;
  return Object.fromEntries(fields.filter(([field, value]) => !isLeftOut(field, value)));
}
