// In `[for s in servers : s if s.ip != ""][*].id` the residual needs each server's id, and nothing else of it.

import { spend } from '../budget.ts';
import { isWhollyKnown, itemsOf, sameType, typeOf } from '../values/inspect.ts';
import { held, object, tuple, unknown } from '../values/make.ts';
import { markedLike, mayGainMark } from '../values/marks.ts';
import { factsOf, residualsIn } from '../values/measure.ts';
import { ANY } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import type { Frame, NodeOf } from './frame.ts';
import { forget, walk } from './risks.ts';

/** For an argument whose items are passed on untouched, how much deeper they lie in it than in the result. */
function depthIn({ name, args, expands }: NodeOf<'call'>, index: number): number | undefined {
  const first = args[0]?.type === 'value' ? args[0].value : undefined;
  if (expands) return undefined;
  if (name === 'concat' || name === 'merge') return 0;
  if (name === 'zipmap') return index === 1 ? 0 : undefined;
  // A default is converted to the type of a map's items.
  if (name === 'lookup' && index === 2) return first?.kind === 'object' ? 0 : undefined;
  if (index > 0) return undefined;
  if (name === 'slice' || name === 'values') return 0;
  // A mark anywhere in the argument of `one` goes on its result.
  return name === 'element' || name === 'lookup' || (name === 'one' && first && !mayGainMark(first)) ? 1 : undefined;
}

/** The attributes that these read of a loop's variable, unless they use it in some other way. */
export function attributesRead(variable: string, parts: (Residual | undefined)[]): string[] | undefined {
  const isVariable = (value: Value): boolean =>
    value.kind === 'unknown' && value.residual?.type === 'variable' && value.residual.name === variable;
  const holdsVariable = (value: Value): boolean => {
    spend();
    return isVariable(value) || (!isWhollyKnown(value) && itemsOf(value).some(holdsVariable));
  };
  const [names, read, seen] = [new Set<string>(), new Set<Residual>(), new Set<object>()];
  let isUsedWhole = false;
  const visit = (node: Residual): void => {
    if (node.type === 'attribute' && node.of.type === 'value' && isVariable(node.of.value)) {
      names.add(node.name);
      read.add(node.of);
    } else if (node.type === 'value' && !read.has(node)) isUsedWhole ||= holdsVariable(node.value);
  };
  for (const part of parts) if (part) walk(part, seen, visit);
  return isUsedWhole ? undefined : [...names];
}

/** The value with only these attributes in the objects that lie `levels` deep in it, as far as nothing else changes. */
export function pruned(root: Value, levels: number, names: readonly string[], frame: Frame): Value {
  if (root.kind !== 'unknown') return root;

  function inValue(value: Value, depth: number): Value {
    spend();
    if (value.kind === 'unknown') {
      const residual = value.residual && inNode(value.residual, depth);
      if (!value.residual || residual === value.residual) return value;
      forget(value.residual, frame.risks);
      return markedLike(unknown(ANY, residual), value);
    }
    if (value.kind === 'object' && depth === 0) {
      const kept = names.flatMap((name) => value.entries.get(name) ?? []);
      // A message about a missing attribute suggests the others.
      if (kept.length < names.length || kept.length === value.entries.size) return value;
      return markedLike(object(kept.map((item, index) => [names[index] as string, item])), value);
    }
    if ((value.kind !== 'tuple' && value.kind !== 'object') || depth === 0) return value;
    const given = itemsOf(value);
    const items = given.map((item) => inValue(item, depth - 1));
    if (items.every((item, index) => item === given[index])) return value;
    if (value.kind === 'tuple') return markedLike(tuple(items), value);
    return markedLike(object(Array.from(value.entries.keys(), (key, index) => [key, items[index] as Value])), value);
  }

  function inNode(node: Residual, depth: number): Residual {
    const inPart = (part: Residual, deeper: number): Residual =>
      depth + deeper < 0 ? part : inNode(part, depth + deeper);
    switch (node.type) {
      case 'value': {
        const value = inValue(node.value, depth);
        return value === node.value ? node : held(value);
      }
      case 'index': {
        const of = inPart(node.of, 1);
        return of === node.of ? node : { ...node, of };
      }
      case 'tuple':
      case 'call': {
        const given = residualsIn(node);
        const parts = given.map((part, index) => {
          const deeper = node.type === 'tuple' ? -1 : depthIn(node, index);
          return deeper === undefined ? part : inPart(part, deeper);
        });
        if (parts.every((part, index) => part === given[index])) return node;
        return node.type === 'tuple' ? { ...node, items: parts } : { ...node, args: parts };
      }
      case 'for': {
        const inTurn = node.groups ? -2 : -1;
        // Only the loop that takes pairs of a key and a value apart has a bare variable.
        const isOverPairs = node.value.type === 'index' && node.value.of.type === 'variable';
        const collection = isOverPairs && depth + inTurn >= 0 ? inPart(node.collection, inTurn + 2) : node.collection;
        const value = inPart(node.value, inTurn);
        return value === node.value && collection === node.collection ? node : { ...node, collection, value };
      }
      case 'conditional': {
        if (!areAlike(node.ifTrue, node.ifFalse)) return node;
        const [ifTrue, ifFalse] = [inPart(node.ifTrue, 0), inPart(node.ifFalse, 0)];
        return ifTrue !== node.ifTrue && areAlike(ifTrue, ifFalse) ? { ...node, ifTrue, ifFalse } : node;
      }
      default:
        return node;
    }
  }
  return inValue(root, levels);
}

function areAlike(a: Residual, b: Residual): boolean {
  if (a.type !== 'value' || b.type !== 'value') return false;
  return !factsOf(a.value).holdsUntyped && sameType(typeOf(a.value), typeOf(b.value));
}
