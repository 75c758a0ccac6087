import { expect, test } from 'vitest';
import { simulatedStage } from '../../scenarios/openstack/venues.ts';
import { os } from './stacks.ts';

// A keypair bears no mark, so one that lands late could have come of any create of its name.

const CREATE = { method: 'POST', path: 'os-keypairs', times: 1 };
const keyed = (letter: string) => ({
  key: os('keypair', { public_key: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${letter.repeat(43)} me` }),
});

async function landingAfter(landsAfterMs: number) {
  const stage = simulatedStage();
  const creates = () => stage.sent(CREATE.method, CREATE.path).length;
  stage.simulator.inject({ ...CREATE, landsAfterMs });
  await stage.pawl.submit('pawl.stack.apply', stage.manifest(keyed('A')));
  await stage.pawl.until(() => creates() === 1);
  return { stage, creates };
}

test("an earlier apply's late key is not taken for the lost create of a new key", async () => {
  const { stage } = await landingAfter(45_000);
  stage.simulator.inject({ ...CREATE, lose: 'cut', acts: false });
  await stage.apply(keyed('B'));
  await stage.expectNoChanges(keyed('B'));
});

test('a late key does not settle a newer create that is still on its way', async () => {
  const late = 14 * 60_000;
  const { stage, creates } = await landingAfter(late);
  stage.simulator.inject({ ...CREATE, status: 400 });
  await stage.pawl.pass(late - 5000);
  stage.simulator.inject({ ...CREATE, landsAfterMs: 25_000 });
  await stage.pawl.submit('pawl.stack.apply', stage.manifest(keyed('A')));
  await stage.pawl.until(() => creates() === 3);
  await stage.destroy();
  await stage.pawl.pass(86_400_000);
  expect(await stage.cloud.list('compute', '/os-keypairs', 'keypairs')).toEqual([]);
});
