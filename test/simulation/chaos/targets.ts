// Requests with `target` and `replace`, and what they should leave, by the test's own reckoning.

import type { Asked, Resources } from './judge.ts';
import type { Story } from './run.ts';

const blockOf = (address: string) => address.replace(/\[.*/, '');

/** The block, and all that it needs. */
export function neededBy(resources: Resources, name: string): string[] {
  const referred = [...JSON.stringify(resources[name] ?? '').matchAll(/\$\{(\w+)/g)].map(([, it]) => it);
  const direct = [...referred, ...(resources[name]?.depends_on ?? []).map(blockOf)].filter((it) => resources[it]);
  return [name, ...direct.flatMap((it) => neededBy(resources, it))];
}

export function afterTargets(resources: Resources, { type, data: { target = [], resources: given = {} } }: Asked) {
  if (type === 'pawl.stack.destroy') {
    const stays = ([name]) => !neededBy(resources, name).some((it) => target.includes(it));
    return Object.fromEntries(Object.entries(resources).filter(stays));
  }
  const applied = target.flatMap((it) => neededBy(given, it)).map((name) => [name, given[name]]);
  return { ...resources, ...Object.fromEntries(applied) };
}

/** Whether the request asks to replace the block, or something that it needs. */
export function asksToReplace({ data }: Asked, resources: Resources, name: string) {
  return data.replace?.some((it) => neededBy(resources, name).includes(blockOf(it))) ?? false;
}

export function sendPartial(story: Story, stack: string) {
  const { pick, chance } = story.scheduler;
  const accepted = story.judge.accepted.get(stack) ?? [];
  const held = accepted.at(-1)?.resources ?? {};
  // The reckoning holds only for the stack as it is now.
  const if_revision = accepted.length;
  if (Object.keys(held).length > 0 && chance(0.25)) {
    story.platform.count('targetedDestroy');
    return story.send('pawl.stack.destroy', { stack, target: [pick(...Object.keys(held))], if_revision });
  }
  const manifest = chance(0.5) ? story.manifest() : { stack, resources: held, allow_delete: true };
  const { resources } = manifest;
  const name = pick(...Object.keys(resources).filter((it) => resources[it].spec));
  if (!name) return undefined;
  // A block that shrinks would bring in its dependents.
  const isAsLarge = (it: string) => !held[it] || held[it].count === resources[it].count;
  const target = chance(0.6) && neededBy(resources, name).every(isAsLarge) ? [name] : undefined;
  const replace = !target || chance(0.5) ? [resources[name].count ? `${name}[0]` : name] : undefined;
  if (target) story.platform.count('targetedApply');
  if (replace) story.platform.count('replaceAsked');
  return story.send('pawl.stack.apply', { ...manifest, target, replace, if_revision });
}
