// What the names in an expression stand for. A reference that leads nowhere has been reported, and is unknown here.

import { cachePer, didYouMean } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { evaluate, type Namespace, type Scope, start } from '../../../language/evaluate/evaluate.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { tryConvert } from '../../../language/values/convert.ts';
import { bool, object, string, unknown } from '../../../language/values/make.ts';
import { isInteger, toDouble } from '../../../language/values/number.ts';
import { NUMBER, STRING } from '../../../language/values/types.ts';
import type { Residual, Value } from '../../../language/values/value.ts';
import { quote } from '../../manifest/problems.ts';
import { showKey } from '../module/address.ts';
import type { Compilation } from './compilation.ts';
import { hoisted } from './hoisting.ts';
import type { Instances, Key, ModuleInstance, Repeat } from './instance.ts';
import { attemptAt } from './placed.ts';

/** Where an expression is evaluated. */
export interface Site {
  compilation: Compilation;
  instance: ModuleInstance;
  repeat?: Repeat;
  /** It may turn out to have no instance, so nothing that it refers to can show a mistake in it. */
  isStandIn?: boolean;
}

/** After a mistake, which is reported, the value is unknown. */
export function valueAt(site: Site, expression: Expression): Value {
  if (site.compilation.mistaken.has(expression)) return unknown();
  const { range } = expression;
  const mode = { isHidden: range.source.isPrivate };
  return attemptAt(site.compilation, range, () => start(prepared(site, expression), scopeOf(site), mode)) ?? unknown();
}

const hoistedIn = cachePer((_: ModuleInstance) => new Map<Expression, Residual | undefined>());

/** Most expressions are evaluated once, so the first time is left as it is. */
function prepared(site: Site, expression: Expression): Residual {
  const { instance, repeat, isStandIn } = site;
  if (!repeat || isStandIn || instance.isStandIn || Object.keys(repeat.variables).length === 0) return expression;
  const seen = hoistedIn(instance);
  const ready = seen.has(expression)
    ? (seen.get(expression) ?? hoisted(expression, repeat.variables, (part) => evaluate(part, scopeOf(site))))
    : undefined;
  seen.set(expression, ready);
  return ready ?? expression;
}

export function withVariables(site: Site, more: Record<string, Value>): Site {
  return { ...site, repeat: { ...site.repeat, variables: { ...site.repeat?.variables, ...more } } };
}

export function scopeOf({ compilation, instance, repeat, isStandIn }: Site): Scope {
  const { world, workspace, cwd } = compilation;
  const variables = repeat?.variables ?? {};
  const resourcesOf = (prefix: string): Namespace =>
    namespace((name) => instance.resources.get(`${prefix}.${name}`)?.value());
  const lookup = (root: string): Value | Namespace => {
    if (Object.hasOwn(variables, root)) return variables[root] as Value;
    if (root === 'path') return texts({ module: instance.module.path, root: '.', cwd });
    if (isStandIn || instance.isStandIn) return unknown();
    if (root === 'terraform' || root === 'tofu')
      return namespace((name) => (name === 'applying' ? bool(false) : string(workspace)));
    if (root === 'var') return namespace((name) => instance.variables.get(name)?.value);
    if (root === 'local') return namespace((name) => instance.locals.get(name)?.value);
    if (root === 'module') return namespace((name) => callOf(instance.calls.get(name)));
    if (root === 'data') return namespace((type) => resourcesOf(`data.${type}`));
    return root === 'resource' ? namespace(resourcesOf) : resourcesOf(root);
  };
  return { ...world, seed: `${world.seed} ${instance.prefix}${showKey(repeat?.key)}`, lookup };
}

function namespace(member: (name: string) => Value | Namespace | undefined): Namespace {
  return { kind: 'namespace', attribute: (name) => member(name) ?? unknown(), whole: () => unknown() };
}

function texts(values: Record<string, string>): Namespace {
  return namespace((name) => (Object.hasOwn(values, name) ? string(values[name] ?? '') : undefined));
}

/** One output can be read before the module's others are evaluated, which may depend on the reader. */
function callOf(call: Instances<ModuleInstance> | undefined): Value | Namespace | undefined {
  if (!call?.expansion.isKnown) return undefined;
  const only = call.byKey.get(undefined);
  if (only) return outputsOf(only);
  if (call.expansion.by === 'enabled') return call.value();
  const index = (key: Value, range: Range): Namespace => {
    const instance = instanceAt(call, key);
    if (instance) return outputsOf(instance);
    throw new LanguageError('The module has no instance with this key', range);
  };
  return { kind: 'namespace', index, attribute: (name, range) => index(string(name), range), whole: call.value };
}

function outputsOf(instance: ModuleInstance): Namespace {
  const { outputs } = instance.module;
  const attribute = (name: string, range: Range): Value => {
    if (outputs.has(name)) return instance.outputs.get(name)?.value ?? unknown();
    throw new LanguageError(`The module has no output ${quote(name)}${didYouMean(name, outputs.keys())}`, range);
  };
  return { kind: 'namespace', attribute, whole: () => moduleValue(instance) };
}

const valueOfAll = ({ module, outputs }: ModuleInstance): Value =>
  object(Array.from(module.outputs.keys(), (name) => [name, outputs.get(name)?.value ?? unknown()]));
const finalValue = cachePer(valueOfAll);

/** A loop over something sensitive takes a module whole even for one output, and so maybe before the rest have values. */
export function moduleValue(instance: ModuleInstance): Value {
  return hasAllOutputs(instance) ? finalValue(instance) : valueOfAll(instance);
}

export function hasAllOutputs({ module, outputs }: ModuleInstance): boolean {
  return outputs.size === module.outputs.size;
}

export function instanceAt<T>({ expansion, byKey }: Instances<T>, value: Value): T | undefined {
  const key = keyOf(tryConvert(value, expansion.by === 'count' ? NUMBER : STRING));
  return key === undefined ? undefined : byKey.get(key);
}

export function keyOf(value: Value | undefined): Key | undefined {
  if (value?.kind === 'number') return isInteger(value.value) ? toDouble(value.value) : undefined;
  return value?.kind === 'string' ? value.value : undefined;
}
