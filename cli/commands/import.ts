import { refuse } from '../../shared/base/index.ts';
import { instanceName, stackName } from '../../shared/config/manifest/scalars.ts';
import type { WrittenManifest } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { checkOperand, placeOf } from '../operands.ts';
import { change, type Outcome } from '../request/change.ts';
import { documentOf, report } from '../request/report.ts';
import { reading } from '../request/review.ts';
import { type Session, withSession } from '../session.ts';
import { bold, dim, success } from '../terminal/text.ts';
import { toYaml } from '../views/manifest.ts';
import { checkKind } from './by-id.ts';

const FOLDER_FLAGS = ['var', 'var-file', 'workspace', 'stack', 'skip-provisioners'];

export async function run(invocation: Invocation): Promise<number> {
  const { flags } = invocation;
  const [stack = '', name = '', kind = '', id = ''] = invocation.operands;
  const [state, folder] = [flags.get('terraform-state'), flags.get('file')];
  if (state && folder) return (await import('../folder/import.ts')).importFolder(invocation, folder, state);
  const misplaced = ['file', ...FOLDER_FLAGS].find((flag) => flags.has(flag));
  if (misplaced) refuse('invalid', `--${misplaced} goes with "pawl import --terraform-state FILE -f FOLDER"`);
  if (!stack) refuse('invalid', "Give the state's folder with -f, or else a STACK to print a manifest for");
  checkOperand('STACK', stack, stackName);
  if (state) return (await import('../request/terraform.ts')).importState(invocation, state);
  checkOperand('NAME', name, instanceName);
  checkKind(kind);
  const wanted = { stack, name, kind, id, ...placeOf(flags) };
  return withSession(invocation, 'write', async (session) => {
    const outcome = await change(session, async () => {
      const data = await reading(session, session.service.planImport(wanted));
      return { type: 'pawl.resource.apply', data };
    });
    const written = outcome.result === 'done' && (await session.service.manifest(stack, name));
    if (!written) return report(session, outcome);
    printManifest(session, outcome, name, written);
    return 0;
  });
}

function printManifest({ terminal }: Session, outcome: Outcome, name: string, written: WrittenManifest): void {
  const { manifest, is_whole: isWhole } = written;
  const { kind, id } = outcome.status.resources[name] ?? {};
  terminal.say(
    success(`${kind} ${id} is now ${name} of `, bold(outcome.stack)),
    dim(isWhole ? "This is the stack's manifest." : "Add this to the stack's manifest, or its next apply deletes it."),
    '',
  );
  if (terminal.json) terminal.document({ ...documentOf(outcome), manifest });
  else terminal.verbatim(toYaml(manifest));
}
