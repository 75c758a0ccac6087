import type { Node } from 'jsonc-parser';
import { LanguageError } from '../errors.ts';
import type { Expression } from './ast.ts';
import { setTwice } from './body.ts';
import { normalized } from './normalize.ts';
import { readWholeTemplate } from './parse.ts';
import { locateWithin } from './quoted.ts';
import { Scanner } from './scanner.ts';
import type { Range, Source } from './source.ts';
import { LITERALS } from './static.ts';

/** An error that is kept costs about as much as so many tokens, and counts so towards the limit. */
const TOKENS_PER_ERROR = 50;

export interface JsonFile {
  source: Source;
  /** Strings are not templates. */
  literal: boolean;
  tally: { tokens: number };
  /** Each string that was parsed as a template, since a body may be read many times. */
  templates: Map<Node, Expression>;
}

export interface Property {
  name: string;
  /** Of the name. */
  range: Range;
  key: Node;
  value: Node;
}

export function rangeOf({ source }: JsonFile, { offset, length }: Node): Range {
  return { source, start: offset, end: offset + length };
}

export function propertiesOf(file: JsonFile, object: Node): Property[] {
  return (object.children ?? []).flatMap(({ children: [key, value] = [] }) =>
    key && value ? [{ name: normalized(textOf(key)), range: rangeOf(file, key), key, value }] : [],
  );
}

export function checkDistinct(properties: Property[]): void {
  const seen = new Map<string, Property>();
  for (const property of properties) {
    const earlier = seen.get(property.name);
    if (earlier) throw setTwice(property, earlier);
    seen.set(property.name, property);
  }
}

export function expressionOf(file: JsonFile, node: Node, depth = 1): Expression {
  const range = rangeOf(file, node);
  switch (node.type) {
    case 'string':
      return stringOf(file, node, depth);
    case 'boolean':
      return { type: 'bool', value: node.value === true, range };
    case 'number': {
      const text = file.source.text.slice(range.start, range.end);
      if (!text.startsWith('-')) return { type: 'number', text, range };
      return { type: 'unary', operator: '-', operand: { type: 'number', text: text.slice(1), range }, range };
    }
    case 'array':
      return { type: 'tuple', items: (node.children ?? []).map((item) => expressionOf(file, item, depth + 1)), range };
    case 'object': {
      const properties = propertiesOf(file, node);
      checkDistinct(properties);
      const entries = properties.map(({ key, value }) => ({
        key: stringOf(file, key, depth + 1),
        value: expressionOf(file, value, depth + 1),
      }));
      return { type: 'object', entries, range };
    }
    default:
      return { type: 'null', range };
  }
}

/** JSON can spell half a surrogate pair, which is no character. */
function textOf(node: Node): string {
  return String(node.value).replace(/\p{Cs}/gu, '\uFFFD');
}

function stringOf(file: JsonFile, node: Node, depth: number): Expression {
  const text = textOf(node);
  const literal: Expression = { type: 'string', value: normalized(text), range: rangeOf(file, node) };
  if (file.literal || !/[$%]\{/.test(text)) return literal;
  const template = file.templates.get(node) ?? templateOf(file, text, literal.range, depth);
  file.templates.set(node, template);
  LITERALS.set(template, literal);
  return template;
}

/** A string that is no valid template is a mistake only where it is used as one, and not as a variable's default. */
function templateOf(file: JsonFile, text: string, range: Range, depth: number): Expression {
  try {
    const template = readWholeTemplate(new Scanner(text, locateWithin(range), file.tally), depth);
    return template.type === 'string' || template.type === 'template' ? { ...template, range } : template;
  } catch (error) {
    if (!(error instanceof LanguageError) || error.code === 'too_large') throw error;
    file.tally.tokens += TOKENS_PER_ERROR;
    return {
      type: 'template',
      range,
      get parts(): never {
        throw error;
      },
    };
  }
}
