import { LIMITS, refuse } from '../base/index.ts';
import { quote } from '../config/manifest/problems.ts';
import {
  deadLetters,
  type KeptLetter,
  listStacks,
  type Runtime,
  resources,
  stackHistory,
  stackStatus,
  stacks,
  summaryOf,
} from '../engine/index.ts';
import { readReport, spareFindings, unspare } from '../jobs/cleanup/api.ts';
import { holdOf, pause, resume, trustOf } from '../jobs/cleanup/hold.ts';
import { withSchedules, withSnapshots } from '../jobs/snapshots/status.ts';
import { isAdHoc } from '../sdk/index.ts';
import { decide, listApprovals, showApproval } from './approvals/calls.ts';
import { readAudit, readChanges } from './audit.ts';
import { logLetter, logRefusal, revealOutputs } from './audited.ts';
import { actorFor, isLimited, requireWriting } from './caller.ts';
import { clusterName, kubeconfigs } from './checks.ts';
import { type Backend, type CallContext, patienceOf, verifiedName } from './context.ts';
import { forFolders } from './folders.ts';
import { orphansIn, planAdoption, planImport } from './imports.ts';
import { discardLetter, letterOf, listLetters, redriveLetter, wholeLetter } from './kept-letters.ts';
import { manifestWith } from './manifest.ts';
import { storeMetrics } from './metrics.ts';
import { outcomeOf } from './outcome.ts';
import { progressIn, sweepProgress } from './progress.ts';
import { provenanceOf } from './provenance.ts';
import { requestOf, sourceFor, submit } from './requests.ts';
import { find, inspect, resourcesOf } from './resources.ts';
import { requireNoApproval } from './restrictions.ts';
import { planOf, review } from './review.ts';
import { covers, requireStack, requireUnlimited } from './rights.ts';
import type { DeadLetter, PawlService, StackInfo } from './service.ts';
import { watchedProgress } from './watching.ts';

// What a refusal calls each.
const SWEEP = 'A sweep';
const IMPORT = 'Planning an import';
const LETTERS = 'Handling dead letters';

/**
 * The service over a platform's own store and queue. It keeps no state, so one may be made for each call.
 * @example await inProcess(platform, { name: 'ci', scope }).submit({ type: 'pawl.stack.destroy', data })
 */
export function inProcess(backend: Backend, caller: Omit<CallContext, keyof Backend>): PawlService {
  const { runtime } = backend;
  const { name, scope, shell } = caller;
  const { key, confined } = backend;
  const call: CallContext = { ...caller, runtime, publish: (text) => backend.publish(text), key, confined };
  const actorOf = (given: string): string => (name === undefined ? given : actorFor({ ...caller, name }, given));
  const verified = verifiedName(call);

  const ofStack = async <T>(stack: string, read: () => Promise<T>): Promise<T | undefined> => {
    if (!(await isOwnById(call, stack))) requireStack(scope, stack);
    return isPossibleName(stack) ? read() : undefined;
  };
  const reading = async <T>(what: string, work: () => Promise<T>): Promise<T> => {
    requireUnlimited(scope, what);
    return work();
  };
  const changing = async <T>(what: string, work: () => Promise<T>): Promise<T> => {
    requireWriting(scope);
    return reading(what, work);
  };
  const releasing = async <T>(what: string, work: () => Promise<T>): Promise<T> => {
    requireNoApproval(scope, what);
    return changing(what, work);
  };

  return {
    ...forFolders(call),
    validate: async (event) => void (await requestOf(call, event)),
    plan: (event) => planOf(call, event),
    review: (event, options) => review(call, event, options),
    submit: (event) => submit(call, event).catch((error: unknown) => logRefusal(call, event, error)),
    result: ({ id, source }, sent) =>
      outcomeOf(
        runtime,
        { id, source: sourceFor(name, source) },
        sent && { at: sent.at, request: () => requestOf(call, sent.event) },
      ),
    letterOf: async ({ id, source }, since) => {
      const letter = await letterOf(runtime, { id, source: sourceFor(name, source) }, since);
      // The reason may name paths or addresses.
      return letter && described(isLimited(scope) ? { ...letter, reason: "the server's log says why" } : letter);
    },
    progress: async (stack, revision) =>
      (await ofStack(stack, async () =>
        name === undefined
          ? progressIn(await resources(runtime, stack).all(), revision)
          : watchedProgress(runtime, stack, revision),
      )) ?? [],

    approvals: () => listApprovals(call),
    approval: (id) => showApproval(call, id),
    approve: (request) => decide(call, 'approved', request),
    reject: (request) => decide(call, 'rejected', request),
    withdraw: (request) => decide(call, 'withdrawn', request),

    stacks: async () => {
      const all = await listStacks(runtime, shell?.isUnattended());
      return withSchedules(
        runtime,
        all.filter(({ stack }) => covers(scope, stack)),
      );
    },
    stack: (stack) => stackInfo(call, stack),
    status: async (stack) => {
      const status = await ofStack(stack, () => stackStatus(runtime, stack, shell?.isUnattended()));
      return status && withSnapshots(runtime, status);
    },
    history: (stack) => ofStack(stack, () => stackHistory(runtime, stack)),
    outputs: async (stack, { reveal } = {}) => {
      if (reveal) requireWriting(scope);
      const record = (await ofStack(stack, () => stacks(runtime).get(stack)))?.value;
      return record && (reveal ? await revealOutputs(call, record) : summaryOf(record).outputs);
    },

    audit: (query) => readAudit(call, query),
    auditChanges: (entry, part) => readChanges(call, entry, part),

    resources: async (stack) => (await ofStack(stack, () => resourcesOf(runtime, stack))) ?? [],
    unknownPart: async (stack) => {
      requireWriting(scope);
      return ofStack(stack, async () =>
        (await import('../jobs/cleanup/agreement.ts')).disagreement(runtime, stack, true),
      );
    },
    find: (kind, idOrName) => find(call, kind, idOrName),
    inspect: (event) => inspect(call, event),

    planImport: (wanted) => changing(IMPORT, () => planImport(call, wanted)),
    planStateImport: (wanted) =>
      changing(IMPORT, async () => (await import('./state-import.ts')).planStateImport(call, wanted)),
    locateState: ({ stack, sought }) =>
      changing(IMPORT, async () =>
        (await import('../config/terraform/state/locate.ts')).locate(runtime, stack, sought, patienceOf(call)),
      ),
    provenance: async (stack) => (await ofStack(stack, () => provenanceOf(runtime, stack))) ?? [],
    orphans: ({ report, stack }) => reading(SWEEP, () => orphansIn(call, report, stack)),
    planAdoption: (orphan) => changing(IMPORT, () => planAdoption(call, orphan)),
    // A spec may hold more than a reader is shown.
    manifest: (stack, resource) => changing(IMPORT, () => ofStack(stack, () => manifestWith(runtime, stack, resource))),

    kubeconfigs: async () => kubeconfigs(call),
    cluster: (check) => clusterName(call, check),

    sweepProgress: (request) => reading(SWEEP, () => sweepProgress(call, request)),
    report: ({ id, limit = Number.POSITIVE_INFINITY } = {}) => reading(SWEEP, () => readReport(runtime, id, limit)),
    spare: ({ report, ids, actor }) =>
      changing(SWEEP, () => spareFindings(runtime, { report, ids, actor: actorOf(actor), caller: verified })),
    unspare: ({ ids, actor }) => releasing(SWEEP, () => unspare(runtime, ids, actorOf(actor), verified)),
    // Whoever first sees a missed heartbeat stores that.
    cleanupHold: () => changing(SWEEP, async () => holdOf(await trustOf(runtime))),
    pauseCleanup: ({ actor }) =>
      changing(SWEEP, async () => {
        if (scope.maxTtlMs) refuse('forbidden', 'A hold stops expiries, and this token has a max_ttl');
        await pause(runtime, actorOf(actor), verified);
      }),
    resumeCleanup: ({ actor, shown }) =>
      releasing(SWEEP, async () => {
        if (!(await resume(runtime, actorOf(actor), shown, verified)))
          refuse('busy', 'The hold has a new reason. Run this again');
      }),

    deadLetters: () => reading(LETTERS, async () => (await listLetters(runtime)).map(described)),
    deadLetter: (id) =>
      reading(LETTERS, async () => {
        const letter = await wholeLetter(runtime, await letterNamed(runtime, id));
        return { ...described(letter), body: letter.body };
      }),
    redrive: (id) =>
      releasing(LETTERS, async () => {
        const letter = await letterNamed(runtime, id);
        await redriveLetter(runtime, letter, (whole) => logLetter(call, 'redrive', whole));
      }),
    discard: (id) =>
      changing(LETTERS, async () => {
        const letter = await letterNamed(runtime, id);
        await logLetter(call, 'discard', await wholeLetter(runtime, letter));
        await discardLetter(runtime, letter);
      }),

    metrics: () => storeMetrics(call),
    health: async () => void (await runtime.store.get({ partition: 'health', id: 'health' })),
  };
}

/** A store may refuse a key that no stack could have. */
function isPossibleName(stack: string): boolean {
  return stack !== '' && stack.length <= LIMITS.stackNameLength && !/\p{Cc}/u.test(stack);
}

/** The stack that Pawl makes for a request by cloud id has no token's prefix, and is its sender's all the same. */
async function isOwnById({ runtime, name, scope }: CallContext, stack: string): Promise<boolean> {
  if (name === undefined || !scope.prefix || !isAdHoc(stack) || !isPossibleName(stack)) return false;
  return (await stacks(runtime).get(stack))?.value.origin.source.startsWith(sourceFor(name, '')) === true;
}

async function stackInfo(call: CallContext, name: string): Promise<StackInfo | undefined> {
  const isVisible = isPossibleName(name) && (covers(call.scope, name) || (await isOwnById(call, name)));
  const record = isVisible ? (await stacks(call.runtime).get(name))?.value : undefined;
  return record && { ...summaryOf(record), by_id: isAdHoc(name), due: record.due };
}

function described({ id, queue, at, reason }: KeptLetter): DeadLetter {
  return { id, queue: queue ?? 'unknown', time: new Date(at).toISOString(), reason };
}

async function letterNamed(runtime: Runtime, id: string): Promise<KeptLetter> {
  const row = /^[\w-]{1,64}$/.test(id) ? await deadLetters(runtime).get(id) : undefined;
  return row?.value ?? refuse('not_found', `There is no dead letter ${quote(id)}`);
}
