import { isOutput, partsOf } from '../../../base/index.ts';
import type { Condition } from '../../../engine/index.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { isPoisoned } from '../../../language/values/inspect.ts';
import { BOOL, STRING } from '../../../language/values/types.ts';
import type { Condition as Written } from '../module/model.ts';
import { converted } from './arguments.ts';
import { type Site, valueAt } from './scope.ts';
import { lowered } from './stored.ts';

const WITHHELD = 'This does not hold. Its message is not shown, as it has a sensitive value in it';

export function expressionsOf(conditions: Written[]): Expression[] {
  return conditions.flatMap(({ condition, message }) => [condition, message]);
}

/** Tells `failed` of each that does not hold, and gives those that wait for a resource. */
export function pendingAmong(
  site: Site,
  conditions: Written[],
  failed: (range: Range, message: string) => void,
): Condition[] {
  return conditions.flatMap(({ condition, message }): Condition[] => {
    const { range } = condition;
    const holds = converted(site, valueAt(site, condition), BOOL, 'condition', range);
    if (holds.kind === 'null') site.compilation.diagnostics.error(range, 'A condition must be true or false, not null');
    if (holds.kind === 'null' || (holds.kind === 'bool' && holds.value) || isPoisoned(holds)) return [];
    const text = converted(site, valueAt(site, message), STRING, 'error_message', message.range);
    if (holds.kind === 'unknown') {
      const stored = text.sensitive ? WITHHELD : lowered(site, text, message.range);
      return [{ holds: lowered(site, holds, range), message: stored, at: placeOf(range) }];
    }
    if (text.sensitive) failed(range, WITHHELD);
    else failed(range, text.kind === 'string' ? text.value.trim() : 'This does not hold');
    return [];
  });
}

/** The names of the resources that conditions read. */
export function readBy(conditions: Condition[]): string[] {
  const parts = conditions.flatMap(({ holds, message }) => partsOf([holds, message]));
  return parts.filter(isOutput).map(({ resource }) => resource);
}
