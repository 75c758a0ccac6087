import { isExpression, isObject, type Json, type JsonObject, LIMITS } from '../../base/index.ts';
import { checkFields } from './check.ts';
import { showValue } from './issues.ts';
import { type Path, quote } from './problems.ts';
import type { Reading } from './reading.ts';
import { KEY_PATTERN } from './scalars.ts';
import { repetitionSchema } from './schema.ts';
import { DEFERRED, type Instance, isUnknown, type Scope, UNKNOWN } from './scope.ts';

export const TOO_MANY = `A stack can have at most ${LIMITS.resourcesInStack} resources`;
const EMPTY = 'This is empty. Give it a value, or remove it';
const KEY_RULE =
  'becomes part of a name, so it may hold only letters, digits, "_", "-" and ".". ' +
  'Use a map from a short name to this value, and ${each.value}';
const WAITS =
  "This waits for another resource's output, which is not known in advance. In an event or a chat template it " +
  'must be known before anything is made. "pawl apply" can wait for it';

export function isRepeated({ count, for_each }: JsonObject): boolean {
  return (count ?? for_each ?? undefined) !== undefined;
}

/** What `count`, `for_each` and `when` make of a block. Undefined if a mistake hides it, or if it is deferred. */
export function instancesOf(
  declared: JsonObject,
  at: Path,
  scope: Scope,
  reading: Reading,
): { on: Instance[]; off: Instance[] } | undefined {
  const all = repeats(declared, at, scope, reading);
  if (!all || scope.needs.has(DEFERRED)) return undefined;
  const { when } = declared;
  if (when === undefined) return { on: all, off: [] };
  const [on, off]: [Instance[], Instance[]] = [[], []];
  for (const instance of all) {
    const isOn = scalar('when', when, at, { ...scope, instance }, reading);
    if (isOn === undefined || scope.needs.has(DEFERRED)) return undefined;
    (isOn ? on : off).push(instance);
  }
  return { on, off };
}

/** A value that decides which instances there are, and so cannot be left to a step. */
function decided(written: Json, at: Path, scope: Scope, reading: Reading): Json {
  const value = reading.expander.expand(written, at, { ...scope, allows: 'outputs' });
  if (!isExpression(value) || isUnknown(value)) return value;
  if (reading.isCommand) return reading.evaluator().settle(value, at, scope);
  reading.problems.add(at, WAITS);
  return UNKNOWN;
}

function scalar<Field extends 'count' | 'when'>(
  field: Field,
  written: Json,
  at: Path,
  scope: Scope,
  reading: Reading,
): { count?: number; when?: boolean }[Field] {
  const { problems } = reading;
  const value = decided(written, [...at, field], scope, reading);
  if (value === null) problems.add([...at, field], EMPTY);
  return checkFields(repetitionSchema, { [field]: value }, { at, problems })[field];
}

function repeats(declared: JsonObject, at: Path, scope: Scope, reading: Reading): Instance[] | undefined {
  const { count = null, for_each: forEach = null } = declared;
  const empty = ['count', 'for_each'].find((field) => declared[field] === null);
  if (empty && !isRepeated(declared)) {
    // Read as left out, a template's unset value would turn data[0] and data[1] into one new resource.
    reading.problems.add([...at, empty], EMPTY);
    return undefined;
  }
  if (count === null) return forEach === null ? [{}] : entries(forEach, [...at, 'for_each'], scope, reading);
  const { problems } = reading;
  if (forEach !== null) {
    problems.add([...at, 'for_each'], 'Use either count or for_each, not both');
    return undefined;
  }
  const length = scalar('count', count, at, scope, reading);
  if (length === undefined) return undefined;
  if (length > LIMITS.resourcesInStack) problems.stop([...at, 'count'], TOO_MANY);
  return Array.from({ length }, (_, index) => ({ key: String(index), index }));
}

function entries(written: Json, at: Path, scope: Scope, reading: Reading): Instance[] | undefined {
  const { problems } = reading;
  const value = decided(written, at, scope, reading);
  if (isUnknown(value)) return undefined;
  if (typeof value !== 'object' || value === null) {
    problems.add(at, `Must be a map or a list, not ${showValue(value)}`);
    return undefined;
  }
  if (Object.keys(value).length > LIMITS.resourcesInStack) problems.stop(at, TOO_MANY);
  const instances = isObject(value) ? ofMap(value) : ofList(value);
  const seen = new Set<string>();
  const { met } = problems;
  for (const { key = '', index } of instances) {
    const path = [...at, typeof index === 'number' ? index : key];
    if (!KEY_PATTERN.test(key)) problems.add(path, `The key ${quote(key)} ${KEY_RULE}`);
    else if (seen.has(key)) problems.add(path, `${quote(key)} is in the list twice`);
    seen.add(key);
  }
  const isWritten = !JSON.stringify(written).includes('${');
  return problems.met === met ? instances.map((instance) => ({ ...instance, isWritten })) : undefined;
}

function ofMap(map: JsonObject): Instance[] {
  return Object.entries(map).map(([key, value = null]) => ({ key, each: { key, value } }));
}

/** Plain items are their own keys, so that removing one leaves the others alone. Maps and references go by position. */
function ofList(list: Json[]): Instance[] {
  const plain = list.every((item) => typeof item !== 'object');
  return list.map((value, index) => {
    const key = String(plain ? value : index);
    return { key, index, each: { key, value } };
  });
}
