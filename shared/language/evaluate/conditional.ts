import { LanguageError } from '../errors.ts';
import { isGuess, unify } from '../values/convert.ts';
import { describeType, holdsAny, typeOf } from '../values/inspect.ts';
import { bool, held, nullOf, unknown } from '../values/make.ts';
import { markedLike } from '../values/marks.ts';
import { factsOf } from '../values/measure.ts';
import { ANY, BOOL, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { attemptNode, converted, type Frame, forLater, type NodeOf, required } from './frame.ts';
import { recover } from './recover.ts';

const isBareNull = (value: Value): boolean => value.kind === 'null' && value.type.kind === 'any' && !value.sensitive;
/** A stand-in for a mistake gets no type later either. */
const isUntyped = (value: Value): boolean => factsOf(value).holdsUntyped && !factsOf(value).isPoisoned;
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
export function conditional(node: NodeOf<'conditional'>, frame: Frame): Value {
  const condition = conditionOf(node.condition, frame);
  if (condition?.kind !== 'bool') {
    const [ifTrue, ifFalse] = [attemptNode(node.ifTrue, frame), attemptNode(node.ifFalse, frame)];
    const type = commonType(ifTrue.value, ifFalse.value);
    if (!condition) return unknown(type);
    const isSure = type && !isUntyped(ifTrue.value) && !isUntyped(ifFalse.value);
    const residual = { ...node, condition: held(condition), ifTrue: forLater(ifTrue), ifFalse: forLater(ifFalse) };
    const isNull = ifTrue.value.kind === 'null' && ifFalse.value.kind === 'null' && !ifTrue.mistake && !ifFalse.mistake;
    const result =
      isNull && type && !holdsAny(type) && !frame.risks ? nullOf(type) : unknown(isSure ? type : ANY, residual);
    return markedLike(result, condition, ifTrue.value, ifFalse.value);
  }
  const [taken, skipped] = condition.value ? [node.ifTrue, node.ifFalse] : [node.ifFalse, node.ifTrue];
  const value = frame.evaluate(taken, frame);
  const other = attemptNode(skipped, frame).value;
  const type = condition.value ? commonType(value, other) : commonType(other, value);
  const result = needsOwnType(value, other, type)
    ? // The other's type is all that is left of it, so the result does not wait for its inputs.
      unknown(ANY, {
        ...node,
        condition: held(bool(condition.value)),
        ifTrue: held(condition.value ? value : nullOf(typeOf(other))),
        ifFalse: held(condition.value ? nullOf(typeOf(other)) : value),
      })
    : converted(value, type ?? ANY, "This does not fit the other result's type", taken, frame);
  return markedLike(result, condition, value, other);
}

/** Whether the conversion depends on a type in the chosen result that is not known yet. */
function needsOwnType(value: Value, other: Value, type: Type | undefined): boolean {
  if (!isUntyped(value) || typeOf(other).kind === 'any') return false;
  return !type || typeOf(value).kind === 'any' || isGuess(value, type);
}
