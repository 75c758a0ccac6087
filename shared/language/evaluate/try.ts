import { isMistake, LanguageError } from '../errors.ts';
import { isPoisoned, sameType, typeOf } from '../values/inspect.ts';
import { bool, held, unknown } from '../values/make.ts';
import { recording } from '../values/recording.ts';
import { ANY, BOOL, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { type Frame, MISTAKE_STEPS, type NodeOf } from './frame.ts';
import { keepingRisks, mayFail } from './risks.ts';

type Outcome = { value: Value; isSure: boolean } | { mistake: LanguageError };

/** It is sure if nothing in the expression itself was left for later. An input or a local cannot fail here. */
function outcomeOf(node: Residual, frame: Frame): Outcome {
  const risks: Residual[] = [];
  try {
    const value = recording(risks, () => frame.evaluate(node, { ...frame, mistakes: undefined, risks }));
    const isSure = !risks.some(mayFail) && !(value.kind === 'unknown' && isPoisoned(value));
    return { value: recording(undefined, () => keepingRisks(value, risks)), isSure };
  } catch (error) {
    if (!isMistake(error)) throw error;
    frame.scope.budget.step(MISTAKE_STEPS);
    return { mistake: error };
  }
}

export function callCan(node: NodeOf<'call'>, frame: Frame): Value {
  const [argument, extra] = node.args;
  if (!argument || extra) throw new LanguageError(`can takes 1 argument, not ${node.args.length}`);
  const outcome = outcomeOf(argument, frame);
  if ('mistake' in outcome) return bool(false);
  return outcome.isSure
    ? bool(true)
    : unknown(BOOL, { ...node, name: 'can', args: [held(outcome.value)], expands: false });
}

export function callTry(node: NodeOf<'call'>, frame: Frame): Value {
  const candidates: Value[] = [];
  const mistakes: LanguageError[] = [];
  for (const argument of node.args) {
    const outcome = outcomeOf(argument, frame);
    if ('mistake' in outcome) mistakes.push(outcome.mistake);
    else if (outcome.isSure && candidates.length === 0) return outcome.value;
    else if (candidates.push(outcome.value) && (outcome.isSure || isPoisoned(outcome.value))) break;
  }
  if (candidates.length > 0) {
    const [type, ...others] = candidates.map(typeOf) as [Type, ...Type[]];
    const residual = { ...node, name: 'try', args: candidates.map(held), expands: false };
    return unknown(others.every((other) => sameType(type, other)) ? type : ANY, residual);
  }
  if (mistakes.length === 0) throw new LanguageError('try takes at least 1 argument');
  const causes = [...new Set(mistakes.map(({ message }) => message.slice(0, 300)))].slice(0, 5);
  throw new LanguageError(`No argument of try has a value. ${causes.join('. ')}`);
}
