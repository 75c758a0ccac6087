import { LanguageError } from '../../../language/errors.ts';
import { quote } from '../../manifest/problems.ts';

interface Version {
  /** As many as were written. */
  numbers: number[];
  prerelease: string[];
}

/** All of its terms must hold. */
export type Constraint = { operator: string; version: Version }[];

const LONGEST = 256;
const VERSION = /^v?(\d+(?:\.\d+)*)(?:(?:-|(?=[A-Za-z]))([\w~-]+(?:\.[\w~-]+)*))?(?:\+[\w~.-]+)?$/;

/** Throws a `LanguageError`. */
export function parseVersionConstraint(text: string): Constraint {
  return text.split(',').map((term) => {
    const [operator = ''] = /^(~>|[<>!]?=|[<>])?/.exec(term.trim()) ?? [];
    const version = parseVersion(term.trim().slice(operator.length).trim());
    if (version) return { operator: operator || '=', version };
    throw new LanguageError(`${quote(text)} is no version constraint, as "1.2.0", "~> 1.2" and ">= 1.0, < 2.0" are`);
  });
}

export function showConstraint(constraint: Constraint): string {
  const terms = constraint.map(({ operator, version: { numbers, prerelease } }) => {
    return `${operator} ${numbers.join('.')}${prerelease.length > 0 ? `-${prerelease.join('.')}` : ''}`;
  });
  return terms.join(', ');
}

/** A pre-release is taken only where it alone is asked for. */
export function allows(constraint: Constraint, text: string): boolean {
  const version = parseVersion(text);
  if (!version) return false;
  if (version.prerelease.length > 0 && (constraint.length !== 1 || constraint[0]?.operator !== '=')) return false;
  return constraint.every(({ operator, version: bound }) => {
    const order = compare(version, bound);
    if (operator === '!=') return order !== 0;
    if (operator !== '~>') return operator.includes(order === 0 ? '=' : order < 0 ? '<' : '>');
    const isInSeries = bound.numbers.slice(0, -1).every((number, index) => number === (version.numbers[index] ?? 0));
    return order >= 0 && isInSeries && bound.prerelease.length === 0;
  });
}

export function newest(versions: string[], constraint: Constraint): string | undefined {
  let best: { text: string; version: Version } | undefined;
  for (const text of versions) {
    const version = allows(constraint, text) && parseVersion(text);
    if (version && (!best || compare(version, best.version) > 0)) best = { text, version };
  }
  return best?.text;
}

function parseVersion(text: string): Version | undefined {
  const [, numbers, prerelease] = (text.length <= LONGEST && VERSION.exec(text)) || [];
  return numbers ? { numbers: numbers.split('.').map(Number), prerelease: prerelease?.split('.') ?? [] } : undefined;
}

/** Two pre-releases are only ever tested for equality, so their order is that of their texts. */
function compare(a: Version, b: Version): number {
  for (let index = 0; index < Math.max(a.numbers.length, b.numbers.length); index++) {
    const difference = (a.numbers[index] ?? 0) - (b.numbers[index] ?? 0);
    if (difference !== 0) return difference;
  }
  const [left, right] = [a.prerelease.join('.'), b.prerelease.join('.')];
  if (left === right) return 0;
  if (!left || !right) return left ? -1 : 1;
  return left < right ? -1 : 1;
}
