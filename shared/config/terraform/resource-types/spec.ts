import { applying, inputKey } from '../../../language/evaluate/residual.ts';
import { isWhollyKnown } from '../../../language/values/inspect.ts';
import { toJson } from '../../../language/values/json.ts';
import { object, tuple } from '../../../language/values/make.ts';
import { marked, markedLike, unmarkedDeep } from '../../../language/values/marks.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { argument, blocksIn, either, isSet, NULL } from './arguments.ts';
import type { Refuse } from './declaration.ts';
import { isArgument, type Node, type Outline } from './outline.ts';
import type { Path } from './type.ts';

const UNLESS_EMPTY: Record<string, string> = {
  string: 'v == "" ? null : v',
  number: 'v == 0 ? null : v',
  bool: 'v == false ? null : v',
};

const isFalse = (value: Value): boolean => value.kind === 'bool' && !value.value;

export const withoutNulls = (fields: Iterable<[string, Value]>): ObjectValue =>
  object([...fields].filter(([, { kind }]) => kind !== 'null'));

/** The same for items that are surely equal. */
function keyOf(item: Value): string | Value {
  if (isWhollyKnown(item)) return JSON.stringify(toJson(unmarkedDeep(item)));
  return item.kind === 'unknown' && item.residual?.type === 'input' ? `input ${inputKey(item.residual.input)}` : item;
}

/** Each item once. They are sorted where they can be, as their order means nothing, and must not be a change. */
function asSet(items: readonly Value[]): Value[] {
  const keyed = [...new Map(items.map((item) => [keyOf(item), item]))];
  if (keyed.every(([key]) => typeof key === 'string')) keyed.sort(([a], [b]) => (a < b ? -1 : 1));
  return keyed.map(([, item]) => item);
}

/** A collection as a tuple or an object, so that each unknown item stays a reference of its own. */
function itemByItem(value: Value): Value {
  if (value.kind === 'map') return markedLike(withoutNulls(value.entries), value);
  if (!('items' in value)) return value;
  const items = value.items.filter(({ kind }) => kind !== 'null');
  return markedLike(tuple(value.kind === 'set' && !isWhollyKnown(value) ? asSet(items) : items), value);
}

function unlessEmpty(node: Node, v: Value): Value {
  const { kind } = node.type;
  if (node.required || node.keepsEmpty || (kind === 'bool' && !node.dropsEmpty)) return v;
  const isThere = isSet(v);
  if (isThere !== undefined) return isThere && !isFalse(v) ? v : NULL;
  return applying(UNLESS_EMPTY[kind] ?? 'try(length(v), 0) == 0 ? null : v', { v });
}

function blocksFor(node: Node, children: Outline, given: Value, path: Path, refuse: Refuse): Value {
  const all = blocksIn(given).map((block, index) => withoutNulls(fieldsIn(children, block, [...path, index], refuse)));
  const kept = node.dropsEmpty ? all.filter(isSet) : all;
  if (kept.length === 0) return NULL;
  return markedLike(tuple(node.type.kind === 'set' ? asSet(kept) : kept), given);
}

function fieldFor(node: Node, given: Value): Value {
  const v = node.default ? either(itemByItem(given), node.default) : unlessEmpty(node, itemByItem(given));
  if (v.kind === 'null') return NULL;
  return marked(node.send ? applying(`v == null ? null : (${node.send})`, { v }) : v, node.sensitive === true);
}

/** The fields that a block's arguments decide. One that is null is left out. */
export function fieldsIn(outline: Outline, config: Value, path: Path, refuse: Refuse): Map<string, Value> {
  const fields = new Map<string, Value>();
  for (const [name, node] of outline) {
    if (!isArgument(node)) continue;
    const given = argument(config, name);
    if (node.refused && isSet(given) !== false && !isFalse(given)) refuse([...path, name], node.refused);
    if (!node.field || node.refused || (given.kind === 'null' && !node.default)) continue;
    const value = node.children
      ? blocksFor(node, node.children, given, [...path, name], refuse)
      : fieldFor(node, given);
    fields.set(node.field, either(fields.get(node.field) ?? NULL, value));
  }
  return fields;
}
