import { type JsonObject, lazily, mapSome, ProviderError } from '../../base/index.ts';
import { isGroup } from '../model/groups.ts';
import { block, fail, type Outcome, proceed, requeueAfter, waitFor } from '../model/outcome.ts';
import {
  type Dependency,
  type Instance,
  isRolledOut,
  isTroubled,
  isWorking,
  logicalIdOf,
  type ResourceRecord,
  useOf,
  usesOf,
} from '../model/records.ts';
import { decide, type Leaving } from '../plan/decide.ts';
import { earlyOutputs } from '../plan/diff.ts';
import { outlasts } from '../roll/members.ts';
import { canGoOnWith, type Provisional, pause, rollsAwaiting } from '../roll/provisional.ts';
import { isHeldUp } from '../roll/waits.ts';
import { managedKind } from '../runtime/context.ts';
import { dependents, resources, stacks } from '../runtime/tables.ts';
import { checkSecrets } from './binding.ts';
import { failureOf } from './conditions.ts';
import { avoidDeadlock } from './deadlock.ts';
import { evaluate, type OutputsOf, sourcesFor } from './evaluate.ts';
import { mayLeave, standsAside } from './group-steps.ts';
import { takeBackEarly } from './marks.ts';
import type { Step } from './step.ts';
import { outputsShownTo } from './untrusted.ts';

export interface Supplied {
  outputsOf: OutputsOf;
  uses: string[];
  /** By logical id. */
  records: Map<string, ResourceRecord>;
  /** Some are not ready, and cannot be before a roll has gone on. */
  provisional?: Provisional;
}

interface Loaded {
  dependency: Dependency;
  /** Undefined until the record has begun on the revision that is needed. */
  record: ResourceRecord | undefined;
}

/** Above this many dependencies, a step looks at the one awaited before it reads them all. */
const MANY_DEPENDENCIES = 16;

/** An optional lookup may be done and have found nothing. */
const isUsable = ({ record }: Loaded): boolean =>
  Boolean(record?.progress.converged && (record.current || record.desired.optional));

async function load({ runtime, record: { stack } }: Step, dependency: Dependency): Promise<Loaded> {
  const record = (await resources(runtime, stack).get(dependency.logicalId))?.value;
  const isThere = record?.desired.revision === dependency.revision && record.progress.revision === dependency.revision;
  return { dependency, record: isThere ? record : undefined };
}

/** The way up: a resource is made or changed only when everything that it needs is ready. */
export async function awaitDependencies(step: Step): Promise<Supplied | Outcome> {
  const { desired, progress, current, deposed } = step.record;
  const at = step.now;
  const rolls = lazily(() => rollsAwaiting(step));
  const awaited = desired.dependencies.find(({ logicalId }) => logicalId === progress.waitingFor);
  if (awaited && desired.dependencies.length > MANY_DEPENDENCIES) {
    const first = await load(step, awaited);
    // Another may be waiting for this one to make way, which can keep for as long as the awaited one gets on.
    const { record } = first;
    const getsOn = !record || !(record.progress.waitingFor || record.progress.replacing || isTroubled(record));
    const holdsNothing = !current && deposed.length === 0;
    const mayWait = !isUsable(first) && (holdsNothing || isGroup(desired) || getsOn);
    if (mayWait && !(await rolls())) return waitForDependency(first);
  }

  const loaded = await mapSome(desired.dependencies, (dependency) => load(step, dependency));
  const lacking = loaded.filter((it) => !isUsable(it));
  const first = lacking.find(({ record }) => record && isTroubled(record)) ?? lacking.at(-1);
  const { provisionalAt } = progress;
  progress.provisionalAt = undefined;
  let provisional: Provisional | undefined;
  if (first) {
    // What the store does not know of would stay in the way of a dependency that is to go first.
    const own = current ?? (lacking.some(({ record }) => record?.progress.replacing) && (await takeBackEarly(step)));
    const begun = lacking.flatMap(({ record }) => record ?? []);
    const way = (own && (await makeWay(step, own, loaded))) || (await avoidDeadlock(step, first.record, begun));
    if (way) return way;
    const { blocks, out } = (await rolls()) ?? {};
    if (!blocks) {
      progress.provisionalAt = provisionalAt;
      return waitForDependency(first);
    }
    for (const it of [first, ...lacking])
      if (!it.record || !(await isHeldUp(step, it.record, blocks, out))) return waitForDependency(it);
    provisional = { at, waiting: waitForDependency(first) };
    if (!canGoOnWith(desired, begun)) {
      step.warn(`The roll went on without it, as it needs ${first.dependency.name}, which waits for a later instance`);
      return pause(step, provisional);
    }
  }

  if (current?.recovered) {
    // Its record does not say which generation it was made on.
    const earlier = loaded.flatMap(
      ({ dependency, record }) => record?.deposed.map((it) => useOf(dependency.logicalId, it)) ?? [],
    );
    current.uses = [...new Set([...current.uses, ...earlier])];
  }
  const byName = outputsByName(step, loaded);
  const uses = loaded.flatMap(({ dependency, record }) =>
    record?.current ? [useOf(dependency.logicalId, record.current)] : [],
  );
  const records = new Map(loaded.flatMap(({ dependency, record }) => (record ? [[dependency.logicalId, record]] : [])));
  return { outputsOf: (name) => byName.get(name), uses, records, provisional };
}

function outputsByName({ record: { desired } }: Step, loaded: Loaded[]): Map<string, JsonObject | undefined> {
  return new Map(
    loaded.map(({ dependency, record }) => [
      dependency.name,
      outputsShownTo(desired, record?.current?.kind, record?.current?.outputs),
    ]),
  );
}

function waitForDependency({ dependency, record }: Loaded): Outcome {
  if (!record || !isTroubled(record)) return waitFor(dependency.logicalId, `waiting for ${dependency.name}`);
  if (isGroup(record.desired) && record.error) return block(record.error, dependency.logicalId);
  return block(
    { code: 'dependency_failed', message: `It needs ${dependency.name}, which is ${record.phase}` },
    dependency.logicalId,
  );
}

/**
 * A dependency that must go before its successor comes is waiting for this resource to let go. If the fields that
 * refer to it can change in place, this one stays; if not, it is replaced too, and goes first.
 */
async function makeWay(step: Step, current: Instance, loaded: Loaded[]): Promise<Outcome | undefined> {
  const { desired, progress } = step.record;
  const leaving = new Map<string, Leaving>();
  const released = new Set<string>();
  for (const { dependency, record } of loaded.filter((it) => !isUsable(it))) {
    const known = record?.progress.replacing;
    if (!record?.current || !known) continue;
    const use = useOf(dependency.logicalId, record.current);
    if (current.recovered && !current.uses.includes(use)) current.uses.push(use);
    if (!current.uses.includes(use)) continue;
    released.add(use);
    if (!outlasts(step.runtime.kinds, desired, record.desired))
      leaving.set(dependency.name, { was: record.current.outputs, known });
  }

  if (leaving.size > 0 && !desired.lookup) {
    const kind = managedKind(step.runtime, desired.kind);
    const isNew = current.revision === desired.revision;
    const facts = { kind, desired, instance: current, isNew, leaving, keyring: step.keyring };
    let decision = decide({ ...facts, observed: 'unread' });
    // A plan has read it, and asks no approval to replace what is gone.
    if (decision.refusals.length > 0)
      decision = decide({ ...facts, observed: (await step.read(current, true)) ?? 'gone' });
    const [problem] = decision.refusals;
    if (problem) return fail(problem);
    if (decision.action === 'replace') {
      await checkSecrets(step.runtime, step.record);
      await checkAhead(step, current, loaded);
      if (decision.warning) step.warn(decision.warning);
      progress.replacing = earlyOutputs(kind, step.context(current), desired);
      return proceed(`replacing it, as ${decision.reason}`);
    }
  }
  current.uses = current.uses.filter((use) => !released.has(use));
  return undefined;
}

/** Nothing is deleted for a successor that this worker has no key for, or that is already known not to be allowed. */
async function checkAhead(step: Step, current: Instance, loaded: Loaded[]): Promise<void> {
  const { runtime, record } = step;
  const { stack, desired } = record;
  const ready = outputsByName(step, loaded.filter(isUsable));
  const sources = sourcesFor(runtime, stack, desired, (name) => ready.get(name));
  sources.keyring.open([current.applied, (await evaluate(sources, desired.spec)).template]);
  for (const condition of desired.preconditions ?? []) {
    const failure = await failureOf(sources, condition, 'precondition', true);
    if (failure) throw new ProviderError(failure.code, failure.message);
  }
}

/** The way down: an instance is deleted only when nothing relies on it. Undefined when it is free. */
export async function awaitDependents(step: Step, instance: Instance): Promise<Outcome | undefined> {
  const { record } = step;
  if (isGroup(record.desired) && !record.progress.leaversGone) {
    const waiting = await awaitUsers(step, instance, (dependent) => mayLeave(record, dependent));
    if (waiting) return waiting;
    record.progress.leaversGone = true;
  }
  return awaitUsers(step, instance, (dependent) => !standsAside(record, dependent));
}

async function awaitUsers(
  step: Step,
  instance: Instance,
  counts: (dependent: ResourceRecord) => boolean,
): Promise<Outcome | undefined> {
  const { runtime } = step;
  const { stack, desired, progress } = step.record;
  const edges = dependents(runtime, stack, desired.logicalId);
  const use = useOf(desired.logicalId, instance);

  // Those before the one last awaited have let go, so many dependents cost one pass and not one each.
  for (const from of progress.waitingFor ? [progress.waitingFor, ''] : ['']) {
    for await (const edge of edges.scan(from, 4)) {
      const dependent = (await resources(runtime, stack).get(edge.id))?.value;
      if (!dependent) continue;
      const uses = [...usesOf(dependent)];
      const mayUse = progress.converged && dependent.current?.recovered && isWorking(dependent);
      if ((mayUse || uses.includes(use)) && counts(dependent)) return waitForDependent(step, dependent);
      const mayUseAgain =
        dependent.desired.revision < edge.value ||
        dependent.progress.queue ||
        dependent.desired.dependencies.some(({ logicalId }) => logicalId === desired.logicalId) ||
        uses.some((other) => logicalIdOf(other) === desired.logicalId);
      if (!mayUseAgain) await edges.remove(edge);
    }
  }
  return undefined;
}

async function waitForDependent(step: Step, dependent: ResourceRecord): Promise<Outcome> {
  const { runtime, record } = step;
  const { logicalId, name, revision } = dependent.desired;
  const waiting = waitFor(logicalId, `waiting for ${name} to let go`);
  if (isWorking(dependent)) return waiting;
  if (revision < record.desired.revision) {
    // It may only be that this revision has yet to reach it.
    const stack = await stacks(runtime).get(record.stack);
    const again = (await resources(runtime, record.stack).get(logicalId))?.value;
    if (again?.desired.revision !== revision || (stack && !isRolledOut(stack.value))) {
      return requeueAfter(`waiting for ${name} to let go`);
    }
  }
  if (isGroup(dependent.desired) && dependent.error) return block(dependent.error, logicalId);
  return block({ code: 'dependency_failed', message: `${name} still uses it, and is ${dependent.phase}` }, logicalId);
}
