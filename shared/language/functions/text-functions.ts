import type { Builtin } from './builtin.ts';

export const TEXT_FUNCTIONS: Record<string, Builtin> = {};
