import { refuse, ValidationError } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { DeadLetter } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { confirm } from '../request/review.ts';
import { type Session, whereStateIs, withSession } from '../session.ts';
import { bold, clip, columns, dim, green, red } from '../terminal/text.ts';

const SHORT_ID = 8;

export async function run(invocation: Invocation): Promise<number> {
  const { flags, operands } = invocation;
  const [id] = operands;
  const verb = (['redrive', 'discard'] as const).find((it) => flags.has(it));
  return withSession(invocation, verb ? 'write' : 'read', async (session) => {
    const all = await session.service.deadLetters();
    const letters = id === undefined ? all : [letterNamed(id, all)];
    if (verb) return act(session, verb, letters);
    if (id !== undefined && letters[0]) show(session, await session.service.deadLetter(letters[0].id));
    else list(session, letters);
    return 0;
  });
}

function letterNamed(id: string, letters: DeadLetter[]): DeadLetter {
  const [match, other] = letters.filter((letter) => letter.id.startsWith(id));
  if (other) refuse('ambiguous', `More than one dead letter starts with ${quote(id)}`);
  return match ?? refuse('not_found', `There is no dead letter ${quote(id)}. "pawl dead-letters" lists them`);
}

function list(session: Session, letters: DeadLetter[]): void {
  const { terminal } = session;
  const rows = letters.map(({ id, queue, time, reason }) => [
    bold(id.slice(0, SHORT_ID)),
    dim(time),
    queue,
    reason.split('\n')[0] ?? '',
  ]);
  const none = `There are no dead letters ${whereStateIs(session)}.`;
  terminal.result({ letters }, () =>
    rows.length > 0 ? columns(rows, '').map((row) => clip(row, terminal.size.width)) : [none],
  );
}

function show({ terminal }: Session, letter: DeadLetter & { body: string }): void {
  const { id, queue, time, reason } = letter;
  terminal.result(letter, () => [
    [bold(id), dim(`  from ${queue}, at ${time}`)],
    ...reason.split('\n'),
    '',
    ...letter.body.split(/\r?\n/),
  ]);
}

async function act(session: Session, verb: 'redrive' | 'discard', letters: DeadLetter[]): Promise<number> {
  const { service, terminal, platform } = session;
  const many = letters.length === 1 ? 'the dead letter' : `${letters.length} dead letters`;
  // A redriven request may delete, and a discarded one is lost.
  const question = `${verb === 'redrive' ? 'Redrive' : 'Discard'} ${many}?`;
  if (letters.length > 0) await confirm(session, question, `This would ${verb} ${many}`, 'Add --yes to go ahead');
  const results: (DeadLetter & { error?: string })[] = [];
  for (const letter of letters) {
    const error = await service[verb](letter.id).catch((thrown: unknown) => {
      if (thrown instanceof ValidationError) return thrown.message;
      throw thrown;
    });
    results.push({ ...letter, ...(error ? { error } : {}) });
  }
  const done = verb === 'redrive' ? 'sent again' : 'discarded';
  const rows = results.map(({ id, queue, error }) => [
    bold(id.slice(0, SHORT_ID)),
    queue,
    error ? red(`kept: ${error}`) : green(done),
  ]);
  terminal.result({ letters: results }, () => (rows.length > 0 ? columns(rows, '') : ['There are no dead letters.']));
  if (verb === 'redrive' && platform?.work && results.some(({ error }) => !error)) {
    terminal.say(dim('"pawl serve" takes them from here, or the next command on their stack.'));
  }
  return results.some(({ error }) => error) ? 1 : 0;
}
