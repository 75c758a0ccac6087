import { type Input, isSecret, type Json } from '../../../base/index.ts';
import type { DesiredResource } from '../../../engine/index.ts';
import { Budget, charging } from '../../../language/budget.ts';
import { LanguageError } from '../../../language/errors.ts';
import { evaluate } from '../../../language/evaluate/evaluate.ts';
import { inputsOf, substitute } from '../../../language/evaluate/residual.ts';
import type { Files, World } from '../../../language/functions/builtin.ts';
import { diagnosticOf } from '../../../language/syntax/position.ts';
import { isPoisoned, isWhollyKnown } from '../../../language/values/inspect.ts';
import { unknown } from '../../../language/values/make.ts';
import { holdsSensitive } from '../../../language/values/marks.ts';
import type { Value } from '../../../language/values/value.ts';
import type { Seal } from '../../compiled/lower.ts';
import type { Called, Evaluator, Language } from '../language.ts';
import { type Path, showPath } from '../problems.ts';
import type { Reading } from '../reading.ts';
import { SECRET_IN_SPEC } from '../references.ts';
import { DEFERRED, type Need, type Scope, UNKNOWN } from '../scope.ts';
import { ESCAPE_HINT, type Interpolation, Mistake } from '../template.ts';
import { Locals, type ValueOf } from './locals.ts';
import { lookupIn, type ModuleOutputs, type Surroundings } from './names.ts';
import { parsed, withinText } from './parse.ts';
import { Values } from './values.ts';

export interface Modules extends ModuleOutputs {
  /** All that a module holds. Throws a `Mistake`. */
  needsOf(module: string): Iterable<Need>;
  finish(resources: DesiredResource[]): Called;
}

/** What the `pawl` command has, and a server has not. */
export interface Command {
  budget: Budget;
  files: Files;
  cwd: string;
  seal: Seal;
  /** An output that a plan has shown. */
  known?(input: Input): Value | undefined;
  /** How a message names a file whose path starts at the manifest. */
  shown(path: string): string;
  modules(scope: Scope, evaluate: ValueOf): Modules;
}

/** Intake serves everybody, so it gives less than the command does. */
const EVENT_LIMITS = { steps: 5_000_000, bytes: 64 * 2 ** 20 };
const WAY_OUT = 'Use "pawl apply", or send what "pawl compile" prints';

function refusing(what: string): () => never {
  return () => {
    throw new LanguageError(`Only the pawl command ${what}. ${WAY_OUT}`, undefined, 'unsupported');
  };
}

const noFile = refusing('reads files');
const NO_FILES: Files = {
  read: noFile,
  hash: noFile,
  exists: noFile,
  stat: noFile,
  match: noFile,
  absolute: noFile,
  get home() {
    return noFile();
  },
};

export const languageOfEvents: Language = (reading) => new ManifestEvaluator(reading);

export class ManifestEvaluator implements Evaluator {
  readonly #reading: Reading;
  readonly #command: Command | undefined;
  readonly #world: World;
  readonly #values: Values;
  readonly #wholes: Surroundings['wholes'] = new Map();
  #locals: Locals | undefined;
  #modules: Modules | undefined;

  constructor(reading: Reading, command?: Command) {
    const { budget = new Budget(EVENT_LIMITS), files = NO_FILES, seal } = command ?? {};
    this.#reading = reading;
    this.#command = command;
    this.#world = { budget, files, now: 0, seed: '', ...reading.request };
    this.#values = new Values(this.#world, seal ?? refusing('seals sensitive values'), reading.expander);
  }

  parse(interpolation: Interpolation): number {
    try {
      const { end } = parsed(interpolation);
      this.#world.budget.step((end - interpolation.start) >> 2);
      return end;
    } catch (error) {
      if (!(error instanceof LanguageError)) throw error;
      const { message, range, code } = error;
      const hint = code !== 'invalid' || /\$\$\{|secret|double quotes/.test(message) ? '' : `. ${ESCAPE_HINT}`;
      throw new Mistake(message + hint, range && withinText(range), code);
    }
  }

  evaluate(interpolation: Interpolation, path: Path, scope: Scope): Json {
    const json = this.#attempt(path, interpolation, () => {
      const { expression, depth } = parsed(interpolation);
      const own = { ...scope, needs: new Set<Need>() };
      const seed = `${this.#world.seed} ${showPath(path)} ${scope.instance?.key} ${interpolation.start}`;
      const inner = { ...this.#world, seed, lookup: lookupIn(own, this.#surroundings(scope)) };
      const value = this.#reading.chain.nest(depth + path.length, path, () => evaluate(expression, inner));
      checkAllowed(value, own);
      for (const need of own.needs) scope.needs.add(need);
      if (scope.isInterim && scope.allows !== 'values') return this.#values.interim(value);
      return isPoisoned(value) ? UNKNOWN : this.#values.stored(value, path);
    });
    return json === undefined ? UNKNOWN : json;
  }

  settle(waiting: Json, path: Path, scope: Scope): Json {
    const json = this.#attempt(path, undefined, () => {
      const written = this.#values.from(waiting);
      for (const input of inputsOf(written)) if ('resource' in input) scope.needs.add(input.resource);
      const value = substitute(written, this.#command?.known ?? (() => undefined), this.#world);
      if (value.sensitive)
        throw new LanguageError('This is sensitive, and instances are shown. If they may be, use nonsensitive()');
      // Items are named by their values once those are known, and must not be named by position until then.
      const isOpen = 'items' in value && value.items.some((it) => it.kind === 'unknown');
      if (value.kind !== 'unknown' && !isOpen && !isPoisoned(value)) return this.#values.stored(value, path);
      scope.needs.add(DEFERRED);
      return UNKNOWN;
    });
    return json === undefined ? UNKNOWN : json;
  }

  dependOn(module: string, scope: Scope): void {
    for (const need of this.#modulesOf(scope)?.needsOf(module) ?? []) scope.needs.add(need);
  }

  finish(resources: DesiredResource[], scope: Scope): Called {
    const { at = [], locals = {} } = scope.sections ?? {};
    for (const name of Object.keys(locals))
      this.#attempt([...at, 'locals', name], undefined, () => this.#localsOf(scope)?.get(name));
    return this.#modulesOf(scope)?.finish(resources) ?? { resources: [] };
  }

  readonly #valueOf: ValueOf = (written, path, scope) => {
    const json = this.#reading.expander.expand(written, path, { ...scope, isInterim: true });
    return this.#attempt(path, undefined, () => this.#values.from(json)) ?? unknown();
  };

  #surroundings(scope: Scope): Surroundings {
    return {
      budget: this.#world.budget,
      values: this.#values,
      cwd: this.#command?.cwd,
      wholes: this.#wholes,
      locals: () => this.#localsOf(scope),
      modules: () => this.#modulesOf(scope),
    };
  }

  #localsOf(scope: Scope): Locals | undefined {
    this.#locals ??= scope.sections && new Locals(this.#reading, scope, scope.sections, this.#valueOf);
    return this.#locals;
  }

  #modulesOf(scope: Scope): Modules | undefined {
    if (scope.sections?.modules.size) this.#modules ??= this.#command?.modules(scope, this.#valueOf);
    return this.#modules;
  }

  /** Reports the work's mistake at its place in a text of the manifest or in a template, or else at the field. */
  #attempt<T>(path: Path, around: Interpolation | undefined, work: () => T): T | undefined {
    const { problems, expander } = this.#reading;
    try {
      return expander.attempt(path, () => charging(this.#world.budget, work));
    } catch (error) {
      if (!(error instanceof LanguageError)) throw error;
      const { range, message, code } = error;
      const within = range && withinText(range);
      if (code === 'too_large') problems.stop(path, message);
      if (range?.source.name && !within && this.#command) {
        const { at = '', ...diagnostic } = diagnosticOf(error);
        problems.met += 1;
        problems.addPlaced({ ...diagnostic, at: this.#command.shown(at), field: showPath(path) });
      } else problems.add(path, message, code, within ?? (around && { text: around.text, offset: around.start }));
      return undefined;
    }
  }
}

/** A local or a module may bring in what could not be written here. */
function checkAllowed(value: Value, { allows, needs }: Scope): void {
  const inputs = isWhollyKnown(value) ? [] : inputsOf(value);
  if (allows !== 'secrets' && inputs.some(isSecret)) throw new LanguageError(SECRET_IN_SPEC);
  if (allows !== 'values') return;
  if (isPoisoned(value) ? needs.has(DEFERRED) : !isWhollyKnown(value))
    throw new LanguageError('This must be known before anything is made, and it waits for a resource');
  if (holdsSensitive(value))
    throw new LanguageError('This is stored and shown, so it cannot be sensitive. If it may be, use nonsensitive()');
}
