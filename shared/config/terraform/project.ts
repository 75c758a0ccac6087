import { randomUUID } from 'node:crypto';
import type { Diagnostic, Host } from '../../base/index.ts';
import { fromJson, toJson } from '../../language/values/json.ts';
import type { CompileOptions } from './compile/compilation.ts';
import { type Compiled, compile } from './compile/compile.ts';
import { Diagnostics } from './diagnostics.ts';
import { diskFiles } from './files.ts';
import { digestOfSources, type Inputs } from './inputs.ts';
import { loadModule } from './module/load.ts';
import type { Module } from './module/model.ts';
import type { StateNames } from './resource-types/builtin/remote-state.ts';
import type { Given } from './variables/given.ts';
import { readVariables, type VariableArgument } from './variables/read.ts';
import { givenFrom, rootValues } from './variables/values.ts';

export interface ProjectOptions extends Pick<StateNames, 'appliedFrom'> {
  env: Host['env'];
  /** Each `--var` and `--var-file`, in the order given. */
  args: readonly VariableArgument[];
  workspace: string;
  /** What `path.cwd` gives. */
  cwd: string;
  /** What `timestamp()` gives, in milliseconds. */
  now: number;
  /** Those of an earlier compilation, which take the place of `now` and of the variables. */
  replay?: Inputs;
}

/** A Terraform root module with its variables. Its files are read once, however often it is compiled. */
export interface Project {
  module: Module;
  /** The variables that have neither a value nor a default. */
  unset: string[];
  /** Only for one that has compiled. */
  inputs(): Inputs;
  /** Throws a `ValidationError` with every mistake, those that were found in reading it too. */
  compile(
    options: Omit<CompileOptions, 'diagnostics' | 'world' | 'variables' | 'workspace' | 'cwd'>,
  ): Compiled & { warnings: Diagnostic[] };
}

/** Throws a `ValidationError` if a file cannot be parsed, as what it declares would then seem to be missing. */
export function loadProject(folder: string, options: ProjectOptions): Project {
  const { env, args, workspace, cwd, replay, appliedFrom } = options;
  const { now, seed } = replay ?? { now: options.now, seed: randomUUID() };
  const states = { env, folder, appliedFrom };
  const found = new Diagnostics();
  const today = readVariables(folder, { env, args, diagnostics: found });
  const given = replay ? replayed(replay, today) : today;
  const module = loadModule(folder, { env, workspace, diagnostics: found, given: givenFrom(given) });
  if (!isWhole(module)) found.throwIfAny();
  const variables = rootValues(module, given, found);
  const world = { files: diskFiles(folder, env), now, seed };
  return {
    module,
    unset: [...module.variables].flatMap(([name, it]) => (it.default || variables.has(name) ? [] : name)),
    inputs() {
      const values = Object.fromEntries([...variables].map(([name, { value }]) => [name, toJson(value)]));
      return { now, seed, values, texts: {}, withheld: [], digest: digestOfSources(folder, [module]) };
    },
    compile(asked) {
      const diagnostics = found.count > 0 ? found : new Diagnostics();
      const compiled = compile(module, { ...asked, diagnostics, world, variables, workspace, cwd, states });
      return { ...compiled, warnings: [...found.warnings, ...diagnostics.warnings] };
    },
  };
}

function replayed({ values, withheld }: Inputs, today: Map<string, Given>): Map<string, Given> {
  const saved = Object.entries(values).map(([name, value]): [string, Given] => [
    name,
    { origin: 'file', from: 'the saved plan', value: fromJson(value) },
  ]);
  return new Map([...saved, ...[...today].filter(([name]) => withheld.includes(name))]);
}

/** Whether every file of it, and of the modules that it calls, could be parsed. */
export function isWhole(module: Module, seen = new Set<Module>()): boolean {
  if (seen.has(module)) return true;
  seen.add(module);
  return (
    module.isWhole !== false && [...module.calls.values()].every((call) => !call.module || isWhole(call.module, seen))
  );
}
