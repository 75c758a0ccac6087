import type { Input } from '../../base/index.ts';
import { isMistake, LanguageError } from '../errors.ts';
import { NOWHERE } from '../nowhere.ts';
import type { Range } from '../syntax/source.ts';
import { convert, tryConvert } from '../values/convert.ts';
import { isPoisoned, typeOf } from '../values/inspect.ts';
import { held, number, tuple, unknown } from '../values/make.ts';
import { marked, markedLike } from '../values/marks.ts';
import { recording } from '../values/recording.ts';
import { ANY, type Type } from '../values/types.ts';
import type { Residual, Value } from '../values/value.ts';
import { keepingRisks } from './risks.ts';
import type { Scope } from './scope.ts';

export type NodeOf<T extends Residual['type']> = Extract<Residual, { type: T }>;

/** The variables of one turn of a `for`. */
export interface Bindings {
  outer: Bindings | undefined;
  variables: ReadonlyMap<string, Value>;
  /** What has been worked out in it of a residual, which may use one value many times. */
  resolved?: Map<object, Value>;
}

/** Where an evaluation stands. A part that needs it otherwise gets a changed copy. */
export interface Frame {
  scope: Scope;
  /** Passed here, as the evaluator's files call each other in a circle. */
  evaluate(node: Residual, frame: Frame): Value;
  bindings: Bindings;
  nesting: { depth: number };
  /** Given when a residual is evaluated. */
  valueFor?: (input: Input) => Value | undefined;
  /**
   * Given where mistakes may not count. They are collected, and evaluation goes on with a stand-in, because even a
   * branch that fails has a type that the other is converted to.
   */
  mistakes?: LanguageError[];
  /** Stand-ins get a residual, so that what is made of them can be finished for its type. */
  keepsStandIns?: boolean;
  /** Given inside `try` and `can`: the operations that were left for later, and so may still fail. */
  risks?: Residual[];
  /** Inside a loop over a sensitive collection, whose items bear no mark. No message may quote a value. */
  isHidden?: boolean;
  /** Which turn of which loops and templates this is. It is `undefined` in a loop over an unknown collection. */
  turn: string | undefined;
}

/** What evaluating gave where mistakes may not count. After one, `value` is good only for its type and mark. */
export interface Attempt {
  value: Value;
  mistake: LanguageError | undefined;
}

/** Throwing and catching cost as much as many steps. */
export const MISTAKE_STEPS = 25;

export function attempt(frame: Frame, work: (frame: Frame) => Value): Attempt {
  const mistakes: LanguageError[] = [];
  const risks = frame.risks && [];
  const result = recording(risks, () => work({ ...frame, mistakes, risks }));
  const value = risks && mistakes.length === 0 ? recording(undefined, () => keepingRisks(result, risks)) : result;
  return { value, mistake: mistakes.find((mistake) => !isMistake(mistake)) ?? mistakes[0] };
}

export const attemptNode = (node: Residual, frame: Frame): Attempt => attempt(frame, (it) => it.evaluate(node, it));

/** As part of a residual, in which it may never be reached. What is unsupported could not be done later either. */
export function forLater({ value, mistake }: Attempt): Residual {
  if (!mistake) return held(value);
  if (mistake.code !== 'invalid') throw mistake;
  const isPrivate = mistake.range?.source.isPrivate;
  const fail: Residual = { type: 'fail', message: isPrivate ? 'A sensitive template has a mistake' : mistake.message };
  const failing = (): Value => {
    if (isPoisoned(value)) return unknown(typeOf(value), fail);
    // The value still counts: it may decide a `||`, or the other result's type.
    const of = held(tuple([unknown(ANY, fail), value]));
    return unknown(typeOf(value), { type: 'index', of, key: held(number(1)), range: NOWHERE });
  };
  return held(markedLike(recording(undefined, failing), value));
}

/** Throws the mistake, or notes it where it may not count. */
export function raise(mistake: LanguageError, frame: Frame): void {
  if (!frame.mistakes) throw mistake;
  frame.mistakes.push(mistake);
}

/** Call it before some work. What it gives tells whether the work noted a mistake. */
export function watch({ mistakes }: Frame): () => boolean {
  const before = mistakes?.length;
  return () => mistakes?.length !== before;
}

export const rangeOf = (node: Residual): Range | undefined =>
  'range' in node && node.range !== NOWHERE ? node.range : undefined;

/** Converts, with an error that starts with `what` and points at `node`. */
export function converted(value: Value, type: Type, what: string, node: Residual, frame: Frame): Value {
  try {
    return (frame.isHidden && tryConvert(value, type)) || convert(marked(value, frame.isHidden === true), type);
  } catch (error) {
    throw isMistake(error) ? new LanguageError(`${what}: ${error.message}`, rangeOf(node)) : error;
  }
}

/** The same for what may not be null. */
export function required(value: Value, type: Type, what: string, node: Residual, frame: Frame): Value {
  if (value.kind === 'null') throw new LanguageError(`${what}: it is null`, rangeOf(node));
  return converted(value, type, what, node, frame);
}
