import { spend } from '../budget.ts';
import type { Residual, Value } from './value.ts';

/** The functions whose result may be null. */
const NULLABLE =
  /^(try|lookup|element|one|merge|(json|yaml)decode|to[a-z]+|(non)?sensitive|ephemeralasnull|template.*|provider::.*)$/;

/** Whether a value that is unknown is at least sure not to be null. */
export function isNeverNull(value: Value): boolean {
  if (value.kind !== 'unknown') return value.kind !== 'null';
  return value.residual !== undefined && givesNoNull(value.residual);
}

function givesNoNull(node: Residual): boolean {
  spend();
  switch (node.type) {
    case 'value':
      return isNeverNull(node.value);
    case 'input':
      // Whatever exists has an id.
      return 'secret' in node.input || node.input.path.join() === 'id';
    case 'convert':
      return givesNoNull(node.of);
    case 'conditional':
      return givesNoNull(node.ifTrue) && givesNoNull(node.ifFalse);
    case 'call':
      return !NULLABLE.test(node.name);
    default:
      return ['template', 'unary', 'binary', 'object', 'for', 'splat'].includes(node.type);
  }
}

/** Whether an unknown text is sure to differ from a known one, by what is known of its parts. */
export function differsFrom(value: Value, text: string): boolean {
  if (value.kind !== 'unknown' || value.residual?.type !== 'template') return false;
  const known = value.residual.parts.map((part) =>
    part.type === 'value' && part.value.kind === 'string' ? part.value.value : '',
  );
  if (text === '') return known.some((part) => part !== '');
  // An accent that follows may change the last letter.
  const [start = ''] = /^[ -~]*/.exec(known[0] ?? '') ?? [];
  return !text.startsWith(start.slice(0, -1));
}
