import { listOf, mapOf, objectOf, STRING, setOf, type Type } from '../../../../language/values/types.ts';
import type { ObjectValue } from '../../../../language/values/value.ts';
import { textOf } from '../arguments.ts';
import type { Attribute } from '../declaration.ts';

/** An object of these attributes, each of which is text unless `others` has it. */
export const record = (names: string[], others: Record<string, Type> = {}): Type =>
  objectOf([...names.map((name) => [name, STRING] as const), ...Object.entries(others)]);

export const TEXT_LIST: Attribute = { type: listOf(STRING) };
export const TEXT_SET: Attribute = { type: setOf(STRING) };
export const TEXT_MAP: Attribute = { type: mapOf(STRING) };

/** An argument that only steers the provider's own work, and makes no difference in the cloud. */
export const NO_EFFECT: Attribute = { type: STRING, optional: true, field: false };

/** A filter that the provider does not fill in from what it finds. */
export const NOT_READ: Attribute = { output: false };

export const TAGGED = { tags: NOT_READ, all_tags: TEXT_SET };

/** Pawl's id is `PARENT/CHILD`, and the provider's is the child's alone. */
export const CHILD_ID: Attribute = { read: 'split("/", v)[1]' };

export const under =
  (parent: string) =>
  (id: string, config: ObjectValue): string => {
    const above = textOf(config, parent);
    return above && !id.includes('/') ? `${above}/${id}` : id;
  };

const UNSORTED = 'Pawl gives the ids in their own order, and cannot sort by anything else';

export const SORTING = { sort_key: UNSORTED, sort_direction: UNSORTED };
