// `pawl import [STACK] --terraform-state FILE -f FOLDER`.

import { type JsonObject, refuse, ValidationError } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import { stackName } from '../../shared/config/manifest/scalars.ts';
import { blocksOf, isAmong } from '../../shared/config/terraform/state/match.ts';
import { objectionsIn } from '../../shared/config/terraform/state/objections.ts';
import { readWholeState, STATE_BYTES, textOf } from '../../shared/config/terraform/state/read.ts';
import { hashIn } from '../../shared/config/terraform/state/user-data.ts';
import { type PlannedChange, withTerms } from '../../shared/service/index.ts';
import type { Flags, Invocation } from '../command.ts';
import { locate } from '../configuration.ts';
import { readInput } from '../files.ts';
import { checkOperand } from '../operands.ts';
import { change, type Outcome } from '../request/change.ts';
import { documentOf, report } from '../request/report.ts';
import { leftOutLines } from '../request/terraform.ts';
import { type Session, withSession } from '../session.ts';
import { bold, dim, type Line, success, warning, yellow } from '../terminal/text.ts';
import { counted } from '../views/words.ts';
import { IMPORT_SOURCE } from './managed.ts';
import { checked, projectIn } from './project.ts';
import { stackOfFolder } from './stack.ts';
import { checkState, pawlCommand } from './states.ts';
import { planOf, type Subject, type Takeover, takeoverOf } from './takeover.ts';

export async function importFolder(given: Invocation, folder: string, file: string): Promise<number> {
  const invocation = { ...given, flags: flagsWithStack(given) };
  const { flags } = invocation;
  const placing = ['cloud', 'region'].find((flag) => flags.has(flag));
  if (placing) refuse('invalid', `--${placing} does not go with -f. The provider blocks and the state say where`);
  if (file === '-' && flags.all('var-file').includes('-')) refuse('invalid', 'Only one file can be standard input');
  if (!('folder' in locate(invocation))) refuse('invalid', `${quote(folder)} is not a folder with .tf files`);
  const { name: stack, remember } = stackOfFolder(invocation, folder);
  const state = await readInput(invocation, file, readWholeState, STATE_BYTES);
  const { entries } = state;
  if (entries.every(({ standing }) => standing === 'data'))
    refuse('invalid', 'The state has no resources. Is it that of the right workspace?');
  const project = await projectIn(invocation, folder);
  checked(invocation, project, { stack });
  checkState(invocation, folder, project.module, state);

  const subject = { folder, stack, project, entries };
  return withSession(invocation, 'write', async (session) => {
    let takeover: Takeover | undefined;
    const outcome = await change(session, async () => {
      takeover = await takeoverOf(session, subject);
      const event = await eventFor(session, takeover);
      remember();
      return event;
    });
    if (outcome.result !== 'done' || !takeover) return report(session, outcome);
    printTakeover(session, subject, outcome, takeover);
    return 0;
  });
}

/** The operand means what `--stack` does, which later commands must then be given. */
function flagsWithStack({ operands: [stack], flags }: Invocation): Flags {
  if (stack === undefined) return flags;
  if (flags.has('stack')) refuse('invalid', "Give either a stack's name or --stack, not both");
  checkOperand('STACK', stack, stackName);
  return {
    ...flags,
    has: (name) => name === 'stack' || flags.has(name),
    get: (name) => (name === 'stack' ? stack : flags.get(name)),
    inOrder: (names) => [
      ...flags.inOrder(names),
      ...(names.includes('stack') ? [['stack', stack] as [string, string]] : []),
    ],
  };
}

/** Refuses unless the plan does nothing but adopt. */
async function eventFor(session: Session, { manifest: whole, gone }: Takeover): Promise<JsonObject> {
  // An earlier import may have asked for what has gone since.
  const manifest = { ...whole, forget: [...blocksOf(gone.map(({ name }) => name))] };
  const goneIds = new Map(gone.map(({ name, entry }) => [name, textOf(entry, 'id')]));
  const isHarmless = ({ action, resource, id }: PlannedChange): boolean =>
    action === 'rename' ||
    (action === 'forget' && goneIds.has(resource) && (!id || id.endsWith(goneIds.get(resource) ?? '')));
  const plan = await planOf(session, manifest);
  const changes = plan.changes.filter((it) => !isHarmless(it));
  const extra = changes.find(({ action }) => action === 'delete' || action === 'forget');
  if (extra) {
    const advice = 'If it was imported before, go on with "pawl plan". If not, name another stack with --stack';
    refuse('invalid', `Stack ${plan.stack} has ${extra.resource}, which is not in the state. ${advice}`);
  }
  const objections = objectionsIn({ ...plan, changes, problems: plan.problems.filter(({ resource }) => resource) });
  if (objections.size > 0) {
    throw new ValidationError(
      [...objections].map(([name, why]) => ({ code: 'invalid', message: `${name} cannot be imported. ${why}` })),
    );
  }
  // An output that has no value is the next plan's to report.
  const failing = new Set(plan.problems.flatMap(({ resource, field }) => (resource ? [] : [field])));
  const outputs = Object.fromEntries(Object.entries(manifest.outputs).filter(([name]) => !failing.has(name)));
  const event = { type: 'pawl.stack.apply', source: IMPORT_SOURCE, data: eventDataOf({ ...manifest, outputs }) };
  return withTerms(event, { if_revision: plan.revision, may_delete: {} });
}

function printTakeover(session: Session, { folder, project }: Subject, outcome: Outcome, takeover: Takeover): void {
  const { adopted, leftOut, compiled } = takeover;
  const imported = adopted.map(({ entry, name, present: { kind, id } }) => ({
    address: entry.address,
    name,
    kind,
    id,
  }));
  const unconfigured = adopted
    .filter(({ name, resource }) => !resource && !isAmong(name, compiled.manifest.deferred))
    .map(({ name }) => name);
  const changed = adopted
    .filter(({ entry, resource, userData }) => resource && hashIn(entry) && userData === undefined)
    .filter(({ resource }) => !resource?.desired.ignoreChanges?.includes('user_data'))
    .map(({ name }) => name);
  const listed = (title: string, names: string[]): Line[] =>
    names.length > 0 ? [yellow(title), ...names.map((name) => `  ${name}`), ''] : [];
  const document = { ...documentOf(outcome), imported, left_out: leftOut, unconfigured, changed_user_data: changed };
  session.terminal.result(document, () => [
    ...leftOutLines(leftOut),
    ...listed('No longer in the configuration, so the next apply deletes them', unconfigured),
    ...listed('Made with another user_data than the configuration has, so the next apply replaces them', changed),
    success(bold(outcome.stack), ` now manages ${counted(imported.length, 'resource')} of the state`),
    dim(`Next, run "${pawlCommand(session, folder, project.module, 'plan')}".`),
    warning('Terraform still has them in its state. Its apply would undo what Pawl does, and its destroy delete them.'),
    dim('Stop whatever runs it on this folder, and put the state away as a backup.'),
  ]);
}
