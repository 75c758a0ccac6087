import { LIMITS } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { substitute } from '../../../language/evaluate/residual.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import { tryConvert } from '../../../language/values/convert.ts';
import { describe, entriesOf, isWhollyKnown } from '../../../language/values/inspect.ts';
import { nullOf, number, object, tuple, unknown } from '../../../language/values/make.ts';
import { isInteger, toDouble } from '../../../language/values/number.ts';
import { BOOL, NUMBER } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import type { Repetition } from '../module/model.ts';
import { DEFERRED, type Expansion, type Key, type Need, type Repeat } from './instance.ts';
import { union } from './needs.ts';
import { attemptAt } from './placed.ts';
import { type Site, valueAt } from './scope.ts';

const STAND_INS: Record<Expansion['by'], Repeat> = {
  count: { key: 0, variables: { count: unknown() } },
  for_each: { key: 0, variables: { each: unknown() } },
  enabled: { variables: {} },
  nothing: { variables: {} },
};

/** `needs` are those of the block as a whole, to which its module's are added. */
export function expand(site: Site, { count, forEach, enabled }: Repetition, needs: Iterable<Need>): Expansion {
  const { compilation, instance } = site;
  const [by, expression] = count
    ? (['count', count] as const)
    : forEach
      ? (['for_each', forEach] as const)
      : ([enabled ? 'enabled' : 'nothing', enabled] as const);
  const repeats = expression
    ? compilation.diagnostics.attempt(() => repeatsOf(by, shapedValueAt(site, expression), expression))
    : [STAND_INS.nothing];
  const all = union(compilation, [instance.needs, needs, repeats ? [] : [DEFERRED]]);
  return { by, repeats: repeats ?? [STAND_INS[by]], isKnown: repeats !== undefined, needs: all };
}

/** What a reference to the whole block gives. */
export function collected({ by, isKnown }: Expansion, instances: [Key | undefined, Value][]): Value {
  if (!isKnown) return unknown();
  if (by === 'count') return tuple(instances.map(([, value]) => value));
  if (by === 'for_each') return object(instances.map(([key, value]) => [String(key), value]));
  return instances[0]?.[1] ?? nullOf();
}

/** A value whose items must be counted now. If they cannot be, what a plan has shown is filled in. */
export function shapedValueAt(site: Site, expression: Expression): Value {
  const value = valueAt(site, expression);
  return hasShape(value) ? value : withKnownOutputs(site, value, expression);
}

export function hasShape(value: Value): boolean {
  return value.kind === 'set' ? isWhollyKnown(value) : value.kind !== 'unknown';
}

export function withKnownOutputs({ compilation }: Site, value: Value, { range }: Pick<Expression, 'range'>): Value {
  const { known, world } = compilation;
  if (!known || isWhollyKnown(value)) return value;
  return attemptAt(compilation, range, () => substitute(value, known, world)) ?? unknown();
}

/** Undefined if they are not known yet. */
function repeatsOf(by: Expansion['by'], value: Value, { range }: Expression): Repeat[] | undefined {
  const refuse = (message: string, code?: 'too_large'): never => {
    throw new LanguageError(message, range, code);
  };
  const checkSize = (size: number): void => {
    if (size > LIMITS.resourcesInStack) refuse(`A block has at most ${LIMITS.resourcesInStack} instances`, 'too_large');
  };
  if (by === 'for_each' && value.sensitive) {
    refuse('for_each cannot be sensitive, as its keys are shown. If they may be, put nonsensitive() around it');
  }
  if (!hasShape(value)) return undefined;
  if (by === 'enabled') {
    const flag = tryConvert(value, BOOL);
    if (flag?.kind !== 'bool') return refuse(`enabled must be true or false, not ${describe(value)}`);
    return flag.value ? [STAND_INS.enabled] : [];
  }
  if (by === 'count') {
    const count = tryConvert(value, NUMBER);
    if (count?.kind !== 'number') return refuse(`count must be a number, not ${describe(value)}`);
    const length = toDouble(count.value);
    if (!isInteger(count.value) || length < 0) refuse('count must be a whole number, 0 or more');
    checkSize(length);
    return Array.from({ length }, (_, key) => ({ key, variables: { count: object([['index', number(key)]]) } }));
  }
  if (value.kind !== 'set' && !('entries' in value)) {
    const advice = 'items' in value ? '. For a list of strings, use toset()' : '';
    refuse(`for_each must be a map or a set of strings, not ${describe(value)}${advice}`);
  }
  const entries = entriesOf(value);
  checkSize(entries.length);
  return entries.map(([key, item]) => {
    if (key.kind !== 'string') return refuse(`A set in for_each must hold only strings, and this has ${describe(key)}`);
    return { key: key.value, variables: { each: iterator(key, item) } };
  });
}

export function iterator(key: Value, value: Value): Value {
  return object([
    ['key', key],
    ['value', value],
  ]);
}
