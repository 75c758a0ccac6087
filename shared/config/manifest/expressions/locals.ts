import { didYouMean, isObject, type Json } from '../../../base/index.ts';
import { referencesIn } from '../../../language/syntax/static.ts';
import { unknown } from '../../../language/values/make.ts';
import type { Value } from '../../../language/values/value.ts';
import { showValueCycle } from '../chain.ts';
import { findCycles } from '../cycles.ts';
import { type Path, quote } from '../problems.ts';
import type { Reading } from '../reading.ts';
import { type Need, type Scope, type Sections, topOf } from '../scope.ts';
import { type Interpolation, Mistake } from '../template.ts';
import { parsed } from './parse.ts';

export interface Evaluated {
  value: Value;
  needs: ReadonlySet<Need>;
}

/** Evaluates YAML with expressions in it. A mistake is reported, and leaves the value unknown. */
export type ValueOf = (written: Json, path: Path, scope: Scope) => Value;

/** Each local is evaluated once, when it is first asked for. */
export class Locals {
  readonly #reading: Reading;
  readonly #scope: Scope;
  readonly #sections: Sections;
  readonly #valueOf: ValueOf;
  readonly #values = new Map<string, Evaluated>();
  /** The locals that each one names. It is taken out once they have been seen to. */
  readonly #uses = new Map<string, string[]>();

  constructor(reading: Reading, scope: Scope, sections: Sections, evaluate: ValueOf) {
    this.#reading = reading;
    this.#scope = scope;
    this.#sections = sections;
    this.#valueOf = evaluate;
    for (const [name, written] of Object.entries(sections.locals)) this.#uses.set(name, this.#namedIn(written));
    for (const cycle of findCycles(Array.from(this.#uses, ([name, dependencies]) => ({ name, dependencies })))) {
      reading.problems.add(this.#pathOf(cycle[0] ?? ''), showValueCycle(cycle.map((name) => `local.${name}`)));
      for (const name of cycle) this.#values.set(name, { value: unknown(), needs: new Set() });
    }
  }

  /** Throws a `Mistake`. Those that it names come first, with no recursion, as a chain of them may be long. */
  get(wanted: string): Evaluated {
    const { locals } = this.#sections;
    if (!Object.hasOwn(locals, wanted))
      throw new Mistake(() => `There is no local ${quote(wanted)}${didYouMean(wanted, Object.keys(locals))}`);
    const waiting = [wanted];
    for (let name = waiting.at(-1); name !== undefined; name = waiting.at(-1)) {
      const used = this.#values.has(name) ? undefined : this.#uses.get(name)?.pop();
      if (used === undefined) this.#evaluated(waiting.pop() ?? '');
      else if (this.#uses.has(used)) waiting.push(used);
    }
    return this.#evaluated(wanted);
  }

  #evaluated(name: string): Evaluated {
    const known = this.#values.get(name);
    if (known) return known;
    const [path, scope] = [this.#pathOf(name), topOf(this.#scope)];
    const written = this.#sections.locals[name] ?? null;
    const value = this.#reading.chain.link(`local.${name}`, path, () => this.#valueOf(written, path, scope));
    this.#values.set(name, { value, needs: scope.needs });
    return { value, needs: scope.needs };
  }

  #pathOf(name: string): Path {
    return [...this.#sections.at, 'locals', name];
  }

  #namedIn(written: Json | undefined): string[] {
    if (Array.isArray(written)) return written.flatMap((item) => this.#namedIn(item));
    if (isObject(written)) return this.#namedIn(Object.entries(written).flat() as Json[]);
    const template = typeof written === 'string' && written.includes('${') && this.#reading.expander.template(written);
    return Array.isArray(template)
      ? template.flatMap((piece) => (typeof piece === 'string' ? [] : namedBy(piece)))
      : [];
  }
}

function namedBy(interpolation: Interpolation): string[] {
  const { plain, text, start } = interpolation;
  if (plain) {
    const unquoted = text.slice(start, plain.end).replace(/"[^"]*"|'[^']*'/g, '');
    return Array.from(unquoted.matchAll(/(?<![\w.-])local\.([\w-]+)/g), ([, name = '']) => name);
  }
  return referencesIn(parsed(interpolation).expression).flatMap(({ root, steps: [step] }) =>
    root === 'local' && step?.type === 'attribute' ? step.name : [],
  );
}
