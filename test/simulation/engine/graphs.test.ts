// Stacks whose resources come and go, are replaced, and change what they need, all in one apply.

import { expect, it } from 'vitest';
import { spreadCreateFirst } from '../../../shared/config/terraform/compile/lifecycle.ts';
import { deletionsIn } from '../../../shared/engine/plan/plan.ts';
import { IMAGE } from '../chaos/fragments.ts';
import { Scheduler } from '../chaos/scheduler.ts';
import { allowing, compiled, computed, disk, ref, startKeyed } from './compiled.ts';

const NAMES = ['a', 'b', 'c', 'd', 'e'];

/** A description changes in place, and a source or an image does not. */
function draw({ pick, chance, random }: Scheduler) {
  const ranked = NAMES.filter(() => chance(0.85)).map((name) => ({ name, rank: random() }));
  const names = (chance(0.5) ? ranked : ranked.sort((a, b) => a.rank - b.rank)).map(({ name }) => name);
  const resources = names.map((name, at) => {
    const earlier = () => (at > 0 && chance(0.6) ? pick(...names.slice(0, at)) : undefined);
    const [inPlace, fixed, trigger] = [earlier(), chance(0.4) && earlier(), chance(0.3) && earlier()];
    const spec = {
      description: inPlace ? pick(ref(inPlace), computed('upper($0)', `${inPlace}.id`)) : 'none',
      ...(fixed ? { source_vol_id: ref(fixed) } : chance(0.4) && { image_id: IMAGE }),
    };
    const dependencies = [inPlace, trigger].filter(Boolean);
    const replaceTriggers = trigger ? [{ resource: trigger }] : undefined;
    return disk(name, spec, { dependencies, replaceTriggers, createFirst: chance(0.2) || undefined });
  });
  spreadCreateFirst(resources);
  return resources;
}

const idsIn = ({ resources }) =>
  Object.fromEntries(NAMES.flatMap((name) => (resources[name]?.id ? [[name, resources[name].id]] : [])));

// The last two close a circle of waits.
it.each([0, 1, 2, 3, 25, 27])('each apply ends, and does as its plan said (seed %i)', async (seed) => {
  const dice = new Scheduler(seed);
  const { pawl, volumes } = startKeyed();
  let ids = {};
  for (let apply = 0; apply < 4; apply++) {
    // A round, or an apply that the next one overtakes.
    if (dice.chance(0.5)) {
      const all = draw(dice);
      const some = dice.chance(0.5) ? all.slice(0, dice.between(1, 3)) : all;
      const deferred = some === all ? undefined : NAMES.filter((name) => !some.some((it) => it.name === name));
      await pawl.submit('pawl.stack.apply', allowing(compiled(some, { deferred })));
      await (deferred ? pawl.settle('shop') : pawl.pass(dice.between(1, 3000)));
      const status = await pawl.apply(allowing(compiled(draw(dice))));
      expect(status.phase).toEqual('ready');
      ids = idsIn(status);
    }
    const data = allowing(compiled(draw(dice)));
    const planned = await pawl.plan(data);
    const agreed = deletionsIn(planned);
    const status = await pawl.apply({ ...data, may_delete: agreed });
    expect([planned.problems, status.phase]).toEqual([[], 'ready']);
    const [before, after] = [ids, idsIn(status)];
    expect(Object.keys(before).filter((name) => after[name] !== before[name])).toEqual(Object.keys(agreed).sort());
    expect(
      volumes()
        .map(({ id }) => id)
        .sort(),
    ).toEqual(Object.values(after).sort());
    expect((await pawl.plan(data)).changes).toEqual([]);
    ids = after;
  }
});
