import { LanguageError } from '../errors.ts';
import { NOWHERE } from '../nowhere.ts';
import type { Step } from '../syntax/ast.ts';
import type { Range } from '../syntax/source.ts';
import { sameType, typeOf } from '../values/inspect.ts';
import { held, list, tuple, unknown } from '../values/make.ts';
import { markedLike } from '../values/marks.ts';
import { factsOf } from '../values/measure.ts';
import { hasKnownOrder } from '../values/order.ts';
import { recording } from '../values/recording.ts';
import { isNeverNull } from '../values/refinements.ts';
import { ANY, listOf, type Type, tupleOf } from '../values/types.ts';
import type { ResidualNode, Value } from '../values/value.ts';
import { attributeOf, itemOf } from './access.ts';
import { attemptNode, type Frame, forLater, watch } from './frame.ts';
import { pruned } from './prune.ts';
import { recover } from './recover.ts';
import { remembered } from './remember.ts';

type Steps = Step<ResidualNode>[];

function follow(start: Value, steps: Steps, frame: Frame): Value {
  return steps.reduce((value, step) => {
    frame.scope.budget.step();
    try {
      if (step.type === 'attribute') return attributeOf(value, step.name, step.range, frame);
      if (step.type === 'splat') return splat(value, step.steps, step.range, frame);
      return itemOf(value, frame.evaluate(step.key, frame), step.range, frame);
    } catch (error) {
      return recover(error, step.range === NOWHERE ? undefined : step.range, ANY, frame);
    }
  }, start);
}

/** Steps that are written out in full give the same for the same source. */
const isFixed = (step: Steps[number]): boolean =>
  step.type === 'splat'
    ? step.steps.every(isFixed)
    : step.type === 'attribute' || ['number', 'string'].includes(step.key.type);

export function splat(source: Value, steps: Steps, range: Range, frame: Frame): Value {
  const work = (it: Frame): Value => splatOf(source, steps, range, it);
  return steps.every(isFixed) ? remembered(steps, [source], frame, work) : work(frame);
}

/** A list or a set gives a list. Null gives an empty tuple, and any other single value a tuple of one. */
function splatOf(source: Value, steps: Steps, range: Range, outer: Frame): Value {
  const frame = source.sensitive ? { ...outer, isHidden: true } : outer;
  const type = source.kind === 'tuple' ? tupleOf([]) : typeOf(source);
  const isSequence = type.kind === 'list' || type.kind === 'set' || type.kind === 'tuple';
  if (source.kind === 'null') {
    if (isSequence) throw new LanguageError(`This ${type.kind} is null, so [*] cannot be applied to it`);
    return markedLike(tuple([]), source);
  }
  const typeAfter = (item: Type): Type => typeOf(recording(undefined, () => follow(unknown(item), steps, frame)));
  const isSingle = !isSequence && type.kind !== 'any' && isNeverNull(source);
  if (!isSingle && (source.kind === 'unknown' || !hasKnownOrder(source))) {
    const result = isSequence && 'element' in type ? listOf(typeAfter(type.element)) : ANY;
    const of = steps[0]?.type === 'attribute' ? pruned(source, 1, [steps[0].name], frame) : source;
    return markedLike(
      unknown(result, { type: 'splat', of: held(of), steps: stepsForLater(steps, frame), range }),
      source,
    );
  }
  const hasFailed = watch(frame);
  const items = ('items' in source ? source.items : [source]).map((item) => follow(item, steps, frame));
  frame.scope.budget.step(items.length);
  if (source.kind !== 'list' && source.kind !== 'set') {
    return markedLike(hasFailed() ? unknown(typeOf(tuple(items))) : tuple(items), source);
  }
  const element = items[0] ? typeOf(items[0]) : typeAfter(source.element);
  if (items.length > 0 && hasFailed()) return markedLike(unknown(listOf(element)), source);
  if (items.every((item) => sameType(typeOf(item), element))) return markedLike(list(element, items), source);
  if (!items.some((item) => factsOf(item).holdsUntyped)) {
    throw new LanguageError('The items that [*] gives differ in type, so they make no list. Use a for expression');
  }
  return markedLike(
    unknown(ANY, { type: 'splat', of: held(source), steps: stepsForLater(steps, frame), range }),
    source,
  );
}

function stepsForLater(steps: Steps, frame: Frame): Steps {
  return steps.map((step) => {
    if (step.type === 'splat') return { ...step, steps: stepsForLater(step.steps, frame) };
    return step.type === 'index' ? { ...step, key: forLater(attemptNode(step.key, frame)) } : step;
  });
}
