// Evaluates a block's arguments to the `config` that its type takes.

import { getOrAdd } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { convert } from '../../../language/values/convert.ts';
import { describe, entriesOf, itemsOf } from '../../../language/values/inspect.ts';
import { nullOf, object, tuple, unknown } from '../../../language/values/make.ts';
import { marked, markedLike } from '../../../language/values/marks.ts';
import type { Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { quote } from '../../manifest/problems.ts';
import type { Path, Schema } from '../resource-types/type.ts';
import { COMPILE_LIMITS, COSTS } from './compilation.ts';
import { hasShape, iterator, shapedValueAt } from './expansion.ts';
import { type Layout, type NestedBlock, ownOf } from './layout.ts';
import { type Site, valueAt, withVariables } from './scope.ts';

export interface Arguments {
  config: ObjectValue;
  /** False if it is not known yet how many blocks there are of some type. Those are left out. */
  isWhole: boolean;
  rangeOf(argument: Path): Range;
}

/** `defaults` stand for arguments that are null or left out. */
export function argumentsOf(site: Site, layout: Layout, defaults: Record<string, Value> = {}): Arguments {
  const given = new Map<string, Value>();
  const ranges = new Map<string, Range>();
  const nested = new Map<string, Arguments[]>();
  let isWhole = true;
  const { attributes, blocks } = layout.schema;
  for (const { name, value: expression } of layout.attributes) {
    ranges.set(name, expression.range);
    const [attribute, block] = [ownOf(attributes, name), ownOf(blocks, name)];
    if (block) {
      const items = blocksIn(site, shapedValueAt(site, expression), block.schema, expression.range);
      isWhole &&= items !== undefined;
      nested.set(name, items ?? []);
    } else if (attribute) {
      const value = converted(site, valueAt(site, expression), attribute.type, name, expression.range);
      if (value.kind !== 'null') given.set(name, value);
      else if (attribute.required) site.compilation.diagnostics.error(expression.range, `${name} cannot be null`);
    }
  }
  for (const block of layout.blocks) {
    if (!block.dynamic) site.compilation.world.budget.step(COSTS.nestedBlock);
    const sites = sitesOf(site, block);
    isWhole &&= sites !== undefined;
    const all = getOrAdd(nested, block.type, () => []);
    for (const inner of sites ?? []) all.push(argumentsOf(inner, block.layout));
  }
  refuseUnsupported(site, layout);
  if (isWhole) checkCounts(site, layout, nested);
  // That a required one is missing has been reported.
  const valueFor = (name: string): Value | undefined =>
    given.get(name) ??
    ownOf(defaults, name) ??
    (attributes[name]?.required ? unknown(attributes[name].type) : undefined);
  return {
    config: configOf(layout.schema, valueFor, nested),
    isWhole: isWhole && [...nested.values()].every((all) => all.every((it) => it.isWhole)),
    rangeOf([name = '', index, ...rest]) {
      const inner = nested.get(String(name))?.[typeof index === 'number' ? index : 0];
      return inner?.rangeOf(rest) ?? ranges.get(String(name)) ?? layout.range;
    },
  };
}

function configOf(
  { attributes, blocks }: Schema,
  valueFor: (name: string) => Value | undefined,
  nested: Map<string, Arguments[]>,
): ObjectValue {
  const values = Object.entries(attributes).map(([name, { type, sensitive = false }]): [string, Value] => {
    const value = valueFor(name);
    return [name, value ? marked(value, sensitive) : nullOf(type)];
  });
  const configsOf = (type: string): Value => tuple((nested.get(type) ?? []).map(({ config }) => config));
  return object([...values, ...Object.keys(blocks).map((type) => [type, configsOf(type)] as const)]);
}

/** After a mistake, which is reported, the value is unknown. */
export function converted({ compilation }: Site, value: Value, type: Type, what: string, range?: Range): Value {
  const result = compilation.diagnostics.attempt(() => {
    try {
      return convert(value, type);
    } catch (error) {
      if (!(error instanceof LanguageError)) throw error;
      throw new LanguageError(`${what}: ${error.message}`, range, error.code);
    }
  });
  return result ?? unknown(type);
}

/** One for each block that a nested block makes. Undefined if their number is not known yet. */
function sitesOf(site: Site, { dynamic }: NestedBlock): Site[] | undefined {
  if (!dynamic) return [site];
  const collection = collectionAt(site, dynamic.forEach);
  const { diagnostics } = site.compilation;
  const entries = collection && entriesOf(collection);
  for (const { range, message } of dynamic.mistakes) diagnostics[entries?.length ? 'error' : 'warn'](range, message);
  return (
    collection &&
    entries?.map(([key, item]) =>
      withVariables(site, { [dynamic.iterator]: iterator(markedLike(key, collection), markedLike(item, collection)) }),
    )
  );
}

function collectionAt(site: Site, expression: Expression): Value | undefined {
  const { diagnostics, world } = site.compilation;
  const value = shapedValueAt(site, expression);
  if (!hasShape(value)) return undefined;
  if (!('items' in value || 'entries' in value)) {
    diagnostics.error(expression.range, `for_each must be a list, a set or a map, not ${describe(value)}`);
    return undefined;
  }
  const { length } = itemsOf(value);
  if (length > COMPILE_LIMITS.nestedBlocks)
    diagnostics.stop(expression.range, `A dynamic block makes at most ${COMPILE_LIMITS.nestedBlocks} blocks`);
  world.budget.step(length * COSTS.nestedBlock);
  return value;
}

/** Blocks that are written as an attribute, as in `rule = [{ … }]`. Undefined if their number is not known yet. */
function blocksIn(site: Site, value: Value, schema: Schema, range: Range): Arguments[] | undefined {
  const { diagnostics } = site.compilation;
  if (value.kind === 'null') return [];
  if (!hasShape(value) || itemsOf(value).some(({ kind }) => kind === 'unknown')) return undefined;
  if (!('items' in value && value.items.every((item) => 'entries' in item))) {
    diagnostics.error(range, `This must be a list of objects, not ${describe(value)}`);
    return undefined;
  }
  site.compilation.world.budget.step(value.items.length * COSTS.nestedBlock);
  const all = value.items.map((item) => {
    const given = new Map<string, Value>();
    const nested = new Map<string, Arguments[]>();
    let isWhole = true;
    for (const [name, written] of 'entries' in item ? item.entries : []) {
      const entry = markedLike(written, item, value);
      const [attribute, block] = [ownOf(schema.attributes, name), ownOf(schema.blocks, name)];
      const inner = block && blocksIn(site, entry, block.schema, range);
      if (inner) nested.set(name, inner);
      else if (block) isWhole = false;
      else if (entry.kind === 'null') continue;
      else if (attribute) given.set(name, converted(site, entry, attribute.type, name, range));
      else diagnostics.error(range, `These objects take no ${quote(name)}`);
    }
    return { config: configOf(schema, (name) => given.get(name), nested), isWhole, rangeOf: () => range };
  });
  return all.every(({ isWhole }) => isWhole) ? all : undefined;
}

/** Modules pass on a null or an empty list for each argument that their caller does not use. */
function refuseUnsupported(site: Site, { unsupported }: Layout): void {
  for (const { message, range, value, forEach } of unsupported) {
    const expression = value ?? forEach;
    const result = expression && valueAt(site, expression);
    const isEmpty = result && ('items' in result || 'entries' in result) && itemsOf(result).length === 0;
    const isUntold = result?.kind === 'unknown' && !result.residual;
    if (result?.kind !== 'null' && !isEmpty && !isUntold)
      site.compilation.diagnostics.error(range, message, 'unsupported');
  }
}

function checkCounts({ compilation }: Site, { schema, range }: Layout, nested: Map<string, Arguments[]>): void {
  for (const [type, { min = 0, max = Number.POSITIVE_INFINITY }] of Object.entries(schema.blocks)) {
    const all = nested.get(type) ?? [];
    if (all.length < min) compilation.diagnostics.error(range, `This needs at least ${min} ${type} block`);
    if (all.length > max)
      compilation.diagnostics.error(all[max]?.rangeOf([]), `At most ${max} ${type} block fits here`);
  }
}
