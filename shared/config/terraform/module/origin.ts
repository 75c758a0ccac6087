import { LanguageError } from '../../../language/errors.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { convert } from '../../../language/values/convert.ts';
import { STRING } from '../../../language/values/types.ts';
import { type ModuleSource, parseSource } from '../sources/source.ts';
import { type Constraint, parseVersionConstraint } from '../sources/version.ts';
import type { WrittenCall } from './call.ts';
import type { StaticScope } from './static-scope.ts';

/** Where a call says that its module comes from. */
export interface Origin {
  source: string;
  version?: string;
  range?: Range;
}

/** Undefined after a mistake that has been reported. Throws a `LanguageError`. */
export function originOf({ source, version }: WrittenCall, scope: StaticScope): Origin | undefined {
  if (!source) return undefined;
  const textOf = (expression: Expression, what: string): string | undefined => {
    const value = scope.evaluate(expression);
    if (value.sensitive) throw new LanguageError(`The ${what} of a module cannot be sensitive`, expression.range);
    if (value.kind === 'null') return undefined;
    const text = value.kind === 'number' ? convert(value, STRING) : value;
    if (text.kind === 'string') return text.value;
    throw new LanguageError(`The ${what} of a module must be a text that is known`, expression.range);
  };
  return {
    source: textOf(source, 'source') ?? '',
    version: version && textOf(version, 'version'),
    range: source.range,
  };
}

/** Throws a `LanguageError`. */
export function parseOrigin(origin: Origin): { source: ModuleSource; constraint: Constraint; range?: Range } {
  const { range } = origin;
  try {
    const source = parseSource(origin.source);
    if (origin.version === undefined) return { source, constraint: [], range };
    if (source.type === 'registry') return { source, constraint: parseVersionConstraint(origin.version), range };
    const advice = source.type === 'git' ? '. End the source with ?ref=TAG' : '';
    throw new LanguageError(`Only a module from a registry has a version${advice}`);
  } catch (error) {
    if (error instanceof LanguageError) error.range = range;
    throw error;
  }
}
