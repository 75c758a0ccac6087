import { NOWHERE } from '../nowhere.ts';
import { held, unknown } from './make.ts';
import { holdsSensitive, marked } from './marks.ts';
import { ANY, type Type } from './types.ts';
import type { Residual, Value } from './value.ts';

export function callOf(name: string, args: readonly Value[]): Residual {
  return { type: 'call', name, args: args.map(held), expands: false, range: NOWHERE };
}

/** The unknown result of calling a function of the language, which is sensitive if an argument holds what is. */
export function derived(name: string, args: readonly Value[], type: Type = ANY): Value {
  return marked(unknown(type, callOf(name, args)), args.some(holdsSensitive));
}
