import type { Range } from './source.ts';

export type UnaryOperator = '-' | '!';
export type BinaryOperator = '+' | '-' | '*' | '/' | '%' | '==' | '!=' | '<' | '<=' | '>' | '>=' | '&&' | '||';

/**
 * An expression. `Extra` adds kinds of node at any depth, which the evaluator uses for what it leaves for later.
 * Parentheses leave no node, and neither does a template that is one interpolation alone, as it keeps its value's type.
 */
export type Expression<Extra = never> = Extra | ({ range: Range } & Node<Extra>);

type Node<Extra> =
  | { type: 'null' }
  | { type: 'bool'; value: boolean }
  /** As written, such as `1.5e3`, since it may be beyond a JavaScript number. */
  | { type: 'number'; text: string }
  /** Text with no interpolation. A bare word as an object's key is one too. */
  | { type: 'string'; value: string }
  /** Its parts are joined as text. Escapes, `~` and a heredoc's indent are dealt with, and `%{if}` is a conditional. */
  | { type: 'template'; parts: Expression<Extra>[] }
  /** A `%{for}` directive: the texts that `of`, a `for`, gives are joined. */
  | { type: 'join'; of: Expression<Extra> }
  | { type: 'variable'; name: string }
  | { type: 'attribute'; of: Expression<Extra>; name: string }
  /** Also the old form, `list.0`. */
  | { type: 'index'; of: Expression<Extra>; key: Expression<Extra> }
  /** `steps` are applied to each item. What follows `.*` and is no attribute lies outside this node. */
  | { type: 'splat'; of: Expression<Extra>; steps: Step<Extra>[] }
  /** `name` may have a namespace, as in `core::max`. With `expands`, the last argument is followed by `...`. */
  | { type: 'call'; name: string; args: Expression<Extra>[]; expands: boolean }
  | { type: 'unary'; operator: UnaryOperator; operand: Expression<Extra> }
  | { type: 'binary'; operator: BinaryOperator; left: Expression<Extra>; right: Expression<Extra> }
  | { type: 'conditional'; condition: Expression<Extra>; ifTrue: Expression<Extra>; ifFalse: Expression<Extra> }
  | { type: 'tuple'; items: Expression<Extra>[] }
  | { type: 'object'; entries: { key: Expression<Extra>; value: Expression<Extra> }[] }
  /** With `key` it makes an object, and with `groups` (`...`) each key has a tuple of values. */
  | {
      type: 'for';
      keyName?: string;
      valueName: string;
      collection: Expression<Extra>;
      key?: Expression<Extra>;
      value: Expression<Extra>;
      condition?: Expression<Extra>;
      groups: boolean;
    };

/** One step of a traversal. A `splat` step applies those that follow it to each item, as a second `[*]` does. */
export type Step<Extra = never> = { range: Range } & (
  | { type: 'attribute'; name: string }
  | { type: 'index'; key: Expression<Extra> }
  | { type: 'splat'; steps: Step<Extra>[] }
);

export interface Attribute {
  name: string;
  value: Expression;
  /** Of the name. */
  range: Range;
}

export interface Block {
  type: string;
  labels: string[];
  body: Body;
  /** Of the type and the labels. */
  range: Range;
}

/** What a file or a block holds, in either syntax. */
export interface Body {
  /**
   * Everything in it, in the order written. JSON does not tell a block from an attribute, so `blockTypes` gives the
   * names of the blocks that may be there, each with its number of labels. The caller refuses what it does not know.
   * With `isPartial` other names may be blocks too, so they may repeat.
   */
  content(
    blockTypes: Readonly<Record<string, number>>,
    isPartial?: boolean,
  ): { attributes: Attribute[]; blocks: Block[] };
  range: Range;
}
