import type { JsonObject } from '../shared/base/index.ts';

/** The log lines that a deployment alerts on, each by the name of its metric on AWS. */
const ALERTS: Record<string, (fields: JsonObject) => boolean> = {
  DeadLetters: ({ letter }) => letter !== undefined,
  CleanupOnHold: ({ hold }) => hold !== undefined,
  StuckResources: ({ phase }) => phase === 'stuck',
  OverdueExpiries: ({ overdue_expiry: stack }) => stack !== undefined,
  OverdueSnapshots: ({ overdue_snapshot: resource }) => resource !== undefined,
  WrongSettings: ({ wrong_settings: isWrong }) => isWrong !== undefined,
};

export function alertsFor(fields: JsonObject = {}): string[] {
  return Object.entries(ALERTS).flatMap(([name, matches]) => (matches(fields) ? name : []));
}
