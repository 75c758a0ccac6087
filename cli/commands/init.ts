import { dirname } from 'node:path';
import { Diagnostics } from '../../shared/config/terraform/diagnostics.ts';
import { callsIn } from '../../shared/config/terraform/manifest/origins.ts';
import { type InstallOptions, installModules } from '../../shared/config/terraform/sources/install.ts';
import { readVariables } from '../../shared/config/terraform/variables/read.ts';
import { givenFrom } from '../../shared/config/terraform/variables/values.ts';
import type { Invocation } from '../command.ts';
import { locate } from '../configuration.ts';
import { readInput } from '../files.ts';
import { variableArguments } from '../folder/project.ts';
import { workspaceOf } from '../folder/stack.ts';
import { dim, success } from '../terminal/text.ts';
import { counted } from '../views/words.ts';

type Source = Pick<InstallOptions, 'given' | 'calls' | 'workspace'>;

export async function run(invocation: Invocation): Promise<number> {
  const { env, flags, terminal, signal } = invocation;
  const location = locate(invocation);
  const diagnostics = new Diagnostics();
  const [folder, source] =
    'folder' in location
      ? [location.folder, await ofFolder(invocation, location.folder, diagnostics)]
      : [dirname(location.file), { calls: await readInput(invocation, location.file, callsIn) }];
  const { fetched, kept } = await installModules(folder, {
    ...source,
    env,
    diagnostics,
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

async function ofFolder(invocation: Invocation, folder: string, diagnostics: Diagnostics): Promise<Source> {
  const args = await variableArguments(invocation);
  const given = givenFrom(readVariables(folder, { env: invocation.env, args, diagnostics }));
  return { given, workspace: workspaceOf(invocation, folder) };
}
