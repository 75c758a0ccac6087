// Evaluates a root module to a desired stack. What waits for a resource stays an expression, for the steps to finish.

import { type JsonObject, ValidationError } from '../../../base/index.ts';
import type { Manifest } from '../../../engine/index.ts';
import { Budget, charging } from '../../../language/budget.ts';
import { LanguageError } from '../../../language/errors.ts';
import { diagnosticOf } from '../../../language/syntax/position.ts';
import { isPoisoned } from '../../../language/values/inspect.ts';
import { given } from '../../compiled/write.ts';
import type { Module } from '../module/model.ts';
import { typeNamed } from '../resource-types/index.ts';
import { COMPILE_LIMITS, type Compilation, type CompiledResource, type CompileOptions } from './compilation.ts';
import { applyImports } from './imports.ts';
import { addInstance, DEFERRED, type ModuleNode, nodesOf } from './instance.ts';
import { spreadCreateFirst } from './lifecycle.ts';
import type { LocalWork } from './local-work.ts';
import { applyMoves, forgottenBy } from './moves.ts';
import { inOrder } from './order.ts';
import { attemptAt } from './placed.ts';
import type { Site } from './scope.ts';
import { lowered, reportMistakes } from './stored.ts';
import { tasksOf } from './tasks.ts';

export interface Compiled {
  manifest: Manifest;
  /** By name, with those that wait for a later round. */
  resources: ReadonlyMap<string, CompiledResource>;
  /** What the `provider` blocks add to the command's environment. */
  env: Record<string, string>;
  local: LocalWork;
  /** The manifest may be planned, to learn what is missing, but must not be applied. */
  refusal?: ValidationError;
}

export function startCompilation(options: CompileOptions): Compilation {
  const budget = new Budget(COMPILE_LIMITS);
  const { states, onlyValidates } = options;
  return {
    typeNamed: (mode, name) => typeNamed(mode, name, states && { ...states, onlyValidates }),
    ...options,
    world: { ...options.world, budget },
    resources: new Map(),
    moduleInstances: 0,
    dependencies: 0,
    deferred: [],
    mistaken: new Set(),
    conditions: [],
    checks: [],
    env: {},
    local: {
      folder: options.world.files?.absolute('.') ?? '.',
      files: new Map(),
      uploads: new Map(),
      create: new Map(),
      destroy: new Map(),
    },
  };
}

/** Throws a `ValidationError` with every mistake, those that `options.diagnostics` has already too. */
export function compile(root: Module, options: CompileOptions): Compiled {
  const compilation = startCompilation(options);
  const { budget } = compilation.world;
  const compiled = options.diagnostics.attempt(() => charging(budget, () => compileAll(compilation, nodesOf(root))));
  options.diagnostics.throwIfAny();
  return compiled as Compiled;
}

function compileAll(compilation: Compilation, nodes: ModuleNode[]): Compiled {
  const { stack, diagnostics, resources, deferred, conditions, checks, env, local } = compilation;
  const particulars = { path: [], prefix: '', repeat: { variables: {} }, isStandIn: false, needs: new Set([]) };
  const site = { compilation, instance: addInstance(nodes[0] as ModuleNode, particulars) };
  const tasks = nodes.flatMap((node) => tasksOf(compilation, node));
  for (const { run, range } of inOrder(tasks, diagnostics)) attemptAt(compilation, range, run);

  applyMoves(compilation, nodes);
  const unknownImports = applyImports(site);
  const all = [...resources.values()];
  spreadCreateFirst(all.map(({ desired }) => desired));
  const manifest: Manifest = given({
    stack,
    resources: all.filter(({ isDeferred }) => !isDeferred).map(({ desired }) => desired),
    outputs: outputsOf(site),
    conditions: unlessEmpty(conditions),
    checks: unlessEmpty(checks),
    deferred: unlessEmpty(unknownImports.length > 0 ? [...deferred, 'import'] : deferred),
    forget: unlessEmpty(forgottenBy(nodes)),
  });
  reportMistakes(site, { ...manifest, resources: all.map(({ desired }) => desired) });

  // Without its import, the resource would be made a second time.
  const message = 'An import must be known before anything is made, and this one waits for a resource';
  const problems = unknownImports.map((range) => diagnosticOf(new LanguageError(message, range)));
  return { manifest, resources, env, local, ...(problems.length > 0 && { refusal: new ValidationError(problems) }) };
}

/** As in Terraform, an output that is null is left out. */
function outputsOf(site: Site): JsonObject {
  const { module, outputs } = site.instance;
  const entries = [...module.outputs.values()].flatMap(({ name, range }) => {
    const output = outputs.get(name);
    if (!output || output.needs.has(DEFERRED) || isPoisoned(output.value) || output.value.kind === 'null') return [];
    return [[name, lowered(site, output.value, range)]];
  });
  return Object.fromEntries(entries);
}

function unlessEmpty<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? items : undefined;
}
