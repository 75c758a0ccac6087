import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { type Code, isObject, type Json, type JsonObject, LIMITS, ValidationError } from '../../base/index.ts';
import { isReservedKey, reservedKeyMessage } from './plain.ts';
import { type Path, type Problems, quote, showBytes, showPath } from './problems.ts';

/** Gives `file:line:column`. */
export type Placer = (offset: number) => string;
type Offsets = Map<string, number>;

/** Turns YAML nodes into JSON, and remembers where each field stood. An alias shares its anchor's value. */
export class Converter {
  readonly #place: Placer;
  readonly #problems: Problems;
  readonly #offsets = new Map<unknown, Offsets>();
  readonly #itemOffsets = new Map<unknown, number[]>();
  /** Where each text with a `${` is written, by the offset of its field. */
  readonly #texts = new Map<number, [start: number, end: number]>();
  readonly #anchors = new Map<string, { value: Json; bytes: number }>();
  /** About how long the JSON would be so far, and how much of that is through aliases. */
  #bytes = 0;
  #aliasBytes = 0;

  constructor(place: Placer, problems: Problems) {
    this.#place = place;
    this.#problems = problems;
  }

  offsetOf(parent: unknown, step: string | number): number | undefined {
    return typeof step === 'number' ? this.#itemOffsets.get(parent)?.[step] : this.#offsets.get(parent)?.get(step);
  }

  textAt(offset: number): [start: number, end: number] | undefined {
    return this.#texts.get(offset);
  }

  #noteText(offset: number, node: ParsedNode | null): void {
    if (isScalar(node) && String(node.value).includes('${')) this.#texts.set(offset, [node.range[0], node.range[1]]);
  }

  convert(node: ParsedNode | null, path: Path): Json {
    if (node === null) return null;
    if (isAlias(node)) return this.#alias(node.source, node, path);
    const before = this.#bytes;
    if (node.anchor) this.#anchors.delete(node.anchor);
    let value: Json;
    if (isMap(node)) value = this.#map(node, path);
    else if (isSeq(node)) {
      value = node.items.map((item, index) => this.convert(item, [...path, index]));
      for (const item of node.items) this.#noteText(item.range[0], item);
      this.#itemOffsets.set(
        value,
        node.items.map((item) => item.range[0]),
      );
    } else value = scalarOf(node);
    this.#bytes += typeof value === 'string' ? value.length + 3 : 3;
    if (node.anchor) this.#anchors.set(node.anchor, { value, bytes: this.#bytes - before });
    return value;
  }

  #alias(name: string, node: ParsedNode, path: Path): Json {
    const anchored = this.#anchors.get(name);
    if (!anchored) {
      const advice = 'If "*" starts a text or a pattern, put that in quotes';
      this.#stop(node, path, `No anchor ${quote(`&${name}`)} is complete before this alias. ${advice}`, 'invalid');
    }
    this.#bytes += anchored.bytes;
    this.#aliasBytes += anchored.bytes;
    if (this.#aliasBytes > LIMITS.aliasBytes) {
      this.#stop(node, path, `Aliases expand to more than ${showBytes(LIMITS.aliasBytes)}`, 'too_large');
    }
    return anchored.value;
  }

  #map(node: YAMLMap.Parsed, path: Path): JsonObject {
    const object: JsonObject = {};
    const offsets: Offsets = new Map();
    const merged: JsonObject[] = [];
    for (const { key: keyNode, value: valueNode } of node.items) {
      const written = this.convert(keyNode, path);
      const key = isScalar(keyNode) ? keyNode.source : String(written);
      const at = [...path, key];
      if (!isScalar(keyNode) && typeof written === 'object') {
        this.#add(keyNode ?? node, path, 'A key must be text. If this is a {{ placeholder }}, it was never filled in');
        continue;
      }
      const value = this.convert(valueNode, at);
      const earlier = offsets.get(key);
      if (key === '<<' && isScalar(keyNode) && keyNode.type === 'PLAIN') {
        for (const source of Array.isArray(value) ? value : [value]) {
          if (isObject(source)) merged.push(source);
          else this.#add(keyNode, path, '"<<" takes a map or a list of maps');
        }
      } else if (isReservedKey(key) && !isCompiledExpression(key, path))
        this.#add(keyNode, at, reservedKeyMessage(key));
      else if (earlier !== undefined) {
        this.#add(keyNode, at, `The key ${quote(key)} is given twice. The first is at ${this.#place(earlier)}`);
      } else {
        object[key] = value;
        offsets.set(key, keyNode.range[0]);
        this.#noteText(keyNode.range[0], valueNode);
      }
    }
    for (const source of merged) {
      for (const [key, offset] of this.#offsets.get(source) ?? []) {
        if (offsets.has(key)) continue;
        object[key] = source[key];
        offsets.set(key, offset);
      }
    }
    if (offsets.size > 0) this.#offsets.set(object, offsets);
    return object;
  }

  #add(node: ParsedNode, path: Path, message: string): void {
    this.#problems.addPlaced({ code: 'invalid', message, at: this.#place(node.range[0]), field: showPath(path) });
  }

  #stop(node: ParsedNode, path: Path, message: string, code: Code): never {
    throw new ValidationError([{ code, message, at: this.#place(node.range[0]), field: showPath(path) }]);
  }
}

function scalarOf({ value, source }: Scalar.Parsed): Json {
  if (typeof value !== 'number') return value as Json;
  return String(value) === source && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : source;
}

/** An event's file may hold a compiled stack, whose reader checks each expression. */
function isCompiledExpression(key: string, [first, second]: Path): boolean {
  return key === '$expr' && first === 'data' && second === 'compiled';
}
