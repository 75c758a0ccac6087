import { getOrAdd } from '../../../base/index.ts';
import { applying } from '../../../language/evaluate/residual.ts';
import { convert } from '../../../language/values/convert.ts';
import { bool, list, map, nullOf, number, object, set, string, tuple, unknown } from '../../../language/values/make.ts';
import { marked, markedLike } from '../../../language/values/marks.ts';
import { compareText } from '../../../language/values/order.ts';
import { STRING, type Type } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { argument, blocksIn, either, isSet } from './arguments.ts';
import type { Output } from './declaration.ts';
import { isArgument, type Node, type Outline } from './outline.ts';
import { reshape } from './reshape.ts';
import type { Path } from './type.ts';

/** Where the cloud's value is: in an output, at `steps` such as `[0].name`. */
interface Source {
  output(): Value;
  steps: string;
}

const EMPTY_TEXT: Record<string, string> = { string: '""', number: '0', bool: 'false' };

function emptyOf(type: Type): Value {
  if (type.kind === 'string') return string('');
  if (type.kind === 'number') return number(0);
  if (type.kind === 'bool') return bool(false);
  if (type.kind === 'map') return map(type.element, []);
  return 'element' in type ? (type.kind === 'set' ? set : list)(type.element, []) : nullOf(type);
}

/** An attribute that Pawl cannot give. Using it is a mistake. */
export const unreadable = (type: Type, message: string): Value => unknown(type, { type: 'fail', message });

/** A resource as a whole is no use of any one attribute, so each that cannot be read is null there. */
export function withNullForUnreadable(value: Value): Value {
  const inside = (item: Value): Value =>
    item.kind === 'unknown' && item.residual?.type === 'fail' ? nullOf(item.type) : withNullForUnreadable(item);
  if ('items' in value) return { ...value, items: value.items.map(withNullForUnreadable) };
  if (!('entries' in value)) return value;
  return { ...value, entries: new Map(Array.from(value.entries, ([key, item]) => [key, inside(item)])) };
}

/** An expression that gives `of` in the node's shape, with empty values in place of null. */
function shaping(node: Node, of: string): string {
  if (node.read) return of === 'v' ? node.read : `[for v in [${of}] : ${node.read}][0]`;
  const empty = EMPTY_TEXT[node.type.kind];
  if (empty) return `${of} == null ? ${empty} : ${of}`;
  if (node.type.kind === 'map') return `merge({}, ${of})`;
  if (!node.children) return `${of}[*]`;
  const entries = [...node.children].map(
    ([name, child]) => `${name} = ${shaping(child, child.output ? `try(x.${child.output}, null)` : '(null)')}`,
  );
  return `[for x in ${of}[*] : { ${entries.join(', ')} }]`;
}

const shapings = new WeakMap<Node, string>();

function read(node: Node, { output, steps }: Source): Value {
  const v = output();
  if (node.plain && !steps && !node.read && v.kind === 'unknown') return { ...v, type: STRING };
  const text = steps ? shaping(node, `try(v${steps}, null)`) : getOrAdd(shapings, node, () => shaping(node, 'v'));
  return reshape(text, node.type, v);
}

function configured(node: Node, given: Value, whenNull: () => Value): Value {
  const v = node.default ? either(given, node.default) : given;
  if (v.kind === 'null') return whenNull();
  return node.show ? applying(`v == null || v == "" ? v : (${node.show})`, { v }) : v;
}

function blocksOf(node: Node, children: Outline, given: Value, source: Source | undefined): Value {
  const blocks = blocksIn(given);
  const isDecidedByCloud = blocks.length === 0 ? node.computed : [...children.values()].some((it) => it.computed);
  // The items of a set have no index to tell which of the cloud's each one is.
  if (source && isDecidedByCloud && (blocks.length === 0 || node.type.kind === 'set')) return read(node, source);
  if (blocks.length === 0) return emptyOf(node.type);
  const items = blocks.map((block, index) =>
    object(
      [...children].map(([name, child]) => {
        const steps = `${source?.steps}[${index}].${child.output}`;
        const within = source && child.output ? { output: source.output, steps } : undefined;
        return [name, attributeOf(name, child, argument(block, name), within, true)];
      }),
    ),
  );
  return markedLike(convert(tuple(items), node.type), given);
}

/** After an apply the provider has an empty value for what it reads back, and for everything in a block. */
function attributeOf(name: string, node: Node, given: Value, source: Source | undefined, isInBlock = false): Value {
  if (node.children && isArgument(node)) return blocksOf(node, node.children, given, source);
  const isGiven = node.keepsEmpty && given.kind !== 'unknown' ? given.kind !== 'null' : isSet(given);
  const hasDefault = node.default !== undefined;
  if (!node.computed || isGiven || hasDefault)
    return configured(node, given, () => (source || isInBlock ? emptyOf(node.type) : nullOf(node.type)));
  if (source && !node.unreadable) return read(node, source);
  if (isGiven === undefined) return given;
  return unreadable(
    node.type,
    `Pawl cannot give the attribute "${name}"${node.unreadable ? `. ${node.unreadable}` : ''}`,
  );
}

/** An object's entries are sorted, which is done once for all the instances of a type. */
const inOrder = new WeakMap<Outline, [string, Node][]>();

export function attributesIn(
  outline: Outline,
  isLookup: boolean,
  config: ObjectValue,
  output: Output,
  ignored: Path[],
): ObjectValue {
  const isIgnored = (name: string): boolean => ignored.some(([first = name]) => first === name);
  const attribute = (name: string, node: Node): Value => {
    const given = argument(config, name);
    const { output: key } = node;
    const source = key && !node.unreadable ? { output: () => output(key), steps: '' } : undefined;
    // A filter asks for at least its items, and Pawl names what has no name.
    const saysLess = isLookup ? 'element' in node.type : name === 'name' && isSet(given) === false;
    if (source && isArgument(node) && isIgnored(name)) return read(node, source);
    return (
      node.value?.(config, output, isIgnored) ??
      (source && saysLess ? read(node, source) : attributeOf(name, node, given, source))
    );
  };
  const entries = new Map<string, Value>();
  for (const [name, node] of getOrAdd(inOrder, outline, () => [...outline].sort(([a], [b]) => compareText(a, b))))
    entries.set(name, marked(attribute(name, node), node.sensitive === true));
  return { kind: 'object', entries };
}
