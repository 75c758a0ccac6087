import { createHash } from 'node:crypto';
import { getOrAdd } from '../../base/index.ts';
import { LanguageError } from '../errors.ts';
import type { CallContext } from '../functions/builtin.ts';
import { builtinNamed, type CallSite, callFunction } from '../functions/call.ts';
import type { Expression } from '../syntax/ast.ts';
import { parseTemplate } from '../syntax/parse.ts';
import type { Source } from '../syntax/source.ts';
import { describe, typeOf } from '../values/inspect.ts';
import { held, unknown } from '../values/make.ts';
import { markedLike } from '../values/marks.ts';
import { hasKnownOrder } from '../values/order.ts';
import { ANY } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { type Frame, type NodeOf, rangeOf, watch } from './frame.ts';
import { mayBeRandom, remembered } from './remember.ts';
import { sensitively } from './resolve.ts';
import { callCan, callTry } from './try.ts';

export function call(node: NodeOf<'call'>, frame: Frame): Value {
  const name = node.name.replace(/^core::/, '');
  const [first] = node.args;
  if (name === 'sensitive' && frame.valueFor && first) return sensitively(frame, (it) => it.evaluate(first, it));
  const isLazy = name === 'try' || name === 'can';
  if (!isLazy) builtinNamed(name);
  const hasFailed = watch(frame);
  const written = node.expands ? node.args.slice(0, -1) : node.args;
  const values = isLazy ? [] : written.map((argument) => frame.evaluate(argument, frame));
  const last = node.expands ? node.args.at(-1) : undefined;
  const spread = last && frame.evaluate(last, frame);
  if (hasFailed()) return unknown();
  const more = spread && last ? expanded(spread, last) : [];

  if (isLazy) {
    if (!more)
      throw new LanguageError(`${name} cannot expand a value that waits for a resource`, undefined, 'unsupported');
    const whole = { ...node, args: written.concat(more.map(held)) };
    return name === 'try' ? callTry(whole, frame) : callCan(whole, frame);
  }
  if (!more) return unknown(ANY, { ...node, name, args: [...values, spread as Value].map(held) });
  const args = values.concat(more);
  frame.scope.budget.step(args.length);
  let isRandom = false;
  const site: CallSite = {
    range: node.range,
    rangeAt: (index) => rangeOf(written[index] ?? last ?? node),
    isHidden: frame.isHidden,
  };
  const work = (it: Frame): Value =>
    callFunction(
      name,
      args,
      contextOf(node, it, () => (isRandom = true)),
      site,
    );
  const result = mayBeRandom(name) ? work(frame) : remembered(node, args, frame, work);
  if (!isRandom || frame.turn !== undefined) return result;
  // Each turn of a loop needs bytes of its own, and the turns are not known yet.
  return markedLike(unknown(typeOf(result), { ...node, name, args: args.map(held), expands: false }), result);
}

/** The arguments that `...` stands for, unless they are not known yet. */
function expanded(value: Value, node: Residual): Value[] | undefined {
  if (value.kind === 'null' || !['list', 'set', 'tuple', 'any'].includes(typeOf(value).kind)) {
    throw new LanguageError(`... needs a list, a set or a tuple, and this is ${describe(value)}`, rangeOf(node));
  }
  return 'items' in value && hasKnownOrder(value) ? value.items.map((item) => markedLike(item, value)) : undefined;
}

const templates = new WeakMap<Source, Expression>();

function contextOf({ range }: NodeOf<'call'>, frame: Frame, onRandom: () => void): CallContext {
  const { budget, files, now, seed } = frame.scope;
  const place = (): string => `${frame.turn}/${range.source.name}:${range.start}`;
  let draws = 0;
  return {
    budget,
    files,
    now,
    seed,
    randomBytes(length: number): Uint8Array {
      onRandom();
      return createHash('shake256', { outputLength: length })
        .update(JSON.stringify([seed, place(), draws++]))
        .digest();
    },
    render(source: Source, variables: ReadonlyMap<string, Value>): Value {
      const lookup = (name: string): never => {
        throw new LanguageError(`The template is not given the variable "${name}"`);
      };
      return frame.evaluate(
        getOrAdd(templates, source, () => parseTemplate(source)),
        {
          ...frame,
          scope: { budget, files, now, seed, lookup },
          bindings: { outer: undefined, variables },
          mistakes: undefined,
          valueFor: undefined,
          isHidden: frame.isHidden || source.isPrivate,
          turn: frame.turn === undefined ? undefined : place(),
        },
      );
    },
  };
}
