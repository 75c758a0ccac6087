import { didYouMean } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import type { Range } from '../syntax/source.ts';
import { tryConvert } from '../values/convert.ts';
import { showNumber } from '../values/decimal.ts';
import { describe, describeType, holdsAny, itemsOf, sameType, typeOf } from '../values/inspect.ts';
import { held, list, map, object, tuple, unknown } from '../values/make.ts';
import { markedLike } from '../values/marks.ts';
import { typesIn } from '../values/measure.ts';
import { isInteger } from '../values/number.ts';
import { ANY, NUMBER, STRING, type Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Frame } from './frame.ts';
import { pruned } from './prune.ts';
import { forget } from './risks.ts';

/** The type of any one item, as far as they agree. */
export function itemType(type: Type): Type {
  const [first = ANY, ...rest] = typesIn(type);
  spend(rest.length >> 3);
  return rest.every((other) => sameType(first, other)) ? first : ANY;
}

/** `name` is left out if it is sensitive. */
function missing(of: Value, name: string | undefined, frame: Frame): LanguageError {
  const type = typeOf(of);
  const lacks = type.kind === 'map' ? 'This map has no key' : 'This object has no attribute';
  if (name === undefined) return new LanguageError(`${lacks} of this name, which is sensitive`);
  const names = 'entries' in of ? of.entries : type.kind === 'object' ? type.attributes : undefined;
  // Where a mistake is likely to be dropped, a hint is not worth its cost.
  const isSensitive = of.sensitive || (type.kind === 'object' && type.sensitive);
  const isShown = names && !isSensitive && !frame.isHidden && !frame.mistakes && !frame.risks;
  return new LanguageError(
    `${lacks} ${JSON.stringify(name.slice(0, 200))}${isShown ? didYouMean(name, names.keys()) : ''}`,
  );
}

export function attributeOf(of: Value, name: string, range: Range, frame: Frame): Value {
  // It may be written in a template that is itself sensitive.
  const shown = frame.isHidden && range.source.isPrivate ? undefined : name;
  const lacks = `has no ${shown === undefined ? 'such attribute' : `attribute "${shown}"`}`;
  if (of.kind === 'null') throw new LanguageError(`This value is null, so it ${lacks}`);
  if ('entries' in of) {
    const item = of.entries.get(name);
    if (!item) throw missing(of, shown, frame);
    return markedLike(item, of);
  }
  const type = typeOf(of);
  if (type.kind !== 'object' && type.kind !== 'map' && type.kind !== 'any') {
    const isSequence = type.kind === 'list' || type.kind === 'tuple';
    const hint = shown && isSequence ? `. Write [0].${shown} for one item's, or [*].${shown} for all` : '';
    throw new LanguageError(`This is ${describeType(type)}, which ${lacks}${hint}`);
  }
  const result = type.kind === 'object' ? type.attributes.get(name) : itemType(type);
  if (!result) throw missing(of, shown, frame);
  const later = (): Value =>
    unknown(result, { type: 'attribute', of: held(pruned(of, 0, [name], frame)), name, range });
  return markedLike(narrowed(of, name, frame) ?? later(), of);
}

/** In `servers[unknown].id` the residual keeps each server's id alone, so that it waits for nothing else of them. */
function narrowed(of: Value, name: string, frame: Frame): Value | undefined {
  const node = of.kind === 'unknown' ? of.residual : undefined;
  if (node?.type !== 'index' || node.of.type !== 'value' || node.key.type !== 'value') return undefined;
  const all = node.of.value;
  if (node.key.value.kind !== 'unknown') return undefined;
  const items = itemsOf(all).map((item) => {
    const part = item.kind === 'object' ? item.entries.get(name) : undefined;
    return part && markedLike(part, item);
  });
  spend(items.length);
  if (items.length === 0 || !items.every((item) => item !== undefined)) return undefined;
  const element = typeOf(items[0] as Value);
  const entries = 'entries' in all && Array.from(all.entries.keys(), (key, i) => [key, items[i] as Value] as const);
  const isTyped = 'element' in all && !holdsAny(element);
  if ('element' in all && !isTyped) return undefined;
  const parts = entries
    ? isTyped
      ? map(element, entries)
      : object(entries)
    : isTyped
      ? list(element, items)
      : tuple(items);
  forget(node, frame.risks);
  return unknown(itemType(typeOf(parts)), { ...node, of: held(markedLike(parts, all)) });
}

export function itemOf(of: Value, given: Value, range: Range, frame: Frame): Value {
  if (of.kind === 'null') throw new LanguageError('This value is null, so it has no items');
  if (given.kind === 'null') throw new LanguageError('An index cannot be null');
  const kind = of.kind === 'unknown' ? of.type.kind : of.kind;
  const later = (type: Type, key: Value = given): Value =>
    unknown(type, { type: 'index', of: held(of), key: held(key), range });
  // Terraform gives no type here for a stand-in, which shows in the other result of a condition.
  const isStandIn = (it: Value): boolean => it.kind === 'unknown' && !it.residual;
  const isBlind = isStandIn(given) && (kind === 'tuple' || typeOf(given).kind === 'any');
  if (kind === 'any' || isBlind || (kind === 'object' && (isStandIn(of) || isStandIn(given)))) {
    return markedLike(later(ANY), of);
  }
  if (kind === 'set') throw new LanguageError("A set's items have no index. Use tolist(), or a for expression");
  const isSequence = kind === 'list' || kind === 'tuple';
  if (!isSequence && kind !== 'map' && kind !== 'object') {
    throw new LanguageError(`This is ${describe(of)}, which has no items`);
  }
  const wanted = isSequence ? NUMBER : STRING;
  const key = given.kind === 'unknown' && given.type.kind === 'any' ? given : tryConvert(given, wanted);
  if (!key) throw new LanguageError(`An index into this ${kind} must be a ${wanted.kind}, not ${describe(given)}`);
  // Terraform passes on a key's mark, except into an object.
  const done = (item: Value): Value => (kind === 'object' ? markedLike(item, of) : markedLike(item, of, key));
  const isKeyHidden = key.sensitive || frame.isHidden;
  const type = of.kind === 'unknown' ? of.type : undefined;

  if (key.kind === 'string') {
    const attribute = type?.kind === 'object' ? type.attributes.get(key.value) : type && itemType(type);
    const item = 'entries' in of ? of.entries.get(key.value) : attribute && later(attribute);
    if (!item) throw missing(of, isKeyHidden ? undefined : key.value, frame);
    return done(item);
  }
  if (key.kind !== 'number') return done(later(itemType(typeOf(of)), key));
  if (!isInteger(key.value) || key.value.mantissa < 0n)
    throw new LanguageError('An index must be a whole number from 0');
  const index = Number(key.value.mantissa);
  const element = type?.kind === 'tuple' ? type.elements[index] : type && itemType(type);
  const item = 'items' in of ? of.items[index] : element && later(element);
  if (item) return done(item);
  const length = 'items' in of ? of.items.length : typesIn(typeOf(of)).length;
  if (isKeyHidden || of.sensitive) throw new LanguageError(`This ${kind} has no item at this index`);
  const size = length === 0 ? 'is empty' : `has ${length} item${length === 1 ? '' : 's'}`;
  throw new LanguageError(`This ${kind} ${size}, so there is none at index ${showNumber(key.value)}`);
}
