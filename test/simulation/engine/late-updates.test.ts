import { expect, test } from 'vitest';
import { simulatedStage } from '../../scenarios/openstack/venues.ts';

const RETYPE = { method: 'POST', path: '/action' };

/** A retype gets no answer, and its repeats get the 400 that Cinder gives when the first has just landed. */
async function refusedAfterLostRetype(refusals?: number) {
  const stage = simulatedStage();
  const id = (await stage.apply({ data: stage.volume({ volume_type: 'standard' }) }))('data');
  const body = { badRequest: { code: 400, message: 'Invalid volume: Retype needs volume to be available' } };
  stage.simulator.inject({ ...RETYPE, times: 1, lose: 'cut', acts: false });
  stage.simulator.inject({ ...RETYPE, skip: 1, times: refusals, status: 400, body });
  await stage.pawl.submit('pawl.stack.apply', stage.manifest({ data: stage.volume({ volume_type: 'fast' }) }));
  await stage.pawl.pass(600_000);
  const failures = stage.pawl.events.filter(({ type }) => type === 'pawl.resource.failed');
  return { failures, volume: await stage.cloud.volume(id) };
}

test('a refusal that a lost update may have caused does not fail the resource', async () => {
  const { failures, volume } = await refusedAfterLostRetype(1);
  expect(failures).toEqual([]);
  expect(volume).toMatchObject({ volume_type: 'fast' });
});

test('a refusal that outlasts the settle window fails it', async () => {
  const { failures, volume } = await refusedAfterLostRetype();
  expect(failures).toMatchObject([{ data: { error: { code: 'bad_request' } } }]);
  expect(volume).toMatchObject({ volume_type: 'standard' });
});
