import { spend } from '../budget.ts';
import { isMistake, LanguageError } from '../errors.ts';
import { isGuess, unify } from '../values/convert.ts';
import {
  describeType,
  holdsAny,
  isPoisoned,
  isUntyped,
  isWhollyKnown,
  itemsOf,
  sameType,
  typeOf,
} from '../values/inspect.ts';
import { bool, held, nullOf, unknown } from '../values/make.ts';
import { markedLike, mayGainMark } from '../values/marks.ts';
import { residualsIn } from '../values/measure.ts';
import { ANY, BOOL, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { type Attempt, attemptNode, converted, type Frame, forLater, type NodeOf, rangeOf, required } from './frame.ts';
import { recover } from './recover.ts';
import { remembered } from './remember.ts';
import { walk } from './risks.ts';

type Conditional = NodeOf<'conditional'>;

const isBareNull = (value: Value): boolean => value.kind === 'null' && value.type.kind === 'any' && !value.sensitive;
const familyOf = ({ kind }: Type): string =>
  kind === 'list' || kind === 'set' ? 'tuple' : kind === 'map' ? 'object' : kind;

/** What the result is converted to. It is `undefined` if that waits for the types of unknown values. */
function commonType(ifTrue: Value, ifFalse: Value): Type | undefined {
  const [a, b] = [typeOf(ifTrue), typeOf(ifFalse)];
  if (isBareNull(ifTrue) || isBareNull(ifFalse)) return isBareNull(ifTrue) ? b : a;
  if (a.kind === 'any' || b.kind === 'any') return ANY;
  const type = unify([a, b]);
  if (type || ((isUntyped(ifTrue) || isUntyped(ifFalse)) && familyOf(a) === familyOf(b))) return type;
  const kinds = a.kind === b.kind ? `both are ${a.kind}s, and what they hold differs` : undefined;
  const cause = kinds ?? `one is ${describeType(a)} and the other ${describeType(b)}`;
  throw new LanguageError(`The two results of a condition must have a type in common, but ${cause}`);
}

/** Where a mistake in it may not count, the results still give the type. */
function conditionOf(node: Residual, frame: Frame): Value | undefined {
  const given = frame.evaluate(node, frame);
  try {
    return required(given, BOOL, 'This cannot be a condition', node, frame);
  } catch (error) {
    recover(error, undefined, BOOL, frame);
    return undefined;
  }
}

/** Both results are evaluated, as both decide the type and the mark. Only the chosen one's mistakes count. */
export function conditional(node: Conditional, frame: Frame): Value {
  const condition = conditionOf(node.condition, frame);
  if (condition?.kind !== 'bool') return undecided(node, condition, frame);
  const [taken, skipped] = condition.value ? [node.ifTrue, node.ifFalse] : [node.ifFalse, node.ifTrue];
  const value = frame.evaluate(taken, frame);
  const { value: other, mistake } = attemptNode(skipped, frame);
  let result = value;
  try {
    result = remembered(node, [condition, value, other], frame, (it) =>
      fitted(node, condition.value, value, other, it),
    );
  } catch (error) {
    if (!isMistake(error) || !isFailedCall(skipped, mistake, frame)) throw error;
  }
  return markedLike(result, condition, value, other);
}

const isFailedCall = (node: Residual, mistake: LanguageError | undefined, frame: Frame): boolean =>
  Boolean(frame.valueFor && mistake) && mayBeLeftOfCall(node);

/** Of `tolist([f(x)])` only a list is left. If `f` fails, that has a type, where the call would have had none. */
function mayBeLeftOfCall(node: Residual): boolean {
  if (node.type === 'convert') return node.of.type !== 'fail';
  if (node.type !== 'value') return node.type === 'tuple' || node.type === 'object';
  return node.value.kind !== 'unknown' || (node.value.residual !== undefined && mayBeLeftOfCall(node.value.residual));
}

/** A result that fails has a type even so, which may wait for an input, as that of `["a", [][0]][input]` does. */
function candidate(node: Residual, frame: Frame): Attempt {
  const first = attemptNode(node, frame);
  if (!first.mistake || frame.keepsStandIns || !isPoisoned(first.value) || !holdsAny(typeOf(first.value))) return first;
  const { value } = attemptNode(node, { ...frame, keepsStandIns: true });
  let waits = false;
  walk(held(value), new Set(), ({ type }) => (waits ||= type === 'input' || type === 'variable'));
  return waits ? { ...first, value } : first;
}

function undecided(node: Conditional, condition: Value | undefined, frame: Frame): Value {
  let [ifTrue, ifFalse] = [candidate(node.ifTrue, frame), candidate(node.ifFalse, frame)];
  let type: Type | undefined;
  try {
    type = commonType(ifTrue.value, ifFalse.value);
  } catch (error) {
    if (!condition || !isMistake(error)) throw error;
    if (isFailedCall(node.ifTrue, ifTrue.mistake, frame)) ifTrue = { ...ifTrue, value: unknown() };
    else if (isFailedCall(node.ifFalse, ifFalse.mistake, frame)) ifFalse = { ...ifFalse, value: unknown() };
    else if (!mayLoseType(ifTrue.value) && !mayLoseType(ifFalse.value)) throw error;
  }
  const isTyped = !isUntyped(ifTrue.value) && !isUntyped(ifFalse.value);
  if (!condition && isTyped) return unknown(type);
  // After a mistake in the condition, the results still give the type.
  const residual = {
    ...node,
    condition: held(condition ?? nullOf()),
    ifTrue: forLater(ifTrue),
    ifFalse: forLater(ifFalse),
  };
  if (!condition) return unknown(ANY, residual);
  const isNull = [ifTrue, ifFalse].every(({ value, mistake }) => value.kind === 'null' && !mistake);
  const isSettled = isNull && type && !holdsAny(type) && !frame.risks && !mayGainMark(condition);
  const result = isSettled ? nullOf(type) : unknown(isTyped ? type : ANY, residual);
  return markedLike(result, condition, ifTrue.value, ifFalse.value);
}

/** A call or a traversal that fails has no type, so as the skipped result it fits any other. */
function mayLoseType(value: Value): boolean {
  if (isWhollyKnown(value)) return false;
  spend();
  if (value.kind !== 'unknown') return itemsOf(value).some(mayLoseType);
  const node = value.residual;
  if (node?.type === 'conditional') return residualsIn(node).some((it) => it.type === 'value' && mayLoseType(it.value));
  // A conversion may be what is left of a call such as `toset`.
  return node !== undefined && ['call', 'convert', 'attribute', 'index', 'splat', 'for'].includes(node.type);
}

/** The chosen result, converted to the type that it has in common with the other. */
function fitted(node: Conditional, isTrue: boolean, value: Value, other: Value, frame: Frame): Value {
  const type = isTrue ? commonType(value, other) : commonType(other, value);
  if (needsOwnType(value, other, type, frame)) {
    // The other's type is all that is left of it, so the result does not wait for its inputs.
    const [chosen, rest] = [held(value), held(nullOf(typeOf(other)))];
    const [ifTrue, ifFalse] = isTrue ? [chosen, rest] : [rest, chosen];
    return unknown(ANY, { ...node, condition: held(bool(isTrue)), ifTrue, ifFalse });
  }
  const [what, taken] = ["This does not fit the other result's type", isTrue ? node.ifTrue : node.ifFalse];
  if (type && isLeftUnlike(value, other, type)) {
    throw new LanguageError(`${what}: all items of a ${type.kind} must have the same type`, rangeOf(taken));
  }
  return converted(value, type ?? ANY, what, taken, frame);
}

/**
 * Terraform converts a tuple or an object to the other result's collection as if its items had one type already. So
 * what needs no further change, or becomes `any`, is not made alike.
 */
function isLeftUnlike(value: Value, other: Value, type: Type): boolean {
  const given = typeOf(other);
  if ('element' in value || type.kind === 'set' || given.kind !== type.kind) return false;
  if (!('element' in type && 'element' in given)) return false;
  const types = itemsOf(value)
    .filter((item) => !isUntyped(item))
    .map(typeOf)
    .filter(({ kind }) => kind !== 'any');
  if (type.element.kind === 'any') return given.element.kind === 'any' && differ(types);
  // A map's objects are unified once more.
  const own = type.kind === 'list' && type.element.kind === 'object' && !isUntyped(value) ? unify(types) : undefined;
  return own !== undefined && !sameType(own, type.element) && differWhereKept(types, own, type.element);
}

const differ = (types: Type[]): boolean => types.some((it) => !sameType(it, types[0] ?? it));

function differWhereKept(types: Type[], from: Type, to: Type): boolean {
  if (to.kind === 'any' || sameType(from, to)) return differ(types);
  if (from.kind !== 'object' || to.kind !== 'object') return false;
  return [...to.attributes].some(([name, wanted]) => {
    const parts = types.flatMap((it) => (it.kind === 'object' && it.attributes.get(name)) || []);
    return differWhereKept(parts, from.attributes.get(name) ?? ANY, wanted);
  });
}

/** Whether the conversion depends on a type in the chosen result that is not known yet. To `try` it may fail. */
function needsOwnType(value: Value, other: Value, type: Type | undefined, frame: Frame): boolean {
  if (!isUntyped(value) || typeOf(other).kind === 'any') return false;
  return !type || typeOf(value).kind === 'any' || frame.risks !== undefined || isGuess(value, type);
}
