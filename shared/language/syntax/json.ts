import { type Node, parseTree, visit } from 'jsonc-parser';
import { jsonSyntaxError } from '../../base/syntax/json.ts';
import { LanguageError } from '../errors.ts';
import type { Block, Body } from './ast.ts';
import { checkDistinct, expressionOf, type JsonFile, type Property, propertiesOf, rangeOf } from './json-expression.ts';
import { SYNTAX_LIMITS, tooDeep, tooManyTokens } from './limits.ts';
import { orRefused, type ParsedFile } from './parse.ts';
import type { Range, Source } from './source.ts';

/**
 * With `literal`, strings are not templates. Only `content` learns what is a block, so it throws a `LanguageError` for
 * a block of the wrong shape or a name that is set twice.
 */
export function parseJsonFile(source: Source, { literal = false }: { literal?: boolean } = {}): ParsedFile {
  return orRefused(source, () => {
    const wrong = jsonSyntaxError(source.text);
    if (wrong) throw new LanguageError(`This is not valid JSON: ${wrong.cause}`, rangeAt(source, wrong.offset));
    const file: JsonFile = { source, literal, tally: { tokens: countTokens(source) }, templates: new Map() };
    const root = parseTree(source.text);
    if (!root || (root.type !== 'object' && (literal || root.type !== 'array')))
      throw new LanguageError('The file must hold a JSON object', rangeAt(source, root?.offset ?? 0));
    const body = bodyOf(file, root);
    if (literal) body.content({});
    return { body, errors: [] };
  });
}

function rangeAt(source: Source, start: number): Range {
  return { source, start, end: Math.min(start + 1, source.text.length) };
}

/** Checks the limits before a tree is built. */
function countTokens(source: Source): number {
  let tokens = 0;
  let depth = 0;
  const count = (_: unknown, offset: number): void => {
    if (++tokens > SYNTAX_LIMITS.tokens) throw tooManyTokens(rangeAt(source, offset));
  };
  const open = (offset: number): void => {
    if (++depth > SYNTAX_LIMITS.nesting) throw tooDeep(rangeAt(source, offset));
    count(undefined, offset);
  };
  const close = (): void => void depth--;
  visit(source.text, {
    onObjectBegin: open,
    onArrayBegin: open,
    onObjectEnd: close,
    onArrayEnd: close,
    onObjectProperty: count,
    onLiteralValue: count,
  });
  return tokens;
}

function bodyOf(file: JsonFile, node: Node): Body {
  const properties = mergedProperties(file, node).filter(({ name }) => name !== '//');
  return {
    range: rangeOf(file, node),
    content(blockTypes, isPartial = false) {
      const isBlock = ({ name }: Property): boolean => Object.hasOwn(blockTypes, name);
      const attributes = properties.filter((property) => !isBlock(property));
      if (!isPartial) checkDistinct(attributes);
      return {
        attributes: attributes.map(({ name, value, range }) => ({ name, value: expressionOf(file, value), range })),
        blocks: properties
          .filter(isBlock)
          .flatMap((property) => blocksOf(file, property.name, [], blockTypes[property.name] ?? 0, property)),
      };
    },
  };
}

/** An array of objects stands for one object, in which names may repeat and keep their order. */
function mergedProperties(file: JsonFile, node: Node): Property[] {
  if (node.type === 'null') return [];
  return (node.type === 'array' ? (node.children ?? []) : [node]).flatMap((object) => {
    if (object.type === 'object') return propertiesOf(file, object);
    throw new LanguageError('Expected a JSON object, as this is a block or its labels', rangeOf(file, object));
  });
}

/** Each label is one level of objects. */
function blocksOf(file: JsonFile, type: string, labels: string[], count: number, { value, range }: Property): Block[] {
  if (labels.length < count) {
    const properties = mergedProperties(file, value);
    if (properties.length === 0)
      throw new LanguageError(`Expected an object whose keys are labels of "${type}" blocks`, rangeOf(file, value));
    return properties.flatMap((property) => blocksOf(file, type, [...labels, property.name], count, property));
  }
  if (value.type === 'null') return [];
  const bodies = value.type === 'array' ? (value.children ?? []) : [value];
  return bodies.map((body) => ({ type, labels, body: bodyOf(file, body), range }));
}
