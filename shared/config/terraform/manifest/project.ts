// A manifest as the `pawl` command reads it: with its files, its modules, and what a plan has shown.

import { randomUUID } from 'node:crypto';
import { isAbsolute, join } from 'node:path';
import { type Host, type JsonObject, ValidationError } from '../../../base/index.ts';
import { blockOf, type Manifest } from '../../../engine/index.ts';
import { type CompiledMistake, checkCompiled } from '../../compiled/check.ts';
import { ManifestEvaluator } from '../../manifest/expressions/evaluator.ts';
import type { Language } from '../../manifest/language.ts';
import type { Path, Problems } from '../../manifest/problems.ts';
import { type ReadOptions, readManifest } from '../../manifest/read.ts';
import { layered } from '../../manifest/vars.ts';
import type { Compilation } from '../compile/compilation.ts';
import { startCompilation } from '../compile/compile.ts';
import { reportInResource } from '../compile/stored.ts';
import { Diagnostics } from '../diagnostics.ts';
import { diskFiles } from '../files.ts';
import { digestOfSources, type Inputs } from '../inputs.ts';
import { loadCall } from '../module/load.ts';
import type { Module } from '../module/model.ts';
import { isWhole, type Project } from '../project.ts';
import { CalledModules } from './modules.ts';
import { calledBy, rangesIn } from './origins.ts';

export interface ManifestOptions extends Pick<ReadOptions, 'file' | 'vars' | 'varFiles'> {
  /** Where its paths start. */
  folder: string;
  env: Host['env'];
  /** What `path.cwd` gives. */
  cwd: string;
  /** What `timestamp()` gives, in milliseconds. */
  now: number;
  /** Those of an earlier compilation, which take the place of `now` and of the variables. */
  replay?: Inputs;
}

/** The stack's name is the manifest's own, whatever `compile` is given. */
export function manifestProject(bytes: Uint8Array, asked: ManifestOptions): Pick<Project, 'compile' | 'inputs'> {
  const { folder, env, cwd, file, replay } = asked;
  const options = replay ? { ...asked, ...replayed(replay, asked) } : asked;
  const request = { now: replay?.now ?? asked.now, seed: replay?.seed ?? randomUUID() };
  const modules = new Map<string, Module>();
  const files = diskFiles(folder, env);
  const shown = (path: string): string => (isAbsolute(path) || path.startsWith('~') ? path : join(folder, path));
  return {
    inputs: () => ({
      ...request,
      values: layered({}, options.varFiles ?? []),
      texts: options.vars ?? {},
      withheld: [],
      digest: digestOfSources(folder, [...modules.values()], bytes),
    }),
    compile(given) {
      const diagnostics = new Diagnostics();
      const world = { ...request, files };
      const compilation = startCompilation({
        ...given,
        diagnostics,
        world,
        variables: new Map(),
        workspace: 'default',
        states: { env, folder },
        cwd,
      });
      const { budget } = compilation.world;
      const language: Language = (reading) =>
        new ManifestEvaluator(reading, {
          ...given,
          budget,
          files,
          cwd,
          shown,
          modules(scope, evaluate) {
            const rangeAt = rangesIn(bytes, file, (path) => reading.problems.placeOf(path) ?? '');
            const load = (fields: JsonObject, at: Path): Module | undefined => {
              const called = calledBy(fields, rangeAt([...at, 'source']));
              if (!called) return undefined;
              const { source, version, range } = called;
              const module = loadCall(source, version, folder, range, { env, diagnostics, given: called.given });
              if (module) modules.set(module.path, module);
              return module && isWhole(module) ? module : undefined;
            };
            return new CalledModules({ compilation, reading, scope, evaluate, rangeAt }, load);
          },
        });
      const finish = (manifest: Manifest, problems: Problems): void => {
        if (problems.met + diagnostics.count === 0)
          for (const mistake of checkCompiled(manifest, given.kinds)) report(mistake, compilation, problems);
        const found = diagnostics.count > 0 ? diagnostics.failure() : new ValidationError([]);
        for (const problem of found.problems) problems.addPlaced(problem);
      };
      const { manifest } = readManifest(bytes, {
        ...options,
        kinds: given.kinds,
        language,
        request,
        isCommand: true,
        finish,
      });
      const { resources, local } = compilation;
      return { manifest, resources, env: compilation.env, local, warnings: diagnostics.warnings };
    },
  };
}

function replayed(
  { values, texts, withheld }: Inputs,
  { vars = {}, varFiles = [] }: ManifestOptions,
): Pick<ManifestOptions, 'vars' | 'varFiles'> {
  const again = <T>(today: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(today).filter(([name]) => withheld.includes(name)));
  const file = 'the saved plan';
  return {
    vars: { ...texts, ...again(vars) },
    varFiles: [{ file, vars: { ...values, ...again(layered({}, varFiles)) }, locate: () => file }],
  };
}

function report(mistake: CompiledMistake, compilation: Compilation, problems: Problems): void {
  const { resource, path, message, code } = mistake;
  const compiled = compilation.resources.get(resource);
  if (compiled) reportInResource(compilation, compiled, mistake);
  else problems.add(resource ? ['resources', blockOf(resource), ...path] : path, message, code);
}
