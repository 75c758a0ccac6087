import { Diagnostics } from '../../shared/config/terraform/diagnostics.ts';
import { installModules } from '../../shared/config/terraform/sources/install.ts';
import { readVariables } from '../../shared/config/terraform/variables/read.ts';
import { givenFrom } from '../../shared/config/terraform/variables/values.ts';
import type { Invocation } from '../command.ts';
import { locate } from '../configuration.ts';
import { variableArguments } from '../folder/project.ts';
import { workspaceOf } from '../folder/stack.ts';
import { dim, success } from '../terminal/text.ts';
import { counted } from '../views/words.ts';

export async function run(invocation: Invocation): Promise<number> {
  const { env, flags, terminal, signal } = invocation;
  const location = locate(invocation);
  if (!('folder' in location)) {
    terminal.result({ fetched: 0, kept: 0 }, () => [success('There is no remote module to fetch')]);
    return 0;
  }
  const { folder } = location;
  const diagnostics = new Diagnostics();
  const given = givenFrom(readVariables(folder, { env, args: await variableArguments(invocation), diagnostics }));
  const { fetched, kept } = await installModules(folder, {
    env,
    diagnostics,
    given,
    workspace: workspaceOf(invocation, folder),
    upgrade: flags.has('upgrade'),
    say: (line) => terminal.say(dim(line)),
    signal,
  });
  diagnostics.throwIfAny();
  const total = fetched.length + kept;
  const summary = total > 0 ? `${counted(total, 'remote module')} in place, ${fetched.length} fetched now` : undefined;
  terminal.result({ fetched: fetched.length, kept }, () => [success(summary ?? 'There is no remote module to fetch')]);
  return 0;
}
