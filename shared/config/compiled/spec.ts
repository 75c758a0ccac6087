import {
  type Code,
  isExpression,
  isOutput,
  isSealed,
  isSecret,
  type Json,
  type JsonObject,
  partsOf,
} from '../../base/index.ts';
import { sensitiveRefusal } from '../../engine/index.ts';
import { ifManaged, type Kind, NOT_IMPORTED } from '../../sdk/index.ts';
import { check } from '../manifest/check.ts';
import { childOf } from '../manifest/plain.ts';
import { type Message, type Path, Problems, quote } from '../manifest/problems.ts';
import { isUnknown } from '../manifest/scope.ts';
import { SHOWN_FIELDS } from '../manifest/spec.ts';
import { takesSecret } from '../manifest/zod-fields.ts';

/** To a schema, an expression that stands for a whole map looks like one with the key `$expr`. */
class OutsideExpressions extends Problems {
  readonly #problems: Problems;

  constructor(problems: Problems) {
    super();
    this.#problems = problems;
  }

  override add(path: Path, message: Message, code?: Code): void {
    if (!path.includes('$expr')) this.#problems.add(path, message, code);
  }
}

/** Checks the arguments, or the filters of a lookup, against the kind. Each expression in them has been checked. */
export function readSpec(spec: JsonObject, kind: Kind, isLookup: boolean, at: Path, problems: Problems): JsonObject {
  const managed = ifManaged(kind);
  const schema = isLookup ? kind.lookup?.schema : managed?.schema;
  if (!schema) problems.add(at, `${kind.name} ${isLookup ? 'cannot' : 'can only'} be looked up`);
  else if (isExpression(spec) && !isUnknown(spec)) problems.add(at, 'Must be a map');
  if (!schema || isExpression(spec)) return {};

  for (const [field, value] of Object.entries(spec)) {
    const parts = partsOf(value);
    const isGiven = value !== null && value !== NOT_IMPORTED && !isUnknown(value);
    const exposed = sensitiveRefusal(kind, { [field]: value });
    if (exposed) problems.add([...at, field], exposed.message);
    else if (SHOWN_FIELDS.includes(field) && parts.some(isSecret))
      problems.add([...at, field], `A secret cannot be part of the ${field}, which is stored and shown`);
    else if (
      isGiven &&
      takesSecret(schema, field) &&
      !parts.some((part) => isSecret(part) || isSealed(part) || isOutput(part))
    )
      problems.add([...at, field], 'Must be a secret or a sealed value, as a spec is stored', 'secret_in_clear');
  }
  const advice = (field: Path): string | undefined => {
    const name = field.filter((step) => typeof step === 'string').join('.');
    const removed: Json | undefined = childOf(isLookup ? kind.lookup?.removed : managed?.removed, name);
    return removed ? `${kind.name} does not take ${quote(name)}. ${String(removed).replace(/\.$/, '')}` : undefined;
  };
  return check(schema, spec, { at, problems: new OutsideExpressions(problems), advice }).written as JsonObject;
}
