import { didYouMean, type Input, isObject, isSecret, type Json, type JsonObject } from '../../base/index.ts';
import { type Path, type Problems, quote } from '../manifest/problems.ts';
import { type Target, UNKNOWN } from '../manifest/scope.ts';

/** What the expressions in one place may refer to. */
export interface Reachable {
  /** Every resource of the stack. */
  targets: ReadonlyMap<string, Pick<Target, 'what' | 'outputs'>>;
  /** Left out, any resource will do, as for the stack's outputs. */
  dependencies?: ReadonlySet<string>;
  takesSecrets?: boolean;
}

const NO_EXPRESSION =
  'An expression is { "$expr": [PART, ...] }. A part is text, { resource, path }, { secret }, { sealed } or { compute, inputs }';

/** Checks each expression in a value. A wrong one is replaced, so that no second mistake follows from it. */
export function readValue(value: Json, at: Path, reachable: Reachable, problems: Problems): Json {
  if (Array.isArray(value)) return value.map((item, index) => readValue(item, [...at, index], reachable, problems));
  if (!isObject(value)) return value;
  if (!Object.hasOwn(value, '$expr')) {
    const entries = Object.entries(value);
    return Object.fromEntries(
      entries.map(([key, item = null]) => [key, readValue(item, [...at, key], reachable, problems)]),
    );
  }
  const { met } = problems;
  const inputs = inputsIn(value);
  if (!inputs) problems.add(at, NO_EXPRESSION);
  for (const input of inputs ?? []) checkInput(input, at, reachable, problems);
  return problems.met === met ? value : UNKNOWN;
}

export function checkInput(input: Input, at: Path, reachable: Reachable, problems: Problems): void {
  if (isSecret(input)) {
    if (!reachable.takesSecrets)
      problems.add(at, 'A secret can be used only in a spec, as anywhere else it would be stored or shown');
    else if (!/^\w{1,100}$/.test(input.secret)) problems.add(at, `A secret's name has only letters, digits and "_"`);
    return;
  }
  const { targets, dependencies } = reachable;
  const { resource, path } = input;
  const { what, outputs } = targets.get(resource) ?? {};
  const output = String(path[0]);
  if (!targets.has(resource)) problems.add(at, () => noSuchResource(resource, targets));
  else if (dependencies && !dependencies.has(resource))
    problems.add(at, `It refers to ${quote(resource)}, which is not among its dependencies`);
  else if (path.length > 0 && outputs && !outputs.includes(output))
    problems.add(at, () => `${resource} (${what}) has no output ${quote(output)}${didYouMean(output, outputs)}`);
}

export function noSuchResource(name: string, targets: Reachable['targets']): string {
  return `There is no resource ${quote(name)}${didYouMean(name, targets.keys())}`;
}

// Parts are told apart by their keys, and a stack has them by the ten thousand, so each is matched whole and by hand.

function hasJust(value: Json | undefined, ...keys: string[]): value is JsonObject {
  return isObject(value) && Object.keys(value).length === keys.length && keys.every((key) => Object.hasOwn(value, key));
}

function isStep(step: Json): boolean {
  return typeof step === 'string' || (typeof step === 'number' && Number.isInteger(step) && step >= 0);
}

function isInput(part: Json): part is Input {
  if (hasJust(part, 'secret')) return typeof part.secret === 'string';
  if (!hasJust(part, 'resource', 'path')) return false;
  const { resource, path } = part;
  return typeof resource === 'string' && Array.isArray(path) && path.length > 0 && path.every(isStep);
}

function isTextOrSealed(part: Json | undefined): boolean {
  if (!hasJust(part, 'sealed')) return typeof part === 'string';
  return typeof part.sealed === 'string' && /^v\d+\.[\da-f]+\.[\w-]{22,}$/.test(part.sealed);
}

/** What an expression waits for. Undefined if it is malformed. */
function inputsIn(expression: JsonObject): Input[] | undefined {
  const parts = expression.$expr;
  if (!hasJust(expression, '$expr') || !Array.isArray(parts) || parts.length === 0) return undefined;
  const inputs = parts.flatMap((part) => {
    if (isTextOrSealed(part)) return [];
    const isCompute = hasJust(part, 'compute', 'inputs') && isTextOrSealed(part.compute);
    return isCompute && Array.isArray(part.inputs) ? part.inputs : [part];
  });
  return inputs.every(isInput) ? inputs : undefined;
}
