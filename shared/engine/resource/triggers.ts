// `replaceTriggers`. Each record counts its changes, and each instance notes the counts that it was made with. So a
// change replaces it once, however often a step is repeated and whichever apply gets to it.

import { canonical, digest, holdsSealed, ProviderError } from '../../base/index.ts';
import type { DesiredState, Instance, ResourceRecord, Triggers } from '../model/records.ts';
import { isHidden, isKnown, outputAt, type Sources } from './evaluate.ts';
import type { Keyring } from './keyring.ts';

type Trigger = NonNullable<DesiredState['replaceTriggers']>[number];

export interface Fired {
  name: string;
  logicalId: string;
  /** The output is not known, and may turn out the same. */
  isUncertain: boolean;
}

function keyed({ replaceTriggers = [], dependencies }: DesiredState): (Trigger & { logicalId: string; key: string })[] {
  if (replaceTriggers.length === 0) return [];
  const logicalIds = new Map(dependencies.map(({ name, logicalId }) => [name, logicalId]));
  return replaceTriggers.map((trigger) => {
    const logicalId = logicalIds.get(trigger.resource);
    if (logicalId === undefined)
      throw new ProviderError('invalid', `${trigger.resource} is to trigger its replacement, and is no dependency`);
    return { ...trigger, logicalId, key: digest(logicalId, ...(trigger.path ?? [])).slice(0, 16) };
  });
}

/** How things stand with what the desired state's triggers name. */
export function triggersNow(
  sources: Sources,
  desired: DesiredState,
  changesOf: (logicalId: string) => number,
): Triggers | undefined {
  const { keyring } = sources;
  const entries = keyed(desired).map(({ resource, path = [], logicalId, key }) => {
    const changes = changesOf(logicalId);
    const part = { resource, path };
    if (path.length === 0 || !isKnown(sources, part) || isHidden(sources, part)) return [key, { changes }];
    const output = outputAt(sources, part) ?? null;
    return [key, { changes, value: keyring.seal(digest(canonical(keyring.open(output))), holdsSealed(output)) }];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** As in Terraform, an output counts only when Pawl has updated or replaced its resource, and a new trigger never. */
export function firedTriggers(
  keyring: Keyring,
  desired: DesiredState,
  instance: Instance,
  now: Triggers = {},
): Fired[] {
  return keyed(desired).flatMap(({ resource, path = [], logicalId, key }) => {
    const [then, today] = [instance.triggers?.[key], now[key]];
    if (!then || !today || today.changes <= then.changes) return [];
    if (today.value !== undefined && keyring.open(today.value) === keyring.open(then.value)) return [];
    return [
      { name: [resource, ...path].join('.'), logicalId, isUncertain: path.length > 0 && today.value === undefined },
    ];
  });
}

export function countChange(record: ResourceRecord): void {
  record.changes = (record.changes ?? 0) + 1;
}

/** A replacement whose successor comes first is counted once that is ready. */
export function hasPredecessor({ deposed }: ResourceRecord): boolean {
  return deposed.some(({ reached }) => reached === 'converged');
}
