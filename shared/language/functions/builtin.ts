import type { Budget } from '../budget.ts';
import type { Source } from '../syntax/source.ts';
import type { Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';

/** An argument is converted to `type` first. By default the function sees none that is null, unknown or sensitive. */
export interface Parameter {
  name: string;
  type: Type;
  takesNull?: boolean;
  /**
   * Without this, an argument that is or holds an unknown value makes the result unknown, and `call` is not run.
   * - `inside`: it is run if the argument only holds unknown values. Those that it passes on keep their residuals.
   * - `whole`: it is always run.
   */
  takesUnknown?: 'inside' | 'whole';
  /**
   * Without this, the argument's marks are taken off at every depth, one is put on the result, and the cause of an
   * error is withheld. With it, the function does all that itself.
   */
  takesSensitive?: boolean;
}

/** A function of the language. It throws an `ArgumentError` or a `LanguageError`. */
export interface Builtin {
  parameters: Parameter[];
  /** Any number of further arguments. */
  rest?: Parameter;
  /** The type of a result that is unknown. It may throw for types that can never fit. */
  returns: Type | ((args: Value[]) => Type);
  /** It may give a new unknown value with no residual, as the whole result. The evaluator then adds the call as that. */
  call(args: Value[], context: CallContext): Value;
}

/** What evaluation may use of the world. */
export interface World {
  budget: Budget;
  /** Left out where no file may be read, as for an event. */
  files?: Files;
  /** The time of the request, in milliseconds. */
  now: number;
  /** Random bytes are made from this and the place of the call, so that evaluating again gives the same. */
  seed: string;
}

export interface CallContext extends World {
  /** Random, and the same whenever this call is evaluated with this seed. */
  randomBytes(length: number): Uint8Array;
  /** Evaluates a template that has only these variables. They may be unknown. */
  render(template: Source, variables: ReadonlyMap<string, Value>): Value;
}

/** The files of the machine that compiles. A relative path starts at the root module. Each throws a `LanguageError`. */
export interface Files {
  read(path: string): Uint8Array;
  /** The digest of a file, which may be larger than one that can be read. */
  hash(path: string, algorithm: string): Uint8Array;
  exists(path: string): boolean;
  /** Where a file is, as an absolute path, and how many bytes it has. */
  stat(path: string): { file: string; size: number };
  /** The files under `folder` that match a pattern such as `**` or `*.{yml,yaml}`, relative to it. */
  match(folder: string, pattern: string): string[];
  absolute(path: string): string;
  home: string;
}
