import { ValidationError } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import type { Project } from '../../shared/config/terraform/project.ts';
import { referencesIn } from '../../shared/language/syntax/static.ts';
import type { Invocation } from '../command.ts';
import type { Configuration } from '../configuration.ts';
import { warning } from '../terminal/text.ts';
import { sayWarnings } from '../views/problems.ts';
import { whyNotApplied } from './managed.ts';
import { checked, projectIn } from './project.ts';
import { compileRound } from './rounds.ts';
import { stackOfFolder } from './stack.ts';

export async function loadFolder(invocation: Invocation, folder: string): Promise<Configuration> {
  const { name: stack, remember } = stackOfFolder(invocation, folder);
  const project = await projectIn(invocation, folder);
  const compiled = checked(invocation, project, { stack });
  const first = compiled.needsKey ? undefined : compiled;
  return {
    stack,
    remember,
    needsKey: compiled.needsKey,
    hasLogins: Object.keys(compiled.env).length > 0,
    objection: (session) => whyNotApplied(session, { folder, stack, module: project.module, compiled }),
    async round(session, status) {
      const { manifest } = await compileRound(session, project, stack, { first, status });
      return { data: eventDataOf(manifest), deferred: manifest.deferred ?? [] };
    },
  };
}

/** A destroy needs no more of a folder than its logins, and must work whatever is wrong with the rest. */
export async function logIn(invocation: Invocation, folder: string): Promise<void> {
  const { env, terminal } = invocation;
  try {
    const project = await projectIn(invocation, folder);
    const compiled = checked(invocation, project, { stack: 'stack', onlyValidates: true, skipsProvisioners: true });
    sayWarnings(terminal, compiled.warnings);
    for (const name of unsetInProviders(project))
      terminal.say(warning(`A provider block is not used, as var.${name} has no value. Set it if the login fails`));
    Object.assign(env, compiled.env);
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    terminal.say(warning('The folder has mistakes, so its provider blocks are not used. "pawl validate" shows them'));
  }
}

function unsetInProviders({ module, unset }: Project): string[] {
  const read = [...module.providers.values()]
    .flatMap(({ body }) => body.content({}, true).attributes)
    .flatMap(({ value }) => referencesIn(value))
    .flatMap(({ root, steps: [step] }) => (root === 'var' && step?.type === 'attribute' ? step.name : []));
  return unset.filter((name) => read.includes(name));
}
