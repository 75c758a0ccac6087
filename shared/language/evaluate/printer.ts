import { getOrAdd, type Input } from '../../base/index.ts';
import { LanguageError } from '../errors.ts';
import { FUNCTIONS } from '../functions/index.ts';
import type { Step } from '../syntax/ast.ts';
import { holdsAny, sameType, settledType } from '../values/inspect.ts';
import { unmarked } from '../values/marks.ts';
import { factsOfType } from '../values/measure.ts';
import { type BigFloat, isInteger, isNegative, PRECISION } from '../values/number.ts';
import { compareText } from '../values/order.ts';
import { ANY, BOOL, NUMBER, STRING, type Type } from '../values/types.ts';
import { conversionOf } from '../values/untyped.ts';
import type { Residual, ResidualNode, UnknownValue, Value } from '../values/value.ts';
import type { NodeOf } from './frame.ts';
import { escaped, keyText, numberText } from './literals.ts';
import { inputKey } from './residual.ts';

export const MOST_BYTES = 96 * 1024;

export function tooLong(): LanguageError {
  const message = `What is left to evaluate once resources exist is longer than ${MOST_BYTES / 1024} KiB`;
  return new LanguageError(message, undefined, 'too_large');
}

/** The node that may be printed for one, through unknown values and the conversions that a context can imply. */
function inner(node: Residual): Residual {
  if (node.type === 'convert' && isPrimitive(node.to)) return inner(node.of);
  if (node.type !== 'value' || node.value.kind !== 'unknown' || node.value.sensitive) return node;
  return node.value.residual ? inner(node.value.residual) : node;
}

/** Writes a value as text. `wanted` is a type that the context converts to anyway, so no `convert` to it is written. */
export class Printer {
  holdsSensitive = false;
  /** It met an operation whose digits depend on the precision of a whole number. */
  meetsRounding = false;
  readonly inputs = new Map<string, { input: Input; index: number }>();
  readonly #showsPrecision: boolean;
  readonly #names = new Map<string, string>();
  #written = 0;

  constructor(showsPrecision: boolean) {
    this.#showsPrecision = showsPrecision;
  }

  /** Every part is counted as it is written, so one that is shared many times ends the work early. */
  #counted(text: string): string {
    this.#written += text.length;
    if (this.#written > MOST_BYTES) throw tooLong();
    return text;
  }

  #list<T>(open: string, items: Iterable<T>, text: (item: T) => string, close: string): string {
    return this.#counted(open) + Array.from(items, text).join(', ') + this.#counted(close);
  }

  #converted(text: string, type: Type, wanted: Type): string {
    const isImplied = type.kind === 'any' || (sameType(type, wanted) && !holdsAny(type));
    if (isImplied) return text;
    const { holdsSensitive } = factsOfType(type);
    this.holdsSensitive ||= holdsSensitive;
    return `convert(${text}, ${holdsSensitive ? `sensitive(${this.#type(type)})` : this.#type(type)})`;
  }

  #type(type: Type): string {
    if ('element' in type) return `${this.#counted(type.kind)}(${this.#type(type.element)})`;
    if (type.kind === 'tuple') return this.#list('tuple([', type.elements, (it) => this.#type(it), '])');
    if (type.kind !== 'object') return this.#counted(type.kind);
    const attribute = ([name, it]: [string, Type]): string => {
      const fallback = type.optional?.get(name);
      const text = this.#type(it) + (fallback ? `, ${this.value(fallback)}` : '');
      return `${this.#counted(keyText(name))} = ${type.optional?.has(name) ? `optional(${text})` : text}`;
    };
    const sorted = [...type.attributes].sort(([a], [b]) => compareText(a, b));
    return this.#list('object({', sorted, attribute, '})');
  }

  value(value: Value, wanted: Type = ANY): string {
    if (value.sensitive) {
      this.holdsSensitive = true;
      return `sensitive(${this.value(unmarked(value))})`;
    }
    if (value.kind === 'unknown') return this.#unknown(value, wanted);
    if (value.kind === 'null') return this.#converted(this.#counted('null'), value.type, wanted);
    if (value.kind === 'string') return this.#counted(`"${escaped(value.value.slice(0, MOST_BYTES))}"`);
    if (value.kind === 'number') return this.#counted(this.#number(value.value));
    if (value.kind === 'bool') return this.#counted(String(value.value));
    const pending = conversionOf(value);
    if (pending) return this.#node(pending);
    const type = 'element' in value ? settledType(value) : ANY;
    const element = 'element' in type ? type.element : ANY;
    const entry = ([key, item]: [string, Value]): string =>
      `${this.#counted(keyText(key))} = ${this.value(item, element)}`;
    const text =
      'items' in value
        ? this.#list('[', value.items, (item) => this.value(item, element), ']')
        : this.#list('{', value.entries, entry, '}');
    return this.#converted(text, type, wanted);
  }

  #number(value: BigFloat): string {
    const isCount = isInteger(value) && BigInt.asIntN(53, value.mantissa) === value.mantissa;
    if (value.precision === PRECISION || (isCount && !this.#showsPrecision)) return numberText(value);
    this.meetsRounding = true;
    return `precision(${numberText(value)}, ${value.precision})`;
  }

  #unknown({ residual, type }: UnknownValue, wanted: Type): string {
    if (!residual) throw new LanguageError('This value cannot be worked out, because of an earlier mistake');
    const isTyped = residual.type === 'input' || residual.type === 'fail';
    return this.#converted(this.#node(residual, wanted), isTyped ? type : ANY, wanted);
  }

  /** In brackets if it could run into what stands beside it. */
  #operand(node: Residual, wanted?: Type, isFollowed = false): string {
    const it = inner(node);
    const number = it.type === 'value' && it.value.kind === 'number' ? it.value.value : undefined;
    const isOpen = ['unary', 'binary', 'conditional'].includes(it.type) || (number && isNegative(number));
    const text = this.#node(node, wanted);
    return isOpen || (isFollowed && (it.type === 'splat' || number)) ? `(${text})` : text;
  }

  #steps(steps: readonly Step<ResidualNode>[], isDotted = false): string {
    const texts = steps.map((step, index) => {
      if (step.type === 'attribute') return this.#counted(`.${step.name}`);
      if (step.type === 'index') return isDotted ? `.${this.#node(step.key)}` : `[${this.#node(step.key)}]`;
      // Only the old form can be followed by steps that are not applied to each item.
      const isLast = index === steps.length - 1;
      return this.#counted(isLast ? '[*]' : '.*') + this.#steps(step.steps, !isLast);
    });
    return texts.join('');
  }

  #node(node: Residual, wanted: Type = ANY): string {
    switch (node.type) {
      case 'value':
        return this.value(node.value, wanted);
      case 'input': {
        const { index } = getOrAdd(this.inputs, inputKey(node.input), () => ({ ...node, index: this.inputs.size }));
        return this.#counted(`input[${index}]`);
      }
      case 'convert':
        return this.#converted(this.#node(node.of), node.to, isPrimitive(node.to) ? wanted : ANY);
      case 'fail':
        return this.#counted(`fail("${escaped(node.message)}")`);
      case 'variable':
        return this.#counted(this.#names.get(node.name) ?? node.name);
      case 'attribute':
      case 'index':
      case 'splat':
        return this.#operand(node.of, ANY, true) + this.#steps([node]);
      case 'template':
        // One interpolation alone would keep its value's type.
        return `"${node.parts.map((part) => this.#part(part)).join('')}${node.parts.length === 1 ? '${""}' : ''}"`;
      case 'call':
        return this.#call(node);
      case 'unary':
        return this.#counted(node.operator) + this.#operand(node.operand, node.operator === '!' ? BOOL : NUMBER);
      case 'binary': {
        const { left, operator, right } = node;
        const type =
          operator === '==' || operator === '!=' ? ANY : operator === '&&' || operator === '||' ? BOOL : NUMBER;
        this.meetsRounding ||= operator === '/' || operator === '%';
        return `${this.#operand(left, type)} ${operator} ${this.#operand(right, type)}`;
      }
      case 'conditional':
        return `${this.#operand(node.condition, BOOL)} ? ${this.#operand(node.ifTrue)} : ${this.#operand(node.ifFalse)}`;
      case 'tuple':
        return this.#list('[', node.items, (it) => this.#node(it), ']');
      case 'object':
        return this.#list('{', node.entries, ({ key, value }) => `${this.#key(key)} = ${this.#node(value)}`, '}');
      case 'for':
        return this.#loop(node);
      default:
        throw new Error(`A residual holds a ${node.type} node, which evaluation leaves none of`);
    }
  }

  #call({ name, args, expands }: NodeOf<'call'>): string {
    this.meetsRounding ||= name === 'pow' || name === 'log';
    const builtin = expands ? undefined : FUNCTIONS[name];
    const argument = ([index, it]: [number, Residual]): string => {
      const { type = ANY } = builtin?.parameters[index] ?? builtin?.rest ?? {};
      return this.#node(it, isPrimitive(type) ? type : ANY);
    };
    return this.#list(`${name}(`, args.entries(), argument, expands ? ' ...)' : ')');
  }

  #key(key: Residual): string {
    const name = plainText(key);
    return name === undefined ? `(${this.#node(key, STRING)})` : this.#counted(keyText(name));
  }

  #part(part: Residual): string {
    const text = plainText(part);
    return text === undefined ? `\${${this.#node(part, STRING)}}` : this.#counted(escaped(text.slice(0, MOST_BYTES)));
  }

  /** Variables are named by how deep their loop is, so the text is the same whatever they were called. */
  #loop({ keyName, valueName, collection, key, value, groups, condition }: NodeOf<'for'>): string {
    const depth = this.#names.size + 1;
    const head = `for ${keyName ? `k${depth}, ` : ''}v${depth} in ${this.#operand(collection)}`;
    if (keyName) this.#names.set(keyName, `k${depth}`);
    this.#names.set(valueName, `v${depth}`);
    const body = `${key ? `${this.#operand(key)} => ` : ''}${this.#operand(value)}${groups ? ' ...' : ''}`;
    const text = `${head} : ${body}${condition ? ` if ${this.#node(condition, BOOL)}` : ''}`;
    for (const name of [keyName ?? valueName, valueName]) this.#names.delete(name);
    return key ? `{${text}}` : `[${text}]`;
  }
}

const isPrimitive = ({ kind }: Type): boolean => kind === 'string' || kind === 'number' || kind === 'bool';

function plainText(node: Residual): string | undefined {
  return node.type === 'value' && node.value.kind === 'string' && !node.value.sensitive ? node.value.value : undefined;
}
