import type { Range } from './syntax/source.ts';

/** The place of an expression that no user wrote. An error there is told at the place of what asked for it. */
export const NOWHERE: Range = { source: { name: '', text: '' }, start: 0, end: 0 };
