import { describe, expect, test } from 'vitest';
import { site } from '../../scenarios/google/machines.ts';
import { template } from '../../scenarios/google/stage.ts';
import { simulatedStage } from '../../scenarios/google/venues.ts';
import { expectPhase } from '../../scenarios/stage.ts';

import { begin, MINUTE, sent } from './calls.ts';

describe('groups', () => {
  test('a policy that Google overrides is read back and sent again, and the warning is shown', async () => {
    const stage = simulatedStage();
    await stage.apply(site());
    stage.simulator.fail('gce_group_policy', { times: 1 });
    const web = (await stage.apply(site({ tags: 'new' })))('web');
    const [first, second] = sent(stage, 'PATCH', '/instanceGroupManagers/').map(({ body }) => JSON.parse(body));
    expect(first).toMatchObject({ versions: [{}], updatePolicy: { type: 'PROACTIVE' } });
    expect(second).toMatchObject({ updatePolicy: { type: 'PROACTIVE' } });
    expect((await stage.resource('web')).warnings).toEqual([expect.stringContaining('FIELD_VALUE_OVERRIDEN')]);
    expect(await stage.cloud.templatesIn(web)).toEqual(['scene-base-g1', 'scene-base-g1']);
  });

  test('a new base name is patched in, and deletes nothing', async () => {
    const stage = simulatedStage();
    await stage.apply(site());
    const web = (await stage.apply(site({}, { update_strategy: 'ROLLING_UPDATE', base_instance_name: 'next' })))('web');
    expect(await stage.cloud.get(web)).toMatchObject({ baseInstanceName: 'next' });
    expect(sent(stage, 'DELETE', '/instanceGroupManagers/')).toEqual([]);
  });

  test('a policy that never holds fails the group', async () => {
    const stage = simulatedStage();
    await stage.apply(site());
    stage.simulator.fail('gce_group_policy');
    expect((await stage.attempt(site({ tags: 'new' }))).resources.web?.error?.code).toBe('not_converging');
  });

  test('a group is not ready while its status still speaks of the old version', async () => {
    const stage = simulatedStage({ delays: { gce_group_notice: MINUTE } });
    await stage.apply(site());
    const web = (await stage.apply(site({ tags: 'new' })))('web');
    expect(await stage.cloud.templatesIn(web)).toEqual(['scene-base-g1', 'scene-base-g1']);
  });

  test('a roll that cannot finish says why, keeps the old template, and can be rolled on', async () => {
    const stage = simulatedStage();
    const old = (await stage.apply(site()))('base');
    const mend = stage.simulator.fail('gce_group_step', { reason: 'The zone is out of e2-small.' });
    await begin(stage, site({ machine_type: 'e2-small' }));
    await stage.pawl.pass(MINUTE);
    expect(await stage.resource('web')).toMatchObject({
      phase: 'updating',
      warnings: ['The zone is out of e2-small.'],
    });
    expect(await stage.cloud.get(old)).toBeDefined();
    await begin(stage, site({ machine_type: 'e2-medium' }));
    await stage.pawl.until(() => sent(stage, 'PATCH', '/instanceGroupManagers/').length === 2);
    mend();
    expectPhase(await stage.pawl.settle(stage.stack), 'ready');
    expect([...stage.simulator.google.resources.keys()].filter((id) => id.includes('Templates'))).toEqual([
      `${old}-g2`,
    ]);
  });

  test('removing the rolling update stops later rolls', async () => {
    const stage = simulatedStage();
    await stage.apply(site());
    await stage.expectNoChanges(site({}, { update_policy: { type: 'PROACTIVE' } }));
    const web = (await stage.apply(site({}, {})))('web');
    expect((await stage.cloud.get(web)).updatePolicy.type).toBe('OPPORTUNISTIC');
  });
});

test('a template whose create lands after a later generation was made is still found, and deleted', async () => {
  const stage = simulatedStage();
  stage.simulator.inject({ method: 'POST', times: 1, landsAfterMs: 10 * MINUTE });
  await stage.apply({ base: template() });
  const id = (await stage.apply({ base: template({ tags: 'new' }) }))('base');
  const made: string[] = [];
  stage.simulator.onEffect(({ action, id }) => void (action === 'create' && made.push(id)));
  await stage.pawl.pass(30 * MINUTE);
  expect(made).toEqual([id.replace('-g1', '')]);
  expect([...stage.simulator.google.resources.keys()]).toEqual([id]);
});
