import { spend } from '../budget.ts';
import { NOWHERE } from '../nowhere.ts';
import { holdsAny, isWhollyKnown, itemsOf, typeOf } from '../values/inspect.ts';
import { held, number, tuple, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { residualsIn } from '../values/measure.ts';
import { MARKING } from '../values/recording.ts';
import { ANY } from '../values/types.ts';
import { canConvert } from '../values/unify.ts';
import type { Residual, Value } from '../values/value.ts';

/** Calls `visit` once for each node under `root` that is not in `seen`, through the values in it too. */
export function walk(root: Residual, seen: Set<object>, visit?: (node: Residual) => void, partsOf = residualsIn): void {
  const isNew = (part: object): boolean => seen.size < seen.add(part).size;
  const inValue = (value: Value): void => {
    spend();
    if (isWhollyKnown(value) || !isNew(value)) return;
    if (value.kind !== 'unknown') itemsOf(value).forEach(inValue);
    else if (value.residual) inNode(value.residual);
  };
  const inNode = (node: Residual): void => {
    if (!isNew(node)) return;
    visit?.(node);
    if (node.type === 'value') inValue(node.value);
    else partsOf(node).forEach(inNode);
  };
  inNode(root);
}

/** Whether this operation itself can fail, whatever its operands do. */
export function mayFail(node: Residual): boolean {
  if (node.type === 'convert' && node.of.type === 'value') {
    const from = typeOf(node.of.value);
    return (holdsAny(from) && holdsAny(node.to)) || !canConvert(from, node.to, false);
  }
  return node.type !== 'input' && node.type !== 'variable';
}

/** The parts that are sure to be evaluated, and whose mistakes are sure to count. */
function surePartsOf(node: Residual): readonly Residual[] {
  if (node.type === 'conditional') return [node.condition];
  if (node.type === 'for') return [node.collection];
  if (node.type === 'splat') return [node.of];
  if (node.type === 'binary' && (node.operator === '&&' || node.operator === '||')) return [];
  return node.type === 'call' && (node.name === 'try' || node.name === 'can') ? [] : residualsIn(node);
}

/**
 * A value that fails later if any of `risks` does. `length([f(x)])` is 1 whatever `x` is, but inside `try` it matters
 * that `f` may fail.
 */
export function keepingRisks(value: Value, risks: Residual[]): Value {
  const real = risks.filter(mayFail);
  if (real.length === 0) return value;
  const seen = new Set<object>();
  walk(held(value), seen, undefined, surePartsOf);
  const isSensitive = risks.includes(MARKING);
  const dropped: Value[] = [];
  for (const risk of real.reverse()) {
    if (seen.has(risk)) continue;
    dropped.push(marked(unknown(ANY, risk), isSensitive));
    walk(risk, seen, undefined, surePartsOf);
  }
  if (dropped.length === 0) return value;
  const of = held(tuple([value, ...dropped]));
  return markedLike(unknown(typeOf(value), { type: 'index', of, key: held(number(0)), range: NOWHERE }), value);
}

/** For an operation that a new one has taken over, with all its ways to fail. */
export function forget(residual: Residual, risks: Residual[] | undefined): void {
  spend((risks?.length ?? 0) >> 6);
  const index = risks?.lastIndexOf(residual) ?? -1;
  if (index >= 0) risks?.splice(index, 1);
}
