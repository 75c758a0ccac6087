import { refuse, ValidationError } from '../../shared/base/index.ts';
import { readState, STATE_BYTES } from '../../shared/config/terraform/state/read.ts';
import { type StateImport, withTerms } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { readInput } from '../files.ts';
import { placeOf } from '../operands.ts';
import { type Session, withSession } from '../session.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { bold, columns, dim, type Line, success, warning, yellow } from '../terminal/text.ts';
import { toYaml } from '../views/manifest.ts';
import { counted } from '../views/words.ts';
import { change, type Outcome } from './change.ts';
import { documentOf, report } from './report.ts';
import { reading } from './review.ts';

const type = 'pawl.stack.apply';

/** `pawl import STACK --terraform-state FILE`. */
export async function importState(invocation: Invocation, file: string): Promise<number> {
  const entries = await readInput(invocation, file, readState, STATE_BYTES);
  if (entries.length === 0) refuse('invalid', 'The state has no resources. Is it that of the right workspace?');
  return withSession(invocation, 'write', async (session) => {
    const [stack = ''] = session.operands;
    const wanted = { stack, entries, ...placeOf(session.flags) };
    let takeover: StateImport | undefined;
    const outcome = await change(session, async () => {
      takeover = await reading(session, session.service.planStateImport(wanted));
      const { manifest, terms, left_out: leftOut } = takeover;
      return manifest ? withTerms({ type, data: manifest }, terms) : refuseAll(session, leftOut);
    });
    if (outcome.result !== 'done' || !takeover) return report(session, outcome);
    printTakeover(session.terminal, outcome, takeover);
    return 0;
  });
}

function refuseAll({ terminal }: Session, leftOut: StateImport['left_out']): never {
  const error = { code: 'not_found', message: 'Nothing in the state can be imported' } as const;
  terminal.say(...leftOutLines(leftOut));
  terminal.document({ error, problems: [error], left_out: leftOut });
  throw new ValidationError([error]);
}

export function leftOutLines(leftOut: StateImport['left_out']): Line[] {
  if (leftOut.length === 0) return [];
  return [yellow('Left out'), ...leftOut.map(({ address, reason }): Line => ['  ', bold(address), `: ${reason}`]), ''];
}

/** The manifest alone goes to standard output. */
function printTakeover(terminal: Terminal, outcome: Outcome, takeover: StateImport): void {
  const { manifest = {}, imported, left_out: leftOut } = takeover;
  const secrets = imported.filter(({ withheld }) => withheld.length > 0);
  const secretLines = columns(secrets.map(({ name, withheld }) => [name, withheld.join(', ')]));
  terminal.say(
    '',
    ...leftOutLines(leftOut),
    ...(secrets.length > 0 ? [yellow('Not copied, as they may be secret'), ...secretLines, ''] : []),
    ...(manifest.ttl ? [warning(`The stack expires in ${manifest.ttl}, and these go with it`)] : []),
    success(bold(outcome.stack), ` now manages ${counted(imported.length, 'resource')} of the state`),
    dim('This is its manifest. Now take them out of the state with "terraform state rm", not "terraform destroy".'),
    '',
  );
  if (terminal.json) terminal.document({ ...documentOf(outcome), manifest, imported, left_out: leftOut });
  else terminal.verbatim(toYaml(manifest));
}
