import type { Input } from '../../base/index.ts';
import { LanguageError } from '../errors.ts';
import type { World } from '../functions/builtin.ts';
import type { Expression, Step } from '../syntax/ast.ts';
import { parseExpression } from '../syntax/parse.ts';
import { held, number } from '../values/make.ts';
import { markedType } from '../values/marks.ts';
import { factsOf } from '../values/measure.ts';
import { PRECISION } from '../values/number.ts';
import { readType } from '../values/type-syntax.ts';
import type { Residual, ResidualNode, Value } from '../values/value.ts';
import { start } from './evaluate.ts';
import { withPrecision } from './literals.ts';
import { MOST_BYTES, Printer, tooLong } from './printer.ts';
import { scopeOf } from './residual.ts';

export interface StoredResidual {
  text: string;
  /** What `input[N]` stands for. */
  inputs: Input[];
  /** The text must be sealed. */
  holdsSensitive: boolean;
}

/** Up to this depth a text is sure to be within what the parser reads. */
const SHALLOW = 24;

/**
 * Any value, as an expression of the language with five more forms: `input[N]`, `convert(x, TYPE)`, `sensitive(x)`,
 * `fail("…")` and `precision(number, bits)`. A type may be `sensitive(TYPE)` too. The text is stored, so a change to it
 * changes every such spec.
 */
export function printResidual(value: Value): StoredResidual {
  let printer = new Printer(false);
  let text = printer.value(value);
  if (printer.meetsRounding) {
    printer = new Printer(true);
    text = printer.value(value);
  }
  const { inputs, holdsSensitive } = printer;
  if (Buffer.byteLength(text) > MOST_BYTES) throw tooLong();
  if (factsOf(value).residualDepth > SHALLOW) withoutPlace(() => parse(text));
  return { text, inputs: Array.from(inputs.values(), ({ input }) => input), holdsSensitive };
}

const parse = (text: string): Expression => parseExpression({ name: 'expression', text, isPrivate: true });

/** The text may hold a sensitive value, so no error points into it. */
function withoutPlace<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof LanguageError) error.range = undefined;
    throw error;
  }
}

/** Evaluates what `printResidual` wrote, or what an event says it wrote. It reads no file. */
export function evaluateStored(text: string, inputs: Value[], world: World): Value {
  if (Buffer.byteLength(text) > MOST_BYTES) throw tooLong();
  const scope = scopeOf({ ...world, files: undefined });
  const run = (node: Residual): Value => start(node, scope, { valueFor: () => undefined });
  world.budget.step(text.length >> 2);
  return withoutPlace(() => run(read(parse(text), inputs, run)));
}

/** Turns the stored forms back into their nodes. */
function read(root: Expression, inputs: Value[], run: (node: Residual) => Value): Residual {
  const steps = (all: Step[]): Step<ResidualNode>[] =>
    all.map((it) =>
      it.type === 'index' ? { ...it, key: node(it.key) } : it.type === 'splat' ? { ...it, steps: steps(it.steps) } : it,
    );

  function form(it: Expression & { type: 'call' }): Residual {
    const [first, second, extra] = it.args;
    if (!['convert', 'fail', 'precision', 'sensitive'].includes(it.name)) return { ...it, args: it.args.map(node) };
    if (it.name === 'sensitive' && first && !second && !it.expands) return { ...it, args: [node(first)] };
    if (it.name === 'fail' && first?.type === 'string' && !second) return { type: 'fail', message: first.value };
    if (it.name === 'convert' && first && second && !extra) {
      const hidden = second.type === 'call' && second.name === 'sensitive' ? second.args[0] : undefined;
      const to = readType(hidden ?? second, (fallback) => run(node(fallback)));
      return { type: 'convert', of: node(first), to: hidden ? markedType(to) : to };
    }
    const bits = it.name === 'precision' && second?.type === 'number' && !extra ? Number(second.text) : 0;
    const given = first && Number.isInteger(bits) && bits >= 53 && bits <= 8 * PRECISION && run(node(first));
    if (given && given.kind === 'number') return held({ ...given, ...number(withPrecision(given.value, bits)) });
    throw new LanguageError(`The stored expression has a call of ${it.name} that is not valid`);
  }

  function node(it: Expression): Residual {
    switch (it.type) {
      case 'index': {
        if (it.of.type !== 'variable' || it.of.name !== 'input') return { ...it, of: node(it.of), key: node(it.key) };
        const value = it.key.type === 'number' ? inputs[Number(it.key.text)] : undefined;
        if (!value) throw new LanguageError('The stored expression uses an input that it does not list');
        return held(value);
      }
      case 'call':
        return form(it);
      case 'template':
        return { ...it, parts: it.parts.map(node) };
      case 'join':
      case 'attribute':
        return { ...it, of: node(it.of) };
      case 'splat':
        return { ...it, of: node(it.of), steps: steps(it.steps) };
      case 'unary':
        return { ...it, operand: node(it.operand) };
      case 'binary':
        return { ...it, left: node(it.left), right: node(it.right) };
      case 'conditional':
        return { ...it, condition: node(it.condition), ifTrue: node(it.ifTrue), ifFalse: node(it.ifFalse) };
      case 'tuple':
        return { ...it, items: it.items.map(node) };
      case 'object':
        return { ...it, entries: it.entries.map(({ key, value }) => ({ key: node(key), value: node(value) })) };
      case 'for': {
        const [key, condition] = [it.key && node(it.key), it.condition && node(it.condition)];
        return { ...it, collection: node(it.collection), key, value: node(it.value), condition };
      }
      default:
        return it;
    }
  }
  return node(root);
}
