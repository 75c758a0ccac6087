import { ProviderError } from './errors.ts';
import { isObject, type Json, type JsonObject } from './json.ts';

type OutputPart = { resource: string; path: (string | number)[] };
type SecretPart = { secret: string };
/** What an expression may have to wait for. */
export type Input = OutputPart | SecretPart;
/** A sensitive JSON value, encrypted by `seal.ts`. */
export type SealedPart = { sealed: string };
/** Text in Terraform's language, to evaluate once its inputs are known. It is sealed if it holds a sensitive value. */
export type ComputePart = { compute: string | SealedPart; inputs: Input[] };
export type Part = string | Input | SealedPart | ComputePart;

/**
 * A value with references, kept parsed so that text from a cloud is never read as one. A single part keeps its type;
 * several are joined as text. Manifests may not use the key themselves.
 */
export type Expression = { $expr: Part[] };

export function isExpression(value: unknown): value is Expression {
  return isObject(value) && Array.isArray(value.$expr);
}

export function isSecret(part: Part): part is SecretPart {
  return typeof part !== 'string' && 'secret' in part;
}

export function isOutput(part: Part): part is OutputPart {
  return typeof part !== 'string' && 'resource' in part;
}

export function isSealed(part: Part): part is SealedPart {
  return typeof part !== 'string' && 'sealed' in part;
}

export function isCompute(part: Part): part is ComputePart {
  return typeof part !== 'string' && 'compute' in part;
}

/** What people see in place of a sealed value. */
export const SENSITIVE = '(sensitive)';

/** What people see in place of an output that was left out for a secret. */
export const HIDDEN = '(hidden)';

/** What people see in place of a value that waits to be computed. */
export const NOT_KNOWN = '(known after apply)';

/** In data, these keys would be read as Pawl's own, or would reach an object's prototype. */
export const RESERVED_KEYS = ['$expr', '$digest', '__proto__'];

export function holdsSealed(value: Json | undefined): boolean {
  return partsOf(value).some(isSealed);
}

/** The parts of every expression inside a value. A compute part is followed by its inputs, and by its sealed text. */
export function partsOf(value: Json | undefined): Part[] {
  if (isExpression(value)) return value.$expr.flatMap(withInner);
  if (Array.isArray(value)) return value.flatMap(partsOf);
  return isObject(value) ? Object.values(value).flatMap(partsOf) : [];
}

function withInner(part: Part): Part[] {
  if (!isCompute(part)) return [part];
  return [part, ...part.inputs, ...(typeof part.compute === 'string' ? [] : [part.compute])];
}

/** A part as its author wrote it. */
export function showPart(part: Part): string {
  if (typeof part === 'string') return part;
  if (isSecret(part)) return `\${secret.${part.secret}}`;
  if (isSealed(part)) return SENSITIVE;
  if (isCompute(part)) return NOT_KNOWN;
  const path = part.path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
  return `\${${part.resource}${path.join('')}}`;
}

/** Fills in the parts that `valueFor` knows. The others stay expressions, and so does one that it gives. */
export function fill(object: JsonObject, valueFor: (part: Exclude<Part, string>) => Json | undefined): JsonObject {
  const fillExpression = ({ $expr: parts }: Expression): Json => {
    const values = parts.map((part) => (typeof part === 'string' ? part : valueFor(part)));
    if (parts.length === 1 && values[0] !== undefined) return values[0];
    const filled = parts.flatMap((part, index) => asText(part, values[index]));
    return filled.every((part) => typeof part === 'string') ? filled.join('') : { $expr: filled };
  };
  const walk = (value: Json): Json => {
    if (isExpression(value)) return fillExpression(value);
    if (Array.isArray(value)) return value.map(walk);
    return isObject(value) ? fill(value, valueFor) : value;
  };
  return Object.fromEntries(
    Object.entries(object).flatMap(([key, value]) => (value === undefined ? [] : [[key, walk(value)]])),
  );
}

function asText(part: Part, value: Json | undefined): Part | Part[] {
  if (value === undefined) return part;
  if (isExpression(value)) return value.$expr;
  if (typeof value !== 'object') return String(value);
  const what = value === null ? 'empty' : 'a list or a map';
  throw new ProviderError('invalid', `${showPart(part)} is ${what}, so it cannot be part of a text`);
}

export function valueAt(outputs: JsonObject, path: OutputPart['path']): Json | undefined {
  let value: Json | undefined = outputs;
  for (const step of path) {
    if (Array.isArray(value)) value = typeof step === 'number' ? value[step] : undefined;
    else value = isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  }
  return value;
}
