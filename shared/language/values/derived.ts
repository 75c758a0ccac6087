import { NOWHERE } from '../nowhere.ts';
import { held, unknown } from './make.ts';
import { holdsSensitive, marked } from './marks.ts';
import { ANY, type Type } from './types.ts';
import type { Value } from './value.ts';

/** The unknown result of calling a function of the language, which is sensitive if an argument holds what is. */
export function derived(name: string, args: readonly Value[], type: Type = ANY): Value {
  const result = unknown(type, { type: 'call', name, args: args.map(held), expands: false, range: NOWHERE });
  return marked(result, args.some(holdsSensitive));
}
