// A block's body held against its schema, before anything is evaluated.

import { didYouMean } from '../../../base/index.ts';
import type { Attribute, Block, Body, Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { unquoted } from '../../../language/syntax/static.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { contentOf, onlyBlock, required } from '../module/content.ts';
import type { Schema, TerraformType } from '../resource-types/type.ts';
import type { Mistake, Reference, ReferenceReader } from './references.ts';

export interface Layout {
  schema: Schema;
  attributes: Attribute[];
  blocks: NestedBlock[];
  /** What the provider takes and Pawl does not. It is a mistake only if it comes to a value. */
  unsupported: { message: string; range: Range; value?: Expression; forEach?: Expression }[];
  range: Range;
}

export interface NestedBlock {
  type: string;
  layout: Layout;
  dynamic?: Dynamic;
}

interface Dynamic {
  forEach: Expression;
  iterator: string;
  content: Body;
  /** The references in it that lead nowhere. As in Terraform, they count only if it makes a block. */
  mistakes: Mistake[];
}

interface Reading extends Pick<TerraformType, 'advice'> {
  /** For messages, such as the resource's type. */
  name: string;
  diagnostics: Diagnostics;
}

export function layoutOf(body: Body, schema: Schema, range: Range, reading: Reading, path: string[] = []): Layout {
  const { diagnostics } = reading;
  const types = Object.fromEntries([...Object.keys(schema.blocks).map((type) => [type, 0]), ['dynamic', 1]]);
  const { attributes = [], blocks = [] } = diagnostics.attempt(() => body.content(types)) ?? {};
  const layout: Layout = { schema, attributes: [], blocks: [], unsupported: [], range };
  const where = [reading.name, ...path].join('.');
  const before = diagnostics.count;
  const refuseOther = (name: string, at: Range, uses: { value?: Expression; forEach?: Expression }): void => {
    const advice = reading.advice([...path, name])?.replace(/\.$/, '');
    const message = `Pawl does not take ${quote(name)} in ${where}. ${advice}`;
    if (advice) layout.unsupported.push({ message, range: at, ...uses });
    else diagnostics.error(at, `${where} has no argument ${quote(name)}${didYouMean(name, settable(schema))}`);
  };

  for (const attribute of attributes) {
    const { name, value, range: at } = attribute;
    const [declared, block] = [ownOf(schema.attributes, name), ownOf(schema.blocks, name)];
    if (declared?.required || declared?.optional || block?.isAttribute) layout.attributes.push(attribute);
    else if (block) diagnostics.error(at, `${quote(name)} is a block, not an argument. Remove the "="`);
    else if (declared && !reading.advice([...path, name])) diagnostics.error(at, `The cloud decides ${quote(name)}`);
    else refuseOther(name, at, { value });
  }
  for (const block of blocks) {
    const dynamic = block.type === 'dynamic' ? dynamicOf(block, diagnostics) : undefined;
    if (block.type === 'dynamic' && !dynamic) continue;
    const written = dynamic ? (block.labels[0] ?? '') : block.type;
    const type = Object.keys(schema.blocks).find((name) => schema.blocks[name]?.formerly === written) ?? written;
    const declared = ownOf(schema.blocks, type);
    if (!dynamic && block.labels.length > 0 && declared)
      diagnostics.error(block.range, `${quote(type)} takes no label`);
    if (declared) {
      const inner = layoutOf(dynamic?.content ?? block.body, declared.schema, block.range, reading, [...path, type]);
      layout.blocks.push({ type, layout: inner, dynamic });
    } else if (ownOf(schema.attributes, type) && !reading.advice([...path, type])) {
      diagnostics.error(block.range, `${quote(type)} is an argument, not a block. Add "=" after it`);
    } else refuseOther(type, block.range, { forEach: dynamic?.forEach });
  }
  // A misspelt argument is one mistake, though it also leaves a required one missing.
  if (diagnostics.count > before) return layout;
  for (const [name, declared] of Object.entries(schema.attributes)) {
    if (declared.required && !attributes.some((attribute) => attribute.name === name))
      diagnostics.error(range, `${where} needs the argument "${name}"`);
  }
  return layout;
}

function dynamicOf(block: Block, diagnostics: Diagnostics): Dynamic | undefined {
  const [type, ...others] = block.labels;
  if (type === undefined || others.length > 0) {
    diagnostics.error(block.range, 'A dynamic block takes one label, the type of the blocks that it makes');
    return undefined;
  }
  const schema = { attributes: ['for_each', 'iterator'], blocks: { content: 0 } };
  const found = contentOf(block.body, schema, 'a dynamic block', diagnostics);
  const forEach = required(found, 'for_each', block, diagnostics);
  const content = onlyBlock(found.blocks, 'content', diagnostics)?.body;
  if (!content) diagnostics.error(block.range, 'This dynamic block needs a content block');
  const written = found.attributes.get('iterator')?.value;
  const named = written && diagnostics.attempt(() => unquoted(written));
  if (named && named.type !== 'variable') diagnostics.error(named.range, 'An iterator is one name, such as item');
  return (
    forEach && content && { forEach, content, mistakes: [], iterator: named?.type === 'variable' ? named.name : type }
  );
}

export function referencesOfLayout(layout: Layout, reader: ReferenceReader, bound: string[]): Reference[] {
  const own = [
    ...layout.attributes.map(({ value }) => value),
    ...layout.blocks.map(({ dynamic }) => dynamic?.forEach),
    ...layout.unsupported.map(({ value, forEach }) => value ?? forEach),
  ];
  const inner = layout.blocks.flatMap(({ layout: nested, dynamic }) =>
    dynamic
      ? referencesOfLayout(nested, reader.collecting(dynamic.mistakes), [...bound, dynamic.iterator])
      : referencesOfLayout(nested, reader, bound),
  );
  return reader.read(own, bound).concat(inner);
}

export function ownOf<T>(record: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

function settable({ attributes, blocks }: Schema): string[] {
  const names = Object.keys(attributes).filter((name) => attributes[name]?.required || attributes[name]?.optional);
  return [...names, ...Object.keys(blocks)];
}
