import { didYouMean, HIDDEN, type Json, type JsonObject, refuse, SENSITIVE } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Invocation } from '../command.ts';
import { stackMeant } from '../configuration.ts';
import { existingStack, withSession } from '../session.ts';
import { escapeHidden } from '../terminal/text.ts';
import { outputLines } from '../views/status.ts';

export async function run(invocation: Invocation): Promise<number> {
  const { flags, terminal } = invocation;
  const { stack, name } = await subjectOf(invocation);
  if (flags.has('raw') && name === undefined) refuse('invalid', '--raw needs the name of one output');
  const masked = await withSession(invocation, 'read', async (session) => {
    const { outputs: shown, missing_outputs = [], output_errors = {} } = await existingStack(session, stack);
    if (name !== undefined && missing_outputs.includes(name)) {
      const why = Object.hasOwn(output_errors, name) ? `: ${output_errors[name]}` : '';
      refuse('not_found', `The output ${quote(name)} of stack ${stack} has no value${why}`);
    }
    return shown;
  });
  // Only a sensitive output takes the key, and a write to the audit log.
  const isSealed = name !== undefined && JSON.stringify(masked[name] ?? '').includes(SENSITIVE);
  const opened =
    isSealed && (await withSession(invocation, 'write', ({ service }) => service.outputs(stack, { reveal: true })));
  const outputs = opened || masked;
  if (name === undefined) {
    terminal.result(described(outputs), () => outputLines(outputs).slice(2));
    return 0;
  }
  const value = Object.hasOwn(outputs, name) ? outputs[name] : undefined;
  if (value === undefined)
    refuse('not_found', `Stack ${stack} has no output ${quote(name)}${didYouMean(name, Object.keys(outputs))}`);
  if (value === HIDDEN)
    refuse('not_found', `The output ${quote(name)} is made from a secret, so Pawl does not store it`);
  if (flags.has('raw')) terminal.raw(rawText(name, value));
  else terminal.verbatim(`${escapeHidden(JSON.stringify(value, null, 2))}\n`);
  return 0;
}

/** In Terraform's form, which scripts read. They would take a stand-in for the value, so a sensitive one has none. */
function described(outputs: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(outputs).map(([name, value]): [string, Json] => [
      name,
      value === SENSITIVE || value === HIDDEN ? { sensitive: true } : { sensitive: false, value },
    ]),
  );
}

/** One operand alone is an output of the folder's stack, as in Terraform, unless it can only be a stack. */
async function subjectOf(invocation: Invocation): Promise<{ stack: string; name?: string }> {
  const [first, second] = invocation.operands;
  if (first === undefined || second !== undefined) return { stack: await stackMeant(invocation, first), name: second };
  const isStack = await withSession(invocation, 'read', ({ service }) => service.stack(first));
  const own = await stackMeant(invocation, undefined).catch((error: unknown) => {
    if (['file', 'stack', 'workspace'].some((flag) => invocation.flags.has(flag))) throw error;
  });
  if (!own) return { stack: first };
  const outputs = isStack && (await withSession(invocation, 'read', ({ service }) => service.outputs(own)));
  return isStack && !Object.hasOwn(outputs ?? {}, first) ? { stack: first } : { stack: own, name: first };
}

function rawText(name: string, value: Json): string {
  if (typeof value !== 'object') return String(value);
  return refuse('invalid', `--raw prints a text, a number or a boolean, and ${quote(name)} is none. Use --json`);
}
