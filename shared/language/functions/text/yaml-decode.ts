import {
  isAlias,
  isMap,
  isPair,
  isScalar,
  isSeq,
  type Pair,
  type ParsedNode,
  parseAllDocuments,
  type Scalar,
} from 'yaml';
import { LIMITS, positionOf } from '../../../base/index.ts';
import { redacted } from '../../../base/syntax/yaml.ts';
import { lexemesOf } from '../../../base/syntax/yaml-lexemes.ts';
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { convert } from '../../values/convert.ts';
import { nullOf, object, tuple } from '../../values/make.ts';
import { ANY, STRING } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import { requireShallow, textOf } from './define.ts';
import { scalarOf } from './yaml-scalars.ts';

const STANDARD = 'tag:yaml.org,2002:';
const FORBIDDEN = /[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
/** The parser keeps some hundred bytes for each key, value, mark, space and line end. */
const MOST_LEXEMES = 5 * LIMITS.fileEntries;

type Entry = Pair<ParsedNode | null, ParsedNode | null>;

export function decodeYaml(source: string, budget: Budget): Value {
  const text = source.replace(/^\ufeff/, '').replace(/\r\n?|\x85/g, '\n');
  const forbidden = text.search(FORBIDDEN);
  if (forbidden >= 0) throw wrong(text, forbidden, 'a control character is not allowed');
  chargeFor(text, budget);
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, resolveKnownTags: false };
  const [document, second] = parseAllDocuments(text, options);
  if (!document) throw new ArgumentError(0, 'The YAML has no document. Write "null" or "{}" for an empty one');
  const [error] = document.errors;
  if (error) {
    const { offset, message } = redacted(error, text);
    throw wrong(
      text,
      offset,
      message.replace(/^./, (first) => first.toLowerCase()),
    );
  }
  if (second) throw wrong(text, second.range[0], 'a second document starts, and only one is allowed');
  return new Reader(text, budget).read(document.contents, 0);
}

function chargeFor(text: string, budget: Budget): void {
  let [count, brackets] = [0, 0];
  for (const { type } of lexemesOf(text)) {
    budget.step(2);
    if (type === 'flow-map-start' || type === 'flow-seq-start') requireShallow(++brackets);
    if (type === 'flow-map-end' || type === 'flow-seq-end') brackets = Math.max(0, brackets - 1);
    if (++count > MOST_LEXEMES) throw tooLarge(`The YAML has more than ${MOST_LEXEMES} words and marks`);
  }
}

class Reader {
  readonly #text: string;
  readonly #budget: Budget;
  /** An anchor has no entry while its own node is being read. */
  readonly #anchors = new Map<string, { value: Value; size: number }>();
  /** Of what has been read, with its aliases written out. */
  #size = 0;
  #aliased = 0;

  constructor(text: string, budget: Budget) {
    this.#text = text;
    this.#budget = budget;
  }

  read(node: ParsedNode | Entry | null, depth: number): Value {
    requireShallow(depth);
    this.#size += 8;
    if (node === null) return nullOf(ANY);
    if (isPair(node)) return this.#mapping([node], depth);
    if (isAlias(node)) return this.#alias(node.source, node);
    if (!node.anchor) return this.#content(node, depth);
    const size = this.#size;
    this.#anchors.delete(node.anchor);
    const value = this.#content(node, depth);
    this.#anchors.set(node.anchor, { value, size: this.#size - size });
    return value;
  }

  #alias(name: string, node: ParsedNode): Value {
    const anchor = this.#anchors.get(name);
    if (!anchor) throw this.#wrong(node, 'an alias names no anchor that ends before it');
    this.#size += anchor.size;
    this.#aliased += anchor.size;
    if (this.#aliased > LIMITS.aliasBytes) {
      throw tooLarge(`The YAML's aliases add more than ${LIMITS.aliasBytes / 2 ** 20} MiB`);
    }
    this.#budget.step(anchor.size / 8);
    return anchor.value;
  }

  #content(node: ParsedNode, depth: number): Value {
    if (isScalar(node)) return this.#scalar(node);
    if (isSeq(node) && ['', 'seq'].includes(tagOf(node))) {
      return tuple(node.items.map((item) => this.read(item, depth + 1)));
    }
    if (isMap(node) && ['', 'map'].includes(tagOf(node))) return this.#mapping(node.items, depth);
    throw this.#wrong(node, 'a collection has a tag that is not supported');
  }

  #scalar(node: Scalar.Parsed): Value {
    this.#size += node.source.length;
    const value = scalarOf(node.source, tagOf(node), node.type?.startsWith('QUOTE') ?? false);
    if (typeof value === 'string') throw this.#wrong(node, value);
    // OpenTofu resolves a block as it does a plain value, and then turns it back into a string.
    return node.type?.startsWith('BLOCK') && !node.tag ? convert(value, STRING) : value;
  }

  /** The last mention of a key wins, whether it is written out or merged in. */
  #mapping(pairs: Entry[], depth: number): Value {
    const entries = new Map<string, Value>();
    for (const { key, value } of pairs) {
      const name = isScalar(key) ? this.#scalar(key) : undefined;
      if (!key || !name || name.kind === 'null') throw this.#wrong(key ?? value, 'a key must be a string');
      const item = this.read(value, depth + 1);
      const text = textOf(convert(name, STRING));
      if (text !== '<<' || key.tag) entries.set(text, item);
      else if (item.kind === 'object') for (const entry of item.entries) entries.set(...entry);
      else throw this.#wrong(key, 'only a mapping can be merged');
    }
    return object(entries);
  }

  #wrong(node: ParsedNode | null, cause: string): ArgumentError {
    return wrong(this.#text, node?.range[0] ?? 0, cause);
  }
}

function tagOf({ tag = '' }: ParsedNode): string {
  return tag.startsWith(STANDARD) ? tag.slice(STANDARD.length) : tag && `!${tag}`;
}

function wrong(text: string, offset: number, cause: string): ArgumentError {
  const { line, column } = positionOf(text, offset);
  return new ArgumentError(0, `The YAML is not valid at line ${line}, column ${column}: ${cause}`);
}

const tooLarge = (message: string): LanguageError => new LanguageError(message, undefined, 'too_large');
