// What a plain reference to a variable, to `index` or to `each` gives. Each throws a `Mistake`.

import {
  cachePer,
  didYouMean,
  isExpression,
  isObject,
  isOutput,
  type Json,
  type JsonObject,
  partsOf,
} from '../../base/index.ts';
import { showValue } from './issues.ts';
import { childOf } from './plain.ts';
import { type Message, quote, showPath } from './problems.ts';
import { isUnknown, type Scope } from './scope.ts';
import { asIndex, Mistake, type Step } from './template.ts';

/** Thrown where a reference turns out to need the language. */
export const NOT_PLAIN = Symbol('not plain');

/** Listing a large map is slow, and each of many mistakes may ask for it. */
export const keysOf = cachePer((map: JsonObject) => Object.keys(map));

export function fail(message: Message): never {
  throw new Mistake(message);
}

export function variable([first, ...path]: (string | number)[], { vars, usedVars }: Scope): Json {
  if (first === undefined) fail('Name the variable, as in ${var.size}');
  const name = String(first);
  usedVars.add(name);
  const value = childOf(vars, name);
  const remedy = `Give it one under "vars", or pass --var ${name.slice(0, 80)}=VALUE`;
  if (value === undefined) {
    if (childOf(vars, name.replace(/-\d+$/, '')) !== undefined)
      fail(`The variable ${quote(name)} has no value. To subtract, put spaces around the "-"`);
    fail(() => `The variable ${quote(name)} has no value${didYouMean(name, keysOf(vars))}. ${remedy}`);
  }
  if (value === null) fail(() => `The variable ${quote(name)} has no value. ${remedy}`);
  return descend(value, ['var', name], path);
}

export function index(steps: Step[], { instance }: Scope): Json {
  if (steps.length > 0) fail('${index} is a number, and has no fields');
  if (instance?.index !== undefined) return instance.index;
  if (instance?.each) fail('With a map in for_each, use ${each.key} in place of ${index}');
  return fail('${index} needs "count" on the resource');
}

export function each([field, ...path]: (string | number)[], { instance, allows }: Scope): Json {
  if (field !== 'key' && field !== 'value') fail('Write ${each.key} or ${each.value}');
  if (!instance?.each) {
    if (instance?.index !== undefined) fail(`With count, use \${index} in place of \${each.${field}}`);
    fail(`\${each.${field}} needs "for_each" on the resource`);
  }
  const value = descend(instance.each[field], ['each', field], path);
  if (allows === 'values' && partsOf(value).length > 0) throw NOT_PLAIN;
  return value;
}

function descend(start: Json, from: (string | number)[], path: (string | number)[]): Json {
  let value = start;
  for (const [depth, step] of path.entries()) {
    if (isUnknown(value)) return value;
    const [part, ...others] = isExpression(value) ? value.$expr : [];
    if (part && others.length === 0 && isOutput(part)) {
      return { $expr: [{ resource: part.resource, path: [...part.path, ...path.slice(depth)] }] };
    }
    if (typeof part === 'object' && others.length === 0) throw NOT_PLAIN;
    const parent = isExpression(value) ? 'text' : value;
    const child = childOf(parent, Array.isArray(parent) ? asIndex(String(step)) : step);
    if (child === undefined) {
      fail(() => {
        const name = showPath([...from, ...path.slice(0, depth)]);
        if (isObject(parent)) return `${name} has no ${quote(String(step))}${didYouMean(String(step), keysOf(parent))}`;
        if (Array.isArray(parent)) return `${name} is a list of ${parent.length}, and has no item ${showValue(step)}`;
        return `${name} is not a map or a list, so it has no ${showValue(step)}`;
      });
    }
    value = child;
  }
  return value;
}
