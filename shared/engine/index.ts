// The engine as the layers above it and the platforms see it. Only the steps in functions/ reach further in.

export { changeOf, storeChanges } from './audit/changes.ts';
export { aboutRequest, audit, auditKeyAt, plainName, reasonOf, whoIs } from './audit/log.ts';
export { withEntry } from './audit/requests.ts';
export type { AuditChange, AuditEntry, AuditFacts, Who } from './model/audit.ts';
export { FORMAT } from './model/format.ts';
export { byBlock, groupName, isGroup, isGroupName, isShown, SMALL_BLOCK } from './model/groups.ts';
export { shownOutputs } from './model/hidden.ts';
export {
  type DeadLetter,
  type InboundEvent,
  type Messages,
  messageIn,
  messageSchema,
  type Notice,
  type OutboundEvent,
  QUEUES,
  type QueueName,
  STEPS,
  wakeSchema,
} from './model/message.ts';
export { blockOf, hasKey, isAddress, withoutKeys, wordsFor } from './model/names.ts';
export { isNested, nestedStackOf, outerStackOf } from './model/nested.ts';
export { block, fail, type Outcome, proceed, requeueAfter } from './model/outcome.ts';
export type { Delivery, Item, Key, Peers, Queue, Runtime, Sending, Store } from './model/ports.ts';
export {
  type Alarm,
  addToHistory,
  type DesiredState,
  hasBegun,
  type Instance,
  instancesOf,
  isTroubled,
  isWorking,
  type KeptLetter,
  type LocalActivity,
  type ResourceRecord,
  type StackPhase,
  type StackRecord,
  type StepEntry,
} from './model/records.ts';
export type {
  Action,
  Binding,
  ById,
  Condition,
  DesiredResource,
  Manifest,
  Named,
  Origin,
  Request,
  Restrictions,
} from './model/request.ts';
export { digestOf } from './plan/digest.ts';
export type { Findings, PlanHook, Repeat } from './plan/findings.ts';
export { idsAndNamesIn } from './plan/kept.ts';
export {
  deletionsIn,
  type FieldChange,
  type Plan,
  type PlannedChange,
  plan,
  proposeAndPlan,
  type ResourceDiagnostic,
} from './plan/plan.ts';
export type { DeleteAdmission } from './resource/admission.ts';
export { bind, bindingTo, boundPart, isAboutSettings, type Placed, placedAt, placeOf } from './resource/binding.ts';
export { holds, ownerOf } from './resource/claims.ts';
export { tellingSecrets } from './resource/conceal.ts';
export { isAnothers, notOurs } from './resource/converge.ts';
export { sourcesFor } from './resource/evaluate.ts';
export { providerOf } from './resource/homes.ts';
export { Keyring } from './resource/keyring.ts';
export { ifUnknown, type Marked, marksOfStack, takenOver } from './resource/marks.ts';
export type { Nesting } from './resource/nesting.ts';
export { hasSensitiveContent } from './resource/outputs.ts';
export { plainFields, prepareKnown, preparePlanned, sensitiveRefusal, specFor } from './resource/spec.ts';
export { Step } from './resource/step.ts';
export { kindNamed, managedKind, readingContext } from './runtime/context.ts';
export {
  ADOPTED_STACK,
  baseLogicalId,
  INSTALLATION,
  installationOf,
  knownInstallation,
  logicalIdFor,
  nameHash,
  OLD_SUFFIX,
  RESTORING,
  revisionOfId,
  SWEEP_STACK,
} from './runtime/identity.ts';
export { runJob, withAlarm } from './runtime/job.ts';
export { enqueueStack, flush, nextStep, notice, outboundEvent, save } from './runtime/outbox.ts';
export { idleDelay, retryDelay } from './runtime/pace.ts';
export { readAlone } from './runtime/reader.ts';
export {
  alarms,
  auditByActor,
  auditByStack,
  auditChanges,
  auditLog,
  deadLetters,
  forgotten,
  type Row,
  resources,
  settings,
  stacks,
  Table,
  untilWon,
} from './runtime/tables.ts';
export { Attendance, type LocalResult, type LocalTask } from './stack/attendance.ts';
export type { ObservedStack } from './stack/condition.ts';
export {
  type ExpiringStack,
  type Expiry,
  endOf,
  expiryAlarm,
  expiryOf,
  overdueNow,
  overdueOf,
} from './stack/expiry.ts';
export {
  type InstanceKey,
  type LocalInstance,
  type LocalValue,
  localInstances,
  localValues,
  type WantedValue,
} from './stack/local-values.ts';
export { checkMaxTtl, lifeFor, lifeOf } from './stack/max-ttl.ts';
export { openOutputs } from './stack/outputs.ts';
export { type Addressed, address, type Proposal } from './stack/proposal.ts';
export { forgetRejection, noteAccepted, publishRejection, receiptOf, reject } from './stack/receipts.ts';
export { recover, redrive, resume } from './stack/recover.ts';
export { awaitResult } from './stack/replacing.ts';
export { readRevision, setDesired } from './stack/revisions.ts';
export {
  type HistoryEntry,
  listStacks,
  namesAmong,
  type ResourceStatus,
  type SnapshotStatus,
  type SnapshotsStatus,
  type StackStatus,
  type StackSummary,
  stackHistory,
  stackStatus,
  statusOf,
  summaryOf,
} from './stack/status.ts';
