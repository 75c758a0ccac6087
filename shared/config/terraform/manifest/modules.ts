import { didYouMean, type JsonObject } from '../../../base/index.ts';
import type { DesiredResource } from '../../../engine/index.ts';
import { charging } from '../../../language/budget.ts';
import { unknown } from '../../../language/values/make.ts';
import type { Modules } from '../../manifest/expressions/evaluator.ts';
import type { Evaluated } from '../../manifest/expressions/locals.ts';
import type { Called } from '../../manifest/language.ts';
import { type Path, quote } from '../../manifest/problems.ts';
import { DEFERRED as LATER, type Need as Waited } from '../../manifest/scope.ts';
import { Mistake } from '../../manifest/template.ts';
import { DEFERRED, type Need } from '../compile/instance.ts';
import { spreadCreateFirst } from '../compile/lifecycle.ts';
import { applyMoves, forgottenBy } from '../compile/moves.ts';
import { needsOfModule } from '../compile/needs.ts';
import { moduleValue } from '../compile/scope.ts';
import type { Module } from '../module/model.ts';
import { Call, type Caller } from './call.ts';

const asWaited = (needs: Iterable<Need>): Set<Waited> =>
  new Set(Array.from(needs, (it) => (it === DEFERRED ? LATER : it)));

/** The Terraform modules that a manifest calls. Each part of one is evaluated when it is first asked for. */
export class CalledModules implements Modules {
  readonly #caller: Caller;
  readonly #load: (fields: JsonObject, at: Path) => Module | undefined;
  /** Undefined for one that could not be loaded, which has been reported. */
  readonly #calls = new Map<string, Call | undefined>();

  constructor(caller: Caller, load: (fields: JsonObject, at: Path) => Module | undefined) {
    this.#caller = caller;
    this.#load = load;
  }

  output(name: string, key: string, output?: string): Evaluated {
    const call = this.#call(name);
    const instance = call?.instances.get(key);
    if (!call || !instance) return { value: unknown(), needs: new Set([LATER]) };
    const { outputs } = instance.module;
    if (output !== undefined && !outputs.has(output))
      throw new Mistake(() => `The module has no output ${quote(output)}${didYouMean(output, outputs.keys())}`);
    call.run(output && `module.${name}.output.${output}`);
    if (output === undefined)
      return { value: moduleValue(instance), needs: asWaited(needsOfModule(this.#caller.compilation)(instance)) };
    const { value = unknown(), needs = [DEFERRED] } = instance.outputs.get(output) ?? {};
    return { value, needs: asWaited(needs as Iterable<Need>) };
  }

  needsOf(name: string): Iterable<Waited> {
    const { compilation } = this.#caller;
    const call = this.#call(name);
    charging(compilation.world.budget, () => call?.run());
    const all = call?.nodes[1]?.instances ?? [];
    return asWaited(
      compilation.diagnostics.attempt(() => all.flatMap((it) => [...needsOfModule(compilation)(it)])) ?? [],
    );
  }

  finish(own: DesiredResource[]): Called {
    const { compilation, scope, reading } = this.#caller;
    const { diagnostics, conditions, checks, deferred } = compilation;
    const forget = diagnostics.attempt(() =>
      charging(compilation.world.budget, () => {
        for (const name of scope.sections?.modules.keys() ?? [])
          reading.expander.attempt(['modules', name], () => this.#call(name)?.run());
        const nodes = [...this.#calls.values()].flatMap((call) => call?.nodes ?? []);
        applyMoves(compilation, nodes);
        return forgottenBy(nodes);
      }),
    );
    const all = [...compilation.resources.values()];
    spreadCreateFirst([...own, ...all.map(({ desired }) => desired)]);
    const resources = all.filter(({ isDeferred }) => !isDeferred).map(({ desired }) => desired);
    return { resources, conditions, checks, deferred, forget };
  }

  #call(name: string): Call | undefined {
    if (this.#calls.has(name)) return this.#calls.get(name);
    const { scope, reading } = this.#caller;
    const { fields } = scope.sections?.modules.get(name) ?? {};
    if (!fields)
      throw new Mistake(`There is no module ${quote(name)}${didYouMean(name, scope.sections?.modules.keys() ?? [])}`);
    const at = ['modules', name];
    const module = this.#load(fields, at);
    const call = module && reading.chain.link(`module.${name}`, at, () => new Call(name, fields, module, this.#caller));
    this.#calls.set(name, call);
    return call;
  }
}
