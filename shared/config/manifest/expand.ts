import {
  getOrAdd,
  isExpression,
  isObject,
  type Json,
  type JsonObject,
  LIMITS,
  type Part,
  TOO_MANY_DEPENDENCIES,
} from '../../base/index.ts';
import { showValue } from './issues.ts';
import type { Evaluator } from './language.ts';
import { bytesOf, isReservedKey, reservedKeyMessage, valuesIn } from './plain.ts';
import { type Path, type Problems, quote, showBytes } from './problems.ts';
import { resolveIfPlain } from './references.ts';
import { isUnknown, type Scope, UNKNOWN } from './scope.ts';
import { type Interpolation, Mistake, parseTemplate, type Template } from './template.ts';

const ONCE_EXPANDED = 'once count, for_each and variables are expanded';

/** Fills variables into the values of one manifest, turns its references into expressions, and bounds the result. */
export class Expander {
  readonly #problems: Problems;
  readonly #evaluator: () => Evaluator;
  readonly #templates = new Map<string, Template | Mistake>();
  #bytes = 0;
  #values = 0;
  #dependencies = 0;

  constructor(problems: Problems, evaluator: () => Evaluator) {
    this.#problems = problems;
    this.#evaluator = evaluator;
  }

  expand(value: Json, path: Path, scope: Scope): Json {
    this.charge(typeof value === 'string' ? value.length + 3 : 4, path);
    if (typeof value === 'string') return value.includes('${') ? this.#text(value, path, scope) : value;
    if (Array.isArray(value)) return value.map((item, index) => this.expand(item, [...path, index], scope));
    if (!isObject(value)) return value;
    const expanded: JsonObject = {};
    for (const [written, item] of Object.entries(value)) {
      const at = [...path, written];
      const key = this.#key(written, at, scope);
      if (key === undefined || item === undefined) continue;
      if (Object.hasOwn(expanded, key)) this.#problems.add(at, `The key ${quote(key)} is given twice`);
      expanded[key] = this.expand(item, at, scope);
    }
    return expanded;
  }

  /** Counts towards the limits on the whole stack. It is called before a value is built, not after. */
  charge(bytes: number, path: Path, values = 1): void {
    this.#bytes += bytes;
    this.#values += values;
    if (this.#bytes > LIMITS.expandedBytes) {
      this.#problems.stop(path, `The stack is larger than ${showBytes(LIMITS.expandedBytes)} ${ONCE_EXPANDED}`);
    }
    if (this.#values > LIMITS.values) {
      this.#problems.stop(path, `The stack has more than ${LIMITS.values} keys and values ${ONCE_EXPANDED}`);
    }
  }

  /** Counts what one more resource refers to or depends on. */
  chargeDependencies(count: number, path: Path): void {
    this.#dependencies += count;
    if (this.#dependencies > LIMITS.dependenciesInStack) this.#problems.stop(path, TOO_MANY_DEPENDENCIES);
  }

  /** Runs something that resolves references, and reports its mistake. */
  attempt<T>(path: Path, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (error instanceof Mistake) this.#problems.add(path, error.message);
      else if (error !== UNKNOWN) throw error;
      return undefined;
    }
  }

  template(text: string): Template | Mistake {
    return getOrAdd(this.#templates, text, () => {
      try {
        return parseTemplate(text, (interpolation) => this.#evaluator().parse(interpolation));
      } catch (error) {
        if (error instanceof Mistake) return error;
        throw error;
      }
    });
  }

  #key(written: string, path: Path, scope: Scope): string | undefined {
    this.charge(written.length + 3, path);
    if (!written.includes('${')) return written;
    const key = this.#text(written, path, { ...scope, allows: 'values' });
    if (isUnknown(key)) return undefined;
    if (typeof key === 'object') this.#problems.add(path, 'A key must be text that is known in advance');
    else if (isReservedKey(String(key))) this.#problems.add(path, reservedKeyMessage(String(key)));
    else return String(key);
    return undefined;
  }

  #text(text: string, path: Path, scope: Scope): Json {
    const template = this.template(text);
    if (template instanceof Mistake) {
      this.#problems.add(path, template.message, template.code, template.within);
      return UNKNOWN;
    }
    const values = template.map((piece) => (typeof piece === 'string' ? piece : this.#value(piece, path, scope)));
    return values.length === 1 ? (values[0] as Json) : this.#join(values, path);
  }

  #value(piece: Interpolation, path: Path, scope: Scope): Json {
    const { plain } = piece;
    const resolved = plain && this.attempt(path, () => ({ value: resolveIfPlain(plain.reference, scope) }));
    if (plain && !resolved) return UNKNOWN;
    const value = resolved?.value;
    if (value === undefined) return this.#evaluator().evaluate(piece, path, scope);
    this.charge(typeof value === 'string' ? value.length : bytesOf(value), path, valuesIn(value));
    return value;
  }

  #join(values: Json[], path: Path): Json {
    const parts: Part[] = [];
    for (const value of values) {
      if (isUnknown(value)) return UNKNOWN;
      if (typeof value === 'object' && !isExpression(value)) {
        this.#problems.add(path, `A reference here is ${showValue(value)}, so it cannot be part of a text`);
        return UNKNOWN;
      }
      for (const part of isExpression(value) ? value.$expr : [String(value)]) {
        const last = parts.at(-1);
        if (typeof part === 'string' && typeof last === 'string') parts[parts.length - 1] = last + part;
        else parts.push(part);
      }
    }
    return parts.every((part) => typeof part === 'string') ? parts.join('') : { $expr: parts };
  }
}
