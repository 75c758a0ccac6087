// What the names in a manifest's expression stand for. Wherever a plain reference would do, its reader gives the answer.

import { didYouMean, getOrAdd } from '../../../base/index.ts';
import { type Budget, spend } from '../../../language/budget.ts';
import { LanguageError, UndeclaredError } from '../../../language/errors.ts';
import type { Namespace } from '../../../language/evaluate/evaluate.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { toJson } from '../../../language/values/json.ts';
import { nullOf, object, string, tuple, unknown } from '../../../language/values/make.ts';
import type { Value } from '../../../language/values/value.ts';
import { quote } from '../problems.ts';
import { isOff, resolve, SECRET_BY_NAME, shapeOf, targetOf } from '../references.ts';
import type { Scope, Target } from '../scope.ts';
import { ESCAPE_HINT, Mistake, type Step } from '../template.ts';
import type { Evaluated, Locals } from './locals.ts';
import { isSplatted } from './parse.ts';
import type { Values } from './values.ts';

/** The outputs of a manifest's modules. Each throws a `Mistake`. */
export interface ModuleOutputs {
  /** `key` is `''` for a module that is not repeated. With no `output`, it gives an object of all. */
  output(module: string, key: string, output?: string): Evaluated;
}

export interface Surroundings {
  budget: Budget;
  values: Values;
  /** Undefined in an event. */
  cwd?: string;
  locals(): Locals | undefined;
  modules(): ModuleOutputs | undefined;
  /** The values of whole resources, which are the same for everyone. */
  wholes: Map<string, Value>;
}

type Named = Value | Namespace;

/** Finding the name that was meant may take a look at every resource. */
const SUGGESTION_STEPS = 2000;

/** A mistake in a name counts wherever it stands, so `try` does not hide it. */
function declared<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    spend(SUGGESTION_STEPS);
    throw new UndeclaredError(typeof error.message === 'string' ? error.message : error.message());
  }
}

function namespace(attribute: (name: string) => Named, whole: ((range: Range) => Value) | string): Namespace {
  return {
    kind: 'namespace',
    attribute: (name) => declared(() => attribute(name)),
    whole(range) {
      if (typeof whole === 'string') throw new UndeclaredError(whole);
      return declared(() => whole(range));
    },
  };
}

export function lookupIn(scope: Scope, surroundings: Surroundings): (name: string) => Named {
  const { budget, values, cwd, wholes } = surroundings;
  const { targets, sections } = scope;
  // Whether it may wait for a resource is judged by the result, as `length(data)` does not.
  const open: Scope = { ...scope, allows: scope.allows === 'values' ? 'outputs' : scope.allows, takesOff: false };
  const plain = (root: string, ...steps: Step[]): Value => values.from(resolve({ root, steps }, open));
  const fieldsOf = (root: string, whole: Parameters<typeof namespace>[1]): Namespace =>
    namespace((field) => plain(root, { field }), whole);
  const taken = ({ value, needs }: Evaluated): Value => {
    budget.step(needs.size);
    for (const need of needs) scope.needs.add(need);
    return value;
  };

  const resource = (name: string): Named => {
    const target = targetOf(name, scope, `. ${ESCAPE_HINT}`);
    const unnamed = `Name an output of ${quote(name)}, as in ${name}.id. ${ESCAPE_HINT}`;
    const one = (key: string): Namespace => {
      const output = (field: string): Value => plain(name, ...(key ? [{ key }] : []), { field });
      const all = (): Value =>
        target?.outputs ? object(target.outputs.map((field) => [field, output(field)])) : unknown();
      return namespace(output, target ? () => getOrAdd(wholes, `${name}[${key}]`, all) : unnamed);
    };
    if (!target) return { ...one(''), index: (key) => one(String(toJson(key))) };
    return block(name, target, scope, one, (id, make) => getOrAdd(wholes, id, make));
  };

  const module = (name: string): Named => {
    const [target, outputs] = [sections?.modules.get(name)?.target, surroundings.modules()];
    if (!target || !outputs)
      throw new Mistake(`There is no module ${quote(name)}${didYouMean(name, sections?.modules.keys() ?? [])}`);
    const one = (key: string): Namespace =>
      namespace(
        (output) => taken(outputs.output(name, key, output)),
        () => taken(outputs.output(name, key)),
      );
    return block(`module.${name}`, target, scope, one, (_, make) => make());
  };

  const path = (name: string): Value => {
    if (!['module', 'root', 'cwd'].includes(name)) throw new Mistake('path has only module, root and cwd');
    if (name !== 'cwd') return string('.');
    if (cwd === undefined) throw new Mistake('An event has no path.cwd');
    return string(cwd);
  };

  const lookup = (name: string): Named => {
    if (name === 'var') return fieldsOf(name, 'Name the variable, as in var.size');
    if (name === 'secret')
      return namespace((field) => values.from(resolve({ root: name, steps: [{ field }] }, scope)), SECRET_BY_NAME);
    if (name === 'each')
      return fieldsOf(name, () => object(['key', 'value'].map((field) => [field, plain(name, { field })])));
    if (name === 'index') return plain(name);
    const locals = name === 'local' ? surroundings.locals() : undefined;
    if (!targets || targets.has(name)) return resource(name);
    const bare = `Write this as ${name}.NAME. ${ESCAPE_HINT}`;
    if (locals) return namespace((local) => taken(locals.get(local)), bare);
    if (name === 'module') return namespace(module, bare);
    if (name === 'path') return namespace(path, bare);
    return name === 'count' ? fieldsOf(name, `Write count.index. ${ESCAPE_HINT}`) : resource(name);
  };
  return (name) => declared(() => lookup(name));
}

/** A resource or a module, with `one` for each of its instances. One that is off is null. */
function block(
  name: string,
  target: Target,
  scope: Scope,
  one: (key: string) => Namespace,
  once: (id: string, make: () => Value) => Value,
): Named {
  if (!target.repeated && !target.hasWhen) return one('');
  const { keys, off } = shapeOf(target, scope);
  if (!keys) return unknown();
  const instance = (key: string): Namespace => {
    const shown = target.repeated ? `${name}[${key}]` : name;
    if (keys.has(key)) return one(key);
    if (!off.has(key)) throw new LanguageError(`There is no ${quote(shown)}`);
    const attribute = (output: string): never => {
      throw new LanguageError(isOff(shown, output));
    };
    return namespace(attribute, () => nullOf());
  };
  if (!target.repeated) return instance('');
  const whole = (range: Range): Value => {
    const isList = isSplatted(range) || (target.isCounted && off.size === 0);
    return once(`${name} ${isList}`, () => {
      const entries = Array.from(keys, (key) => [key, one(key).whole(range)] as const);
      return isList ? tuple(entries.map(([, value]) => value)) : object(entries);
    });
  };
  const attribute = (key: string): Namespace => {
    if (keys.has(key) || off.has(key)) return instance(key);
    const [first = 0] = keys;
    const advice = `Pick one, as in ${name}[${first}].${key}, or all: ${name}[*].${key}`;
    throw new LanguageError(`${quote(name)} has count or for_each. ${advice}`);
  };
  return { ...namespace(attribute, whole), index: (key) => instance(String(toJson(key))) };
}
