import { expect } from 'vitest';
import { parse } from 'yaml';
import { isHalfThere } from '../../../shared/providers/openstack/kinds/cluster/magnum.ts';
import { lifecycle } from '../lifecycle.ts';
import { outputsOf } from './credentials.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

const MAGNUM = 'container-infra';

export const template = ({ offer }: OpenStackStage, spec: object = {}) => ({
  kind: 'openstack.cluster_template',
  spec: {
    coe: 'kubernetes',
    image: offer.image,
    flavor: offer.flavor,
    external_network_id: offer.externalNetwork,
    ...spec,
  },
});

export const cluster = (spec: object = {}, more: object = {}) => ({
  kind: 'openstack.cluster',
  spec: { cluster_template_id: '${shape.id}', ...spec },
  ...more,
});

/** Magnum's own record, read past the moments in which it cannot show one. */
export async function readCluster({ cloud, pawl }: OpenStackStage, id: string) {
  const attempt = async () => {
    try {
      return { record: await cloud.get(MAGNUM, `/clusters/${id}`) };
    } catch (error) {
      if (!isHalfThere(error)) throw error;
    }
  };
  return (await pawl.until(attempt)).record;
}

export function clusters({ scenario, adminScenario }: Scenarios) {
  lifecycle(scenario, 'openstack.cluster_template', (stage) => {
    const { cloud, offer, stack } = stage;
    const more = { apiserver_port: '6443', floating_ip_enabled: false, dns_nameserver: '192.0.2.53', no_proxy: 'a,b' };
    return {
      spec: template(stage, { labels: { kube_tag: 'v1.30.1', auto_healing_enabled: true }, ...more }).spec,
      read: (id) => cloud.get(MAGNUM, `/clustertemplates/${id}`),
      shows: { ...more, apiserver_port: 6443, flavor_id: offer.flavor, labels: { auto_healing_enabled: 'true' } },
      updates: [{ set: { name: `${stack} modèle` }, shows: { name: `${stack} modèle` } }],
      lookup: ({ name }) => ({ name, labels: { kube_tag: 'v1.30.1' } }),
      tamper: (id) =>
        cloud.send(MAGNUM, 'PATCH', `/clustertemplates/${id}`, [{ op: 'replace', path: '/name', value: 'x' }]),
      replacement: {
        set: { flavor: offer.largerFlavor, no_proxy: undefined },
        shows: { flavor_id: offer.largerFlavor, no_proxy: null },
      },
      remove: (id) => cloud.remove(MAGNUM, `/clustertemplates/${id}`),
    };
  });

  lifecycle(scenario, 'openstack.cluster', (stage) => {
    const { cloud, offer, stack } = stage;
    return {
      dependencies: { shape: template(stage, { labels: { kube_tag: 'v1.30.1' } }) },
      spec: cluster({ node_count: 2, labels: { team: 'a' }, merge_labels: true }).spec,
      read: (id) => readCluster(stage, id),
      lacks: ['kubeconfig'],
      shows: {
        name: `${stack}-it`,
        status: 'CREATE_COMPLETE',
        node_count: 2,
        labels: { kube_tag: 'v1.30.1', team: 'a' },
      },
      updates: [{ set: { node_count: 0 }, shows: { status: 'UPDATE_COMPLETE', node_count: 0 } }],
      lookup: ({ name }) => ({ name, labels: { team: 'a' } }),
      async tamper(id) {
        await cloud.send(MAGNUM, 'POST', `/clusters/${id}/actions/resize`, { node_count: 1 });
        await stage.pawl.until(async () => (await readCluster(stage, id))?.status === 'UPDATE_IN_PROGRESS');
      },
      replacement: {
        set: { flavor: offer.largerFlavor, merge_labels: undefined },
        shows: {
          status: 'CREATE_COMPLETE',
          node_count: 0,
          flavor_id: offer.largerFlavor,
          labels: expect.not.objectContaining({ kube_tag: expect.anything() }),
        },
      },
      remove: (id) => cloud.remove(MAGNUM, `/clusters/${id}`),
    };
  });

  // In another project than the lifecycle, as a cluster that comes or goes breaks its project's lists for a moment.
  adminScenario('an edit to its template upgrades a cluster, which keeps its kubeconfig', async (stage) => {
    const { cloud } = stage;
    const stack = (kube_tag: string, more = {}) => ({
      shape: template(stage, { labels: { kube_tag }, ...more }),
      k8s: cluster({ issue_kubeconfig: true }),
    });
    const outputs = { login: '${k8s.kubeconfig}' };
    const first = await stage.apply(stack('v1.30.1'), { outputs });
    const { login } = await outputsOf(stage);
    const { clusters, users } = parse(login.raw_config);
    expect(clusters[0].cluster.server).toBe((await readCluster(stage, first('k8s'))).api_address);
    expect(atob(users[0].user['client-key-data'])).toBe(login.client_key);
    expect([login.client_certificate, login.client_key]).toEqual([
      expect.stringContaining('BEGIN CERTIFICATE'),
      expect.stringContaining('BEGIN PRIVATE KEY'),
    ]);
    const stored = await stage.pawl.runtime.store.list(`resources/${stage.stack}`, '', 10);
    expect(stored).toHaveLength(2);
    expect(JSON.stringify(stored)).not.toMatch(/PRIVATE KEY|client-key-data/);
    expect(await readCluster(stage, first('k8s'))).toMatchObject({ node_count: 1, labels: { kube_tag: 'v1.30.1' } });

    const renamed = await stage.apply(stack('v1.30.1', { name: `${stage.stack}-old`, hidden: true }));
    expect(renamed('shape')).toBe(first('shape'));
    expect(await cloud.get(MAGNUM, `/clustertemplates/${first('shape')}`)).toMatchObject({ hidden: true });

    expect(await stage.actions(stack('v1.31.0'))).toEqual({ shape: 'replace', k8s: 'update' });
    const second = await stage.apply(stack('v1.31.0'), { outputs });
    expect(await outputsOf(stage)).toEqual({ login });
    expect(await readCluster(stage, first('k8s'))).toMatchObject({
      status: 'UPDATE_COMPLETE',
      cluster_template_id: second('shape'),
    });
    expect(await cloud.get(MAGNUM, `/clustertemplates/${first('shape')}`)).toBeUndefined();
    await stage.expectNoChanges(stack('v1.31.0'));

    await stage.destroy();
    expect(await readCluster(stage, first('k8s'))).toBeUndefined();
    expect(stage.sent('POST', '/clusters')).toHaveLength(1);
    expect(stage.sent('DELETE', first('k8s'))).toHaveLength(1);
  });
}
