import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { literalOf } from '../../../language/syntax/static.ts';
import { parseConstraint, withDefaults } from '../../../language/values/constraint.ts';
import { convert } from '../../../language/values/convert.ts';
import { ANY } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import { quote } from '../../manifest/problems.ts';
import { privately } from '../diagnostics.ts';
import { constantOf, flagOf, type Reading, textOf, type World } from './constant.ts';
import { type Content, checkName, type Declaration, mergedContent, required, type Schema } from './content.ts';
import { conditionsOf, dependsOnOf, refersTo } from './meta-arguments.ts';
import type { Output, Variable } from './model.ts';

/** They mean something else in a `module` block. */
const RESERVED = [
  'source',
  'version',
  'providers',
  'provider',
  'count',
  'for_each',
  'depends_on',
  'lifecycle',
  'locals',
  '_',
];

const VARIABLE: Schema = {
  attributes: ['type', 'default', 'description', 'sensitive', 'ephemeral', 'nullable', 'deprecated'],
  blocks: { validation: 0 },
};

const OUTPUT: Schema = {
  attributes: ['value', 'description', 'sensitive', 'ephemeral', 'deprecated', 'depends_on'],
  blocks: { precondition: 0 },
};

export function readVariable(declaration: Declaration, reading: Reading): Variable {
  const { diagnostics, world } = reading;
  const [{ labels, range }] = declaration;
  const [name = ''] = labels;
  checkName(name, range, diagnostics);
  if (RESERVED.includes(name)) {
    diagnostics.error(range, `A variable cannot be called ${quote(name)}, which has a meaning in module blocks`);
  }
  const content = mergedContent(declaration, VARIABLE, diagnostics);
  const { attributes } = content;
  const written = attributes.get('type')?.value;
  const variable: Variable = {
    name,
    type: written && diagnostics.attempt(() => parseConstraint(literalOf(written), world)),
    description: textOf(attributes.get('description'), reading),
    sensitive: ['sensitive', 'ephemeral'].map((flag) => flagOf(attributes.get(flag), reading)).includes(true),
    nullable: flagOf(attributes.get('nullable'), reading) ?? true,
    deprecated: deprecationOf(content, reading),
    validations: conditionsOf(content.blocks, 'validation', diagnostics),
    range,
  };
  for (const { condition } of variable.validations) {
    if (!refersTo(condition, ['var', name]))
      diagnostics.error(condition.range, `This condition must refer to var.${name}`);
  }
  const given = attributes.get('default')?.value;
  if (!given) return variable;
  // After a mistake it is unknown, so that nobody is told to set the variable as well.
  const value = diagnostics.attempt(() => defaultOf(given, variable, world));
  return { ...variable, default: value ?? { kind: 'unknown', type: ANY } };
}

export function readOutput(declaration: Declaration, isRoot: boolean, reading: Reading): Output {
  const { diagnostics } = reading;
  const [block] = declaration;
  const { labels, range } = block;
  const [name = ''] = labels;
  checkName(name, range, diagnostics);
  const content = mergedContent(declaration, OUTPUT, diagnostics);
  const { attributes } = content;
  const isEphemeral = flagOf(attributes.get('ephemeral'), reading) ?? false;
  if (isEphemeral && isRoot) diagnostics.error(range, 'An output of the root module cannot be ephemeral');
  return {
    name,
    value: required(content, 'value', block, diagnostics) ?? { type: 'null', range },
    description: textOf(attributes.get('description'), reading),
    sensitive: flagOf(attributes.get('sensitive'), reading) || isEphemeral,
    deprecated: deprecationOf(content, reading),
    dependsOn: dependsOnOf(content, diagnostics),
    preconditions: conditionsOf(content.blocks, 'precondition', diagnostics),
    range,
  };
}

/** A value in the type of a variable, with the defaults of its optional attributes. */
export function conformed(value: Value, { name, type, sensitive }: Variable, range: Range): Value {
  try {
    return type ? convert(withDefaults(value, type), type) : value;
  } catch (error) {
    if (!(error instanceof LanguageError) || error.code === 'too_large') throw error;
    const message = `This does not fit the type of the variable ${quote(name)}`;
    throw sensitive
      ? new LanguageError(message, privately(range))
      : new LanguageError(`${message}: ${error.message}`, range);
  }
}

function defaultOf(written: Expression, variable: Variable, world: World): Value {
  const value = conformed(constantOf(literalOf(written), 'A default', world), variable, written.range);
  if (value.kind !== 'null' || variable.nullable) return value;
  throw new LanguageError('The default cannot be null, since nullable is false', written.range);
}

function deprecationOf({ attributes }: Content, reading: Reading): string | undefined {
  const attribute = attributes.get('deprecated');
  const text = textOf(attribute, reading);
  if (text?.trim() === '') reading.diagnostics.error(attribute?.range, 'deprecated must say what to use instead');
  return text;
}
