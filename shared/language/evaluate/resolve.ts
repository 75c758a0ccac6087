import { LanguageError } from '../errors.ts';
import { withDefaults } from '../values/defaults.ts';
import { isWhollyKnown, settledType } from '../values/inspect.ts';
import { held, object, tuple, unknown } from '../values/make.ts';
import { marked } from '../values/marks.ts';
import type { Type } from '../values/types.ts';
import { conversionOf } from '../values/untyped.ts';
import type { Value } from '../values/value.ts';
import { type Bindings, converted, type Frame, type NodeOf, raise, watch } from './frame.ts';

/** A value with the residuals in it evaluated. Each is worked out once, however often it is shared. */
export function resolve(value: Value, frame: Frame): Value {
  if (!frame.valueFor || isWhollyKnown(value)) return value;
  frame.scope.budget.step();
  for (let it: Bindings | undefined = frame.bindings; it; it = it.outer) {
    const known = it.resolved?.get(value);
    // Inside `try`, what is still unknown is evaluated again to learn what may fail in it.
    if (known && (isWhollyKnown(known) || !frame.risks)) return known;
  }
  const hasFailed = watch(frame);
  const result = value.sensitive ? sensitively(frame, (it) => rebuilt(value, it)) : rebuilt(value, frame);
  frame.bindings.resolved ??= new Map();
  if (!hasFailed()) frame.bindings.resolved.set(value, result);
  return result;
}

/** For a part of a residual that bears a mark. What is inside may have lost its own, so no message quotes it. */
export function sensitively(frame: Frame, work: (frame: Frame) => Value): Value {
  const hasFailed = watch(frame);
  const value = work({ ...frame, isHidden: true });
  // Terraform's stand-in for what has failed bears no mark, unless it has a type.
  return marked(value, !(hasFailed() && value.kind === 'unknown' && value.type.kind === 'any'));
}

function rebuilt(value: Value, frame: Frame): Value {
  if (value.kind === 'unknown') {
    const { residual, type } = value;
    if (!residual) return value;
    if (residual.type === 'input') return input(residual, type, frame);
    return residual.type === 'fail' ? fail(residual, type, frame) : frame.evaluate(residual, frame);
  }
  if (!('items' in value || 'entries' in value)) return value;
  const pending = conversionOf(value);
  if (pending) return frame.evaluate(pending, frame);
  const result =
    'items' in value
      ? tuple(value.items.map((item) => resolve(item, frame)))
      : object(Array.from(value.entries, ([key, item]) => [key, resolve(item, frame)]));
  return 'element' in value ? converted(result, settledType(value), 'This is not valid', held(value), frame) : result;
}

export function input(node: NodeOf<'input'>, type: Type, frame: Frame): Value {
  const value = frame.valueFor?.(node.input);
  return value ? converted(value, type, 'An output is not of its type', node, frame) : unknown(type, node);
}

export function fail(node: NodeOf<'fail'>, type: Type, frame: Frame): Value {
  raise(new LanguageError(node.message), frame);
  return unknown(type, frame.keepsStandIns ? node : undefined);
}

/** The defaults of the type's optional attributes are filled in first. */
export function conversion(node: NodeOf<'convert'>, frame: Frame): Value {
  const value = withDefaults(frame.evaluate(node.of, frame), node.to);
  return converted(value, node.to, 'A value that waited for a resource is not valid', node, frame);
}
