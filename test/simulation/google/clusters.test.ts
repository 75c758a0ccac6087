import { expect, test } from 'vitest';
import { readCluster, relabel } from '../../scenarios/google/clusters.ts';
import { google } from '../../scenarios/google/stage.ts';
import { simulatedStage } from '../../scenarios/google/venues.ts';
import { expectPhase } from '../../scenarios/stage.ts';
import { begin, MINUTE, refusal, sent } from './calls.ts';

const stack = (spec: object = {}) => ({ k8s: google('cluster', spec) });
const liveBody = ({ simulator }: ReturnType<typeof simulatedStage>) =>
  [...simulator.google.container.clusters.values()][0]?.body ?? {};

test('every argument is sent, reads back as no difference, and no key is kept', async () => {
  const stage = simulatedStage();
  const all = {
    ...stack({
      location: 'us-central1-a',
      node_locations: 'us-central1-b',
      initial_node_count: 0,
      min_master_version: '1.34',
      release_channel: { channel: 'stable' },
      network: 'default',
      subnetwork: 'regions/us-central1/subnetworks/default',
      ip_allocation_policy: { cluster_ipv4_cidr_block: '/14', services_secondary_range_name: 'services' },
      workload_identity_config: { workload_pool: 'p.svc.id.goog' },
      node_config: {
        disk_type: 'pd-ssd',
        image_type: 'COS_CONTAINERD',
        service_account: 'nodes@example.com',
        oauth_scopes: 'https://www.googleapis.com/auth/cloud-platform',
        labels: { some_key: 'A' },
        tags: 'web',
        spot: true,
        preemptible: false,
      },
    }),
    a_name_far_too_long_for_any_cluster_of_google: google('cluster', {
      location: 'us-central1',
      enable_autopilot: true,
    }),
  };
  const id = await stage.apply(all);
  await stage.expectNoChanges(all);
  const made = await readCluster(stage, id('k8s'));
  expect(made).toMatchObject({
    locations: ['us-central1-a', 'us-central1-b'],
    currentMasterVersion: expect.stringMatching(/^1\.34\./),
    releaseChannel: { channel: 'STABLE' },
    nodePools: [{ config: { labels: { some_key: 'A' }, spot: true } }],
  });
  expect(
    JSON.parse(sent(stage, 'POST', 'central1-a/clusters')[0]?.body ?? '').cluster.nodePools[0].initialNodeCount,
  ).toBe(0);
  const { pawl } = stage;
  expect(JSON.stringify([await pawl.status(stage.stack), pawl.logs, pawl.events])).not.toContain(
    made.masterAuth.clientKey,
  );
});

test("nodes get gcloud's scopes, and another spelling of their settings replaces nothing", async () => {
  const stage = simulatedStage();
  const id = await stage.apply(stack({ node_config: { tags: ['a', 'b'], image_type: 'COS_CONTAINERD' } }));
  const { oauthScopes } = (await readCluster(stage, id('k8s'))).nodePools[0].config;
  expect(oauthScopes).toContain('https://www.googleapis.com/auth/devstorage.read_only');
  const oauth_scopes = [
    'trace.append',
    'storage-ro',
    'logging-write',
    'monitoring',
    'service-control',
    'service-management',
  ];
  await stage.expectNoChanges(stack({ node_config: { tags: ['b', 'a'], image_type: 'cos_containerd', oauth_scopes } }));
});

test('a cluster that is being repaired is deleted afterwards', async () => {
  const stage = simulatedStage();
  await stage.apply(stack());
  const message = 'Cluster is currently being created, deleted, updated or repaired and cannot be updated.';
  stage.simulator.inject({ method: 'DELETE', times: 1, ...refusal(400, 'failedPrecondition', message) });
  expectPhase(await stage.pawl.destroy(stage.stack), 'destroyed');
});

test('a stale fingerprint is read again, and the labels that came meanwhile stay', async () => {
  const stage = simulatedStage();
  const id = await stage.apply(stack({ resource_labels: { mine: 'a' } }));
  const stop = stage.simulator.inject({ method: 'GET', path: /clusters\/scene-k8s$/, frozen: true });
  await relabel(stage, id('k8s'), { theirs: 'b' });
  await begin(stage, stack());
  await stage.pawl.until(() => sent(stage, 'POST', ':setResourceLabels').some(({ status }) => status === 400));
  stop();
  expectPhase(await stage.pawl.settle(stage.stack), 'ready');
  expect((await stage.resource('k8s')).outputs.resource_labels).toEqual({ theirs: 'b' });
});

test("a change waits for somebody else's operation", async () => {
  const stage = simulatedStage();
  await stage.apply(stack());
  const [cluster = { busyWith: '' }] = stage.simulator.google.container.clusters.values();
  cluster.busyWith = 'operation-upgrade';
  await stage.pawl.submit('pawl.stack.destroy', { stack: stage.stack });
  await stage.pawl.pass(5 * MINUTE);
  expect(sent(stage, 'DELETE', '/clusters/').at(-1)?.status).toBe(400);
  cluster.busyWith = undefined;
  expectPhase(await stage.pawl.settle(stage.stack), 'destroyed');
});

test('a lost create is not sent again, and half an hour is not stuck', async () => {
  const stage = simulatedStage({ delays: { gke_create: 30 * MINUTE } });
  stage.simulator.inject({ method: 'POST', lose: 'cut', times: 1 });
  await stage.apply(stack());
  expect(sent(stage, 'POST', '/clusters')).toHaveLength(1);
  expect(stage.pawl.events.filter(({ type }) => type.endsWith('.stuck'))).toEqual([]);
});

test('an operation that is done with an error fails with it, and the next apply replaces what it left', async () => {
  const stage = simulatedStage();
  stage.simulator.fail('gke_create', { times: 1, reason: 'Insufficient regional quota for CPUS' });
  expect((await stage.attempt(stack())).resources.k8s?.error).toMatchObject({
    code: 'quota',
    message: expect.stringContaining('quota for CPUS'),
  });
  await stage.apply(stack());
  expect(liveBody(stage)).toMatchObject({ status: 'RUNNING' });
});

test("somebody else's cluster of the same name is neither taken nor deleted", async () => {
  const stage = simulatedStage();
  await stage.apply(stack());
  await stage.pawl.request('pawl.resource.forget', { stack: stage.stack, name: 'k8s' });
  expect((await stage.attempt(stack({ name: 'scene-k8s' }))).resources.k8s?.error?.code).toBe('already_exists');
  await stage.destroy();
  expect(liveBody(stage)).toMatchObject({ status: 'RUNNING' });
});

test('what became of a cluster since its create never replaces it', async () => {
  const stage = simulatedStage();
  const spec = { min_master_version: '1.33', initial_node_count: 2, node_config: { machine_type: 'e2-small' } };
  await stage.apply(stack(spec));
  const since = {
    nodePools: [],
    currentMasterVersion: '1.34.10-gke.1',
    conditions: [{ message: 'Its key is disabled' }],
  };
  Object.assign(liveBody(stage), since, { status: 'DEGRADED' });
  await stage.expectNoChanges(stack({ ...spec, min_master_version: '1.34.9' }));
  await stage.apply(stack(spec));
  expect((await stage.resource('k8s')).warnings).toEqual([expect.stringContaining('Its key is disabled')]);
  for (const edit of [{ min_master_version: '1.35' }, { release_channel: { channel: 'RAPID' } }]) {
    const { refusals } = await stage.plan(stack({ ...spec, ...edit }), { allow_delete: true });
    expect(refusals).toMatchObject([{ code: 'unsupported', message: expect.stringContaining('gcloud') }]);
  }
});

test('a plan names a wrong location, and a lookup trusts no partial list', async () => {
  const stage = simulatedStage();
  expect((await stage.plan(stack({ location: 'us-central1-z' }))).problems).toMatchObject([{ field: 'location' }]);
  await stage.apply(stack());
  stage.simulator.google.container.missingZones.push('us-central1-b');
  const found = (more = {}) => ({
    ...stack(),
    found: { kind: 'google.cluster', lookup: { name: 'scene-k8s', ...more } },
  });
  await expect(stage.plan(found()).then(JSON.stringify, String)).resolves.toContain('cannot list us-central1-b');
  expect((await stage.apply(found({ location: 'us-central1-a' })))('found')).toMatch(/clusters\/scene-k8s$/);
});

test.each([
  [{ min_master_version: 'v1.30' }, /a version such as/],
  [{ enable_autopilot: true, initial_node_count: 0 }, /Google chooses the nodes/],
  [{ remove_default_node_pool: true }, /makes one pool/],
  [{ name: 'a'.repeat(41) }, /40/],
])('%j is refused', async (spec, message) => {
  await expect(simulatedStage().attempt(stack(spec))).rejects.toThrow(message);
});
