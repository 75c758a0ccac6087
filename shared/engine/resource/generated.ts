// Values that Pawl makes for a resource. Each is stored before anything uses it, so none is ever made twice.

import { equal, type JsonObject, ProviderError, ValidationError } from '../../base/index.ts';
import type { Managed } from '../../sdk/index.ts';
import type { DesiredState, Instance, Made } from '../model/records.ts';
import { leavesOf } from './conceal.ts';
import { concealBuiltin } from './outputs.ts';
import { type Prepared, plainFields } from './spec.ts';
import type { Step } from './step.ts';

/** The first sensitive value of a store may be one that a step makes. */
export async function needKey({ runtime }: Step, kind: Managed, values: JsonObject): Promise<void> {
  if (!kind.sensitiveOutputs?.some((name) => name in values)) return;
  await runtime.makeKey?.().catch((error: unknown) => {
    throw error instanceof ValidationError ? new ProviderError('secret_missing', error.message) : error;
  });
}

/** What to store with a pending create. A create that is sent again has the same values, whichever of them lands. */
export async function generateFor(
  step: Step,
  kind: Managed,
  made: Made,
  spec: Prepared,
): Promise<JsonObject | undefined> {
  const { record } = step;
  const earlier = record.pendingCreates.findLast(
    ({ generation, applied }) => generation === record.generation && equal(applied, made.applied),
  );
  if (earlier?.generated) return earlier.generated;
  const values = (await kind.generate?.(step.context(made), spec.values)) ?? {};
  return Object.keys(values).length === 0 ? undefined : toStore(step, kind, values);
}

/** The outputs that the cloud has yet to issue. */
export function notYetIssued(kind: Managed, { generated = {} }: Made, spec: JsonObject): string[] {
  return (kind.issued?.names(spec) ?? []).filter((name) => !(name in generated));
}

/** For an instance that is ready. What is issued is stored by the same write that lets dependents use it. */
export async function requestIssued(step: Step, kind: Managed, instance: Instance, spec: Prepared): Promise<void> {
  if (!kind.issued || notYetIssued(kind, instance, spec.values).length === 0) return;
  const values = await kind.issued.request(step.context(instance), instance.id);
  instance.generated = { ...instance.generated, ...(await toStore(step, kind, values)) };
}

async function toStore(step: Step, kind: Managed, values: JsonObject): Promise<JsonObject> {
  await needKey(step, kind, values);
  const sensitive = kind.sensitiveOutputs ?? [];
  step.concealed.push({ secrets: [], sensitive: sensitive.flatMap((name) => leavesOf(values[name])) });
  return Object.fromEntries(
    Object.entries(values).map(([name, value = null]) => [name, step.keyring.seal(value, sensitive.includes(name))]),
  );
}

/** A built-in resource goes by its output `id`, where that may be shown. */
export function idIn({ id }: JsonObject): string {
  return typeof id === 'string' ? id : 'none';
}

/** What an instance gets from its import, besides what the cloud shows. */
export async function imported(
  kind: Managed,
  { import: id = '', generated }: DesiredState,
  spec: Prepared,
): Promise<Partial<Pick<Instance, 'id' | 'outputs' | 'generated'>>> {
  if (!kind.builtin) return generated ? { generated } : {};
  const { fromId, secretId } = kind.builtin;
  const known = secretId ? spec.keyring.open(generated?.[secretId]) : id;
  const parse = async (): Promise<JsonObject | undefined> =>
    typeof known === 'string' ? fromId?.(known, plainFields(spec.values)) : undefined;
  const given = generated?.id === undefined ? await parse() : generated;
  if (!given) throw new ProviderError('unsupported', `${kind.name} cannot be imported by an id`);
  const outputs = concealBuiltin(kind, given, spec);
  return { id: idIn(outputs), outputs };
}
