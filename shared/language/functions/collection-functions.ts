import type { Builtin } from './builtin.ts';
import { CIDR_FUNCTIONS } from './cidr.ts';
import { CONVERSION_FUNCTIONS } from './conversions.ts';
import { DATE_FUNCTIONS } from './dates.ts';
import { LIST_FUNCTIONS } from './lists.ts';
import { MAP_FUNCTIONS } from './maps.ts';
import { NUMBER_FUNCTIONS } from './numbers.ts';
import { SEARCH_FUNCTIONS } from './search.ts';
import { SELECTION_FUNCTIONS } from './selection.ts';
import { SET_FUNCTIONS } from './sets.ts';

export const COLLECTION_FUNCTIONS: Record<string, Builtin> = {
  ...NUMBER_FUNCTIONS,
  ...LIST_FUNCTIONS,
  ...SELECTION_FUNCTIONS,
  ...SEARCH_FUNCTIONS,
  ...MAP_FUNCTIONS,
  ...SET_FUNCTIONS,
  ...CONVERSION_FUNCTIONS,
  ...CIDR_FUNCTIONS,
  ...DATE_FUNCTIONS,
};
