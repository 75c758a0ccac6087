import { cachePer, getOrAdd } from '../../base/index.ts';
import { LanguageError } from '../errors.ts';
import type { Expression } from '../syntax/ast.ts';
import { referencesIn } from '../syntax/static.ts';
import { childrenOf } from '../syntax/tree.ts';
import { describe, entriesOf, typeOf } from '../values/inspect.ts';
import { held, noteRisk, number, object, tuple, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { hasKnownOrder } from '../values/order.ts';
import { record } from '../values/recording.ts';
import { ANY, BOOL, NUMBER, STRING, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { itemType } from './access.ts';
import { attempt, attemptNode, type Frame, forLater, type NodeOf, raise, rangeOf, required, watch } from './frame.ts';
import { attributesRead, pruned } from './prune.ts';
import { mayBeRandom, remembered } from './remember.ts';

type Loop = NodeOf<'for'>;

/** What one turn gives: a value, with its key if the loop makes an object, or a tuple of one or none to come. */
type Yield = { key: Value | undefined; value: Value } | { ifChosen: Residual };

let variables = 0;
/** No identifier looks like this, so a residual can be put inside any other. */
const freshName = (): string => `#${++variables}`;

function bound(node: Loop, key: Value, value: Value, frame: Frame, turn: string | undefined): Frame {
  const names = new Map<string, Value>(node.keyName === undefined ? [] : [[node.keyName, key]]);
  return { ...frame, turn, bindings: { outer: frame.bindings, variables: names.set(node.valueName, value) } };
}

const conditionOf = (node: Residual, frame: Frame): Value =>
  required(frame.evaluate(node, frame), BOOL, 'This cannot be a condition', node, frame);

const holdsRandom = (node: Expression): boolean =>
  (node.type === 'call' && mayBeRandom(node.name)) || childrenOf(node).some(holdsRandom);

/** Whether a loop, as written, depends on nothing but its collection. */
const isClosed = cachePer((node: Loop): boolean => {
  const body = { ...node, collection: { type: 'null', range: node.range } } as Expression;
  return referencesIn(body).length === 0 && !holdsRandom(body);
});

export function loop(node: Loop, outer: Frame): Value {
  const collection = outer.evaluate(node.collection, outer);
  const kind = collection.kind === 'unknown' ? collection.type.kind : collection.kind;
  if (['null', 'string', 'number', 'bool'].includes(kind)) {
    throw new LanguageError(`for needs a collection, and this is ${describe(collection)}`, rangeOf(node.collection));
  }
  const frame = collection.sensitive ? { ...outer, isHidden: true } : outer;
  if (collection.kind === 'unknown') return markedLike(symbolic(node, collection, frame), collection);
  if (hasKnownOrder(collection)) {
    const work = (it: Frame): Value => markedLike(unrolled(node, collection, it), collection);
    return !frame.valueFor && isClosed(node) ? remembered(node, [collection], frame, work) : work(frame);
  }
  // Distinct keys show that the set's items are distinct, and an object has no order.
  const tried = node.key && !node.groups ? attempt(frame, (it) => unrolled(node, collection, it)) : undefined;
  const isSettled = tried?.value.kind === 'object' && !tried.mistake && !frame.risks;
  return markedLike(isSettled ? tried.value : symbolic(node, collection, frame), collection);
}

/** The body is evaluated once, with variables that are unknown. */
function symbolic(node: Loop, collection: Value, frame: Frame): Value {
  const type = typeOf(collection);
  const [keyName, valueName] = [freshName(), freshName()];
  const variable = (name: string, of: Type): Value => unknown(of, { type: 'variable', name, range: node.range });
  const item = itemType(type);
  const keyType = { list: NUMBER, tuple: NUMBER, map: STRING, object: STRING, set: item }[type.kind as string] ?? ANY;
  const inner = bound(node, variable(keyName, keyType), variable(valueName, item), frame, undefined);
  const part = (written: Residual): Residual => forLater(attemptNode(written, inner));
  const [key, value, condition] = [
    node.key && part(node.key),
    part(node.value),
    node.condition && part(node.condition),
  ];
  const names = attributesRead(valueName, [key, value, condition]);
  return unknown(ANY, {
    ...node,
    keyName: node.keyName && keyName,
    valueName,
    collection: held(names ? pruned(collection, 1, names, frame) : collection),
    key,
    value,
    condition,
  });
}

/** Terraform checks the condition even if there is no item. */
function checkCondition(node: Loop, condition: Residual, frame: Frame): void {
  let risks: Residual[] = [];
  const { value, mistake } = attempt(bound(node, unknown(), unknown(), frame, frame.turn), (it) => {
    risks = it.risks ?? risks;
    return conditionOf(condition, it);
  });
  if (mistake) throw mistake;
  risks.forEach(record);
  // It may turn out to be null, which `!` refuses too.
  if (value.kind === 'unknown') noteRisk({ type: 'unary', operator: '!', operand: held(value), range: node.range });
}

function unrolled(node: Loop, collection: Value, frame: Frame): Value {
  const entries = entriesOf(collection);
  frame.scope.budget.step(entries.length);
  const hasFailed = watch(frame);
  if (entries.length === 0 && node.condition) checkCondition(node, node.condition, frame);
  const yields: Yield[] = [];
  let isSensitive = false;
  for (const [index, [key, item]] of entries.entries()) {
    const inner = bound(node, key, item, frame, frame.turn === undefined ? undefined : `${frame.turn}/${index}`);
    const condition = node.condition && conditionOf(node.condition, inner);
    isSensitive ||= condition?.sensitive === true;
    if (condition?.kind === 'unknown') {
      if (hasFailed()) return unknown();
      yields.push({ ifChosen: ifChosen(node, condition, inner) });
    } else if (condition?.kind !== 'bool' || condition.value) {
      const name =
        node.key && required(inner.evaluate(node.key, inner), STRING, 'This cannot be a key', node.key, inner);
      isSensitive ||= name?.sensitive === true;
      yields.push({ key: name, value: inner.evaluate(node.value, inner) });
    }
  }
  const known = yields.flatMap((it) => ('value' in it && it.key?.kind !== 'unknown' ? [it] : []));
  if (known.length < yields.length) return marked(gathered(node, yields), isSensitive);
  return marked(node.key ? keyed(node, known, frame) : tuple(known.map(({ value }) => value)), isSensitive);
}

function keyed(node: Loop, yields: { key: Value | undefined; value: Value }[], frame: Frame): Value {
  const groups = new Map<string, Value[]>();
  for (const { key, value } of yields) {
    const name = key?.kind === 'string' ? key.value : '';
    if (getOrAdd(groups, name, (): Value[] => []).push(value) === 1 || node.groups) continue;
    const isHidden = frame.isHidden || yields.some((it) => it.key?.sensitive);
    const shown = isHidden ? 'same key' : `key ${JSON.stringify(name.slice(0, 200))}`;
    const message = `Two items give the ${shown}. To group their values, write ... after the value`;
    raise(new LanguageError(message, node.key && rangeOf(node.key)), frame);
    break;
  }
  return object(Array.from(groups, ([name, values]) => [name, node.groups ? tuple(values) : (values[0] as Value)]));
}

/** `[for _ in [0] : value if condition]`, in which the value is not evaluated unless it is chosen. */
function ifChosen({ key, value, range }: Loop, condition: Value, frame: Frame): Residual {
  const [name, item] = [key, value].map((part) => part && forLater(attemptNode(part, frame))) as [Residual?, Residual?];
  return {
    type: 'for',
    valueName: freshName(),
    collection: held(tuple([number(0)])),
    value: name && item ? { type: 'tuple', items: [name, item], range } : (item as Residual),
    condition: held(condition),
    groups: false,
    range,
  };
}

/** The turns joined with `concat`. For an object they give pairs, which one more `for` takes apart. */
function gathered({ key, groups, range }: Loop, yields: Yield[]): Value {
  const args: Residual[] = [];
  let run: Value[] = [];
  const endRun = (): void => {
    if (run.length > 0) args.push(held(tuple(run)));
    run = [];
  };
  for (const it of yields) {
    if ('value' in it) run.push(it.key ? tuple([it.key, it.value]) : it.value);
    else {
      endRun();
      args.push(it.ifChosen);
    }
  }
  endRun();
  const all =
    args.length === 1
      ? (args[0] as Residual)
      : ({ type: 'call', name: 'concat', args, expands: false, range } as const);
  if (!key) return unknown(ANY, all);
  const valueName = freshName();
  const of: Residual = { type: 'variable', name: valueName, range };
  const part = (index: number): Residual => ({ type: 'index', of, key: held(number(index)), range });
  return unknown(ANY, { type: 'for', valueName, collection: all, key: part(0), value: part(1), groups, range });
}
