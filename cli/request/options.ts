import type { JsonObject } from '../../shared/base/index.ts';
import type { Flags } from '../command.ts';

function addresses(flags: Flags, name: string): string[] | undefined {
  return flags.has(name) ? [...new Set(flags.all(name))] : undefined;
}

/** What the flags add to the data of a `pawl.stack.destroy`. */
export function destroyOptions(flags: Flags): JsonObject {
  return { target: addresses(flags, 'target') };
}

/** What the flags add to the data of a `pawl.stack.apply`. Consent to deletes is each command's own matter. */
export function applyOptions(flags: Flags): JsonObject {
  return { ...destroyOptions(flags), replace: addresses(flags, 'replace'), fresh: flags.has('fresh') || undefined };
}
