import { randomUUID } from 'node:crypto';
import type { Diagnostic, Host } from '../../base/index.ts';
import type { CompileOptions } from './compile/compilation.ts';
import { type Compiled, compile } from './compile/compile.ts';
import { Diagnostics } from './diagnostics.ts';
import { diskFiles } from './files.ts';
import { loadModule } from './module/load.ts';
import type { Module } from './module/model.ts';
import { readVariables, type VariableArgument } from './variables/read.ts';
import { givenFrom, rootValues } from './variables/values.ts';

export interface ProjectOptions {
  env: Host['env'];
  /** Each `--var` and `--var-file`, in the order given. */
  args: readonly VariableArgument[];
  workspace: string;
  /** What `path.cwd` gives. */
  cwd: string;
  /** What `timestamp()` gives, in milliseconds. */
  now: number;
}

/** A Terraform root module with its variables. Its files are read once, however often it is compiled. */
export interface Project {
  module: Module;
  /** The variables that have neither a value nor a default. */
  unset: string[];
  /** Throws a `ValidationError` with every mistake, those that were found in reading it too. */
  compile(
    options: Omit<CompileOptions, 'diagnostics' | 'world' | 'variables' | 'workspace' | 'cwd'>,
  ): Compiled & { warnings: Diagnostic[] };
}

/** Throws a `ValidationError` if a file cannot be parsed, as what it declares would then seem to be missing. */
export function loadProject(folder: string, { env, args, workspace, cwd, now }: ProjectOptions): Project {
  const found = new Diagnostics();
  const given = readVariables(folder, { env, args, diagnostics: found });
  const module = loadModule(folder, { env, workspace, diagnostics: found, given: givenFrom(given) });
  if (!isWhole(module)) found.throwIfAny();
  const variables = rootValues(module, given, found);
  const world = { files: diskFiles(folder, env), now, seed: randomUUID() };
  return {
    module,
    unset: [...module.variables].flatMap(([name, it]) => (it.default || variables.has(name) ? [] : name)),
    compile(options) {
      const diagnostics = found.count > 0 ? found : new Diagnostics();
      const compiled = compile(module, { ...options, diagnostics, world, variables, workspace, cwd });
      return { ...compiled, warnings: [...found.warnings, ...diagnostics.warnings] };
    },
  };
}

/** Whether every file of it, and of the modules that it calls, could be parsed. */
export function isWhole(module: Module, seen = new Set<Module>()): boolean {
  if (seen.has(module)) return true;
  seen.add(module);
  return (
    module.isWhole !== false && [...module.calls.values()].every((call) => !call.module || isWhole(call.module, seen))
  );
}
