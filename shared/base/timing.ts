import { cachePer } from './cache.ts';
import { ProviderError } from './errors.ts';
import type { Host } from './host.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** As a manifest would have it, in the largest unit that leaves a whole number. */
export function durationText(ms: number): string {
  const units = Object.entries({ d: DAY, h: HOUR, m: MINUTE });
  const [unit, size] = units.find(([, size]) => ms % size === 0) ?? ['s', SECOND];
  return `${ms / size}${unit}`;
}

interface Timing {
  /** A client gives up on a call after this long. */
  callMs: number;
  /** Outlasts a call, with room for the store write before it and for clocks that differ. */
  leaseMs: number;
  /** How long after an unknown outcome a request may still land. Absence counts only after it. */
  settleMs: number;
  /** Polls fall on multiples of this, so that those due together can share a call. */
  pollMs: number;
  /** How late a message may be before its record is woken without it. */
  graceMs: number;
}

/** Read once for each host, as a step asks many times and the process's environment is slow to read. */
export const timingOf = cachePer(({ env }: Pick<Host, 'env'>): Timing => {
  const seconds = (name: string, fallback: number): number => {
    const value = env[name] ? Number(env[name]) : fallback;
    if (value > 0 && value <= 3600) return value * SECOND;
    throw new ProviderError(
      'invalid',
      `${name} must be a number of seconds above 0 and up to 3600, not "${env[name]}"`,
    );
  };
  const callMs = seconds('PAWL_CALL_SECONDS', 30);
  return {
    callMs,
    leaseMs: callMs * 1.5,
    settleMs: seconds('PAWL_SETTLE_SECONDS', 30),
    pollMs: seconds('PAWL_POLL_SECONDS', 0.4),
    graceMs: seconds('PAWL_GRACE_SECONDS', 20),
  };
});
