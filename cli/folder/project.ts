import { refuse } from '../../shared/base/index.ts';
import type { CompileOptions } from '../../shared/config/terraform/compile/compilation.ts';
import { loadProject, type Project } from '../../shared/config/terraform/project.ts';
import type { VariableArgument } from '../../shared/config/terraform/variables/read.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import type { Invocation } from '../command.ts';
import { readInput } from '../files.ts';
import { NOT_SEALED } from './sealing.ts';
import { appliedFrom, workspaceOf } from './stack.ts';

export async function variableArguments(invocation: Invocation): Promise<VariableArgument[]> {
  const given = invocation.flags.inOrder(['var', 'var-file']);
  if (given.filter(([flag, value]) => flag === 'var-file' && value === '-').length > 1)
    refuse('invalid', 'Only one file can be standard input');
  const args: VariableArgument[] = [];
  for (const [flag, value] of given)
    args.push(flag === 'var' ? { var: value } : await readInput(invocation, value, (bytes, file) => ({ file, bytes })));
  return args;
}

export async function projectIn(invocation: Invocation, folder: string): Promise<Project> {
  const { env, startedIn: cwd } = invocation;
  const args = await variableArguments(invocation);
  return loadProject(folder, {
    env,
    args,
    cwd,
    workspace: workspaceOf(invocation, folder),
    now: Date.now(),
    replay: invocation.replay?.inputs,
    appliedFrom: (other, workspace) => appliedFrom(invocation, other, workspace),
  });
}

/** Compiles with no key and no plan. The result can be sent only if it has nothing sensitive. */
export function checked(
  { flags }: Invocation,
  project: Pick<Project, 'compile'>,
  options: Pick<CompileOptions, 'stack' | 'onlyValidates' | 'skipsProvisioners'>,
): ReturnType<Project['compile']> & { needsKey: boolean } {
  let needsKey = false;
  const seal = (): string => {
    needsKey = true;
    return NOT_SEALED;
  };
  const compiled = project.compile({
    kinds: KINDS,
    seal,
    skipsProvisioners: flags.has('skip-provisioners'),
    ...options,
  });
  return { ...compiled, needsKey };
}
