import { LanguageError } from '../errors.ts';
import type { Range } from '../syntax/source.ts';
import { held, string, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { STRING } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { type Frame, type NodeOf, rangeOf, required } from './frame.ts';
import { forget } from './risks.ts';

export function template(node: NodeOf<'template'>, frame: Frame): Value {
  const values = node.parts.map((part) => {
    const value = frame.evaluate(part, frame);
    if (value.kind === 'null') throw new LanguageError('This is null, which cannot be put in a text', rangeOf(part));
    // The template converts it later, so an input stays a bare one.
    if (value.kind === 'unknown' && ['any', 'number', 'bool'].includes(value.type.kind)) return value;
    return required(value, STRING, 'This cannot be put in a text', part, frame);
  });
  return joined(values, node.range, frame);
}

export function join(node: NodeOf<'join'>, frame: Frame): Value {
  const texts = frame.evaluate(node.of, frame);
  if (texts.kind === 'tuple') return markedLike(joined(texts.items, node.range, frame), texts);
  const args = [held(string('')), held(texts)];
  return markedLike(unknown(STRING, { type: 'call', name: 'join', args, expands: false, range: node.range }), texts);
}

/** A residual's parts are flat: known text, and unknown values that are no templates. */
function joined(values: readonly Value[], range: Range, frame: Frame): Value {
  const { budget } = frame.scope;
  const parts: Residual[] = [];
  let text = '';
  let isTextSensitive = false;
  const endText = (): void => {
    if (text !== '') parts.push(held(marked(string(text), isTextSensitive)));
    [text, isTextSensitive] = ['', false];
  };
  const append = (value: Value): void => {
    budget.step();
    if (value.kind === 'string') {
      budget.allocate(value.value.length);
      text += value.value;
      isTextSensitive ||= value.sensitive === true;
    } else if (value.kind === 'unknown' && value.residual?.type === 'template') {
      forget(value.residual, frame.risks);
      for (const part of value.residual.parts) {
        append(markedLike(part.type === 'value' ? part.value : unknown(STRING, part), value));
      }
    } else {
      endText();
      parts.push(held(value));
    }
  };
  values.forEach(append);
  const isSensitive = values.some(({ sensitive }) => sensitive);
  if (parts.length === 0) return marked(string(text), isSensitive);
  endText();
  return marked(unknown(STRING, { type: 'template', parts, range }), isSensitive);
}
