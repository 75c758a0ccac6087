import * as z from 'zod';
import { type Host, type JsonObject, refuse } from '../base/index.ts';
import { type Action, address, type Runtime } from '../engine/index.ts';
import { isAdHoc } from '../sdk/index.ts';
import { isLimited, requireWriting, type Scope } from './caller.ts';
import { RESTRICTIONS_ATTRIBUTE, SCOPE_ATTRIBUTE } from './events/envelope.ts';
import { restrictionsOf, restrictionsSchema } from './restrictions.ts';
import { checkAction, desiredIn } from './scope/action.ts';
import { type Limits, limitsSchema } from './scope/limits.ts';

export const scopeSchema = limitsSchema.partial({ clouds: true, secrets: true, shared: true }).extend({
  readOnly: z.boolean(),
  approver: z.boolean().optional(),
  ...restrictionsSchema.omit({ sender: true }).shape,
});

/** The default cloud is written in, as the worker that takes a step may have another. */
export function limitsOf(scope: Scope, { OS_CLOUD }: Host['env']): Limits | undefined {
  const { prefix, byId, clouds = [], secrets = [], shared = [] } = scope;
  return isLimited(scope)
    ? { prefix, byId, clouds: OS_CLOUD ? [...clouds, OS_CLOUD] : clouds, secrets, shared }
    : undefined;
}

/** The event with its sender's limits, for intake and every step to hold it to. */
export function withScope<T extends JsonObject>(event: T, scope: Scope, env: Host['env'], sender?: string): T {
  const limits = limitsOf(scope, env);
  const restrictions = restrictionsOf(scope, sender);
  return {
    ...event,
    ...(limits && { [SCOPE_ATTRIBUTE]: JSON.stringify(limits) }),
    ...(restrictions && { [RESTRICTIONS_ATTRIBUTE]: JSON.stringify(restrictions) }),
  };
}

export function covers({ prefix }: Scope, stack: string): boolean {
  return stack.startsWith(prefix);
}

export function requireStack(scope: Scope, stack: string): void {
  if (!covers(scope, stack))
    refuse('forbidden', `This token is only for stacks whose names start with "${scope.prefix}"`);
}

export function requireById({ byId }: Scope, what: string): void {
  if (!byId) refuse('forbidden', `${what} acts by cloud id, and this token does not have "by_id: true"`);
}

/** For what is about every stack, or reads whatever a cloud has. */
export function requireUnlimited(scope: Scope, what: string): void {
  requireById(scope, what);
  if (isLimited(scope)) refuse('forbidden', `${what} is about every stack and cloud, and this token is limited`);
}

export function stackNamedBy(action: Action): string | undefined {
  const target = 'target' in action ? action.target : 'manifest' in action ? action.manifest : action;
  return 'stack' in target ? target.stack : undefined;
}

/** Throws a `ValidationError` unless the scope allows the action. */
export async function permit(runtime: Runtime, scope: Scope, action: Action): Promise<void> {
  requireWriting(scope);
  const limits = limitsOf(scope, runtime.env);
  if (limits) checkAction(limits, runtime.env, action);
  if (action.type === 'sweep') return requireUnlimited(scope, 'A sweep');
  if (action.type === 'check')
    return action.stack ? requireStack(scope, action.stack) : requireById(scope, 'This check');
  const imported = desiredIn(action).find((resource) => resource.import !== undefined);
  if (imported) requireById(scope, `The import of ${imported.name}`);

  const stack = stackNamedBy(action);
  if (stack !== undefined) return requireStack(scope, stack);
  requireById(scope, 'This event');
  // An id may lead into a stack.
  const owner = scope.prefix ? (await address(runtime, action)).stack : undefined;
  if (owner && !isAdHoc(owner)) requireStack(scope, owner);
}
