import { randomBytes } from 'node:crypto';
import { test } from 'vitest';
import { RealPawl, SimulatedPawl } from '../../support/pawl.ts';
import type { Scenario } from '../stage.ts';
import { OpenStackStage, type Scenarios } from './stage.ts';

const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
const PAWL_KEY = 'the key of the scenarios';
const ADMIN_CLOUD = process.env.PAWL_TEST_ADMIN_CLOUD;

export function simulatedStage(options?: ConstructorParameters<typeof SimulatedPawl>[0]) {
  // The lab's own pace, so that a poll can see each passing status.
  const pawl = new SimulatedPawl({ delays: { scale: 10 }, ...options });
  return Object.assign(new OpenStackStage(pawl, 'scene', { env: ADMIN }), { pawl, simulator: pawl.simulator });
}

const simulatedScenario: Scenario<OpenStackStage> = (title, play) =>
  test(title, () => play(simulatedStage({ env: { PAWL_KEY } })));

export const simulated: Scenarios = {
  scenario: simulatedScenario,
  labScenario: simulatedScenario,
  adminScenario: (title, play) => test(title, () => play(simulatedStage({ env: { ...ADMIN, PAWL_KEY } }))),
};

function realScenario(canRun: boolean, env = process.env): Scenario<OpenStackStage> {
  return (title, play) =>
    test.skipIf(!canRun).concurrent(title, async () => {
      const stack = `pawl-test-${randomBytes(4).toString('hex')}`;
      const stage = new OpenStackStage(await RealPawl.open(env), stack, { cloud: 'lab-admin' });
      try {
        await play(stage);
      } finally {
        await stage.strike();
      }
    });
}

/** The cloud that `OS_CLOUD` names. Without one, every scenario is reported as skipped. */
export const real: Scenarios = {
  scenario: realScenario(Boolean(process.env.OS_CLOUD)),
  labScenario: realScenario(process.env.OS_CLOUD === 'lab'),
  adminScenario: realScenario(Boolean(ADMIN_CLOUD), { ...process.env, OS_CLOUD: ADMIN_CLOUD }),
};
