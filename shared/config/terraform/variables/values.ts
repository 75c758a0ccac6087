import { cleanText, didYouMean } from '../../../base/index.ts';
import { parseExpression } from '../../../language/syntax/parse.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { string } from '../../../language/values/make.ts';
import { ANY, type Type } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import { printable, quote } from '../../manifest/problems.ts';
import type { Diagnostics } from '../diagnostics.ts';
import { constantOf, constantWorld, type World } from '../module/constant.ts';
import type { Module, Variable } from '../module/model.ts';
import type { Given } from './given.ts';

export interface RootValue {
  /** Not yet converted to the variable's type. It is unknown after a mistake, which has been reported. */
  value: Value;
  range?: Range;
  /** For people: `TF_VAR_NAME`, `--var` or the name of a file. */
  from: string;
}

/** The values that were given for the variables that a root module declares. */
export function rootValues(
  module: Module,
  given: ReadonlyMap<string, Given>,
  diagnostics: Diagnostics,
): Map<string, RootValue> {
  const world = constantWorld();
  const values = new Map<string, RootValue>();
  for (const [name, it] of given) {
    const variable = module.variables.get(name);
    if (variable) {
      const value = diagnostics.attempt(() => givenValue(it, variable, world)) ?? { kind: 'unknown', type: ANY };
      values.set(name, { value, range: 'expression' in it ? it.expression.range : it.range, from: it.from });
    } else if (module.isWhole === false) continue;
    else if (it.origin === 'argument') diagnostics.error(undefined, `--var: ${undeclared(name, module)}`);
    else if (it.origin === 'file' && diagnostics.takesWarnings)
      diagnostics.warn(it.range, `${undeclared(name, module)}, so this has no effect`);
  }
  return values;
}

/** For the `given` of `loadModule`. A value that cannot be read throws a `LanguageError`. */
export function givenFrom(given: ReadonlyMap<string, Given>): (name: string, variable: Variable) => Value | undefined {
  const world = constantWorld();
  return (name, variable) => {
    const it = given.get(name);
    return it && givenValue(it, variable, world);
  };
}

function undeclared(name: string, { variables }: Module): string {
  return `The configuration has no variable ${quote(name)}${didYouMean(name, variables.keys())}`;
}

function givenValue(given: Given, { name, type }: Variable, world: World): Value {
  if ('value' in given) return given.value;
  if ('expression' in given) return constantOf(given.expression, 'A value in a variable file', world);
  if (isPlain(type)) return string(given.text);
  const label = printable(given.origin === 'argument' ? `--var ${name}` : given.from);
  const expression = parseExpression({ name: label, text: cleanText(given.text), isPrivate: true });
  return constantOf(expression, 'A value for this type is written as in a .tf file. It', world);
}

/** Text for these is taken as it is, with no quotes. */
function isPlain(type: Type | undefined): boolean {
  return !type || type.kind === 'string' || type.kind === 'number' || type.kind === 'bool';
}
