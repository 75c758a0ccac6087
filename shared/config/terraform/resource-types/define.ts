import type { ObjectValue } from '../../../language/values/value.ts';
import { KINDS } from '../../../providers/kinds.ts';
import { ifManaged, type Kind } from '../../../sdk/index.ts';
import { argument, isSet } from './arguments.ts';
import { attributesIn } from './attributes.ts';
import type { Declaration } from './declaration.ts';
import { isArgument, type Node, type Outline, outlineOf } from './outline.ts';
import { fieldsIn, withoutNulls } from './spec.ts';
import type { Path, Schema, TerraformType } from './type.ts';

function schemaOf(outline: Outline): Schema {
  const schema: Schema = { attributes: Object.create(null), blocks: Object.create(null) };
  for (const [name, node] of outline) {
    const { type, required, optional, computed, sensitive, children, max, formerly } = node;
    if (children && isArgument(node)) {
      const nesting = type.kind === 'set' ? 'set' : 'list';
      const min = required ? 1 : undefined;
      schema.blocks[name] = { schema: schemaOf(children), nesting, min, max, computed, formerly };
    } else schema.attributes[name] = { type, required, optional, computed, sensitive, default: node.default };
  }
  return schema;
}

function fieldsOf(outline: Outline | undefined, [step, ...rest]: Path): Path[] {
  if (step === undefined) return [[]];
  const node = typeof step === 'string' ? outline?.get(step) : undefined;
  if (outline && typeof step === 'string' && !node) return [];
  const names = node ? [...(node.field ? [node.field] : []), ...(node.decides ?? [])] : [step];
  const inside = fieldsOf(node ? node.children : outline, rest);
  return names.flatMap((name) => inside.map((path) => [name, ...path]));
}

function argumentOf(outline: Outline | undefined, [step, ...rest]: Path): Path {
  if (step === undefined) return [];
  if (!outline || typeof step === 'number') return [step, ...argumentOf(outline, rest)];
  const all = [...outline];
  const found = all.find(([, { field }]) => field === step) ?? all.find(([, { decides }]) => decides?.includes(step));
  if (!found) return [];
  const [name, { type, children }] = found;
  // A set's items are in another order in the spec.
  return type.kind === 'set' ? [name] : [name, ...argumentOf(children, rest)];
}

/** The provider sees no change in a computed argument that is taken out, where the kind would clear the field. */
function fieldsLeftAlone(kind: Kind, outline: Outline, config: ObjectValue): string[] {
  const rules = ifManaged(kind)?.fields ?? {};
  const isLeftOut = ([name, node]: [string, Node]): boolean => {
    const given = argument(config, name);
    const isNone = given.kind === 'null' || ((given.kind === 'string' || !!node.children) && !isSet(given));
    return node.computed === true && isNone;
  };
  const fieldOf = ([, { field }]: [string, Node]): string[] =>
    field && rules[field]?.cleared !== undefined ? [field] : [];
  const decided = [...outline].filter((entry) => !isLeftOut(entry)).flatMap(fieldOf);
  return [...new Set([...outline].flatMap(fieldOf))].filter((field) => !decided.includes(field));
}

export function defineType(declared: Declaration): TerraformType {
  const kind = KINDS.get(declared.kind);
  if (!kind) throw new Error(`There is no kind ${declared.kind}`);
  const outline = outlineOf(kind, declared);
  const advice = new Map(Object.entries(declared.advice ?? {}));
  const { lookup } = declared;
  return {
    kind: kind.name,
    lookup,
    upload: declared.upload,
    schema: schemaOf(outline),
    advice: (path) => advice.get(path.join('.')),
    specOf(config, refuse) {
      const spec = fieldsIn(outline, config, [], refuse);
      declared.adjust?.(spec, config, refuse);
      return withoutNulls(spec);
    },
    fieldsLeftAlone: (config) => (lookup ? [] : fieldsLeftAlone(kind, outline, config)),
    attributesOf: (config, output, ignored) => attributesIn(outline, lookup !== undefined, config, output, ignored),
    fieldsOf: (path) => fieldsOf(outline, path),
    argumentOf: (path) => argumentOf(outline, path),
    importId: declared.importId ?? ((id) => id),
  };
}
