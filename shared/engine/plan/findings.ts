import {
  type Code,
  getOrAdd,
  isAboutResource,
  isOutput,
  type Json,
  type JsonObject,
  partsOf,
} from '../../base/index.ts';
import {
  AnotherUsers,
  type Context,
  ifManaged,
  type Managed,
  type Observed,
  type Place,
  type PlannedResource,
} from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import type { Action } from '../model/request.ts';
import type { Concealed } from '../resource/conceal.ts';
import { managedKind, readingContext } from '../runtime/context.ts';
import { readTogether, unlessHidden } from '../runtime/reader.ts';
import { recall } from '../runtime/recall.ts';
import type { Proposal } from '../stack/proposal.ts';
import { type Leaving, textsIn } from './kept.ts';
import type { PlannedChange, ResourceDiagnostic } from './plan.ts';

/** Runs work that only reads. A caller that can wait runs it again after a failure that may pass. */
export type Repeat = <T>(work: () => Promise<T>) => Promise<T>;

/** Lets a job add to a plan, once each resource's own change is known. */
export type PlanHook = (findings: Findings, action: Action) => Promise<void>;

/** An instance that the request would delete. */
export interface Deletion {
  desired: DesiredState;
  instance: Instance;
  /** For a replacement: whether it goes before or after its successor is made. */
  order?: 'first' | 'last';
  /** A value that is not known yet may still spare it. */
  isUncertain?: boolean;
}

/** A resource that the request would make for the first time. */
export interface Creation {
  desired: DesiredState;
  kind: Managed;
  context: Context;
}

const MOST_COMPUTED = 100;

/** What a plan has read and found so far. */
export class Findings {
  readonly runtime: Runtime;
  readonly proposal: Proposal;
  readonly thorough: boolean;
  /** By logical id. */
  readonly changes = new Map<string, PlannedChange>();
  readonly deletions = new Map<string, Deletion>();
  readonly creations = new Map<string, Creation>();
  /** What a job deletes along with those. */
  readonly alongside: Leaving[] = [];
  /** For what is replaced as its dependencies are deleted first: their logical ids. */
  readonly madeWayFor = new Map<string, string[]>();
  /** The id that each lookup finds. */
  readonly lookedUp = new Map<DesiredState, string>();
  /** What becomes of the members of each group, by its logical id. */
  readonly groupActions = new Map<string, PlannedChange['action'][]>();
  readonly problems: ResourceDiagnostic[] = [];
  readonly refusals: ResourceDiagnostic[] = [];
  readonly warnings: ResourceDiagnostic[] = [];
  /** By name: what no message about the resource may repeat. */
  readonly concealed = new Map<string, Concealed>();
  /** What each digest in the wanted specs stands for. */
  readonly longTexts = new Map<string, Json | undefined>();
  /** The lookups, by name, whose steps may well find something else. */
  readonly provisional = new Set<string>();
  readonly #installation: string;
  readonly #repeat: Repeat;
  #computed = 0;
  #removedKinds: Set<string> | undefined;
  #applied: Map<string, DesiredState> | undefined;
  readonly #reads = new Map<Instance, Promise<Observed | undefined>>();
  readonly #questions = new Map<
    string,
    { kind: Managed; context: Context; planned: Map<string, PlannedResource<JsonObject>> }
  >();

  constructor(runtime: Runtime, installation: string, proposal: Proposal, thorough: boolean, repeat: Repeat) {
    this.runtime = runtime;
    this.proposal = proposal;
    this.thorough = thorough;
    this.#installation = installation;
    this.#repeat = repeat;
  }

  context({ kind, logicalId }: DesiredState, place: Place): Context {
    const { stack, records } = this.proposal;
    const record = records.get(logicalId);
    const subject = { installation: this.#installation, stack, logicalId, generation: record?.generation ?? 0 };
    return readingContext(this.runtime, subject, {
      kind,
      place,
      token: record?.current?.token ?? '',
      applied: record?.current?.applied,
    });
  }

  read(desired: DesiredState, instance: Instance): Promise<Observed | undefined> {
    const kind = managedKind(this.runtime, instance.kind);
    const known = this.#reads.get(instance);
    if (known) return known;
    const context = this.context(desired, instance.place);
    if (kind.builtin) return Promise.resolve(recall(kind.builtin, context, instance, desired));
    const read = unlessHidden(kind, context, instance, readTogether(kind, context, instance.id));
    this.#reads.set(instance, read);
    // A repeat must ask the cloud again.
    read.catch(() => this.#reads.delete(instance));
    return read;
  }

  /** Whether the plan may do once more what a built-in kind does in a step. It is all one call, so a limited sender gets little. */
  mayCompute({ scope }: DesiredState): boolean {
    return !scope || ++this.#computed <= MOST_COMPUTED;
  }

  /** Whether the request takes a resource of this kind out of the stack. */
  removesKind(kind: string): boolean {
    const { desiredStates, removed } = this.proposal;
    this.#removedKinds ??= new Set(
      desiredStates.filter(({ logicalId }) => removed.has(logicalId)).map((desired) => desired.kind),
    );
    return this.#removedKinds.has(kind);
  }

  /** Whether a record that this desired state needs is to change in one of these ways. */
  awaits(desired: DesiredState, actions: PlannedChange['action'][]): boolean {
    return this.awaited(desired).some((action) => actions.includes(action));
  }

  /** Each way in which the records that this desired state needs are to change. */
  awaited({ dependencies }: DesiredState): PlannedChange['action'][] {
    return [
      ...new Set(
        dependencies.flatMap(
          ({ logicalId }) => this.groupActions.get(logicalId) ?? this.changes.get(logicalId)?.action ?? [],
        ),
      ),
    ];
  }

  change({ logicalId, name, kind }: DesiredState, change: Omit<PlannedChange, 'resource' | 'kind'>): void {
    this.changes.set(logicalId, { resource: name, kind, ...change });
  }

  refuse({ name }: DesiredState, { code, message }: { code: Code; message: string }): void {
    this.refusals.push({ resource: name, code, message });
  }

  warn({ name }: DesiredState, { code, message }: { code: Code; message: string }): void {
    this.warnings.push({ resource: name, code, message });
  }

  /** A failure that is about one resource is part of the plan. One about the cloud as a whole ends it. */
  async noting<T>(resource: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await this.#repeat(work);
    } catch (error) {
      if (!isAboutResource(error)) throw error;
      const isGeneral = error.handling !== 'final' || ['credentials', 'wrong_project'].includes(error.problem.code);
      // Intake goes on without the cloud's word: each step guards its own replacement.
      if (isGeneral && this.thorough && !(error instanceof AnotherUsers)) throw error;
      this.problems.push({ ...error.problem, resource });
      return undefined;
    }
  }

  /** Kinds are asked about all their changes at once, since a quota is about their sum. */
  willAsk(kind: Managed, context: Context, planned: PlannedResource<JsonObject>): void {
    if (!this.thorough || !kind.preflight) return;
    const key = JSON.stringify([kind.name, context.place]);
    const question = getOrAdd(this.#questions, key, () => ({ kind, context, planned: new Map() }));
    question.planned.set(planned.resource, { ...planned, spec: this.#withoutAwaited(planned) });
  }

  /** A name that the request is still to give to a dependency is known early, and the cloud would not find it yet. */
  #withoutAwaited({ resource, spec }: PlannedResource<JsonObject>): JsonObject {
    this.#applied ??= new Map(
      this.proposal.desiredStates.flatMap((it) => (it.action === 'apply' ? [[it.name, it]] : [])),
    );
    const { spec: written = {}, dependencies = [] } = this.#applied.get(resource) ?? {};
    const toCome = dependencies
      .flatMap(({ logicalId }) => this.changes.get(logicalId) ?? [])
      .filter(
        ({ action, fields }) => ['create', 'replace'].includes(action) || fields.some(({ field }) => field === 'name'),
      );
    const names = new Set(toCome.map((it) => it.resource));
    const paths = new Set(toCome.flatMap(({ kind }) => ifManaged(this.runtime.kinds.get(kind))?.namedBy ?? []));
    const isAwaited = (field: string): boolean =>
      partsOf(written[field]).some((part) => isOutput(part) && names.has(part.resource)) ||
      textsIn(written[field], field).some(({ path }) => paths.has(path));
    return Object.fromEntries(Object.entries(spec).filter(([field]) => !isAwaited(field)));
  }

  async askKinds(): Promise<void> {
    const answers = [...this.#questions.values()].map(({ kind, context, planned }) =>
      this.noting([...planned.keys()][0] ?? '', async () => kind.preflight?.(context, [...planned.values()])),
    );
    for (const expected of await Promise.all(answers)) this.problems.push(...(expected ?? []));
  }
}
