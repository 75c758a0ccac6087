import { LanguageError } from '../../../language/errors.ts';
import type { Expression, Step } from '../../../language/syntax/ast.ts';
import { parseExpression } from '../../../language/syntax/parse.ts';
import { traversalOf } from '../../../language/syntax/static.ts';
import type { Address } from './model.ts';

type Key = string | number;

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', '\\': '\\\\' };
const EXPECTED =
  'This must be an address, such as TYPE.NAME, TYPE.NAME[0], module.NAME or module.NAME["KEY"].TYPE.NAME';

export function showAddress({ modules, resource }: Address): string {
  const parts = modules.map(({ name, key }) => `module.${name}${showKey(key)}`);
  if (resource) {
    parts.push(`${resource.mode === 'data' ? 'data.' : ''}${resource.type}.${resource.name}${showKey(resource.key)}`);
  }
  return parts.join('.');
}

/** With its brackets. A text is quoted so that it parses as itself. */
export function showKey(key: Key | undefined): string {
  if (key === undefined) return '';
  if (typeof key === 'number') return `[${key}]`;
  const escaped = key.replace(/["\\]|[$%](?=\{)|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    if (character === '$' || character === '%') return character + character;
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return ESCAPES[character] ?? (hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`);
  });
  return `["${escaped}"]`;
}

/** Undefined if the text is no address. */
export function parseAddress(text: string): Address | undefined {
  try {
    return addressOf(parseExpression({ name: 'address', text }));
  } catch (error) {
    if (error instanceof LanguageError) return undefined;
    throw error;
  }
}

/** `keyOf` gives the key that is written in brackets. Throws a `LanguageError`. */
export function addressOf(expression: Expression, keyOf: (key: Expression) => Key | undefined = literalKey): Address {
  const traversal = traversalOf(expression);
  if (!traversal) throw new LanguageError(EXPECTED, expression.range);
  const steps: Step[] = [{ type: 'attribute', name: traversal.root, range: expression.range }, ...traversal.steps];
  let next = 0;
  const takeName = (): string => {
    const step = steps[next++];
    if (step?.type !== 'attribute') throw new LanguageError(EXPECTED, expression.range);
    return step.name;
  };
  const takeInstance = (): { name: string; key?: Key } => {
    const name = takeName();
    const step = steps[next];
    if (step?.type !== 'index') return { name };
    next += 1;
    const key = keyOf(step.key);
    return key === undefined ? { name } : { name, key };
  };
  const modules: Address['modules'] = [];
  while (next < steps.length) {
    const word = takeName();
    if (word === 'module') {
      modules.push(takeInstance());
      continue;
    }
    const type = word === 'data' ? takeName() : word;
    const resource = { mode: word === 'data' ? ('data' as const) : ('managed' as const), type, ...takeInstance() };
    if (next < steps.length) throw new LanguageError(EXPECTED, expression.range);
    return { modules, resource };
  }
  return { modules };
}

export function literalKey(key: Expression): Key {
  if (key.type === 'string') return key.value;
  if (key.type === 'number' && Number.isSafeInteger(Number(key.text))) return Number(key.text);
  throw new LanguageError('This key must be written out, as a whole number or a text in quotes', key.range);
}
