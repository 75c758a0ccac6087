import type { Invocation } from '../command.ts';
import { stackMeant } from '../configuration.ts';
import { existingStack, withSession } from '../session.ts';
import { historyLines } from '../views/timeline.ts';

export async function run(invocation: Invocation): Promise<number> {
  const stack = await stackMeant(invocation, invocation.operands[0]);
  return withSession(invocation, 'read', async (session) => {
    const { service, terminal, flags } = session;
    await existingStack(session, stack);
    const entries = (await service.history(stack)) ?? [];
    const history = entries.map(({ at, ...entry }) => ({ time: new Date(at).toISOString(), ...entry }));
    const options = { now: session.now(), width: terminal.size.width, steps: flags.has('steps') };
    terminal.result({ stack, history }, () => historyLines(entries, options));
    return 0;
  });
}
