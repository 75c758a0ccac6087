// Variables, locals and outputs.

import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { withDefaults } from '../../../language/values/constraint.ts';
import { unknown } from '../../../language/values/make.ts';
import { holdsSensitive, marked } from '../../../language/values/marks.ts';
import type { Value } from '../../../language/values/value.ts';
import { quote } from '../../manifest/problems.ts';
import { privately } from '../diagnostics.ts';
import type { Output, Variable } from '../module/model.ts';
import { converted } from './arguments.ts';
import { pendingAmong } from './conditions.ts';
import { DEFERRED, type Evaluated, type Need } from './instance.ts';
import { needsOf, union } from './needs.ts';
import type { Reference } from './references.ts';
import { type Site, valueAt } from './scope.ts';

export function evaluated(site: Site, expression: Expression, references: Reference[]): Evaluated {
  const value = valueAt(site, expression);
  return { value, needs: needsOf(site, references) };
}

/** `references` are those of the argument in the module's call. */
export function setVariable(site: Site, variable: Variable, references: Reference[]): void {
  const { compilation, instance } = site;
  const { parent, call, repeat } = instance;
  const { name } = variable;
  const input = call?.inputs.get(name)?.value;
  const outside = parent && { compilation, instance: parent, repeat, isStandIn: instance.isStandIn };
  const passed = outside && input && { ...evaluated(outside, input, references), range: input.range, from: 'the call' };
  const given = parent ? passed : compilation.variables.get(name);
  const value = given && valueFor(site, variable, given);
  if (given && variable.deprecated)
    compilation.diagnostics.warn(
      given.range && variable.sensitive ? privately(given.range) : given.range,
      `The variable ${quote(name)} is deprecated. ${variable.deprecated}`,
    );

  const settled = value ?? variable.default;
  // A call that lacks an argument has been reported by the loader.
  if (!settled && !parent && !compilation.onlyValidates) {
    const advice = `Give it one with --var ${name}=VALUE, in terraform.tfvars or in TF_VAR_${name}`;
    compilation.diagnostics.error(variable.range, `The variable ${quote(name)} has no value. ${advice}`);
  }
  const needs: ReadonlySet<Need> = settled ? (passed?.needs ?? new Set()) : new Set([DEFERRED]);
  instance.variables.set(name, { value: marked(settled ?? unknown(variable.type), variable.sensitive), needs });
}

/** Undefined where the default applies. */
function valueFor(
  site: Site,
  variable: Variable,
  given: { value: Value; range?: Range; from: string },
): Value | undefined {
  const { name, type, sensitive, nullable } = variable;
  const range = given.range && sensitive ? privately(given.range) : (given.range ?? variable.range);
  const what = `The value of ${quote(name)}${given.range ? '' : ` from ${given.from}`}`;
  if (given.value.kind === 'null' && !nullable) {
    if (variable.default) return undefined;
    site.compilation.diagnostics.error(range, `${what} cannot be null`);
    return unknown(type);
  }
  const value = marked(given.value, sensitive);
  return type ? converted(site, withDefaults(value, type), type, what, range) : value;
}

/** A validation that waits for a resource is checked by each resource that uses the variable, before it is made. */
export function validateVariable(
  site: Site,
  { name, validations, sensitive }: Variable,
  references: Reference[],
): void {
  const { compilation, instance } = site;
  const variable = instance.variables.get(name);
  if (!variable || validations.length === 0) return;
  const written = instance.call?.inputs.get(name)?.range;
  const input = written && sensitive ? privately(written) : written;
  const from = instance.parent ? undefined : compilation.variables.get(name)?.from;
  const subject = `${instance.prefix}var.${name}${from ? `, from ${from},` : ''}`;
  const pending = pendingAmong(site, validations, (range, message) =>
    compilation.diagnostics.error(input ?? range, `${subject} is not valid: ${message}`),
  );
  const needs = union(compilation, [variable.needs, needsOf(site, references), pending]);
  // Through `each`, it may read what only the module as a whole waits for.
  if (!needs.has(DEFERRED) && !instance.needs.has(DEFERRED)) compilation.conditions.push(...pending);
  instance.variables.set(name, { value: variable.value, needs });
}

export function setOutput(site: Site, output: Output, references: Reference[]): void {
  const { compilation, instance } = site;
  const { diagnostics } = compilation;
  const before = diagnostics.count;
  const pending = pendingAmong(site, output.preconditions, (range, message) => diagnostics.error(range, message));
  const value = diagnostics.count > before ? unknown() : valueAt(site, output.value);
  if (!instance.parent && !output.sensitive && holdsSensitive(value)) {
    const advice = 'Set sensitive = true on the output or, to show it, put nonsensitive() around the value';
    diagnostics.error(output.range, `The output ${quote(output.name)} holds a sensitive value. ${advice}`);
  }
  const needs = union(compilation, [instance.needs, needsOf(site, references), pending]);
  if (!needs.has(DEFERRED)) compilation.conditions.push(...pending);
  instance.outputs.set(output.name, { value: marked(value, output.sensitive), needs });
}
