// One entry of a manifest's `modules`. To the compiler, the manifest is a root module whose locals are the inputs.

import { didYouMean, isObject, type JsonObject } from '../../../base/index.ts';
import { inputsOf } from '../../../language/evaluate/residual.ts';
import type { Attribute, Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { ValueOf } from '../../manifest/expressions/locals.ts';
import { instancesOf } from '../../manifest/instances.ts';
import { type Path, quote } from '../../manifest/problems.ts';
import type { Reading } from '../../manifest/reading.ts';
import { dependenciesOf } from '../../manifest/resource.ts';
import { ANY_INSTANCE, DEFERRED as LATER, type Scope, topOf, type Need as Waited } from '../../manifest/scope.ts';
import { COMPILE_LIMITS, type Compilation } from '../compile/compilation.ts';
import {
  addInstance,
  DEFERRED,
  type ModuleInstance,
  type ModuleNode,
  type Need,
  nodesOf,
} from '../compile/instance.ts';
import { inOrder, type Task } from '../compile/order.ts';
import { attemptAt } from '../compile/placed.ts';
import { tasksOf } from '../compile/tasks.ts';
import { showKey } from '../module/address.ts';
import type { Module } from '../module/model.ts';

export interface Caller {
  compilation: Compilation;
  reading: Reading;
  scope: Scope;
  evaluate: ValueOf;
  rangeAt(path: Path): Range;
}

const asNeeds = (needs: Iterable<Waited>): Set<Need> =>
  new Set(Array.from(needs, (it) => (it === LATER ? DEFERRED : it)));

export class Call {
  readonly nodes: ModuleNode[];
  /** By the manifest's key for each. */
  readonly instances = new Map<string, ModuleInstance>();
  readonly #caller: Caller;
  readonly #at: Path;
  readonly #scopes = new Map<ModuleInstance, Scope>();
  /** Those that are still to run, with their places in an order that suits all. */
  readonly #tasks: Map<string, Task & { place: number }>;

  constructor(name: string, fields: JsonObject, module: Module, caller: Caller) {
    const { compilation, rangeAt } = caller;
    const at = ['modules', name];
    const inputs = isObject(fields.inputs) ? fields.inputs : {};
    this.#caller = caller;
    this.#at = at;
    checkInputs(inputs, module, at, caller.reading);
    const given = Object.keys(inputs).map((input) => passed(input, rangeAt([...at, 'inputs', input])));
    this.nodes = nodesOf(rootCalling(name, module, given, rangeAt(at)));
    this.#addInstances(name, fields);
    const own = given.map(({ name: input, range }) => {
      const run = (): void => this.#setInput(input, inputs);
      return { name: `local.${input}`, range, after: [], run };
    });
    const tasks = this.nodes.slice(1).flatMap((node) => tasksOf(compilation, node));
    const ordered = inOrder([...own, ...tasks], compilation.diagnostics);
    this.#tasks = new Map(ordered.map((task, place) => [task.name, { ...task, place }]));
  }

  /** Evaluates no more than one task needs, as an input may depend on another output. By default it runs all. */
  run(last?: string): void {
    const wanted = new Set(last === undefined ? this.#tasks.keys() : [last]);
    for (const name of wanted) for (const earlier of this.#tasks.get(name)?.after ?? []) wanted.add(earlier);
    const tasks = [...wanted].flatMap((name) => this.#tasks.get(name) ?? []).sort((a, b) => a.place - b.place);
    for (const { name, range, run } of tasks) {
      if (this.#tasks.has(name)) attemptAt(this.#caller.compilation, range, run);
      this.#tasks.delete(name);
    }
  }

  #addInstances(name: string, fields: JsonObject): void {
    const { compilation, reading } = this.#caller;
    const [root, node] = this.nodes as [ModuleNode, ModuleNode];
    const shared = topOf(this.#caller.scope);
    const known = instancesOf(fields, this.#at, shared, reading)?.on;
    if (shared.needs.has(LATER)) compilation.deferred.push(`module.${name}`);
    compilation.moduleInstances += known?.length ?? 0;
    if (compilation.moduleInstances > COMPILE_LIMITS.moduleInstances)
      reading.problems.stop(this.#at, `A manifest has at most ${COMPILE_LIMITS.moduleInstances} instances of modules`);
    for (const instance of known ?? [ANY_INSTANCE]) {
      const scope: Scope = { ...shared, instance, needs: new Set(known ? shared.needs : [LATER]) };
      const listed = dependenciesOf(null, { fields, at: this.#at }, scope, reading);
      const needs = asNeeds([...listed, ...scope.needs]);
      const key = instance.key !== undefined && !instance.each ? Number(instance.key) : instance.key;
      const repeat = { key, variables: {} };
      const parent = addInstance(root, { path: [], prefix: '', repeat, isStandIn: false, needs: new Set() });
      const prefix = `module.${name}${showKey(key)}.`;
      const made = addInstance(node, { parent, path: [{ name, key }], prefix, repeat, isStandIn: !known, needs });
      this.#scopes.set(parent, scope);
      if (known) this.instances.set(instance.key ?? '', made);
    }
  }

  #setInput(name: string, inputs: JsonObject): void {
    const { reading, evaluate } = this.#caller;
    const path = [...this.#at, 'inputs', name];
    reading.chain.link(`module.${this.#at[1]}.var.${name}`, path, () => {
      for (const [parent, outer] of this.#scopes) {
        const scope: Scope = { ...outer, allows: 'secrets', needs: new Set() };
        const value = evaluate(inputs[name] ?? null, path, scope);
        const read = inputsOf(value).flatMap((input) => ('resource' in input ? input.resource : []));
        parent.locals.set(name, { value, needs: asNeeds([...scope.needs, ...read]) });
      }
    });
  }
}

function checkInputs(inputs: JsonObject, { variables }: Module, at: Path, { problems }: Reading): void {
  const unknown = Object.keys(inputs).filter((name) => !variables.has(name));
  for (const name of unknown) {
    const message = (): string => `The module has no variable ${quote(name)}${didYouMean(name, variables.keys())}`;
    problems.add([...at, 'inputs', name], message);
  }
  // A misspelt input is one mistake, though it also leaves a required one missing.
  for (const { name, default: fallback } of unknown.length > 0 ? [] : variables.values()) {
    if (!fallback && !Object.hasOwn(inputs, name)) problems.add(at, `The module needs the input ${quote(name)}`);
  }
}

function passed(name: string, range: Range): Attribute {
  const value: Expression = { type: 'attribute', of: { type: 'variable', name: 'local', range }, name, range };
  return { name, value, range };
}

function rootCalling(name: string, module: Module, given: Attribute[], range: Range): Module {
  const inputs = new Map(given.map((input) => [input.name, input]));
  return {
    path: '.',
    variables: new Map(),
    locals: inputs,
    outputs: new Map(),
    resources: new Map(),
    calls: new Map([[name, { name, module, inputs, dependsOn: [], range }]]),
    providers: new Map(),
    requiredProviders: new Map(),
    moved: [],
    imports: [],
    removed: [],
    checks: [],
  };
}
