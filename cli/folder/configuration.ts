import { ValidationError } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import type { Project } from '../../shared/config/terraform/project.ts';
import { referencesIn } from '../../shared/language/syntax/static.ts';
import type { Invocation } from '../command.ts';
import type { Configuration, Doomed } from '../configuration.ts';
import { refuseLogins } from '../logins.ts';
import { warning } from '../terminal/text.ts';
import { sayWarnings } from '../views/problems.ts';
import { attendFor } from './local/attend.ts';
import { whyNotApplied } from './managed.ts';
import { checked, projectIn } from './project.ts';
import { compileRound, useMadeLogins } from './rounds.ts';
import { allowSources } from './sources.ts';
import { stackOfFolder } from './stack.ts';

export async function loadFolder(invocation: Invocation, folder: string): Promise<Configuration> {
  const { name: stack, remember } = stackOfFolder(invocation, folder);
  const inherited = { ...invocation.env };
  const project = await projectIn(invocation, folder);
  const compiled = checked(invocation, project, { stack });
  const first = compiled.needsKey ? undefined : compiled;
  return {
    stack,
    remember,
    inputs: project.inputs,
    needsKey: compiled.needsKey,
    hasLogins: Object.keys(compiled.env).length > 0,
    objection: (session) => whyNotApplied(session, { folder, stack, module: project.module, compiled }),
    async round(session, status) {
      const round = await compileRound(session, project, stack, { first, status });
      allowSources(session, round);
      const { manifest, local } = round;
      return {
        data: eventDataOf(manifest),
        deferred: manifest.deferred ?? [],
        attend: attendFor(stack, local, inherited),
        streamed: [...local.uploads.values()],
      };
    },
  };
}

/** A destroy needs no more of a folder than its logins and its local steps, and must work whatever is wrong with the rest. */
export async function loadToDestroy(invocation: Invocation, folder: string): Promise<Doomed> {
  const { env, terminal } = invocation;
  const { name: stack } = stackOfFolder(invocation, folder);
  const inherited = { ...env };
  try {
    const project = await projectIn(invocation, folder);
    const compiled = checkedToDestroy(invocation, project);
    sayWarnings(terminal, compiled.warnings);
    for (const name of unsetInProviders(project))
      terminal.say(warning(`A provider block is not used, as var.${name} has no value. Set it if the login fails`));
    Object.assign(env, compiled.env);
    const logIn: Doomed['logIn'] = async (session) => {
      if (!session.platform) refuseLogins(session, compiled.env);
      await useMadeLogins(session, project, stack);
    };
    return { stack, attend: attendFor(stack, compiled.local, inherited), logIn, inputs: project.inputs };
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    terminal.say(warning('The folder has mistakes, so its provider blocks are not used. "pawl validate" shows them'));
    return { stack };
  }
}

/** A provisioner that Pawl refuses must not cost the logins. */
function checkedToDestroy(invocation: Invocation, project: Project): ReturnType<typeof checked> {
  const options = { stack: 'stack', onlyValidates: true };
  try {
    return checked(invocation, project, options);
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    return checked(invocation, project, { ...options, skipsProvisioners: true });
  }
}

function unsetInProviders({ module, unset }: Project): string[] {
  const read = [...module.providers.values()]
    .flatMap(({ body }) => body.content({}, true).attributes)
    .flatMap(({ value }) => referencesIn(value))
    .flatMap(({ root, steps: [step] }) => (root === 'var' && step?.type === 'attribute' ? step.name : []));
  return unset.filter((name) => read.includes(name));
}
