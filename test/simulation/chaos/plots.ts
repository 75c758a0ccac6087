import type { Scheduler } from './scheduler.ts';

/** What befalls a run beside its weather, and in what share of the runs. */
export const PLOTS = {
  restore: 0.12,
  servers: 0.06,
  projects: 0.07,
  logins: 0.03,
  plain: 0.49,
  targets: 0.05,
  snapshots: 0.03,
  compiled: 0.15,
};

export type Plot = keyof typeof PLOTS;

export function drawPlot({ random }: Scheduler) {
  let left = random();
  for (const [plot, share] of Object.entries(PLOTS)) {
    left -= share;
    if (left < 0) return plot as Plot;
  }
  return 'plain';
}
