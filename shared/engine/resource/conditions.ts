import { type Diagnostic, isAboutResource, type Json, NOT_KNOWN, ProviderError, partsOf } from '../../base/index.ts';
import { masked } from '../model/hidden.ts';
import type { Condition } from '../model/request.ts';
import { evaluate, type Sources } from './evaluate.ts';

/** What a condition is to the user. */
export type Role = 'precondition' | 'postcondition' | 'condition' | 'check';

const LONGEST_MESSAGE = 1000;

/** Why the condition does not hold. In a plan, one that needs an unknown output or a secret passes. */
export async function failureOf(
  sources: Sources,
  { holds, message, at }: Condition,
  role: Role,
  isPlan = false,
): Promise<Diagnostic | undefined> {
  const which = at ? `${role} at ${at}` : role;
  const { template, reveal } = await evaluate(sources, { [which]: holds });
  const value = (isPlan ? sources.keyring.open(template) : reveal())[which];
  if (value === true || value === 'true' || partsOf(value).length > 0) return undefined;
  if (value !== false && value !== 'false') throw new ProviderError('invalid', `The ${which} is not true or false`);
  return { code: 'condition_failed', message: `The ${which} does not hold: ${await textOf(sources, message)}` };
}

async function textOf(sources: Sources, message: Json): Promise<string> {
  try {
    const shown = masked((await evaluate(sources, { error_message: message })).template.error_message ?? '');
    return typeof shown === 'object' ? NOT_KNOWN : String(shown).trim().slice(0, LONGEST_MESSAGE);
  } catch (error) {
    if (!isAboutResource(error)) throw error;
    return error.message;
  }
}

/** For a step. Throws for the first that does not hold. */
export async function checkConditions(
  sources: Sources,
  conditions: Condition[] | undefined,
  role: Role,
): Promise<void> {
  for (const condition of conditions ?? []) {
    const failure = await failureOf(sources, condition, role);
    if (failure) throw new ProviderError(failure.code, failure.message);
  }
}

/** A postcondition refers to its own resource by name. */
export function withOwn(sources: Sources, name: string, outputs: ReturnType<Sources['outputsOf']>): Sources {
  return { ...sources, outputsOf: (resource) => (resource === name ? outputs : sources.outputsOf(resource)) };
}
