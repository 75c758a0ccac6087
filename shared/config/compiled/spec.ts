import { isExpression, isSealed, isSecret, type Json, type JsonObject, partsOf } from '../../base/index.ts';
import { ifManaged, type Kind, NOT_IMPORTED } from '../../sdk/index.ts';
import { check } from '../manifest/check.ts';
import { childOf } from '../manifest/plain.ts';
import { type Path, type Problems, quote } from '../manifest/problems.ts';
import { isUnknown } from '../manifest/references.ts';
import { takesSecret } from '../manifest/zod-fields.ts';

/** Where a resource is, and its name if that is its id, are stored and shown as they are. */
const PLACE_FIELDS = ['region', 'project', 'zone', 'location'];

/** Checks the arguments, or the filters of a lookup, against the kind. Each expression in them has been checked. */
export function readSpec(spec: JsonObject, kind: Kind, isLookup: boolean, at: Path, problems: Problems): JsonObject {
  const managed = ifManaged(kind);
  const schema = isLookup ? kind.lookup?.schema : managed?.schema;
  if (!schema) problems.add(at, `${kind.name} ${isLookup ? 'cannot' : 'can only'} be looked up`);
  else if (isExpression(spec) && !isUnknown(spec)) problems.add(at, 'Must be a map');
  if (!schema || isExpression(spec)) return {};

  const shown = !isLookup && managed?.identity !== 'token' ? [...PLACE_FIELDS, 'name'] : PLACE_FIELDS;
  for (const [field, value] of Object.entries(spec)) {
    const parts = partsOf(value);
    const [hasSecret, hasSealed] = [parts.some(isSecret), parts.some(isSealed)];
    const isGiven = value !== null && value !== NOT_IMPORTED && !isUnknown(value);
    if (hasSecret && (field === 'name' || shown.includes(field))) {
      problems.add([...at, field], `A secret cannot be part of the ${field}, which is stored and shown`);
    } else if (hasSealed && shown.includes(field)) {
      const why = `A sensitive value cannot be part of the ${field}, which is stored and shown`;
      problems.add([...at, field], `${why}. If it may be, put nonsensitive() around it`);
    } else if (isGiven && !hasSecret && !hasSealed && takesSecret(schema, field)) {
      problems.add([...at, field], 'Must be a secret or a sealed value, as a spec is stored', 'secret_in_clear');
    }
  }
  const advice = (field: Path): string | undefined => {
    const name = field.filter((step) => typeof step === 'string').join('.');
    const removed: Json | undefined = childOf(isLookup ? kind.lookup?.removed : managed?.removed, name);
    return removed ? `${kind.name} does not take ${quote(name)}. ${String(removed).replace(/\.$/, '')}` : undefined;
  };
  return check(schema, spec, { at, problems, advice }).written as JsonObject;
}
