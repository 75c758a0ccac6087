import { getOrAdd } from '../../base/index.ts';
import { charging } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import type { Expression } from '../syntax/ast.ts';
import { parseNumber } from '../values/decimal.ts';
import { bool, held, nullOf, number, object, tuple, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { recording } from '../values/recording.ts';
import { ANY, STRING, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { attributeOf, itemOf } from './access.ts';
import { call } from './call.ts';
import { conditional } from './conditional.ts';
import { type Bindings, type Frame, type NodeOf, rangeOf, required, watch } from './frame.ts';
import { loop } from './loop.ts';
import { binary, resultType, unary } from './operators.ts';
import { recover } from './recover.ts';
import { conversion, fail, input, resolve } from './resolve.ts';
import type { Namespace, Scope } from './scope.ts';
import { splat } from './splat.ts';
import { join, template } from './template.ts';

export type { Namespace, Scope } from './scope.ts';

/** Templates that use each other add up, and the stack must hold them all. */
const DEEPEST = 512;

/** Throws a `LanguageError` at the first mistake. What waits for a resource is unknown, and has a residual. */
export function evaluate(expression: Expression, scope: Scope): Value {
  return start(expression, scope, { isHidden: expression.range.source.isPrivate });
}

/** With `valueFor`, the unknown values in `node` are evaluated too. */
export function start(node: Residual, scope: Scope, mode: Pick<Frame, 'valueFor' | 'isHidden'>): Value {
  const bindings = { outer: undefined, variables: new Map() };
  const frame: Frame = { scope, evaluate: evaluated, bindings, nesting: { depth: 0 }, turn: '', ...mode };
  return charging(scope.budget, () => recording(undefined, () => evaluated(node, frame)));
}

function evaluated(node: Residual, frame: Frame): Value {
  return reach(node, frame, true) as Value;
}

/** Unless `isWhole`, a namespace is left as it is for the next step. */
function reach(node: Residual, frame: Frame, isWhole = false): Value | Namespace {
  if (!frame.keepsStandIns) return guarded(node, frame, isWhole);
  const hasFailed = watch(frame);
  const result = guarded(node, frame, isWhole);
  if (result.kind !== 'unknown' || result.residual || !hasFailed()) return result;
  return markedLike(unknown(result.type, { type: 'fail', message: '' }), result);
}

function guarded(node: Residual, frame: Frame, isWhole: boolean): Value | Namespace {
  const { nesting } = frame;
  nesting.depth++;
  try {
    frame.scope.budget.step();
    if (nesting.depth > DEEPEST) {
      throw new LanguageError(`Expressions and their templates nest more than ${DEEPEST} deep`, undefined, 'too_large');
    }
    const result = run(node, frame);
    return isWhole && result.kind === 'namespace' ? wholeOf(result, node) : result;
  } catch (error) {
    return recover(error, rangeOf(node), typeAfterMistake(node), frame);
  } finally {
    nesting.depth--;
  }
}

/** What the scope makes is no part of the expression, so `try` does not guard it. */
const outside = <T>(work: () => T): T => recording(undefined, work);

function wholeOf(value: Value | Namespace, node: Residual): Value {
  return value.kind === 'namespace' ? outside(() => value.whole((node as Expression).range)) : value;
}

function typeAfterMistake(node: Residual): Type {
  if (node.type === 'unary' || node.type === 'binary') return resultType(node.operator);
  return node.type === 'template' || node.type === 'join' ? STRING : ANY;
}

const numbers = new WeakMap<object, Value>();

function run(node: Residual, frame: Frame): Value | Namespace {
  switch (node.type) {
    case 'null':
      return nullOf();
    case 'bool':
      return bool(node.value);
    case 'number':
      return getOrAdd(numbers, node, () => number(parseNumber(node.text) ?? Number.NaN));
    case 'string':
      return { kind: 'string', value: node.value };
    case 'variable':
      return variable(node, frame);
    case 'attribute': {
      const of = reach(node.of, frame);
      if (of.kind === 'namespace') return outside(() => of.attribute(node.name, node.range));
      return attributeOf(of, node.name, node.range, frame);
    }
    case 'index':
      return index(node, frame);
    case 'splat': {
      const hasFailed = watch(frame);
      const source = evaluated(node.of, frame);
      return hasFailed() ? unknown() : splat(source, node.steps, node.range, frame);
    }
    case 'tuple':
      return tuple(node.items.map((item) => evaluated(item, frame)));
    case 'object':
      return objectOf(node, frame);
    case 'template':
      return template(node, frame);
    case 'join':
      return join(node, frame);
    case 'call':
      return call(node, frame);
    case 'unary':
      return unary(node, frame);
    case 'binary':
      return binary(node, frame);
    case 'conditional':
      return conditional(node, frame);
    case 'for':
      return loop(node, frame);
    case 'value':
      return resolve(node.value, frame);
    case 'input':
      return input(node, ANY, frame);
    case 'convert':
      return conversion(node, frame);
    case 'fail':
      return fail(node, ANY, frame);
  }
}

function variable({ name, range }: NodeOf<'variable'>, frame: Frame): Value | Namespace {
  for (let it: Bindings | undefined = frame.bindings; it; it = it.outer) {
    const value = it.variables.get(name);
    if (value) return value;
  }
  return outside(() => frame.scope.lookup(name, range));
}

function index(node: NodeOf<'index'>, frame: Frame): Value | Namespace {
  const of = reach(node.of, frame);
  const key = evaluated(node.key, frame);
  if (of.kind === 'namespace' && !key.sensitive && !frame.isHidden) {
    if (of.index && (key.kind === 'string' || key.kind === 'number'))
      return outside(() => of.index?.(key, node.range) ?? of);
    if (key.kind === 'string') return outside(() => of.attribute(key.value, node.range));
  }
  return itemOf(wholeOf(of, node.of), key, node.range, frame);
}

function objectOf(node: NodeOf<'object'>, frame: Frame): Value {
  const entries = node.entries.map(({ key, value }) => ({
    key: required(evaluated(key, frame), STRING, 'This cannot be a key', key, frame),
    value: evaluated(value, frame),
  }));
  const known = entries.flatMap(({ key, value }) => (key.kind === 'string' ? [[key.value, value] as const] : []));
  const result =
    known.length === entries.length
      ? object(known)
      : unknown(ANY, { ...node, entries: entries.map(({ key, value }) => ({ key: held(key), value: held(value) })) });
  return marked(
    result,
    entries.some(({ key }) => key.sensitive),
  );
}
