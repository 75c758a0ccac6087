// Between the values of the language and a manifest's JSON, in which a reference is an `$expr`.

import { getOrAdd, isExpression, type Json, LIMITS, type Part, RESERVED_KEYS } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { start } from '../../../language/evaluate/evaluate.ts';
import { inputValue, scopeOf } from '../../../language/evaluate/residual.ts';
import type { World } from '../../../language/functions/builtin.ts';
import { NOWHERE } from '../../../language/nowhere.ts';
import { showNumber } from '../../../language/values/decimal.ts';
import { isWhollyKnown } from '../../../language/values/inspect.ts';
import { fromJson } from '../../../language/values/json.ts';
import { held, object, tuple, unknown } from '../../../language/values/make.ts';
import type { Value } from '../../../language/values/value.ts';
import { lower, type Seal } from '../../compiled/lower.ts';
import type { Expander } from '../expand.ts';
import { bytesOf, reservedKeyMessage, TOO_DEEP } from '../plain.ts';
import type { Path } from '../problems.ts';

export class Values {
  readonly #world: World;
  readonly #seal: Seal;
  readonly #expander: Expander;
  /** What each list, map and part was made from, so that a value keeps its type and its residual through `each`. */
  readonly #origins = new WeakMap<object, Value>();
  /** A long variable may be read in every turn of a loop. */
  readonly #texts = new Map<string, Value>();

  constructor(world: World, seal: Seal, expander: Expander) {
    this.#world = world;
    this.#seal = seal;
    this.#expander = expander;
  }

  from(json: Json | undefined): Value {
    if (typeof json === 'string') return getOrAdd(this.#texts, json, () => fromJson(json));
    if (typeof json !== 'object' || json === null) return fromJson(json);
    return getOrAdd(this.#origins, json, () => {
      if (Array.isArray(json)) return tuple(json.map((item) => this.from(item)));
      if (!isExpression(json)) return object(Object.entries(json).map(([key, item]) => [key, this.from(item)]));
      const parts = json.$expr.map((part) => this.#fromPart(part));
      if (parts.length < 2) return parts[0] ?? unknown();
      return start({ type: 'template', parts: parts.map(held), range: NOWHERE }, scopeOf(this.#world), {});
    });
  }

  /** A stand-in that only `from` can read. */
  interim(value: Value): Json {
    const part = { compute: '', inputs: [] };
    this.#origins.set(part, value);
    return { $expr: [part] };
  }

  /** Counts towards the limits on the stack as it goes, since a small value may share a large one many times. */
  stored(value: Value, path: Path, depth = path.length): Json {
    const isOpen = !value.sensitive && (value.kind !== 'set' || isWhollyKnown(value));
    if (!isOpen || !('items' in value || 'entries' in value)) return this.#leaf(value, path);
    if (depth >= LIMITS.nesting - 2) throw new LanguageError(TOO_DEEP);
    this.#expander.charge(4, path);
    const entry = ([key, item]: [string, Value]): [string, Json] => {
      if (RESERVED_KEYS.includes(key)) throw new LanguageError(reservedKeyMessage(key));
      this.#expander.charge(key.length + 3, path);
      return [key, this.stored(item, path, depth + 1)];
    };
    const json =
      'items' in value
        ? value.items.map((item) => this.stored(item, path, depth + 1))
        : Object.fromEntries(Array.from(value.entries, entry));
    this.#origins.set(json, value);
    return json;
  }

  #leaf(value: Value, path: Path): Json {
    const json = lower(value, this.#seal);
    this.#expander.charge(typeof json === 'string' ? json.length : bytesOf(json), path);
    // As with a number in YAML, text keeps the digits that JSON would lose.
    if (value.kind === 'number' && typeof json === 'number' && Math.abs(json) > Number.MAX_SAFE_INTEGER)
      return showNumber(value.value);
    const [part, ...others] = isExpression(json) ? json.$expr : [];
    if (typeof part === 'object' && others.length === 0 && !('resource' in part || 'secret' in part))
      this.#origins.set(part, value);
    return json;
  }

  #fromPart(part: Part): Value {
    if (typeof part === 'string') return fromJson(part);
    if ('resource' in part || 'secret' in part) return inputValue(part);
    const value = this.#origins.get(part);
    if (value) return value;
    throw new LanguageError('This value cannot be used in another expression');
  }
}
