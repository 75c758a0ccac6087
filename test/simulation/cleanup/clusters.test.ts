import { expect, test } from 'vitest';
import { instance, template } from '../../scenarios/google/stage.ts';
import { DELETING, HOUR, only, Rig, SERVER, volume } from './rig.ts';

type Resources = Record<string, { kind: string; spec: object }>;
const openstack = (kind: string, spec: object) => ({ kind: `openstack.${kind}`, spec });

/** Makes them all and lets go of them. Gives the names of those that policies over their kinds then delete. */
async function swept(rig: Rig, resources: Resources, beside: Resources = {}) {
  const made = await rig.apply({ stack: 'left', resources: { ...resources, ...beside } });
  expect(Object.values(made.resources).flatMap(({ error }) => error ?? [])).toEqual([]);
  for (const name of Object.keys(made.resources).sort((a, b) => order(b) - order(a)))
    await rig.request('pawl.resource.forget', { stack: 'left', name });
  function order(name: string) {
    return Object.keys({ ...beside, ...resources }).indexOf(name);
  }
  // Some of Google's kinds keep their mark when they are forgotten, and no policy would look at those.
  for (const { body } of rig.simulator.google.resources.values())
    body.description &&= body.description.replace(/ ?\[pawl-mark=.*/, '');
  await rig.pass(2 * HOUR);
  const kinds = new Set(Object.values(resources).map(({ kind }) => kind));
  const policies = [...kinds].map((kind) => ({ ...DELETING, name: kind, kind, match: { older_than: '1h' } }));
  const { candidates, problems } = await rig.sweep({ policies });
  expect(problems).toEqual([]);
  const deleted = candidates.filter(({ state }) => state === 'deleted').map(({ id }) => id);
  return Object.keys(resources).filter((name) => deleted.includes(made.resources[name].id ?? ''));
}

test.each(['a stack', 'somebody else'])("a policy leaves alone what %s's Magnum cluster made", async (owner) => {
  const rig = new Rig(only(/^openstack\./));
  const shape = openstack('cluster_template', { coe: 'kubernetes', image: 'tiny', flavor: 'tiny' });
  const cluster = openstack('cluster', { name: 'Prod_of.a-rather-long-name', cluster_template_id: '${shape.id}' });
  const { phase, resources } = await rig.apply({ stack: 'k8s', resources: { shape, cluster } });
  expect(phase).toBe('ready');
  if (owner !== 'a stack')
    for (const name of ['cluster', 'shape']) await rig.request('pawl.resource.forget', { stack: 'k8s', name });

  const heat = 'prod-of-a-rather-long-name-x7kq2mzp4wab';
  const server = (name: string) => openstack('server', { ...SERVER.spec, name });
  const balancer = (name: string) => openstack('loadbalancer', { name, vip_subnet_id: '${sub.id}' });
  const parts = {
    node: server(`${heat}-node-0`),
    inGroup: server('prod-of-a-rather-lon-gpu-b3cd5efg6hij-node-0'),
    ofClusterApi: server(`${resources.cluster.outputs.stack_id}-default-worker-x9`),
    docker: volume({ name: `${heat}-kube_minions-ab2cd3ef4gh5-0-docker_volume-ij6kl7mn2op3` }),
    claim: volume({ metadata: { 'cinder.csi.openstack.org/cluster': 'kubernetes' } }),
    port: openstack('port', { name: `${heat}-kube_minion_eth0`, network_id: '${net.id}' }),
    api: balancer(`${heat}-api_lb-qr4st5uv6wx7-loadbalancer`),
    service: balancer('kube_service_prod_default_web'),
    pool: openstack('lb_pool', { loadbalancer_id: '${api.id}', protocol: 'TCP', lb_method: 'ROUND_ROBIN' }),
    address: openstack('floating_ip', { pool: 'public', description: 'For Kubernetes external service default/web' }),
    strayServer: server('prod-of-a-rather-long-name-tests'),
    strayVolume: volume({ name: 'other-x7kq2mzp4wab' }),
    strayBalancer: balancer('web'),
    strayPort: openstack('port', { network_id: '${net.id}' }),
  };
  const beside = {
    net: openstack('network', {}),
    sub: openstack('subnet', { network_id: '${net.id}', cidr: '10.9.0.0/24' }),
  };
  expect(await swept(rig, parts, beside)).toEqual(['strayServer', 'strayVolume', 'strayBalancer', 'strayPort']);
});

test("a user who may not list Magnum's clusters cannot tell their nodes from strays", async () => {
  const rig = new Rig(only(/^openstack\./));
  await rig.strays(1);
  rig.simulator.inject({ path: /clusters\/detail/, status: 403 });
  const policies = [DELETING];
  expect((await rig.sweep({ policies })).problems).toMatchObject([{ message: expect.stringContaining('skip') }]);
  expect(rig.deletes).toEqual([]);
  expect((await rig.sweep({ policies, orphans: { skip: 'openstack.cluster' } })).states).toEqual({ deleted: 1 });
});

test("a policy leaves alone a GKE cluster's nodes, templates and disks", async () => {
  const disk = (spec: object) => ({ kind: 'google.disk', spec: { size: 10, ...spec } });
  const parts = {
    node: instance({ labels: { 'goog-gke-node': '' } }),
    shape: template({ metadata: { 'kube-env': 'CLUSTER_NAME: prod' } }),
    claim: disk({ labels: { 'goog-gke-volume': '' } }),
    neverAttached: disk({ description: '{"kubernetes.io/created-for/pv/name":"pvc-1"}' }),
    strayInstance: instance(),
    strayDisk: disk({}),
  };
  expect(await swept(new Rig(only(/^google\./)), parts)).toEqual(['strayInstance', 'strayDisk']);
});

test("a policy leaves alone a GKE cluster's firewall rules and addresses", async () => {
  const google = (kind: string, spec: object) => ({ kind: `google.${kind}`, spec });
  const rule = (spec: object) =>
    google('firewall', { network: 'default', allow: { protocol: 'tcp' }, source_tags: 'a', ...spec });
  const description = '{"kubernetes.io/service-name":"default/web"}';
  const parts = {
    pods: rule({ name: 'gke-prod-0123abcd-all' }),
    service: rule({ description }),
    front: google('address', { description }),
    strayRule: rule({}),
    strayAddress: google('address', {}),
  };
  expect(await swept(new Rig(only(/^google\./)), parts)).toEqual(['strayRule', 'strayAddress']);
});
