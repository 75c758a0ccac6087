// What summing up makes of a stack's outputs, conditions and checks.

import { type Diagnostic, isAboutResource, isOutput, type ProviderError, partsOf } from '../../base/index.ts';
import type { Runtime } from '../model/ports.ts';
import { isTroubled, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Condition } from '../model/request.ts';
import { failureOf, type Role } from '../resource/conditions.ts';
import { sourcesFor } from '../resource/evaluate.ts';
import { desiredOutputsOf } from './declared.ts';
import { evaluateOutputs } from './outputs.ts';

export interface Results {
  fields: Pick<StackRecord, 'outputs' | 'outputErrors' | 'errors' | 'warnings'>;
  /** A worker with the key, or with a secret, would have got further. */
  lacksSettings: boolean;
}

/** They are stored, and sent in an event. */
const MOST_TOLD = 20;
const LONGEST_MESSAGE = 1000;

export async function resultsOf(runtime: Runtime, stack: StackRecord, records: ResourceRecord[]): Promise<Results> {
  const ready = new Map(
    records.filter(({ phase }) => phase === 'ready').map(({ desired, current }) => [desired.name, current?.outputs]),
  );
  const sources = sourcesFor(runtime, stack.stack, { logicalId: '', time: stack.wholeTime }, (name) => ready.get(name));
  const { outputs, failures, waiting } = await evaluateOutputs(sources, desiredOutputsOf(stack));
  const thrown: ProviderError[] = [...failures.values()];

  const failuresOf = async (conditions: Condition[], role: Role): Promise<Diagnostic[]> => {
    const found = conditions.map((condition) =>
      failureOf(sources, condition, role).catch((error: unknown): Diagnostic => {
        if (!isAboutResource(error)) throw error;
        thrown.push(error);
        const message = `The ${role}${condition.at ? ` at ${condition.at}` : ''} cannot be evaluated: ${error.message}`;
        return { ...error.problem, message: message.slice(0, LONGEST_MESSAGE) };
      }),
    );
    return (await Promise.all(found)).filter((it) => it !== undefined).slice(0, MOST_TOLD);
  };
  const isWhole = !stack.destroy && !records.some(isTroubled);
  // One whose resource a later request has deleted on purpose is no failure of that request.
  const isMeant = ({ holds }: Condition): boolean =>
    partsOf(holds).every((it) => !isOutput(it) || ready.has(it.resource));
  const errors = isWhole ? await failuresOf((stack.conditions ?? []).filter(isMeant), 'condition') : [];
  const warnings = isWhole ? await failuresOf(stack.checks ?? [], 'check') : [];

  const reasons = [
    ...[...failures].map(([name, { message }]) => [name, message.slice(name.length + 2, LONGEST_MESSAGE)]),
    ...[...waiting].map(([name, reference]) => [name, `${reference} has no value`]),
  ].slice(0, MOST_TOLD);
  return {
    fields: {
      outputs,
      outputErrors: reasons.length > 0 ? Object.fromEntries(reasons) : undefined,
      errors: errors.length > 0 ? errors : undefined,
      warnings: warnings.length > 0 ? warnings.map(({ message }) => message) : undefined,
    },
    lacksSettings: thrown.some(({ problem }) => problem.code === 'secret_missing'),
  };
}
