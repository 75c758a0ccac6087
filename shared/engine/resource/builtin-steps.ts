// A built-in resource is only its record. So a step takes no lease, and its compare-and-set is the change itself: what
// a step that loses has generated is never seen.

import type { JsonObject } from '../../base/index.ts';
import type { Builtin, Managed } from '../../sdk/index.ts';
import { hiddenIn, hiding } from '../model/hidden.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import type { Instance, Made } from '../model/records.ts';
import type { Update } from './converge.ts';
import { idIn, needKey } from './generated.ts';
import { concealBuiltin } from './outputs.ts';
import { type Prepared, plainFields } from './spec.ts';
import type { Step } from './step.ts';
import { drop } from './teardown.ts';
import { countChange } from './triggers.ts';

export async function createBuiltin(step: Step, kind: Managed, made: Made, spec: Prepared): Promise<Outcome> {
  const values = (await kind.generate?.(step.context(made), spec.values)) ?? {};
  await needKey(step, kind, values);
  const outputs = concealBuiltin(kind, values, spec);
  const delay = kind.builtin?.delay?.('create', spec.values);
  const until = delay ? step.now + delay : undefined;
  step.record.current = { ...made, id: idIn(outputs), source: 'created', outputs, until };
  return proceed('generated');
}

export function updateBuiltin(step: Step, kind: Managed, current: Instance, { changes, spec }: Update): Outcome {
  const changed = Object.fromEntries(changes.map(({ field }) => [field, spec.values[field]]));
  const values = kind.builtin?.update?.({ ...step.lastSent(current), ...changed }, plainFields(current.outputs)) ?? {};
  for (const { field } of changes) current.applied[field] = spec.stored[field];
  const { $hidden: _, ...kept } = current.outputs;
  const stillHidden = hiddenIn(current.outputs).filter((name) => !(name in values));
  current.outputs = concealBuiltin(kind, hiding({ ...kept, ...values }, stillHidden), spec);
  current.id = idIn(current.outputs);
  // If the change has made it due for renewal, that is for the next request.
  current.revision = step.record.desired.revision;
  if (current.reached === 'converged') countChange(step.record);
  return proceed(`changed ${Object.keys(changed).join(', ')}`);
}

export async function deleteBuiltin(step: Step, builtin: Builtin<JsonObject>, instance: Instance): Promise<Outcome> {
  const delay = builtin.delay?.('delete', step.lastSent(instance));
  if (!delay) return drop(step, instance, 'deleted');
  instance.deleteSent = true;
  instance.until = step.now + delay;
  return proceed();
}
