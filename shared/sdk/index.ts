// The contract between the engine and a kind. The field types, which bring in zod, are in fields.ts.

export { isAdHoc } from './ad-hoc.ts';
export type { Builtin, Disruption, Health, Snapshots } from './capabilities.ts';
export { AnotherUsers, Conflict, Contradiction, NoDefault, NotAllowedHere } from './errors.ts';
export { defineKind, type Findable, ifManaged, isManaged, type Kind, type Managed, STACK_KIND } from './kind.ts';
export { everyPage } from './paging.ts';
export { checkField, type PreflightProblem } from './preflight.ts';
export { asLastSent, asMap, mapRule, mergedMap, option } from './rules.ts';
export * from './types.ts';
