import { type JsonObject, refuse } from '../../shared/base/index.ts';
import type { Flags } from '../command.ts';

function addresses(flags: Flags, name: string): string[] | undefined {
  return flags.has(name) ? [...new Set(flags.all(name))] : undefined;
}

function batchIn(flags: Flags): number | 'all' | undefined {
  const given = flags.get('batch');
  if (given === undefined || given === 'all') return given;
  if (!/^[1-9]\d{0,8}$/.test(given)) refuse('invalid', '--batch takes a whole number from 1 up, or "all"');
  return Number(given);
}

/** What the flags add to the data of a `pawl.stack.destroy`. */
export function destroyOptions(flags: Flags): JsonObject {
  return { target: addresses(flags, 'target') };
}

/** What the flags add to the data of a `pawl.stack.apply`. Consent to deletes is each command's own matter. */
export function applyOptions(flags: Flags): JsonObject {
  return {
    ...destroyOptions(flags),
    replace: addresses(flags, 'replace'),
    fresh: flags.has('fresh') || undefined,
    batch: batchIn(flags),
  };
}
