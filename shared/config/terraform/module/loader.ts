import { realpathSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { getOrAdd, type Host } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { diskFiles } from '../files.ts';
import { MODULE_LIMITS } from '../limits.ts';
import type { Installed, Request } from '../sources/installed.ts';
import type { WrittenCall } from './call.ts';
import { checkCall, checkProviderReferences, checkTargets, configuredProviders } from './checks.ts';
import { constantWorld } from './constant.ts';
import { type Definition, readDefinition } from './definition.ts';
import { FileReader, isInside, reading, showFile } from './files.ts';
import type { Module, ModuleCall } from './model.ts';
import { type Origin, originOf, parseOrigin } from './origin.ts';
import { type GivenValues, StaticScope, type Surroundings } from './static-scope.ts';

export interface LoadOptions {
  diagnostics: Diagnostics;
  env: Host['env'];
  /** The value of a variable of the first module. It is asked for only if the source or version of a call needs it. */
  given?: GivenValues;
  /** For `terraform.workspace` in a source. */
  workspace?: string;
}

/** Finds a remote module on this machine. It may throw a `LanguageError`. */
export type Locate = (request: Request) => Installed | undefined;

/** A module, as one path of calls reaches it. */
interface Visit {
  folder: string;
  /** The fetched package that it is in. */
  package?: string;
  /** The names of the calls, joined by dots. */
  key: string;
  /** The folders of its callers. */
  callers: string[];
  /** An argument of one of those calls that rules out provider blocks. */
  repeats?: Range;
}

/** Follows calls. Each folder is read once, and each path of calls is walked, since it may lead to other sources. */
export class Loader {
  readonly #folder: string;
  readonly #options: LoadOptions;
  readonly #locate: Locate;
  readonly #surroundings: Surroundings;
  readonly #files = new FileReader();
  readonly #definitions = new Map<string, Definition>();
  readonly #modules = new Map<string, Module>();
  readonly #numbers = new Map<Module, number>();
  readonly #checked = new Map<WrittenCall, Set<Definition>>();
  #realRoot = '';
  #calls = 0;

  constructor(folder: string, options: LoadOptions, locate: Locate) {
    this.#folder = folder;
    this.#options = options;
    this.#locate = locate;
    const { env, workspace = 'default' } = options;
    const world = { ...constantWorld(), files: diskFiles(folder, env) };
    this.#surroundings = { world, workspace, waiting: 0 };
  }

  root(): Module {
    const { diagnostics, given = () => undefined } = this.#options;
    const definition = diagnostics.attempt(() => this.#define(this.#start().folder, undefined, true));
    if (!definition) throw diagnostics.failure();
    checkProviderReferences(definition, undefined, diagnostics);
    return this.#link(definition, { ...this.#start(), callers: [] }, given);
  }

  /** A call that no module makes. */
  call(origin: Origin): Module | undefined {
    const { diagnostics, given = () => undefined } = this.#options;
    return diagnostics.attempt(() => {
      const visit = this.#follow(origin, this.#start(), '');
      return visit && this.#link(this.#define(visit.folder, origin.range), { ...visit, callers: [] }, given);
    });
  }

  #start(): Visit {
    this.#realRoot ||= reading(`the folder ${showFile(this.#folder)}`, undefined, () => realpathSync(this.#folder));
    return { folder: this.#realRoot, key: '', callers: [] };
  }

  #define(real: string, range: Range | undefined, isRoot = false): Definition {
    return getOrAdd(this.#definitions, real, () => {
      const path = relative(this.#realRoot, real).split(sep).join('/') || '.';
      const context = { diagnostics: this.#options.diagnostics, world: this.#surroundings.world };
      return readDefinition({ real, name: this.#show(real), path, isRoot }, range, this.#files, context);
    });
  }

  #show(real: string): string {
    const path = relative(this.#realRoot, real);
    const isLinked = resolve(this.#folder) !== this.#realRoot && !isInside(this.#realRoot, real);
    return isLinked ? showFile(real) : showFile(this.#folder, path);
  }

  #link(definition: Definition, visit: Visit, given: GivenValues): Module {
    const { diagnostics } = this.#options;
    const scope = new StaticScope(definition, given, this.#surroundings);
    const calls = new Map<string, ModuleCall>();
    for (const call of definition.calls.values()) {
      if (++this.#calls > MODULE_LIMITS.calls) {
        diagnostics.stop(call.range, `The modules make more than ${MODULE_LIMITS.calls} calls in all`);
      }
      const module = diagnostics.attempt(() => this.#child(call, definition, visit, scope));
      calls.set(call.name, { ...call, module });
    }
    const children = [...calls.values()].map(({ module }) => module && this.#numbers.get(module));
    return getOrAdd(this.#modules, `${children.join()} ${visit.folder}`, () => {
      const module = { ...definition, calls };
      this.#numbers.set(module, this.#numbers.size);
      if (definition.isWhole) checkTargets(module, diagnostics);
      return module;
    });
  }

  #child(call: WrittenCall, parent: Definition, from: Visit, scope: StaticScope): Module | undefined {
    const { diagnostics } = this.#options;
    const origin = originOf(call, scope);
    const visit = origin && this.#follow(origin, from, call.name);
    if (!visit) return undefined;
    if (visit.callers.includes(visit.folder)) {
      const circle = [...visit.callers.slice(visit.callers.indexOf(visit.folder)), visit.folder];
      const way = circle.map((folder) => this.#show(folder)).join(' → ');
      throw new LanguageError(`A module cannot call itself: ${way}`, origin.range);
    }
    if (visit.callers.length > MODULE_LIMITS.depth) {
      diagnostics.stop(call.range, `Modules call each other more than ${MODULE_LIMITS.depth} deep`);
    }
    const child = this.#define(visit.folder, origin.range);
    const checked = getOrAdd(this.#checked, call, () => new Set());
    if (!checked.has(child)) {
      checked.add(child);
      checkCall(call, parent, child, diagnostics);
      checkProviderReferences(child, call, diagnostics);
    }
    const repeats = (call.count ?? call.forEach ?? call.enabled ?? call.dependsOn[0])?.range ?? from.repeats;
    if (repeats && configuredProviders(child).size > 0) {
      const advice = 'Move its provider blocks to the root module';
      const what = `The module in ${this.#show(visit.folder)} configures a provider`;
      diagnostics.error(
        repeats,
        `${what}, so no call of it can have count, for_each, enabled or depends_on. ${advice}`,
      );
    }
    return this.#link(child, { ...visit, repeats }, (name) => {
      const input = call.inputs.get(name);
      return input && scope.evaluate(input.value);
    });
  }

  #follow(origin: Origin, from: Visit, name: string): Visit | undefined {
    const { source, constraint, range } = parseOrigin(origin);
    const next = { key: from.key ? `${from.key}.${name}` : name, callers: [...from.callers, from.folder] };
    const real = (path: string): string =>
      reading(`the folder ${this.#show(path)}`, range, () => realpathSync.native(path));
    if (source.type !== 'local') {
      const found = this.#locate({ source, constraint, key: next.key, range });
      return found && { ...next, folder: real(found.folder), package: real(found.package) };
    }
    if (isAbsolute(source.path)) return { ...next, folder: real(source.path) };
    const path = join(from.folder, source.path);
    if (from.package && !isInside(from.package, path)) {
      throw new LanguageError(`${quote(source.path)} lies outside the package that this module came in`, range);
    }
    return { ...next, folder: real(path), package: from.package };
  }
}
