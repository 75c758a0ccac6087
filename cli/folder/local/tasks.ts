// Does what one resource waits for. The task gives a name, and the configuration gives every command and path.

import { ValidationError, valueAt } from '../../../shared/base/index.ts';
import type { LocalWork, Provisioner, ValueFor } from '../../../shared/config/terraform/compile/local-work.ts';
import { type LocalResult, type LocalTask, ServerError } from '../../../shared/service/index.ts';
import type { Session } from '../../session.ts';
import { dim } from '../../terminal/text.ts';
import { removeLocalFile, writeLocalFile } from './files.ts';
import { localExec } from './local-exec.ts';
import { hiding, type Run, reasonOf } from './run.ts';
import { asValue, type LocalValues, valueIn } from './values.ts';

interface Task extends LocalTask {
  values: LocalValues;
  /** False if another request has come, and nothing may run. */
  begin(): Promise<boolean>;
}

/** Undefined if the command was stopped or overtaken before anything ran. */
export async function carryOut(session: Session, work: LocalWork, task: Task): Promise<LocalResult | undefined> {
  if (task.activity === 'confirm') return {};
  return task.activity === 'create' ? create(session, work, task) : destroy(session, work, task);
}

async function create(session: Session, work: LocalWork, task: Task): Promise<LocalResult | undefined> {
  const { name, values } = task;
  const [file, provisioners] = [work.files.get(name), work.create.get(name)];
  // A round keeps what it leaves out, and a later one sees to that.
  if (!file && !provisioners) return { error: 'It is not in the configuration that this command has so far' };
  // A saved plan's request is carried on by a later command, which must not run a provisioner a second time.
  if (task.instance.create === 'running') return { error: 'A provisioner was cut off, and its outcome is unknown' };
  let outputs: LocalResult['outputs'];
  let hide = hiding([]);
  try {
    const spec = await values.settle(() => file?.(valueIn(values)));
    hide = hiding(spec ? [spec] : []);
    outputs = spec && (await writeLocalFile(work.folder, task, spec));
  } catch (error) {
    if (error instanceof ServerError) throw error;
    return { error: `The file cannot be written: ${hide(reasonOf(error))}` };
  }
  const self: ValueFor = (input) =>
    outputs && 'path' in input
      ? asValue({ value: valueAt(outputs, input.path) ?? null })
      : valueIn(values, task.instance)(input);
  const valueFor: ValueFor = (input) =>
    ('resource' in input && input.resource === name ? self : valueIn(values))(input);
  const result = await provision(session, work, task, provisioners ?? [], valueFor);
  return result && { ...result, outputs };
}

async function destroy(session: Session, work: LocalWork, task: Task): Promise<LocalResult | undefined> {
  const { name, block, instance, values, isConfirmed, isDeposed, isFile } = task;
  const found = work.destroy.get(block);
  const own = found?.kind === instance.kind ? found : undefined;
  const warnings: string[] = [];
  // As in Terraform, none runs for what is tainted, or was replaced by `create_before_destroy`.
  const isDue = !instance.create && !isDeposed;
  if (isDue && own && isConfirmed) {
    const provisioners = own.of(name, (field) => asValue(values.fieldOf(instance, field)));
    const result = await provision(session, work, task, provisioners, valueIn(values, instance));
    if (!result || result.error !== undefined) return result;
    warnings.push(...(result.warnings ?? []));
  } else if (isDue && (own || !isFile)) {
    const why = own ? 'no pawl command applied it as it is now' : 'they are skipped, or no longer in the configuration';
    warnings.push(`Its destroy-time provisioners did not run, as ${why}`);
  }
  const left = isFile && instance.create !== 'due' ? await removeLocalFile(work, values, task) : undefined;
  return { warnings: left ? [...warnings, left] : warnings };
}

/** The result is stored, so it holds no command and none of its output. */
async function provision(
  { terminal, signal, env }: Session,
  { folder }: LocalWork,
  { name, begin, values }: Task,
  provisioners: Provisioner[],
  valueFor: ValueFor,
): Promise<LocalResult | undefined> {
  const warnings: string[] = [];
  // Another request may come once the first has begun, and the others must still have their values.
  await values.settle(() => {
    for (const { evaluate } of provisioners.slice(1)) {
      try {
        evaluate(valueFor);
      } catch {
        // It is told in its turn, unless an earlier one writes the file that it lacks.
      }
    }
  });
  for (const [index, { type, at, continues, evaluate }] of provisioners.entries()) {
    const which = `The ${type} provisioner at ${at}`;
    let filled: ReturnType<typeof evaluate>;
    try {
      filled = await values.settle(() => evaluate(valueFor));
    } catch (error) {
      if (error instanceof ServerError) throw error;
      const place = error instanceof ValidationError && error.problems[0]?.at;
      return { warnings, error: `${which} cannot be evaluated: ${reasonOf(error)}${place ? ` (${place})` : ''}` };
    }
    if (index === 0 && (signal.aborted || !(await begin()))) return undefined;
    const { own, connection } = filled;
    const hide = hiding([own, connection]);
    const tell = (line: string): void => terminal.say([dim(`${name} (${type}): `), hide(line)]);
    const isSensitive = own.sensitive.length > 0;
    if (isSensitive) tell('Its output is not shown, as it has a sensitive value');
    const run: Run = { folder, env, signal, say: isSensitive ? () => {} : tell };
    try {
      signal.throwIfAborted();
      if (type === 'local-exec') await localExec(run, own.values);
      else await (await import('./remote.ts')).provisionRemotely(run, type, own.values, connection.values);
    } catch (error) {
      if (signal.aborted) return { warnings, error: `${which} was cut off, and its outcome is unknown` };
      const failure = `${which} failed: ${hide(reasonOf(error)).slice(0, 500)}`;
      if (!continues) return { warnings, error: failure };
      warnings.push(failure);
    }
  }
  return { warnings };
}
