// Bodies made of other bodies. They are lazy, since only a resource's type tells which of its names are blocks.

import { LanguageError } from '../../../language/errors.ts';
import type { Block, Body } from '../../../language/syntax/ast.ts';
import { quote } from '../../manifest/problems.ts';

/** Without the meta-arguments. */
export function remainingBody(
  body: Body,
  attributes: readonly string[],
  blocks: Readonly<Record<string, number>>,
): Body {
  const isLeft = (name: string): boolean => !attributes.includes(name) && !Object.hasOwn(blocks, name);
  return {
    range: body.range,
    content(blockTypes) {
      const wanted = Object.entries(blockTypes).filter(([type]) => isLeft(type));
      const all = body.content({ ...Object.fromEntries(wanted), ...blocks });
      return {
        attributes: all.attributes.filter(({ name }) => isLeft(name)),
        blocks: all.blocks.filter(({ type }) => isLeft(type)),
      };
    },
  };
}

export function joinedBody(first: Body, second: Body): Body {
  return {
    range: first.range,
    content(blockTypes) {
      const [a, b] = [first.content(blockTypes), second.content(blockTypes)];
      const names = new Set(a.attributes.map(({ name }) => name));
      const twice = b.attributes.find(({ name }) => names.has(name));
      if (twice) throw new LanguageError(`The argument ${quote(twice.name)} is set twice`, twice.range);
      return { attributes: a.attributes.concat(b.attributes), blocks: a.blocks.concat(b.blocks) };
    },
  };
}

/** The last body that has a name wins. A `dynamic` block counts as the blocks that it makes. */
export function overriddenBody(base: Body, overrides: Body[]): Body {
  const nameOf = ({ type, labels }: Block): string => (type === 'dynamic' ? (labels[0] ?? type) : type);
  return {
    range: base.range,
    content(blockTypes) {
      const layers = [base, ...overrides].map((body) => body.content(blockTypes));
      const winners = new Map<string, number>();
      for (const [index, { attributes, blocks }] of layers.entries()) {
        for (const { name } of attributes) winners.set(name, index);
        for (const block of blocks) winners.set(nameOf(block), index);
      }
      return {
        attributes: layers.flatMap((it, index) => it.attributes.filter(({ name }) => winners.get(name) === index)),
        blocks: layers.flatMap((it, index) => it.blocks.filter((block) => winners.get(nameOf(block)) === index)),
      };
    },
  };
}
