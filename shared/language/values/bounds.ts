// Terraform's plan knows that `length(toset([a.id, b.id])) > 0`, and modules choose a `count` by it.

import { spend } from '../budget.ts';
import { isInteger, toDouble } from './number.ts';
import { hasKnownOrder } from './order.ts';
import { differsFrom } from './refinements.ts';
import type { Residual, Value } from './value.ts';

/** Whole numbers, both included. */
export type Bounds = readonly [least: number, most: number];

const ANY_LENGTH: Bounds = [0, Infinity];
const ANY_NUMBER: Bounds = [-Infinity, Infinity];

function either(a: Bounds, b: Bounds): Bounds {
  return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
}

/** What `length` can turn out to give. */
export function lengthBounds(value: Value): Bounds {
  spend();
  if ('entries' in value) return [value.entries.size, value.entries.size];
  if ('items' in value) return [hasKnownOrder(value) ? value.items.length : 1, value.items.length];
  const node = value.kind === 'unknown' ? value.residual : undefined;
  const of = (part: Residual | undefined): Bounds => (part?.type === 'value' ? lengthBounds(part.value) : ANY_LENGTH);
  if (node?.type === 'call' && node.name === 'sort' && !node.expands) return of(node.args[0]);
  if (node?.type === 'template') return [differsFrom(value, '') ? 1 : 0, Infinity];
  if (node?.type === 'convert') return node.to.kind === 'list' || node.to.kind === 'map' ? of(node.of) : ANY_LENGTH;
  if (node?.type === 'for') return node.key || node.condition ? ANY_LENGTH : of(node.collection);
  if (node?.type === 'splat') return node.of.type === 'value' && 'items' in node.of.value ? of(node.of) : ANY_LENGTH;
  // A tuple that is converted to the other result's set may lose items.
  const isKept = value.kind === 'unknown' && ['list', 'map'].includes(value.type.kind);
  return node?.type === 'conditional' && isKept ? either(of(node.ifTrue), of(node.ifFalse)) : ANY_LENGTH;
}

/** Where a number can turn out to lie. */
export function numberBounds(value: Value): Bounds {
  spend();
  if (value.kind === 'number') {
    const double = toDouble(value.value);
    return isInteger(value.value) && Number.isSafeInteger(double) ? [double, double] : ANY_NUMBER;
  }
  const node = value.kind === 'unknown' && value.type.kind === 'number' ? value.residual : undefined;
  const of = (part: Residual): Bounds => (part.type === 'value' ? numberBounds(part.value) : ANY_NUMBER);
  if (node?.type === 'conditional') return either(of(node.ifTrue), of(node.ifFalse));
  const argument = node?.type === 'call' && node.name === 'length' && !node.expands ? node.args[0] : undefined;
  return argument?.type === 'value' ? lengthBounds(argument.value) : ANY_NUMBER;
}

/** What a comparison gives, if the bounds of its operands decide that. */
export function comparedByBounds(operator: string, left: Value, right: Value): boolean | undefined {
  const [a, b] = operator.startsWith('>') ? [right, left] : [left, right];
  const [[least, most], [otherLeast, otherMost]] = [numberBounds(a), numberBounds(b)];
  if (operator === '==' || operator === '!=')
    return most < otherLeast || least > otherMost ? operator === '!=' : undefined;
  if (least === -Infinity || otherLeast === -Infinity) return undefined;
  if (operator.endsWith('=')) return most <= otherLeast || (least > otherMost ? false : undefined);
  return most < otherLeast || (least >= otherMost ? false : undefined);
}
