import { getOrAdd } from '../../base/index.ts';
import { spend, spendOnCollection } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import type { Expression } from '../syntax/ast.ts';
import { childrenOf } from '../syntax/tree.ts';
import { VALUE_LIMITS } from './limits.ts';
import type { Type } from './types.ts';
import type { Residual, Value } from './value.ts';

/** What is true of a type at any depth. Each is worked out once, so that asking never walks. */
export interface TypeFacts {
  size: number;
  depth: number;
  holdsAny: boolean;
  holdsOptional: boolean;
  holdsObject: boolean;
  holdsSensitive: boolean;
  /** The same for types that are the same. */
  hash: number;
}

/** The same for a value. Its own mark is left out, so that a marked copy shares them. */
export interface Facts {
  size: number;
  depth: number;
  /** The depth with the residuals of the unknown values in it. */
  residualDepth: number;
  holdsUnknown: boolean;
  /** It holds an unknown value whose type is not wholly known either. */
  holdsUntyped: boolean;
  /** It holds an unknown value with no residual. */
  isPoisoned: boolean;
  holdsMark: boolean;
  /** It holds an unknown value whose residual holds a mark. */
  mayGainMark: boolean;
}

type ResidualFacts = Pick<Facts, 'residualDepth' | 'mayGainMark'>;

const typeFacts = new WeakMap<Type, TypeFacts>();
const valueFacts = new WeakMap<object, Facts>();
const residualFacts = new WeakMap<Residual, ResidualFacts>();

const SIMPLE: Facts = {
  size: 1,
  depth: 0,
  residualDepth: 0,
  holdsUnknown: false,
  holdsUntyped: false,
  isPoisoned: false,
  holdsMark: false,
  mayGainMark: false,
};

export function typesIn(type: Type): readonly Type[] {
  if ('element' in type) return [type.element];
  if (type.kind === 'tuple') return type.elements;
  return type.kind === 'object' ? [...type.attributes.values()] : [];
}

function hashOf(text: string, start: number): number {
  let hash = start;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash ^ (hash >>> 15);
}

export function factsOfType(type: Type): TypeFacts {
  const cached = typeFacts.get(type);
  if (cached) return cached;
  const facts: TypeFacts = {
    size: 1,
    depth: 0,
    holdsAny: type.kind === 'any',
    holdsOptional: type.kind === 'object' && (type.optional?.size ?? 0) > 0,
    holdsObject: type.kind === 'object',
    holdsSensitive: type.kind === 'object' && type.sensitive === true,
    hash: hashOf(type.kind, 1),
  };
  const names = type.kind === 'object' ? [...type.attributes.keys()] : [];
  for (const [index, inner] of typesIn(type).map(factsOfType).entries()) {
    facts.size += inner.size;
    facts.depth = Math.max(facts.depth, inner.depth + 1);
    facts.holdsAny ||= inner.holdsAny;
    facts.holdsOptional ||= inner.holdsOptional;
    facts.holdsObject ||= inner.holdsObject;
    facts.holdsSensitive ||= inner.holdsSensitive;
    // A sum, as attributes are in no order.
    facts.hash = (facts.hash + hashOf(names[index] ?? String(index), inner.hash)) | 0;
  }
  typeFacts.set(type, facts);
  return facts;
}

function factsOfEmpty(type: Type, levels: number): Facts {
  const { size, depth } = factsOfType(type);
  return { ...SIMPLE, size: size + levels, depth: depth + levels, residualDepth: depth + levels };
}

function factsOfAll(values: Iterable<Value>, keys: Iterable<string> = []): Facts {
  const facts = { ...SIMPLE, depth: 1, residualDepth: 1 };
  let count = 0;
  for (const value of values) {
    const inner = factsOf(value);
    count++;
    facts.size += inner.size;
    facts.depth = Math.max(facts.depth, inner.depth + 1);
    facts.residualDepth = Math.max(facts.residualDepth, inner.residualDepth + 1);
    facts.holdsUnknown ||= inner.holdsUnknown;
    facts.holdsUntyped ||= inner.holdsUntyped;
    facts.isPoisoned ||= inner.isPoisoned;
    facts.holdsMark ||= inner.holdsMark || value.sensitive === true;
    facts.mayGainMark ||= inner.mayGainMark;
  }
  for (const key of keys) facts.size += key.length >> 6;
  spend(count >> 2);
  return facts;
}

export function factsOf(value: Value): Facts {
  switch (value.kind) {
    case 'number':
    case 'bool':
      return SIMPLE;
    case 'string':
      return value.value.length < 64 ? SIMPLE : { ...SIMPLE, size: 1 + (value.value.length >> 6) };
    case 'null':
      return factsOfEmpty(value.type, 0);
    case 'unknown': {
      const { size, depth, holdsAny } = factsOfType(value.type);
      const inner = value.residual && factsOfResidual(value.residual);
      return {
        size,
        depth,
        residualDepth: inner ? 1 + inner.residualDepth : 0,
        holdsUnknown: true,
        holdsUntyped: holdsAny,
        isPoisoned: !inner,
        holdsMark: false,
        mayGainMark: inner?.mayGainMark === true,
      };
    }
    case 'map':
    case 'object': {
      const { entries } = value;
      if (value.kind === 'map' && entries.size === 0) return factsOfEmpty(value.element, 1);
      return getOrAdd(valueFacts, entries, () => factsOfAll(entries.values(), entries.keys()));
    }
    default:
      if (value.kind !== 'tuple' && value.items.length === 0) return factsOfEmpty(value.element, 1);
      return getOrAdd(valueFacts, value.items, () => factsOfAll(value.items));
  }
}

/** The residuals directly inside one, in the order written. Those inside a `value` node are not among them. */
export function residualsIn(node: Residual): readonly Residual[] {
  if ('range' in node) return childrenOf(node as Expression);
  return node.type === 'convert' ? [node.of] : [];
}

function factsOfResidual(node: Residual): ResidualFacts {
  if (node.type === 'input') return SIMPLE;
  if (node.type === 'value') {
    const { residualDepth, holdsMark, mayGainMark } = factsOf(node.value);
    return { residualDepth, mayGainMark: mayGainMark || holdsMark || node.value.sensitive === true };
  }
  return getOrAdd(residualFacts, node, () => {
    const facts = { residualDepth: 0, mayGainMark: false };
    for (const part of residualsIn(node)) {
      const inner = factsOfResidual(part);
      facts.residualDepth = Math.max(facts.residualDepth, inner.residualDepth + (part.type === 'value' ? 0 : 1));
      facts.mayGainMark ||= inner.mayGainMark;
    }
    return facts;
  });
}

export function tooDeep(): LanguageError {
  return new LanguageError(`A value can nest at most ${VALUE_LIMITS.depth} levels deep`, undefined, 'too_large');
}

/** Every value that holds others passes here, so no walk over one can overflow the stack or run for long. */
export function withinLimits<V extends Value>(value: V): V {
  if ('items' in value) spendOnCollection(value.items.length);
  if ('entries' in value) spendOnCollection(value.entries.size);
  const { size, depth, residualDepth } = factsOf(value);
  if (depth > VALUE_LIMITS.depth) throw tooDeep();
  if (size > VALUE_LIMITS.size) {
    throw new LanguageError(`A value can hold at most ${VALUE_LIMITS.size} others`, undefined, 'too_large');
  }
  if (residualDepth > VALUE_LIMITS.residualDepth) {
    const message = `An expression that waits for a resource can nest at most ${VALUE_LIMITS.residualDepth} levels deep`;
    throw new LanguageError(message, undefined, 'too_large');
  }
  return value;
}
