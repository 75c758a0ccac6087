import { refuse } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';
import { readPlanFile } from '../saved-plan/file.ts';
import { dim } from '../terminal/text.ts';
import { formatOf, sayPlan } from '../views/formats.ts';
import { showTime } from '../views/words.ts';

export async function run(invocation: Invocation): Promise<number> {
  const path =
    invocation.operands[0] ?? refuse('invalid', '"pawl show" needs a saved plan. For a stack, use "pawl status STACK"');
  const { event, plan } = await readPlanFile(invocation, path);
  await sayPlan(invocation.terminal, plan, formatOf(invocation));
  const what = event.type === 'pawl.stack.destroy' ? 'This plan of a destroy' : 'This plan';
  const when = `${showTime(Date.parse(event.time))}, when ${plan.stack} was at revision ${plan.revision}`;
  invocation.terminal.say(dim(`${what} was saved at ${when}.`));
  return 0;
}
