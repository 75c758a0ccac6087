// Compiles a folder as far as the cloud allows today. A `count` or `for_each` may need a lookup, or an output of a
// resource that exists, so what a plan shows of those is filled in until no more blocks come of it.

import {
  equal,
  HIDDEN,
  type Input,
  type JsonObject,
  SENSITIVE,
  ValidationError,
  valueAt,
} from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import type { Compiled } from '../../shared/config/terraform/compile/compile.ts';
import type { Project } from '../../shared/config/terraform/project.ts';
import { fromOpened } from '../../shared/language/values/sealed.ts';
import type { Value } from '../../shared/language/values/value.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { definitionOf, isLoginName } from '../../shared/providers/logins.ts';
import type { StackStatus } from '../../shared/service/index.ts';
import { useLogins } from '../logins.ts';
import { outgoing } from '../request/event.ts';
import { applyOptions } from '../request/options.ts';
import { readingIfAble } from '../request/review.ts';
import type { Session } from '../session.ts';
import { sayWarnings } from '../views/problems.ts';
import { noteLostFiles } from './local/files.ts';
import { type Sealing, sealingFor } from './sealing.ts';

type Known = Record<string, JsonObject>;
type Result = ReturnType<Project['compile']>;

/** What a status has in place of an output that it may not show. */
const MASKS: unknown[] = [HIDDEN, SENSITIVE];

function compiler(
  session: Session,
  project: Pick<Project, 'compile'>,
  stack: string,
): (known: Known) => Promise<Result> {
  const { seal, open, settle } = sealingFor(session, stack);
  const skipsProvisioners = session.flags.has('skip-provisioners');
  return (known) =>
    settle(() =>
      project.compile({ stack, kinds: KINDS, seal, skipsProvisioners, known: (it) => outputIn(known, it, open) }),
    );
}

/**
 * A `provider` block may log in to a project, or as a user, that the stack itself has made. No plan can read what was
 * made with that login until it has the login, so this takes the block's values from the store.
 */
export async function useMadeLogins(session: Session, project: Pick<Project, 'compile'>, stack: string): Promise<void> {
  if (!session.platform?.work) return;
  const { runtime } = session.platform;
  const all = await session.service.storedResources(stack);
  const isMissing = (cloud: string | undefined): boolean => isLoginName(cloud) && !definitionOf(runtime, cloud);
  if (!all.some(({ cloud }) => isMissing(cloud))) return;
  const stored = all.map(({ name, outputs }) => [name, outputs]);
  try {
    useLogins(session, (await compiler(session, project, stack)(Object.fromEntries(stored))).env);
  } catch (error) {
    // Yesterday's outputs may not fit today's folder. The command says what is wrong, if it needs the login.
    if (!(error instanceof ValidationError)) throw error;
  }
}

/** `first` is the project compiled with nothing known, if that can be sent. */
export async function compileRound(
  session: Session,
  project: Pick<Project, 'compile'>,
  stack: string,
  { first, status }: { first?: Result; status?: StackStatus } = {},
): Promise<Compiled> {
  const compileWith = compiler(session, project, stack);
  let compiled = first ?? (await compileWith({}));
  await noteLostFiles(session, stack, compiled);
  useLogins(session, compiled.env);
  if (compiled.manifest.deferred) await useMadeLogins(session, project, stack);
  for (let known: Known = {}; ; ) {
    useLogins(session, compiled.env);
    const shown = compiled.manifest.deferred ? ((await planned(session, compiled)) ?? outputsIn(status)) : known;
    if (equal(shown, known)) break;
    const before = compiled.manifest.deferred;
    known = shown;
    compiled = await compileWith(known);
    await noteLostFiles(session, stack, compiled);
    if (equal(compiled.manifest.deferred, before)) break;
  }
  sayWarnings(session.terminal, compiled.warnings);
  if (compiled.refusal) throw compiled.refusal;
  return compiled;
}

/** Undefined if this machine cannot see the cloud. */
async function planned(session: Session, { manifest }: Compiled): Promise<Known | undefined> {
  // A count may need a lookup that is no target, and must not go by the outputs of what is to be replaced.
  const data = { ...eventDataOf(manifest), ...applyOptions(session.flags), target: undefined, allow_delete: true };
  const plan = await readingIfAble(
    session,
    session.service.plan(outgoing(session, { type: 'pawl.stack.apply', data })),
  );
  return plan && (plan.known ?? {});
}

function outputsIn(status: StackStatus | undefined): Known {
  const shown = (outputs: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(outputs).filter(([, value]) => !MASKS.includes(value)));
  return Object.fromEntries(
    Object.entries(status?.resources ?? {}).map(([name, { outputs }]) => [name, shown(outputs)]),
  );
}

/** An output that a plan has shown, with the marks of its sensitive parts. */
export function outputIn(known: Known, input: Input, open: Sealing['open']): Value | undefined {
  if (!('resource' in input)) return undefined;
  const stored = valueAt(known, [input.resource, ...input.path]);
  const value = open(stored);
  return stored === undefined || value === undefined ? undefined : fromOpened(value, stored);
}
