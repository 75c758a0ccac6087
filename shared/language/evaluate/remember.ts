// Each instance of a block may evaluate `element(concat(servers[*].id, [""]), count.index)`. Were the list made anew
// for each, the block would cost the square of their number.

import { getOrAdd } from '../../base/index.ts';
import type { Budget } from '../budget.ts';
import { sizeOf } from '../values/inspect.ts';
import { record, recording } from '../values/recording.ts';
import type { Residual, Value } from '../values/value.ts';
import { type Frame, watch } from './frame.ts';

/** Up to this size, work is done again and values are compared by what they hold. */
const SMALL = 32;

/** The functions that may give something else for the same arguments. */
export const mayBeRandom = (name: string): boolean => /^(core::)?(uuid$|bcrypt$|template|provider::)/.test(name);

interface Outcome {
  operands: readonly Value[];
  result: Value;
  /** Left out unless it was worked out inside `try`. */
  risks: Residual[] | undefined;
}

const outcomes = new WeakMap<Budget, WeakMap<object, Outcome>>();

/** What `work` gave the last time at this place, if the operands are the same. It must depend on nothing else. */
export function remembered(
  place: object,
  operands: readonly Value[],
  frame: Frame,
  work: (frame: Frame) => Value,
): Value {
  if (operands.length <= SMALL && operands.every((operand) => sizeOf(operand) <= SMALL)) return work(frame);
  const { budget } = frame.scope;
  const places = getOrAdd(outcomes, budget, () => new WeakMap<object, Outcome>());
  let outcome = places.get(place);
  if (!outcome || !outcome.risks !== !frame.risks || !areSame(outcome.operands, operands)) {
    const hasFailed = watch(frame);
    const risks = frame.risks && [];
    outcome = { operands, result: recording(risks, () => work({ ...frame, risks })), risks };
    if (!hasFailed()) places.set(place, outcome);
  }
  budget.step(outcome.risks?.length ?? 0);
  outcome.risks?.forEach(record);
  return outcome.result;
}

/** A literal such as `[a, ""]` is a new value each time, and so is a marked copy. */
function areSame(first: readonly Value[], second: readonly Value[]): boolean {
  let left = first.length + SMALL;
  const all = (a: readonly Value[], b: readonly Value[]): boolean =>
    a.length === b.length && a.length <= left && a.every((item, index) => isSame(item, b[index]));

  function isSame(a: Value, b: Value | undefined): boolean {
    if (a === b) return true;
    if (left-- <= 0 || a.kind !== b?.kind || a.sensitive !== b.sensitive) return false;
    if ('value' in a && 'value' in b) return a.value === b.value;
    if (a.kind === 'null' && b.kind === 'null') return a.type === b.type;
    if ('element' in a && 'element' in b && a.element !== b.element) return false;
    if ('items' in a && 'items' in b) return a.items === b.items || all(a.items, b.items);
    if (!('entries' in a && 'entries' in b) || a.entries.size !== b.entries.size) return false;
    if (a.entries === b.entries) return true;
    return a.entries.size <= left && [...a.entries].every(([key, item]) => isSame(item, b.entries.get(key)));
  }
  return all(first, second);
}
