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
      return 'secret' in node.input || isId(node);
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

const textOf = (node: Residual | undefined): string =>
  node?.type === 'value' && node.value.kind === 'string' ? node.value.value : '';

/** Some parts of a text, the first of which is its start. */
function knownTexts(node: Residual): string[] {
  if (node.type === 'call' && node.name === 'format' && !node.expands) return textOf(node.args[0]).split('%', 1);
  if (node.type === 'call' && node.name === 'jsonencode' && !node.expands) {
    const given = node.args[0]?.type === 'value' ? node.args[0].value : {};
    return 'items' in given ? ['['] : 'entries' in given ? ['{'] : [];
  }
  return node.type === 'template' ? node.parts.map(textOf) : [];
}

const knownTextsOf = (value: Value): string[] =>
  value.kind === 'unknown' && value.residual ? knownTexts(value.residual) : [];

/** What an unknown text is sure to start with. An accent that follows may change a letter, or one of `<=>`. */
export function knownStart(value: Value): string {
  const [start = ''] = /^[ -~]*/.exec(knownTextsOf(value)[0] ?? '') ?? [];
  return start.replace(/[A-Za-z<=>]$/, '');
}

/** Whatever exists has an id, which is not empty. */
function isId(node: Residual): boolean {
  spend();
  if (node.type === 'convert') return isId(node.of);
  if (node.type === 'value') return node.value.kind === 'unknown' && !!node.value.residual && isId(node.value.residual);
  return node.type === 'input' && 'path' in node.input && node.input.path.join() === 'id';
}

/** Whether an unknown text is sure to differ from a known one, by what is known of its parts. */
export function differsFrom(value: Value, text: string): boolean {
  if (text === '' && value.kind === 'unknown' && value.residual && isId(value.residual)) return true;
  return text === '' ? knownTextsOf(value).some((part) => part !== '') : !text.startsWith(knownStart(value));
}
