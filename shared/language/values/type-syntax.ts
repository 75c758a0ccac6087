import { didYouMean } from '../../base/index.ts';
import { isMistake, LanguageError } from '../errors.ts';
import type { Expression } from '../syntax/ast.ts';
import { convert } from './convert.ts';
import { VALUE_LIMITS } from './limits.ts';
import { factsOfType } from './measure.ts';
import { ANY, BOOL, NUMBER, STRING, type Type, tupleOf } from './types.ts';
import type { Value } from './value.ts';

const SIMPLE = new Map([STRING, NUMBER, BOOL, ANY].map((type) => [type.kind as string, type]));
const EXAMPLES = new Map([
  ['list', 'list(string)'],
  ['set', 'set(string)'],
  ['map', 'map(string)'],
  ['tuple', 'tuple([string, number])'],
  ['object', 'object({ name = string })'],
]);

/** Reads a type such as `list(object({ port = optional(number, 22) }))`. `evaluate` is for the defaults. */
export function readType(expression: Expression, evaluate: (expression: Expression) => Value): Type {
  const type = read(expression, evaluate);
  if (factsOfType(type).depth <= VALUE_LIMITS.depth) return type;
  throw new LanguageError(`A type can nest at most ${VALUE_LIMITS.depth} levels deep`, expression.range, 'too_large');
}

function read(expression: Expression, evaluate: (expression: Expression) => Value): Type {
  const refuse = (message: string): never => {
    throw new LanguageError(message, expression.range);
  };
  if (expression.type !== 'variable' && expression.type !== 'call') {
    return refuse('A type is required here, such as string or list(number), with no quotes');
  }
  const { name } = expression;
  const simple = SIMPLE.get(name);
  if (simple) return expression.type === 'variable' ? simple : refuse(`The type ${name} takes no arguments`);
  if (name === 'optional') return refuse("optional() can stand only for the type of an object's attribute");
  if (!EXAMPLES.has(name))
    refuse(`There is no type "${name}"${didYouMean(name, [...SIMPLE.keys(), ...EXAMPLES.keys()])}`);
  const [argument, extra] = expression.type === 'call' && !expression.expands ? expression.args : [];
  if (argument && !extra) {
    if (name === 'list' || name === 'set' || name === 'map') return { kind: name, element: read(argument, evaluate) };
    if (name === 'tuple' && argument.type === 'tuple') return tupleOf(argument.items.map((it) => read(it, evaluate)));
    if (name === 'object' && argument.type === 'object') return readObject(argument.entries, evaluate);
  }
  return refuse(`The type ${name} must say what it holds, as in ${EXAMPLES.get(name)}`);
}

function readObject(entries: { key: Expression; value: Expression }[], evaluate: (it: Expression) => Value): Type {
  const attributes = new Map<string, Type>();
  const optional = new Map<string, Value | undefined>();
  for (const { key, value } of entries) {
    if (key.type !== 'string') throw new LanguageError("An attribute's name is required here", key.range);
    if (attributes.has(key.value)) throw new LanguageError(`The attribute "${key.value}" is declared twice`, key.range);
    const isOptional = value.type === 'call' && value.name === 'optional';
    const [written, fallback, extra] = isOptional ? value.args : [value];
    if (!written || extra) throw new LanguageError('optional() takes a type, and may take a default', value.range);
    const type = read(written, evaluate);
    attributes.set(key.value, type);
    if (isOptional) optional.set(key.value, fallback && defaultOf(evaluate(fallback), type, fallback));
  }
  return { kind: 'object', attributes, ...(optional.size > 0 && { optional }) };
}

function defaultOf(value: Value, type: Type, { range }: Expression): Value {
  try {
    return convert(value, type);
  } catch (error) {
    if (!isMistake(error)) throw error;
    throw new LanguageError(`This default does not fit the attribute's type: ${error.message}`, range);
  }
}
