// All that a front end knows of Pawl. Every command loads this file, so it brings in no library and no engine logic.

export type {
  AuditChange,
  AuditEntry,
  FieldChange,
  HistoryEntry,
  LocalInstance,
  LocalResult,
  LocalTask,
  LocalValue,
  Origin,
  Plan,
  PlannedChange,
  Repeat,
  ResourceDiagnostic,
  ResourceStatus,
  StackStatus,
  StackSummary,
  WantedValue,
} from '../engine/index.ts';
export type { CheckReport } from '../jobs/check/records.ts';
export type { Candidate, Report } from '../jobs/cleanup/report.ts';
export { Contradiction, isManaged } from '../sdk/index.ts';
export { fingerprintOf } from './approvals/fingerprint.ts';
export type * from './approvals/types.ts';
export { ADMIN, actorFor, type Caller, EVERYTHING, isLimited, requireWriting, type Scope } from './caller.ts';
export type { Attending } from './folders.ts';
export { ServerError } from './http/protocol.ts';
export { patiently } from './patience.ts';
export * from './service.ts';
