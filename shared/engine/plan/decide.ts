// Create, update or replace. A plan and a step gather the same facts and both ask here, so they cannot differ.

import { type Diagnostic, equal, holdsSealed, isOutput, type JsonObject, partsOf, valueAt } from '../../base/index.ts';
import type { Disruption, Managed, Observed } from '../../sdk/index.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import type { Keyring } from '../resource/keyring.ts';
import { ID_FIELDS, plainFields } from '../resource/spec.ts';
import { type Difference, fixedPartOf } from './diff.ts';
import { heededSpec } from './ignored.ts';

export interface Facts {
  kind: Managed;
  desired: DesiredState;
  instance: Instance;
  /** What is `unread` is taken to be there, and in order. */
  observed: Observed | 'gone' | 'unread';
  /** This very request made it, so a successor would come out the same. Never so in a plan, whose view may be mixed. */
  isNew?: boolean;
  differences?: Difference[];
  /** The spec to send. In a plan it may still hold references. */
  values?: JsonObject;
  /** By name, the dependencies that it relies on and that are deleted before their successors are made. */
  leaving?: Map<string, Leaving>;
  /** With `leaving`: a sensitive value may say which part of a field cannot follow. */
  keyring?: Keyring;
  /** Those of its `replaceTriggers` that have changed. */
  triggered?: string[];
  /** It holds something that its successor needs, such as its id. Asked only if `isAskedFirst`. */
  isInTheWay?: boolean;
}

/** A dependency's outputs, and those of its successor that are known already. */
export interface Leaving {
  was: JsonObject;
  known: JsonObject;
}

export interface Replacement {
  action: 'replace';
  reason: string;
  cause: 'failed-create' | 'dependency' | 'change';
  /** The fields that cannot change in place. */
  forced: string[];
  /** Whether the instance is deleted before or after its successor is made. */
  order: 'first' | 'last';
  /** Says so if that is not the order that was asked for. */
  warning?: string;
}

/** With any refusal, nothing may be done. */
export type Decision = { refusals: Diagnostic[] } & (
  | { action: 'none' }
  | { action: 'update'; disruption?: Disruption }
  | { action: 'create'; reason: string }
  | Replacement
);

/** What becomes of an instance whose desired state is to be applied. It reads nothing and changes nothing. */
export function decide(facts: Facts): Decision {
  const { kind, desired, instance, observed, isNew, differences = [], triggered = [] } = facts;
  const { id, reached } = instance;
  const present = typeof observed === 'string' ? undefined : observed;
  if (observed === 'gone' || instance.deleteSent || present?.state === 'deleting') {
    const lost = kind.builtin?.isLocal ? 'its file is missing or has changed' : `${id} was deleted outside Pawl`;
    const gone = reached ? lost : `its last create left nothing at ${id}`;
    const reason = observed === 'gone' ? gone : `${id} is being deleted`;
    return { action: 'create', reason, refusals: listed(lostDataRefusal(kind, desired, instance)) };
  }
  if (present?.state === 'failed' && !isNew && isFailedCreate(desired, instance)) {
    const reason = `its create ended in status ${present.status}`;
    const refusals = listed(unplannedRefusal(desired, instance, `replaced because ${reason}`));
    return { action: 'replace', reason, cause: 'failed-create', forced: [], order: 'first', refusals };
  }

  const unsupported = differences.flatMap(({ field, refused, replaces }): Diagnostic[] =>
    refused && (replaces || (triggered.length === 0 && !isRequested(desired, instance)))
      ? [{ code: 'unsupported', message: `${desired.name}: ${field}: ${refused}` }]
      : [],
  );
  const stranded = strandedFields(facts);
  const forced = [...new Set([...differences.filter((it) => it.replaces).map((it) => it.field), ...stranded])];
  // A plan first asks only whether the instance is there to be compared.
  const lapsed = facts.differences && whyLapsed(facts);
  if (forced.length + triggered.length === 0 && !lapsed)
    return differences.length > 0 ? inPlace(facts, present, unsupported) : { action: 'none', refusals: [] };

  const reason =
    forced.length > 0
      ? `${forced.join(', ')} cannot change in place`
      : (lapsed ?? `a change to ${triggered.slice(0, MOST_NAMED).join(', ')} triggers that`);
  const cause = stranded.length > 0 ? 'dependency' : 'change';
  const isLast = cause === 'change' && mayComeFirst(facts, forced) && !mayConflict(facts, present);
  const isRepeat = isNew && cause === 'change' && forced.length > 0 && instance.source === 'created';
  const refusal: Diagnostic | undefined = isRepeat
    ? { code: 'not_converging', message: `The cloud made ${id} with another ${forced.join(', ')} than was asked for` }
    : replacementRefusal(kind, desired, instance, reason);
  const refusals = [...unsupported, ...listed(refusal)];
  const replacement = { action: 'replace', reason, cause, forced, order: isLast ? 'last' : 'first', refusals } as const;
  if (isLast || !desired.createFirst) return replacement;
  const why = cause === 'dependency' ? 'something that it needs is deleted first' : 'the two cannot exist side by side';
  return { ...replacement, warning: `${desired.name} is deleted before its successor is made, as ${why}` };
}

const MOST_NAMED = 3;

/** A rebuild loses the root disk, so it needs the consent that a replacement does. */
function inPlace(facts: Facts, observed: Observed | undefined, refusals: Diagnostic[]): Decision {
  const { kind, desired, instance, differences = [] } = facts;
  const disruption = observed && kind.disruption?.(observed, differences);
  if (!observed || !disruption) return { action: 'update', refusals };
  if (disruption === 'restart') {
    const unplanned = unplannedRefusal({ ...desired, keep: desired.keepRunning }, instance, 'restarted');
    return { action: 'update', disruption, refusals: [...refusals, ...listed(unplanned)] };
  }
  const causes = differences.filter((it) => kind.disruption?.(observed, [it]) === 'rebuild').map(({ field }) => field);
  const refusal = lossRefusal(kind, desired, instance, `rebuilt because of a change to ${causes.join(', ')}`);
  return { action: 'update', disruption, refusals: [...refusals, ...listed(refusal)] };
}

/** Whether a request's `replace` is about this very instance. */
export function isRequested({ replace, unattended }: DesiredState, { token }: Instance): boolean {
  return !unattended && replace !== undefined && replace.includes(token);
}

/** Why it no longer serves, if so. Only an apply replaces what is tainted or renews, and no more than its plan showed. */
export function whyLapsed({ kind, desired, instance, observed, isNew }: Facts): string | undefined {
  if (isRequested(desired, instance)) return 'that was asked for with --replace';
  const { create = 'due', revision } = instance.local ?? {};
  if (create !== 'due' && revision !== desired.revision && !desired.unattended)
    return `it is tainted: a provisioner ${create === 'failed' ? 'failed' : 'was cut off, or is still running'}`;
  if (typeof observed === 'string' || isNew || instance.source !== 'created') return undefined;
  if (instance.generated && kind.isRemade?.(observed, plainFields(instance.generated)))
    return 'it was made anew outside Pawl';
  const isDue = !desired.unattended && !desired.keep && desired.time >= (observed.expiresAt ?? Infinity);
  return isDue ? 'it is due for renewal' : undefined;
}

/** Whether the successor comes first only because the desired state says so, and the kind has not vouched for that. */
export function isAskedFirst({ kind }: Facts, decision: Decision): boolean {
  return decision.action === 'replace' && decision.order === 'last' && !kind.createFirst;
}

/** Where the cloud does not pick the id, a successor needs another name. A link never has room beside another. */
function mayComeFirst({ kind, desired, isInTheWay }: Facts, forced: string[]): boolean {
  if (kind.createFirst) return true;
  if (!desired.createFirst || isInTheWay || kind.link) return false;
  if (kind.coexists) return kind.coexists(forced, desired.spec);
  return kind.identity === 'token' || forced.some((field) => ID_FIELDS.includes(field));
}

const listed = (problem: Diagnostic | undefined): Diagnostic[] => (problem ? [problem] : []);

/** Whether an instance in a failed state is only a create that went wrong, which the next apply clears away. */
function isFailedCreate({ protect }: DesiredState, { reached }: Instance): boolean {
  return !reached || (reached === 'running' && !protect);
}

/** The fields that refer to a leaving dependency, and cannot follow it to its successor. */
function strandedFields({ kind, desired, leaving, keyring }: Facts): string[] {
  if (!leaving?.size || kind.outlastsDependencies) return [];
  const spec = heededSpec({ ...desired, spec: keyring?.open(desired.spec) ?? desired.spec });
  const willChange = (field: string): boolean =>
    partsOf(fixedPartOf(kind.fields[field], spec, field)).some((part) => {
      const outputs = isOutput(part) && leaving.get(part.resource);
      if (!outputs) return false;
      const [name = ''] = part.path;
      return (
        holdsSealed(outputs.was[name]) || !equal(valueAt(outputs.was, part.path), valueAt(outputs.known, part.path))
      );
    });
  return Object.keys(spec).filter(willChange);
}

/** Whether the successor needs something that the instance has. Of a spec with references, a plan can only guess. */
function mayConflict({ kind, values, leaving }: Facts, observed: Observed | undefined): boolean {
  if (!kind.conflicts) return false;
  return observed && values && partsOf(values).length === 0 ? kind.conflicts(observed, values) : Boolean(leaving?.size);
}

function replacementRefusal(
  kind: Managed,
  desired: DesiredState,
  instance: Instance,
  why: string,
): Diagnostic | undefined {
  // What was adopted by its mark was made from a manifest, and today's stands in for that.
  const applied = instance.recovered && desired.import === undefined ? {} : instance.applied;
  const lacking = instance.reached && !desired.protect && kind.whyNotReplaced?.(desired.spec, applied);
  if (lacking) return { code: 'invalid', message: `${desired.name} would be replaced because ${why}. ${lacking}` };
  return lossRefusal(kind, desired, instance, `replaced because ${why}`);
}

/** `fate` says what would become of it, and why. */
function lossRefusal(kind: Managed, desired: DesiredState, instance: Instance, fate: string): Diagnostic | undefined {
  if (!instance.reached) return undefined;
  if (desired.protect) return { code: 'protected', message: `${desired.name} is protected, and would be ${fate}` };
  if (kind.holdsData && !desired.allowDelete) {
    const message = `${desired.name} holds data, and would be ${fate}. Allow it with --allow-delete or allow_delete`;
    return { code: 'delete_not_allowed', message };
  }
  return outdatedRefusal(kind, desired, instance) ?? unplannedRefusal(desired, instance, fate);
}

/** Why a delete leaves this alone, if somebody has made it under the id of an instance that had no mark. */
export function whyLeft(
  kind: Managed,
  desired: DesiredState,
  instance: Instance,
  observed: Observed,
): string | undefined {
  const { id, source, applied, generated, outputs } = instance;
  if (desired.byId || !['created', 'duplicate'].includes(source)) return undefined;
  return kind.isRemade?.(observed, plainFields({ ...applied, ...generated, ...outputs }))
    ? `${id} was made anew outside Pawl, and is left as it is`
    : undefined;
}

/** A restored store carries on with its requests, and their approval to delete does not cover what a later one made. */
export function outdatedRefusal(kind: Managed, desired: DesiredState, instance: Instance): Diagnostic | undefined {
  if (!kind.holdsData || instance.deleteSent || desired.time >= (instance.madeAt ?? 0)) return undefined;
  return outdatedProblem(desired, instance, 'made');
}

export function outdatedProblem({ name }: DesiredState, { id }: Instance, event: 'made' | 'rebuilt'): Diagnostic {
  const message = `${name} holds data, and ${id} was ${event} after this request was sent, so the store may be an old backup. Apply the manifest as it is today, or destroy the stack again`;
  return { code: 'delete_not_allowed', message };
}

function unplannedRefusal({ name, keep }: DesiredState, { reached }: Instance, fate: string): Diagnostic | undefined {
  if (!keep || !reached) return undefined;
  const message = `${name} would be ${fate}, and the plan did not show that. Apply again to see the new plan`;
  return { code: 'delete_not_allowed', message };
}

/** An empty one in its place would hide the loss, so only an apply makes anew what held data. */
export function lostDataRefusal(kind: Managed, desired: DesiredState, instance: Instance): Diagnostic | undefined {
  if (!kind.holdsData || !instance.reached || instance.deleteSent || !(desired.unattended || desired.detach))
    return undefined;
  const message = `${desired.name} held data, and ${instance.id} was deleted outside Pawl. Only an apply makes a new, empty one`;
  return { code: 'not_found', message };
}
