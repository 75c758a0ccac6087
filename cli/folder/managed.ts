// A folder that Terraform already manages is never built a second time by accident.

import type { Diagnostic } from '../../shared/base/index.ts';
import type { Compiled } from '../../shared/config/terraform/compile/compile.ts';
import type { Module } from '../../shared/config/terraform/module/model.ts';
import { builtinKindOf } from '../../shared/config/terraform/state/generated.ts';
import { blocksOf, isAmong, match } from '../../shared/config/terraform/state/match.ts';
import { type Entry, textOf } from '../../shared/config/terraform/state/read.ts';
import type { Provenance } from '../../shared/service/index.ts';
import { readingIfAble } from '../request/review.ts';
import type { Session } from '../session.ts';
import { counted } from '../views/words.ts';
import { workspaceOf } from './stack.ts';
import { backendOf, pawlCommand, stateFileOf, stateIn, terraformCommand } from './states.ts';

/** The source of the request that imports a state with its folder. */
export const IMPORT_SOURCE = 'pawl:cli:import';

const OR_FRESH = 'If Terraform has nothing left, or you want a second copy, pass --fresh';

interface Subject {
  folder: string;
  stack: string;
  module: Module;
  compiled: Compiled;
}

/** Why an apply would make again what Terraform has made, if there is a sign of that. */
export async function whyNotApplied(session: Session, subject: Subject): Promise<Diagnostic | undefined> {
  const { folder, stack, module } = subject;
  const objection = (message: string): Diagnostic => ({ code: 'already_exists', message });
  const held = await session.service.provenance(stack);
  const awaited = held.filter(({ awaits_import_by }) => awaits_import_by === IMPORT_SOURCE).length;
  if (awaited === 0 && (session.flags.has('fresh') || held.some(({ is_fresh }) => is_fresh))) return undefined;

  const backend = backendOf(session, folder, module);
  const file = stateFileOf(folder, workspaceOf(session, folder));
  const state = stateIn(file);
  const entries = typeof state === 'object' ? state.entries.filter(({ standing }) => standing !== 'data') : [];
  const importing = (path: string): string => pawlCommand(session, folder, module, 'import', '--terraform-state', path);
  const command =
    backend || entries.length === 0
      ? `${terraformCommand(session, folder, 'state', 'pull')} | ${importing('-')}`
      : importing(file);
  if (awaited > 0) {
    const danger = `The import of Terraform's state is unfinished, and Pawl would make ${counted(awaited, 'resource')} again`;
    return objection(`${danger}. Finish it with "${command}"`);
  }
  const advice = `Take it over with "${command}". ${OR_FRESH}`;
  if (backend || state === 'unreadable') {
    if (isOfConfiguration(held, subject.compiled)) return undefined;
    return objection(
      `${backend ?? file} shows that Terraform keeps a state, and Pawl would make it all again. ${advice}`,
    );
  }
  if (entries.length === 0) return undefined;
  const [names, isHeld] = [new Set(held.map(({ name }) => name)), holding(held)];
  if (entries.some((entry) => (builtinKindOf(entry) ? names.has(entry.address) : isHeld(textOf(entry, 'id'))))) {
    const [more] = await madeSince(session, subject, held, entries);
    const ways = `Take it over with "${command}", or with an import block`;
    return more && objection(`Terraform manages ${more.address} in ${file}, and Pawl would make it again. ${ways}`);
  }
  return objection(`Terraform manages what is in ${file}, and Pawl would make it all again. ${advice}`);
}

/** What the configuration, the state and the cloud have, and the stack lacks. Terraform has added or replaced it. */
async function madeSince(
  session: Session,
  { stack, compiled }: Subject,
  held: Provenance[],
  entries: Entry[],
): Promise<Entry[]> {
  const [names, isHeld] = [new Set(held.map(({ name }) => name)), holding(held)];
  const suspects = match(entries, compiled).matches.filter(({ entry, name, resource }) => {
    const isWanted = resource ? resource.desired.import === undefined : isAmong(name, compiled.manifest.deferred);
    return isWanted && (builtinKindOf(entry) || !isHeld(textOf(entry, 'id')));
  });
  if (suspects.length === 0) return [];
  if (session.platform?.work) Object.assign(session.env, compiled.env);
  const sought = suspects.map(({ entry, cloud }) => ({ entry, cloud }));
  const answers = await readingIfAble(session, session.service.locateState({ stack, sought }));
  return suspects.flatMap(({ entry, name, resource }, at) => {
    // What is in no cloud is known only by its name.
    const located = builtinKindOf(entry) ? undefined : answers?.[at];
    if (located && !('reason' in located)) return 'id' in located && !isHeld(located.id) ? entry : [];
    return [name, ...(resource?.desired.renames ?? [])].some((it) => names.has(it)) ? [] : entry;
  });
}

/** A stack of the right name may be another folder's, or a manifest's. */
function isOfConfiguration(held: Provenance[], { resources }: Compiled): boolean {
  const names = [...resources.values()].flatMap(({ desired }) => [desired.name, ...(desired.renames ?? [])]);
  const blocks = blocksOf(names);
  return [...blocksOf(held.map(({ name }) => name))].some((block) => blocks.has(block));
}

/** Tells whether the stack has an id. Pawl's and Terraform's may differ in what they say of the parent. */
function holding(held: Provenance[]): (id: string) => boolean {
  const lastPart = (id: string): string => id.slice(id.lastIndexOf('/') + 1);
  const ids = new Set(held.flatMap((it) => it.ids.map(lastPart)));
  return (id) => ids.has(lastPart(id));
}
