import * as z from 'zod';
import { convert } from '../../../language/values/convert.ts';
import { fromJson } from '../../../language/values/json.ts';
import { BOOL, listOf, mapOf, NUMBER, objectOf, STRING, type Type } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import { ifManaged, type Kind } from '../../../sdk/index.ts';
import { type Attribute, type Declaration, namesIn } from './declaration.ts';

/** An attribute or a block, with all that is derived or declared of it. */
export interface Node extends Attribute {
  type: Type;
  field: string | false;
  output: string | false;
  /** For a collection of objects. It is a block if it can be set. */
  children?: Outline;
  max?: number;
  required?: boolean;
  computed?: boolean;
  sensitive?: boolean;
  plain?: boolean;
  keepsEmpty?: boolean;
  dropsEmpty?: boolean;
  default?: Value;
}

export type Outline = Map<string, Node>;

type JsonSchema = z.core.JSONSchema.BaseSchema;

export const isArgument = ({ required, optional }: Node): boolean => Boolean(required || optional);

function typeIn(schema: JsonSchema): Type {
  if (schema.type === 'array') return listOf(typeIn(schema.items as JsonSchema));
  if (schema.type === 'object') return mapOf(STRING);
  if (schema.type === 'boolean') return BOOL;
  return schema.type === 'integer' || schema.type === 'number' ? NUMBER : STRING;
}

function argumentsIn({ properties = {}, required = [] }: JsonSchema): Outline {
  const nodes = Object.entries(properties as Record<string, JsonSchema>).map(([name, schema]): [string, Node] => {
    const isRequired = required.includes(name) && schema.default === undefined;
    const node = { type: typeIn(schema), field: name, output: name, required: isRequired, optional: !isRequired };
    const item = schema.items as JsonSchema | undefined;
    return [name, item?.properties ? { ...node, children: argumentsIn(item), max: schema.maxItems } : node];
  });
  return new Map(nodes);
}

const argumentsOf = (schema: z.ZodType | undefined): Outline =>
  schema ? argumentsIn(z.toJSONSchema(schema, { unrepresentable: 'any' })) : new Map();

function copyOf(node: Node, changes: Partial<Node> = {}): Node {
  const children = node.children && new Map([...node.children].map(([name, it]) => [name, copyOf(it, changes)]));
  return { ...node, children, ...changes };
}

const READ_ONLY = { required: false, optional: false, computed: true, field: false } as const;

function readOnly(name: string, type: Type): Node {
  const item = 'element' in type ? type.element : undefined;
  const children = item?.kind === 'object' ? [...item.attributes] : undefined;
  const nested = children && new Map(children.map(([key, it]) => [key, readOnly(key, it)]));
  return { ...READ_ONLY, type, output: name, children: nested };
}

/** The outline that holds a dotted name, and its name there. */
function parentOf(outline: Outline, dotted: string): [Outline, string] {
  const names = dotted.split('.');
  const name = names.pop() ?? '';
  const parent = names.length > 0 ? nodeAt(outline, names.join('.')).children : outline;
  if (!parent) throw new Error(`${dotted} is not in a block`);
  return [parent, name];
}

function nodeAt(outline: Outline, dotted: string): Node {
  const [parent, name] = parentOf(outline, dotted);
  const node = parent.get(name);
  if (!node) throw new Error(`There is no attribute ${dotted}`);
  return node;
}

function remove(outline: Outline, dotted: string): Node {
  const node = nodeAt(outline, dotted);
  const [parent, name] = parentOf(outline, dotted);
  parent.delete(name);
  return node;
}

function declare(outline: Outline, dotted: string, attribute: Attribute): void {
  const [parent, name] = parentOf(outline, dotted);
  const { type, optional } = attribute;
  if (type && !parent.has(name))
    parent.set(name, { ...readOnly(name, type), ...(optional && { computed: false, field: name }) });
  Object.assign(nodeAt(outline, dotted), attribute, optional && { required: false });
}

/** A collection of objects gets its type from its children, once they are all there. */
function settleTypes(outline: Outline): void {
  for (const node of outline.values()) {
    if (!node.children || !('element' in node.type)) continue;
    settleTypes(node.children);
    node.type = { ...node.type, element: objectOf([...node.children].map(([name, { type }]) => [name, type])) };
  }
}

function addNodes(kind: Kind, declared: Declaration): Outline {
  const fields = argumentsOf(ifManaged(kind)?.schema);
  const outline = declared.lookup ? argumentsOf(kind.lookup?.schema) : new Map(fields);
  for (const name of namesIn(declared.without)) remove(outline, name);
  for (const [name, other] of Object.entries(declared.aliases ?? {})) outline.set(name, copyOf(nodeAt(outline, other)));
  for (const name of ['id', ...namesIn(declared.gives)]) {
    const field = fields.get(name);
    if (!outline.has(name)) outline.set(name, field ? copyOf(field, READ_ONLY) : readOnly(name, STRING));
  }
  for (const [name, attribute] of Object.entries(declared.attributes ?? {})) declare(outline, name, attribute);
  for (const [name, renamed] of Object.entries(declared.renamed ?? {})) {
    parentOf(outline, name)[0].set(renamed, remove(outline, name));
  }
  return outline;
}

/** Throws for a declaration that names what is not there. */
export function outlineOf(kind: Kind, declared: Declaration): Outline {
  const outline = addNodes(kind, declared);
  const nodes = (names: string | undefined): Node[] => namesIn(names).map((name) => nodeAt(outline, name));
  for (const flag of ['computed', 'sensitive', 'plain', 'keepsEmpty', 'dropsEmpty'] as const) {
    for (const node of nodes(declared[flag])) node[flag] = true;
  }
  for (const node of nodes(declared.required)) Object.assign(node, { required: true, optional: false });
  for (const node of nodes(declared.sets)) if ('element' in node.type) node.type = { ...node.type, kind: 'set' };
  for (const [name, json] of Object.entries(declared.defaults ?? {})) {
    const node = nodeAt(outline, name);
    node.default = convert(fromJson(json), node.type);
  }
  const outputs = declared.lookup === 'all' ? { ids: '' } : kind.outputs;
  for (const node of outline.values()) {
    const isPlace = node.output === 'id' || node.output === 'region';
    if (node.output && !Object.hasOwn(outputs, node.output)) node.output = false;
    if (isPlace) node.plain = true;
    if (!node.required && (isPlace || (declared.lookup && node.output))) node.computed = true;
  }
  settleTypes(outline);
  return outline;
}
