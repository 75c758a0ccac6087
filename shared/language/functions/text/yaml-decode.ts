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
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { convert } from '../../values/convert.ts';
import { nullOf, object, tuple } from '../../values/make.ts';
import { ANY, STRING } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import { requireShallow, textOf } from './define.ts';
import { indentedEnough } from './yaml-lenience.ts';
import { scalarOf } from './yaml-scalars.ts';

const STANDARD = 'tag:yaml.org,2002:';
const FORBIDDEN = /[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;

type Entry = Pair<ParsedNode | null, ParsedNode | null>;

export function decodeYaml(source: string, budget: Budget): Value {
  const text = indentedEnough(source.replace(/^\ufeff/, '').replace(/\r\n?|\x85/g, '\n'), budget);
  const forbidden = text.search(FORBIDDEN);
  if (forbidden >= 0) throw wrong(text, forbidden, 'a control character is not allowed');
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, resolveKnownTags: false };
  const [document, second] = parseAllDocuments(text, options);
  if (!document) throw new ArgumentError(0, 'The YAML has no document. Write "null" or "{}" for an empty one');
  // OpenTofu needs no space between a quote or a bracket and a comment.
  const error = document.errors.find(
    ({ code, pos }) => code !== 'MISSING_CHAR' || !/^["'\]}]#/.test(text.slice(pos[0] - 1, pos[0] + 1)),
  );
  if (error?.code === 'RESOURCE_EXHAUSTION') requireShallow(Number.POSITIVE_INFINITY);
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
      throw new LanguageError(
        `The YAML's aliases add more than ${LIMITS.aliasBytes / 2 ** 20} MiB`,
        undefined,
        'too_large',
      );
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
    const value = scalarOf(this.#textOf(node), tagOf(node), node.type?.startsWith('QUOTE') ?? false);
    if (typeof value === 'string') throw this.#wrong(node, value);
    // OpenTofu resolves a block as it does a plain value, and then turns it back into a string.
    return node.type?.startsWith('BLOCK') && !node.tag ? convert(value, STRING) : value;
  }

  /** The package adds a line end to a block whose last line has none. */
  #textOf({ source, type, range }: Scalar.Parsed): string {
    if (!type?.startsWith('BLOCK') || range[1] < this.#text.length) return source;
    const lastLine = this.#text.slice(this.#text.lastIndexOf('\n') + 1);
    const spacesIn = (lines: string): number => /^( *)[^ \n]/m.exec(lines)?.[1]?.length ?? 0;
    const indent = spacesIn(this.#text.slice(range[0]).replace(/^[^\n]*/, '')) - spacesIn(source);
    return lastLine.length > indent ? source.replace(/\n$/, '') : source;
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
