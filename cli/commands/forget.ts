import { didYouMean, type JsonObject, refuse } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import type { Invocation } from '../command.ts';
import { placeOf } from '../operands.ts';
import { change } from '../request/change.ts';
import { outgoing } from '../request/event.ts';
import { report } from '../request/report.ts';
import { readingIfAble } from '../request/review.ts';
import { existingStack, type Session, statusNamed, withSession } from '../session.ts';
import { dim } from '../terminal/text.ts';

export async function run(invocation: Invocation): Promise<number> {
  const [, name = ''] = invocation.operands;
  const target = await withSession(invocation, 'read', targetOf);
  return withSession(invocation, 'write', async (session) => {
    const outcome = await change(session, () => prepare(session, target));
    const { stack, isById } = outcome;
    if (isById) return report(session, outcome, `Pawl has let go of ${name}`);
    const status = report(session, outcome, `${name} is no longer part of ${stack}, and is left as it is`);
    // A name with a suffix, such as ~old, is in no manifest.
    if (status === 0 && !name.endsWith('~old'))
      session.terminal.say(dim('Take it out of the manifest too, or the next apply makes a new one.'));
    return status;
  });
}

/** A stack may be named as a kind is, and is then what is meant. */
async function targetOf(session: Session): Promise<JsonObject> {
  const { service, flags } = session;
  const [stack = '', name = ''] = session.operands;
  if (KINDS.has(stack) && !(await service.stack(stack))) return { kind: stack, id: name, ...placeOf(flags) };
  await existingStack(session, stack);
  if (flags.has('cloud') || flags.has('region'))
    refuse('invalid', '--cloud and --region go with "pawl forget KIND ID"');
  const { resources } = await statusNamed(session, stack);
  const names = Object.keys(resources).filter((it) => resources[it]?.phase !== 'deleted');
  if (names.includes(name)) return { stack, name };
  const hint = didYouMean(name, names) || `. "pawl status ${stack}" lists them`;
  return refuse('not_found', `Stack ${stack} has no resource ${quote(name)}${hint}`);
}

/** Forgetting is the way out when the cloud is gone, so the records alone decide. */
async function prepare(session: Session, target: JsonObject): Promise<JsonObject> {
  const event = outgoing(session, { type: 'pawl.resource.forget', data: target });
  await readingIfAble(session, session.service.review(event, { thorough: false }));
  return event;
}
