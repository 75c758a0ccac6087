import { LanguageError } from '../errors.ts';
import type { BinaryOperator } from '../syntax/ast.ts';
import { comparedByBounds } from '../values/bounds.ts';
import { sameNumber } from '../values/decimal.ts';
import { equals, typeOf } from '../values/inspect.ts';
import { bool, held, number, unknown } from '../values/make.ts';
import { holdsSensitive, marked, markedLike, mayGainMark } from '../values/marks.ts';
import { add, type BigFloat, compare, divide, modulo, multiply, negate, subtract } from '../values/number.ts';
import { recording } from '../values/recording.ts';
import { differsFrom, isNeverNull } from '../values/refinements.ts';
import { BOOL, NUMBER, type Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import {
  type Attempt,
  attemptNode,
  converted,
  type Frame,
  forLater,
  type NodeOf,
  raise,
  required,
  watch,
} from './frame.ts';

const ON_NUMBERS: Partial<Record<BinaryOperator, (a: BigFloat, b: BigFloat) => Value>> = {
  '+': (a, b) => number(add(a, b)),
  '-': (a, b) => number(subtract(a, b)),
  '*': (a, b) => number(multiply(a, b)),
  '/': (a, b) => number(divide(a, b)),
  '%': (a, b) => number(modulo(a, b)),
  '<': (a, b) => bool(compare(a, b) < 0),
  '>': (a, b) => bool(compare(a, b) > 0),
  '<=': (a, b) => bool(compare(a, b) < 0 || sameNumber(a, b)),
  '>=': (a, b) => bool(compare(a, b) > 0 || sameNumber(a, b)),
};

export const resultType = (operator: string): Type => ('+-*/%'.includes(operator) ? NUMBER : BOOL);

const wrong = (operator: string): string => `This cannot be used with ${operator}`;

export function unary(node: NodeOf<'unary'>, frame: Frame): Value {
  const type = resultType(node.operator);
  const hasFailed = watch(frame);
  const operand = required(frame.evaluate(node.operand, frame), type, wrong(node.operator), node.operand, frame);
  if (hasFailed()) return unknown(type);
  if (operand.kind === 'number') return markedLike(number(negate(operand.value)), operand);
  if (operand.kind === 'bool') return markedLike(bool(!operand.value), operand);
  return markedLike(unknown(type, { ...node, operand: held(operand) }), operand);
}

export function binary(node: NodeOf<'binary'>, frame: Frame): Value {
  const { operator } = node;
  if (operator === '&&' || operator === '||') return logical(node, frame);
  const hasFailed = watch(frame);
  let [left, right] = [frame.evaluate(node.left, frame), frame.evaluate(node.right, frame)];
  const onNumbers = ON_NUMBERS[operator];
  let result: Value | undefined;
  if (onNumbers) {
    left = required(left, NUMBER, wrong(operator), node.left, frame);
    right = required(right, NUMBER, wrong(operator), node.right, frame);
    if (hasFailed()) return markedLike(unknown(resultType(operator)), left, right);
    if (left.kind === 'number' && right.kind === 'number') result = onNumbers(left.value, right.value);
  } else {
    if (hasFailed()) return markedLike(unknown(BOOL), left, right);
    const isSame = equals(left, right) ?? (isRuledOut(left, right) || isRuledOut(right, left) ? false : undefined);
    if (isSame !== undefined) result = bool(isSame === (operator === '=='));
  }
  const bounded = result || resultType(operator) !== BOOL ? undefined : comparedByBounds(operator, left, right);
  if (bounded !== undefined) result = bool(bounded);
  if (mayGainMark(left) || mayGainMark(right)) result = undefined;
  result ??= unknown(resultType(operator), { ...node, left: held(left), right: held(right) });
  return marked(result, holdsSensitive(left) || holdsSensitive(right));
}

function isRuledOut(pending: Value, known: Value): boolean {
  if (pending.kind === 'set' && known.kind === 'set') return pending.items.length > 0 && known.items.length === 0;
  return known.kind === 'null' ? isNeverNull(pending) : known.kind === 'string' && differsFrom(pending, known.value);
}

/** Either side may decide, and then a mistake on the other does not count. For `&&`, null decides as false does. */
function logical(node: NodeOf<'binary'>, frame: Frame): Value {
  const decisive = node.operator === '||';
  const [left, right] = [node.left, node.right].map((side): Attempt => {
    const { value, mistake } = attemptNode(side, frame);
    try {
      const operand = recording(undefined, () => converted(value, BOOL, wrong(node.operator), side, frame));
      // The operator converts later, as that it cannot is a mistake whichever side decides.
      return { value: value.kind === 'unknown' ? value : operand, mistake };
    } catch (error) {
      throw mistake ?? error;
    }
  }) as [Attempt, Attempt];
  const done = (result: Value, mistake?: LanguageError): Value => {
    if (mistake) raise(mistake, frame);
    return markedLike(result, left.value, right.value);
  };
  const decides = ({ value }: Attempt): boolean =>
    value.kind !== 'unknown' && (value.kind === 'bool' && value.value) === decisive;
  const waits = ({ value, mistake }: Attempt): boolean => value.kind === 'unknown' && !mistake;

  const stillCounts = ({ value }: Attempt): boolean =>
    mayGainMark(value) || (frame.risks !== undefined && typeOf(value).kind !== 'bool');
  const isRisky = [left, right].some((side) => waits(side) && stillCounts(side));

  if (decides(left) && (left.mistake || !isRisky)) return done(bool(decisive), left.mistake);
  if (decides(right) && !isRisky && !(right.mistake && waits(left))) return done(bool(decisive), right.mistake);
  if (waits(left) || waits(right))
    return done(unknown(BOOL, { ...node, left: forLater(left), right: forLater(right) }));
  if (left.mistake || right.mistake) return done(unknown(BOOL), left.mistake ?? right.mistake);
  if (left.value.kind === 'null' || right.value.kind === 'null') {
    throw new LanguageError(`Null cannot be used with ${node.operator}`);
  }
  return done(bool(!decisive));
}
