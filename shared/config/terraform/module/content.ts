import { didYouMean, getOrAdd, groupBy } from '../../../base/index.ts';
import type { Attribute, Block, Body, Expression } from '../../../language/syntax/ast.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { joinedBody, overriddenBody, remainingBody } from './bodies.ts';

/** What a block may hold. */
export interface Schema {
  attributes?: readonly string[];
  /** With the number of labels of each. */
  blocks?: Readonly<Record<string, number>>;
  /** Anything else is left for whoever knows the block's type. */
  isOpen?: boolean;
  /** What Pawl knows and does not take, as an argument or a block, each with the whole message. */
  unsupported?: Readonly<Record<string, string>>;
}

export interface Content {
  attributes: Map<string, Attribute>;
  blocks: Block[];
  /** What an open schema does not name. */
  rest: Body;
}

/** A block, and those of the override files that change it. */
export type Declaration = [Block, ...Block[]];

const CONDITIONS = ['validation', 'precondition', 'postcondition'];
const NAME = /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u;

/** Reads a body, and reports what the schema has no place for. `where` is such as "a variable block". */
export function contentOf(body: Body, schema: Schema, where: string, diagnostics: Diagnostics): Content {
  const { attributes: names = [], blocks: types = {}, isOpen, unsupported = {} } = schema;
  const found = diagnostics.attempt(() => body.content(types, isOpen)) ?? { attributes: [], blocks: [] };
  const refuse = (what: 'argument' | 'block', name: string, range: Range): void => {
    const [isAttribute, isBlock] = [names.includes(name), Object.hasOwn(types, name)];
    if (Object.hasOwn(unsupported, name)) diagnostics.error(range, unsupported[name] ?? '', 'unsupported');
    else if (isAttribute) diagnostics.error(range, `${quote(name)} is an argument, not a block. Add "=" after it`);
    else if (isBlock) diagnostics.error(range, `${quote(name)} is a block, not an argument. Remove the "="`);
    else if (!isOpen) {
      const advice = didYouMean(name, [...names, ...Object.keys(types)]);
      diagnostics.error(range, `There is no ${what} ${quote(name)} in ${where}${advice}`);
    }
  };
  const attributes = new Map<string, Attribute>();
  for (const attribute of found.attributes) {
    // An open JSON body may have a name twice. That is reported when the rest of it is read.
    if (names.includes(attribute.name)) attributes.set(attribute.name, attribute);
    else refuse('argument', attribute.name, attribute.range);
  }
  const blocks = found.blocks.filter(({ type, labels, range }) => {
    const wanted = Object.hasOwn(types, type) ? types[type] : undefined;
    if (wanted === undefined) refuse('block', type, range);
    else if (labels.length !== wanted) {
      diagnostics.error(range, `A ${type} block takes ${['no label', 'one label', 'two labels'][wanted]}`);
    }
    return labels.length === wanted;
  });
  const rest = remainingBody(body, names, types);
  // What a block called "_" holds is never a meta-argument.
  const escaped = onlyBlock(blocks, '_', diagnostics);
  return { attributes, blocks, rest: escaped ? joinedBody(rest, escaped.body) : rest };
}

/**
 * Reads a block with its overrides. An argument replaces the one before it, and nested blocks replace all of their
 * type, but for `lifecycle`, of which each is kept.
 */
export function mergedContent(declaration: Declaration, schema: Schema, diagnostics: Diagnostics): Content {
  const read = ({ body, type }: Block): Content => {
    const content = contentOf(body, schema, `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type} block`, diagnostics);
    onlyBlock(content.blocks, 'lifecycle', diagnostics);
    onlyBlock(content.blocks, 'connection', diagnostics);
    return content;
  };
  const base = read(declaration[0]);
  const overrides = declaration.slice(1).map(read);
  if (overrides.length === 0) return base;
  const byType = groupBy(base.blocks, ({ type }) => type);
  for (const { attributes, blocks } of overrides) {
    for (const [name, attribute] of attributes) {
      const isEmpty = isEmptyCollection(attribute.value);
      if (name === 'depends_on' && !isEmpty) diagnostics.error(attribute.range, 'An override cannot set depends_on');
      else if (isEmpty && ['depends_on', 'providers'].includes(name)) warnNotOverridden(attribute, diagnostics);
      else base.attributes.set(name, attribute);
    }
    for (const [type, group] of groupBy(blocks, (block) => block.type)) {
      if (CONDITIONS.includes(type)) diagnostics.error(group[0]?.range, `An override cannot have a ${type} block`);
      else if (type === 'lifecycle') getOrAdd(byType, type, () => []).push(...group.slice(0, 1));
      else byType.set(type, group);
    }
  }
  const rest = overriddenBody(
    base.rest,
    overrides.map((override) => override.rest),
  );
  return { attributes: base.attributes, blocks: [...byType.values()].flat(), rest };
}

export function isEmptyCollection(value: Expression): boolean {
  return value.type === 'tuple' ? value.items.length === 0 : value.type === 'object' && value.entries.length === 0;
}

/** To honour what OpenTofu passes over would change resources that it leaves alone. */
export function warnNotOverridden({ name, range }: Attribute, diagnostics: Diagnostics): void {
  diagnostics.warn(range, `This override of ${name} has no effect, as in OpenTofu. Change the original block`);
}

/** The arguments of a body that takes any name, and no block. */
export function attributesOf(body: Body, diagnostics: Diagnostics): Attribute[] {
  const { attributes = [], blocks = [] } = diagnostics.attempt(() => body.content({})) ?? {};
  for (const { type, range } of blocks) {
    diagnostics.error(range, `No block belongs here. To give ${quote(type)} a value, write ${type} = { … }`);
  }
  return attributes;
}

export function onlyBlock(blocks: Block[], type: string, diagnostics: Diagnostics): Block | undefined {
  const [first, ...others] = blocks.filter((block) => block.type === type);
  for (const { range } of others) {
    if (first) diagnostics.error(range, `There is already a ${type} block at ${placeOf(first.range)}`);
  }
  return first;
}

export function addOnce<T extends { range: Range }>(
  map: Map<string, T>,
  key: string,
  item: T,
  what: string,
  diagnostics: Diagnostics,
): void {
  const first = map.get(key);
  if (first) diagnostics.error(item.range, `${what} ${quote(key)} is already at ${placeOf(first.range)}`);
  else map.set(key, item);
}

export function required(
  content: Content,
  name: string,
  block: Block,
  diagnostics: Diagnostics,
): Expression | undefined {
  const value = content.attributes.get(name)?.value;
  if (!value) diagnostics.error(block.range, `This ${block.type} block needs the argument "${name}"`);
  return value;
}

export function isName(text: string): boolean {
  return NAME.test(text);
}

export function checkName(name: string, range: Range, diagnostics: Diagnostics): void {
  if (isName(name)) return;
  const rule = 'A name starts with a letter or "_", and has only letters, digits, "_" and "-"';
  diagnostics.error(range, `${quote(name)} cannot be a name. ${rule}`);
}
