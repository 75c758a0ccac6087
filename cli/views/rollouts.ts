import type { Plan, PlannedChange } from '../../shared/service/index.ts';
import { bold, dim, type Line, red, yellow } from '../terminal/text.ts';

const MOST_NAMED = 8;

/** What an update does to whatever runs on the resource. */
export function disruptionLines({ disruption }: PlannedChange): Line[] {
  if (disruption === 'rebuild') return [red('      is rebuilt, and loses its root disk')];
  return disruption ? [yellow('      is stopped or restarted')] : [];
}

/** For each block of which several instances go down: how many at a time, and in what order. */
export function rolloutLines({ rollouts = [] }: Plan): Line[] {
  const lines = rollouts.map(({ block, batch, order }): Line => {
    const pace = batch >= order.length ? red('all at once') : `${batch === 1 ? 'one' : batch} at a time`;
    const more = order.length > MOST_NAMED ? ` and ${order.length - MOST_NAMED} more` : '';
    // A long address is said once.
    const names = order
      .slice(0, MOST_NAMED)
      .map((name) => (block.includes('.') && name.startsWith(`${block}[`) ? name.slice(block.length) : name));
    return ['  ', bold(block), ', ', pace, ': ', names.join(', '), dim(more)];
  });
  return lines.length > 0 ? [bold('These go down, in this order'), ...lines, ''] : [];
}
