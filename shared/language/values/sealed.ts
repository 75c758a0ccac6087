import { holdsSealed, isExpression, isObject, type Json } from '../../base/index.ts';
import { fromJson } from './json.ts';
import { object, tuple } from './make.ts';
import { marked } from './marks.ts';
import type { Value } from './value.ts';

/** The value of `opened`, in which just those parts are sensitive that are sealed in `stored`. */
export function fromOpened(opened: Json | undefined, stored: Json | undefined): Value {
  if (!holdsSealed(stored)) return fromJson(opened);
  if (Array.isArray(stored) && Array.isArray(opened))
    return tuple(opened.map((item, at) => fromOpened(item, stored[at])));
  if (isExpression(stored) || !isObject(stored) || !isObject(opened)) return marked(fromJson(opened));
  return object(Object.entries(opened).map(([key, item]) => [key, fromOpened(item, stored[key])]));
}
