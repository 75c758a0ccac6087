import type { Builtin } from './builtin.ts';

export const COLLECTION_FUNCTIONS: Record<string, Builtin> = {};
