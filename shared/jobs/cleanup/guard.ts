import { ProviderError } from '../../base/index.ts';
import { type DeleteAdmission, type Instance, managedKind, type Step } from '../../engine/index.ts';
import type { Reference } from '../../sdk/index.ts';
import { belongsToCluster } from './clusters.ts';
import { holdOf, trustOf } from './hold.ts';
import { exemption, fits, isOldEnough } from './match.ts';
import { partToKeep } from './parts.ts';
import { type Order, orders, runs, snapshotStack, watches, watchKey } from './records.ts';
import { belongsToStack, isKnown, referencesSince, surveyed, UNOPENED } from './references.ts';
import { rulesOf } from './rules.ts';

const withdrawn = (why: string): ProviderError =>
  new ProviderError('delete_not_allowed', `The sweep left it alone: ${why}`);

/** A delete that a sweep ordered goes on only while the order holds. Any other is admitted. */
export const sweepAdmission: DeleteAdmission = {
  async beforeTeardown(step, instance) {
    if (step.record.desired.order && !instance.deleteSent) await standingOrder(step);
  },
  async beforeDelete(step, instance, alongside) {
    if (step.record.desired.order) await recheck(step, instance, alongside);
  },
};

/** The sweep's order for this step's delete. Throws once it has lapsed. */
async function standingOrder({ runtime, record, now }: Step): Promise<Order> {
  const order = (await orders(runtime).get(record.desired.order ?? ''))?.value;
  if (!order || now >= order.until) throw withdrawn('its order has lapsed');
  return order;
}

/** The last thing before each try of a sweep's delete: by a fresh read, the rule must still pick this resource. */
async function recheck(step: Step, instance: Instance, alongside: Reference[]): Promise<void> {
  const { runtime, installation, record } = step;
  const { run: id, policy, key, place, snapshot } = await standingOrder(step);
  const run = (await runs(runtime).get(id))?.value;
  const rule = run && rulesOf(run.rules).find(({ name }) => name === policy);
  if (!run || !rule) throw withdrawn('its report is gone');
  const trust = await trustOf(runtime);
  if (holdOf(trust) || trust.resumedAt !== run.resumedAt || trust.wokeAt !== run.wokeAt)
    throw withdrawn('cleanup was put on hold');
  const known = [await surveyed(runtime, run), await referencesSince(runtime, run.startedAt)];
  const watch = (await watches(runtime).get(key))?.value;

  const kind = managedKind(runtime, record.desired.kind);
  const observed = await step.read(instance, true);
  if (!observed || observed.state === 'deleting')
    throw new ProviderError('busy', 'It is on its way out', { handling: 'retry' });
  if (watchKey(kind.name, place, observed) !== key) throw withdrawn('it is not the resource that was found');
  const touched = kind.touched?.(observed);
  if (snapshot && touched !== undefined && snapshot !== snapshotStack(key, touched))
    throw withdrawn('it may have changed since its snapshot');
  if (rule.match.unattached_for && touched !== (watch?.touched ?? touched)) throw withdrawn('it may have been used');
  const isOrphan = rule.kind === undefined;
  if (observed.mark?.installation !== (isOrphan ? installation : undefined)) throw withdrawn('its mark has changed');
  if (!fits(rule, kind, observed) || !isOldEnough(rule, observed, watch, step.now))
    throw withdrawn('it no longer matches');
  const exempt = exemption(rule, observed, watch);
  if (exempt) throw withdrawn(`it is ${exempt}`);
  for (const references of known) {
    const isAwaited = observed.mark !== undefined && isKnown(references, 'awaits', observed.mark.token);
    if (isAwaited || belongsToStack(references, kind, observed)) throw withdrawn('it is part of a stack');
    if (belongsToCluster(references, kind, observed)) throw withdrawn('it is part of a cluster');
    if (isKnown(references, 'names', UNOPENED))
      throw withdrawn("a stack's sensitive value may name it, and the sweep lacks the PAWL_KEY that sealed that");
  }
  const whole = { runtime, installation, place, rule, kind, observed, known, now: step.now };
  const part = await partToKeep(whole, alongside);
  if (part) throw withdrawn(`${part.id} would go with it, and is ${part.why}`);
}
