// A job may keep resources for an instance, as a schedule keeps a volume's snapshots. Their records are in a nested
// stack, which has no revisions and no record of its own: the job writes each desired state, and the steps do the rest.

import { digest } from '../../base/index.ts';

/** It goes by the cloud's id, which outlasts a rename and a lost store. No user can give a stack such a name. */
export function nestedStackOf(stack: string, id: string): string {
  return `${stack}~${digest(id).slice(0, 8)}`;
}

export function isNested(stack: string): boolean {
  return stack.indexOf('~') > 0;
}

/** The stack that a nested one belongs to, or else the stack itself. */
export function outerStackOf(stack: string): string {
  return isNested(stack) ? stack.slice(0, stack.indexOf('~')) : stack;
}
