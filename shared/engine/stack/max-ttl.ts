// A token's `max_ttl`. It counts from the first request that was held to it, so no extension or apply starts it anew.

import { durationText, refuse } from '../../base/index.ts';
import type { StackRecord } from '../model/records.ts';
import type { Request } from '../model/request.ts';
import { expiryOf } from './expiry.ts';

/** When a stack's `max_ttl` began to count, and the latest expiry that it allows. */
export interface Life {
  began: number;
  until: number;
}

export function lifeOf(stack: StackRecord | undefined, maxTtlMs: number, now: number): Life {
  const known = stack?.phase === 'destroyed' ? undefined : stack;
  const began = known?.lifeBegan ?? now;
  // Somebody else may have given it longer.
  return { began, until: Math.max(began + maxTtlMs, (known && expiryOf(known)) ?? 0) };
}

/** Throws a `ValidationError` if the request itself asks for anything that would outlive its sender's `max_ttl`. */
export function checkMaxTtl({ restrictions, action }: Request): void {
  if (!restrictions?.maxTtlMs) return;
  const { maxTtlMs } = restrictions;
  const manifest = action.type === 'stack.apply' ? action.manifest : undefined;
  const resources = action.type === 'resource.apply' ? [action.resource] : (manifest?.resources ?? []);
  const forbid = (why: string): never =>
    refuse('forbidden', `This token's stacks must expire within ${durationText(maxTtlMs)}, ${why}`);
  if (manifest?.ttlMs && manifest.ttlMs > maxTtlMs) forbid(`and the ttl is ${durationText(manifest.ttlMs)}`);
  if (action.type === 'resource.forget' || manifest?.forget?.length) forbid('so it may not forget a resource');
  const kept = resources.find(({ protect, lookup }) => protect && !lookup);
  if (kept) forbid(`so it may not protect ${kept.name}`);
  const imported = manifest?.ttlMs ? undefined : resources.find((it) => it.import !== undefined);
  if (imported) forbid(`which would delete ${imported.name}. To import it all the same, apply a manifest with a ttl`);
}

/** What an apply is held to, if anything. Throws a `ValidationError` if the stack cannot be held to it. */
export function lifeFor(request: Request, stack: StackRecord | undefined, now: number): Life | undefined {
  const { restrictions, action } = request;
  checkMaxTtl(request);
  if (!restrictions?.maxTtlMs || (action.type !== 'stack.apply' && action.type !== 'resource.apply')) return undefined;
  const most = durationText(restrictions.maxTtlMs);
  const givesTtl = action.type === 'stack.apply' && !action.targets && action.manifest.ttlMs;
  // An expiry that nobody has written must not end a stack that was meant to stay.
  if (stack && !stack.destroy && !expiryOf(stack) && !givesTtl) {
    const wayOut = 'Apply the whole stack with a ttl, or use another token';
    refuse('forbidden', `Stack ${stack.stack} never expires, and this token's stacks must within ${most}. ${wayOut}`);
  }
  const life = lifeOf(stack, restrictions.maxTtlMs, now);
  if (life.until <= now)
    refuse('forbidden', `Stack ${stack?.stack} has had the ${most} that this token allows. Destroy it first`);
  return life;
}

/** The record of an accepted request, with its expiry held to `life`. */
export function withinLife(
  record: StackRecord,
  previous: StackRecord | undefined,
  life: Life | undefined,
): StackRecord {
  const asked = expiryOf(record);
  if (!life) {
    const isOver = previous?.phase === 'destroyed' || (!record.destroy && !asked);
    return isOver ? { ...record, lifeBegan: undefined } : record;
  }
  const held = asked && asked <= life.until ? {} : { expiresAt: life.until, ttlMs: life.until - record.updatedAt };
  return { ...record, ...held, lifeBegan: life.began };
}
