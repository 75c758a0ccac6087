import type { Observed } from '../../sdk/index.ts';
import type { Outcome } from '../model/outcome.ts';
import type { Instance } from '../model/records.ts';
import type { Step } from './step.ts';

/** How a job that keeps a nested stack takes part in the steps of the resource that it keeps it for. */
export interface Nesting {
  /** Before each step. It sets `hasNested`, without which the others are not called. */
  beforeStep(step: Step): Promise<void>;
  /** When nothing else is in the way of an instance's delete. Undefined once what goes with it has gone. */
  beforeDelete(step: Step, instance: Instance, observed: Observed): Promise<Outcome | undefined>;
  /** When a record that is leaving its stack has no instance left. It clears `hasNested` once it is done. */
  afterLast(step: Step): Promise<Outcome>;
}
