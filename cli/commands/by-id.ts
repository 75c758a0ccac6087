import { type JsonObject, refuse } from '../../shared/base/index.ts';
import { unknownKind } from '../../shared/config/manifest/kind-names.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { isManaged, withTerms } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { placeOf } from '../operands.ts';
import { change } from '../request/change.ts';
import { report } from '../request/report.ts';
import { confirm, readingIfAble, reviewOf } from '../request/review.ts';
import { type Session, withSession } from '../session.ts';
import { dim, paragraph } from '../terminal/text.ts';
import { changeLines } from '../views/plan.ts';

export function checkKind(name: string): void {
  const kind = KINDS.get(name) ?? refuse('invalid', unknownKind(name, KINDS));
  if (!isManaged(kind)) refuse('invalid', `${name} can only be looked up`);
}

export const remove = { run: (invocation: Invocation) => actById(invocation, 'delete') };
export const detach = { run: (invocation: Invocation) => actById(invocation, 'detach') };

function actById(invocation: Invocation, verb: 'delete' | 'detach'): Promise<number> {
  const [kind = '', id = ''] = invocation.operands;
  checkKind(kind);
  const target = { kind, id, ...placeOf(invocation.flags) };
  return withSession(invocation, 'write', async (session) => {
    const outcome = await change(session, () => prepare(session, verb, target));
    return report(session, outcome, `${kind} ${id} is ${verb === 'delete' ? 'deleted' : 'detached'}`);
  });
}

async function prepare(session: Session, verb: 'delete' | 'detach', target: JsonObject): Promise<JsonObject> {
  const event = { type: `pawl.resource.${verb}`, data: target };
  // Without the cloud, even the records may not tell whose an id is.
  const review = await readingIfAble(session, reviewOf(session, event));
  const { owner, found } = (review && (await readingIfAble(session, session.service.inspect(event)))) ?? {};

  const described = found && { resource: found.name || '(no name)', detaches: found.holders };
  const changes = (review?.plan.changes ?? []).map((planned) => ({ ...planned, ...described }));
  const managed = `It is ${owner?.name} of stack ${owner?.stack}, and the next apply of its manifest undoes this.`;
  const shown =
    verb === 'delete' ? await changeLines(changes) : (found?.holders.map((it) => `Detaching from ${it}`) ?? []);
  session.terminal.say(...paragraph([...shown, ...(owner ? [dim(managed)] : [])]));
  if (verb === 'delete') {
    const what = `${target.kind} ${target.id}`;
    await confirm(session, `Delete ${what}?`, `This would delete ${what}`);
  }
  return withTerms(event, { may_delete: review?.terms.may_delete });
}
