// What expressions refer to, as far as their text tells.

import { cachePer, didYouMean } from '../../../base/index.ts';
import type { Expression, Step } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { referencesIn, type Traversal } from '../../../language/syntax/static.ts';
import { quote } from '../../manifest/problems.ts';
import type { Module, Resource } from '../module/model.ts';
import { COSTS, type Compilation } from './compilation.ts';

export interface Reference {
  to: 'variable' | 'local' | 'resource' | 'module';
  /** Its key in the module's map of those. */
  name: string;
  /** What picks one instance. */
  key?: Expression;
  /** The module's output, or the resource's attribute. */
  member?: string;
  /** The steps after the name and the key. */
  rest: Step[];
  range: Range;
}

export interface Mistake {
  range: Range;
  message: string;
}

const PROPERTIES: Record<string, string[]> = {
  path: ['module', 'root', 'cwd'],
  terraform: ['workspace', 'applying'],
  tofu: ['workspace', 'applying'],
};

const OUT_OF_PLACE: Record<string, string> = {
  count: 'count.index can be used only in a block that has count',
  each: 'each.key and each.value can be used only in a block that has for_each',
  self: 'self can be used only in a postcondition, a provisioner or a connection',
};

const traversalsIn = cachePer(referencesIn);

/** Reads the references of one module, and reports those that lead nowhere. */
export class ReferenceReader {
  readonly #module: Module;
  readonly #compilation: Compilation;
  readonly #mistakes?: Mistake[];

  constructor(module: Module, compilation: Compilation, mistakes?: Mistake[]) {
    this.#module = module;
    this.#compilation = compilation;
    this.#mistakes = mistakes;
  }

  /** A reader that collects what this one would report. */
  collecting(mistakes: Mistake[]): ReferenceReader {
    return new ReferenceReader(this.#module, this.#compilation, mistakes);
  }

  /** `bound` are the names that the block gives, such as `each` or an iterator. */
  read(expressions: (Expression | undefined)[], bound: readonly string[] = []): Reference[] {
    const { diagnostics, world, mistaken } = this.#compilation;
    return expressions.flatMap((expression) => {
      if (!expression) return [];
      const before = diagnostics.count;
      const traversals = diagnostics.attempt(() => traversalsIn(expression)) ?? [];
      world.budget.step(1 + traversals.length * COSTS.reference);
      const references = traversals.flatMap((it) => (bound.includes(it.root) ? [] : (this.#referenceOf(it) ?? [])));
      if (diagnostics.count > before) mistaken.add(expression);
      return references;
    });
  }

  #referenceOf({ root, steps, range }: Traversal): Reference | undefined {
    const { variables, locals, calls } = this.#module;
    const name = nameOf(steps[0]);
    if (Object.hasOwn(OUT_OF_PLACE, root)) return this.#refuse(range, OUT_OF_PLACE[root] ?? '');
    if (name === undefined) return this.#refuse(range, this.#adviceOnBareWord(root));
    const properties = Object.hasOwn(PROPERTIES, root) ? PROPERTIES[root] : undefined;
    if (properties) {
      if (!properties.includes(name)) this.#refuse(range, `${root} has only ${properties.join(', ')}`);
      return undefined;
    }
    const rest = steps.slice(1);
    if (root === 'var' || root === 'local') {
      const [declared, what] = root === 'var' ? [variables, 'variable'] : [locals, 'local value'];
      if (declared.has(name)) return { to: root === 'var' ? 'variable' : 'local', name, rest, range };
      return this.#refuse(range, `There is no ${what} ${quote(name)}${didYouMean(name, declared.keys())}`);
    }
    if (root === 'module') {
      const call = calls.get(name);
      if (!call) return this.#refuse(range, `There is no module ${quote(name)}${didYouMean(name, calls.keys())}`);
      return { to: 'module', name, range, ...picked(rest, isKeyed(call)) };
    }
    if (root !== 'data' && root !== 'resource') return this.#resource(`${root}.${name}`, rest, range);
    const second = nameOf(steps[1]);
    if (second === undefined) return this.#refuse(range, `Write this as ${root}.TYPE.NAME`);
    return this.#resource(`${root === 'data' ? 'data.' : ''}${name}.${second}`, steps.slice(2), range);
  }

  #resource(name: string, steps: Step[], range: Range): Reference | undefined {
    const { resources } = this.#module;
    const resource = resources.get(name);
    if (!resource) {
      const hint = resources.has(`data.${name}`)
        ? ` (did you mean "data.${name}"?)`
        : didYouMean(name, resources.keys());
      return this.#refuse(range, `There is no ${name.startsWith('data.') ? 'data source' : 'resource'} ${name}${hint}`);
    }
    if (isKeyed(resource) && steps[0]?.type === 'attribute' && resource.count) {
      return this.#refuse(range, `${name} has count. Pick one, as in ${name}[0], or all, as in ${name}[*]`);
    }
    const reference: Reference = { to: 'resource', name, range, ...picked(steps, isKeyed(resource)) };
    this.#checkAttribute(resource, reference);
    return reference;
  }

  #checkAttribute({ mode, type }: Resource, { member, range }: Reference): void {
    const schema = this.#compilation.typeNamed(mode, type)?.schema;
    if (!schema || member === undefined || member === 'timeouts') return;
    if (Object.hasOwn(schema.attributes, member) || Object.hasOwn(schema.blocks, member)) return;
    const hint = didYouMean(member, Object.keys({ ...schema.attributes, ...schema.blocks }));
    this.#refuse(range, `${type} has no attribute ${quote(member)}${hint}`);
  }

  #adviceOnBareWord(word: string): string {
    if (['var', 'local', 'module', 'data', ...Object.keys(PROPERTIES)].includes(word))
      return `Write this as ${word}.NAME`;
    const meant = this.#module.variables.has(word) ? 'var' : this.#module.locals.has(word) ? 'local' : undefined;
    const hint = meant ? ` (did you mean ${meant}.${word}?)` : '. If this is text, put it in quotes';
    return `${quote(word)} names nothing by itself${hint}`;
  }

  #refuse(range: Range, message: string): undefined {
    if (this.#mistakes) this.#mistakes.push({ range, message });
    else this.#compilation.diagnostics.error(range, message);
    return undefined;
  }
}

function isKeyed({ count, forEach }: Pick<Resource, 'count' | 'forEach'>): boolean {
  return count !== undefined || forEach !== undefined;
}

function nameOf(step: Step | undefined): string | undefined {
  if (step?.type === 'index') return step.key.type === 'string' ? step.key.value : undefined;
  return step?.type === 'attribute' ? step.name : undefined;
}

/** The instance and the member that the steps after a block's name lead to. */
function picked(steps: Step[], hasKeys: boolean): Pick<Reference, 'key' | 'member' | 'rest'> {
  const [first, ...rest] = steps;
  if (first?.type === 'splat') return { member: nameOf(first.steps[0]), rest: steps };
  if (!hasKeys || !first) return { member: nameOf(first), rest: steps };
  const key: Expression =
    first.type === 'index' ? first.key : { type: 'string', value: first.name, range: first.range };
  return { key, member: nameOf(rest[0]), rest };
}

/** The names that a block's repetition gives to its arguments. */
export function boundBy({ count, forEach }: Pick<Resource, 'count' | 'forEach'>): string[] {
  if (count) return ['count'];
  return forEach ? ['each'] : [];
}
