import type { Diagnostic } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';
import { locate } from '../configuration.ts';
import { reportFailure } from '../failure.ts';
import { loadManifest } from '../manifest.ts';
import { success } from '../terminal/text.ts';
import { sayWarnings } from '../views/problems.ts';

export function run(invocation: Invocation): Promise<number> {
  // Scripts for Terraform read `valid` either way.
  return validate(invocation).catch((error: unknown) => reportFailure(invocation.terminal, error, { valid: false }));
}

async function validate(invocation: Invocation): Promise<number> {
  const location = locate(invocation);
  const warnings: Diagnostic[] = [];
  if ('file' in location) warnings.push(...((await loadManifest(invocation, location.file)).warnings ?? []));
  else {
    const { checked, projectIn } = await import('../folder/project.ts');
    const project = await projectIn(invocation, location.folder);
    warnings.push(...checked(invocation, project, { stack: 'stack', onlyValidates: true }).warnings);
  }
  sayWarnings(invocation.terminal, warnings);
  invocation.terminal.result({ valid: true, warnings }, () => [success('The configuration is valid')]);
  return 0;
}
