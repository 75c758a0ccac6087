// What people do where a resource needs another and does not refer to it, so that neither a target nor a replacement follows.

import { receiptOf } from '../../../shared/engine/stack/receipts.ts';
import { stackStatus } from '../../../shared/engine/stack/status.ts';
import { MAIN } from './audit.ts';
import type { Story } from './run.ts';
import { neededBy } from './targets.ts';
import { MINUTE } from './weather.ts';

const HIDDEN_NEEDS = {
  road: 'ramp',
  roads: 'ramp',
  exposed: 'inlet',
  forward: 'inlet',
  lead: 'strait',
  guide: 'strait',
  delta: 'whole',
};

/** Whether targets have left the stack a part of a manifest, which need not work by itself. */
export function isPartial({ judge }: Story) {
  const whole = judge.accepted.get(MAIN)?.findLast(({ asked }) => !asked.data.name);
  const held = whole?.resources ?? {};
  return !!whole?.asked.data.target || Object.entries(HIDDEN_NEEDS).some(([user, used]) => held[user] && !held[used]);
}

/**
 * Three failures are right, and say what to do. A replacement is refused while something that stays uses the resource,
 * or blocked if that came after the plan. A volume that was made anew has no backup for an incremental one to build on.
 * And Cinder may have built one on a duplicate. People then remove what is in the way, and put it back.
 */
export async function followAdvice(story: Story) {
  const { judge, audit } = story;
  const status = await stackStatus(audit.observer, MAIN);
  if (!status) return;
  const last = [...judge.asked.values()].at(-1);
  const receipt = last && (await receiptOf(audit.observer, last));
  const errors = Object.values(status.resources).flatMap(({ error }) => error ?? []);
  const said = [...errors, ...(receipt?.accepted === false ? receipt.problems : [])].map(({ message }) => message);
  const held = judge.last(MAIN)?.resources ?? {};
  const warnings = Object.values(status.resources).flatMap((it) => it.warnings ?? []);
  const buildsOnDuplicate =
    warnings.some((it) => /^A duplicate.*used by incremental backup/.test(it)) ||
    Object.entries(status.resources).some(
      ([name, { error }]) => /_\d+$/.test(name) && error?.message.includes('used by incremental backup'),
    );
  const isInUse =
    status.phase === 'failed' &&
    judge.accepted.get(MAIN)?.some(({ asked }) => asked.data.replace) &&
    said.some((it) => /^It is still used by|cannot be replaced while it is used by/.test(it));
  const ports = Object.keys(held).filter((it) => held[it].kind === 'openstack.port');
  const removed = [
    ...(isInUse ? [...Object.keys(HIDDEN_NEEDS), ...ports] : []),
    ...(held.whole && said.some((it) => /no backup to build on/.test(it)) ? ['whole', 'delta'] : []),
    ...(buildsOnDuplicate && held.delta ? ['delta'] : []),
  ];
  if (removed.length === 0) return;
  const others = Object.entries(held).filter(([name]) => !neededBy(held, name).some((it) => removed.includes(it)));
  story.platform.count('followedAdvice');
  await story.ask('pawl.stack.apply', { stack: MAIN, resources: Object.fromEntries(others), allow_delete: true });
  // A duplicate goes when it is next looked for.
  if (buildsOnDuplicate) await story.rest(10 * MINUTE);
  await story.ask('pawl.stack.apply', { stack: MAIN, resources: held, allow_delete: true });
  return true;
}
