import {
  isExpression,
  isObject,
  isOutput,
  isSealed,
  isSecret,
  type Json,
  type JsonObject,
  partsOf,
} from '../../base/index.ts';
import { ifManaged, NOT_IMPORTED } from '../../sdk/index.ts';
import { check } from './check.ts';
import { type Declaration, kindOf, lookupOf, type Settings } from './declaration.ts';
import { childOf } from './plain.ts';
import { type Path, quote } from './problems.ts';
import type { Reading } from './reading.ts';
import { booleanOf } from './scalars.ts';
import { repetition, resourceSchema } from './schema.ts';
import { isUnknown } from './scope.ts';
import { takesSecret } from './zod-fields.ts';

export const SHOWN_FIELDS = ['name', 'region'];

/** Checks the arguments, or the filters of a lookup, against the kind. */
export function readSpec(
  expanded: Json,
  { fields, at }: Declaration,
  settings: Settings,
  reading: Reading,
): JsonObject {
  const { problems, kinds } = reading;
  const kind = kindOf(fields, kinds);
  const body = lookupOf(fields) ? 'lookup' : 'spec';
  const path = [...at, body];
  if (!isObject(expanded) || isExpression(expanded)) {
    if (!isUnknown(expanded)) problems.add(path, 'Must be a map');
    return {};
  }
  const spec = { ...expanded };
  if (body === 'lookup' && (spec.all ?? null) !== null) {
    // Other resources were told its outputs before anything was expanded.
    const isPlain =
      typeof spec.all !== 'object' &&
      childOf(fields.lookup, 'all') === spec.all &&
      booleanOf(String(spec.all)) !== undefined;
    if (!isPlain) problems.add([...path, 'all'], 'Must be true or false, written in place');
  }
  if (body === 'lookup') delete spec.all;
  if (settings.region !== undefined) {
    if ((spec.region ?? settings.region) === settings.region) spec.region = settings.region;
    else problems.add([...at, 'region'], `The ${body} names another region. Give it once`);
  }
  for (const field of SHOWN_FIELDS.filter((field) => partsOf(spec[field]).some(isSecret))) {
    problems.add([...path, field], `A secret cannot be part of the ${field}, which is stored and shown`);
  }
  if (!kind) return spec;
  const managed = ifManaged(kind);
  const schema = body === 'lookup' ? kind.lookup?.schema : managed?.schema;
  if (!schema) {
    const fault = managed
      ? 'cannot be looked up. Use its id, or "import"'
      : 'can only be looked up. Write "lookup" in place of "spec"';
    problems.add(path, `${kind.name} ${fault}`);
    return spec;
  }
  for (const [field, value] of Object.entries(spec)) {
    const isGiven = value !== null && value !== NOT_IMPORTED && !isUnknown(value);
    if (
      isGiven &&
      takesSecret(schema, field) &&
      !partsOf(value).some((it) => isSecret(it) || isSealed(it) || isOutput(it))
    ) {
      problems.add([...path, field], 'Must be a ${secret.NAME}, as a manifest is stored and shown', 'secret_in_clear');
    }
  }
  const advice = (field: Path): string | undefined => {
    const name = field.filter((step) => typeof step === 'string').join('.');
    const removed = childOf(body === 'spec' ? managed?.removed : kind.lookup?.removed, name);
    if (removed) return `${kind.name} does not take ${quote(name)}. ${String(removed).replace(/\.$/, '')}`;
    const misplaced = Object.hasOwn(repetition, name) || Object.hasOwn(resourceSchema.shape, name);
    return misplaced && name !== 'region' ? `${quote(name)} belongs beside "${body}", not in it` : undefined;
  };
  return check(schema, spec, { at: path, problems, advice }).written as JsonObject;
}
