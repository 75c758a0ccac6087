import { expect } from 'vitest';
import type { Request } from '../../../shared/providers/google/client.ts';
import { CONTAINER, operation, start } from '../../../shared/providers/google/kinds/cluster/gke.ts';
import { lifecycle } from '../lifecycle.ts';
import type { Scenario } from '../stage.ts';
import type { GoogleStage } from './stage.ts';

export const readCluster = ({ cloud }: GoogleStage, id: string) => cloud.get(id, undefined, CONTAINER);

/** Changes a cluster behind Pawl's back, and waits for the operation. */
async function byHand({ pawl, project }: GoogleStage, id: string, request: Request) {
  const host = { ...pawl.runtime, log: () => {} };
  const context = { host, place: { project, region: '' }, beforeChange: async () => {}, logFields: {} } as never;
  const sent = await start(context, id, request);
  expect(await pawl.until(() => operation(context, sent.operation ?? ''))).toBe(true);
}

export async function relabel(stage: GoogleStage, id: string, labels: object) {
  const { resourceLabels, labelFingerprint } = await readCluster(stage, id);
  const body = { resourceLabels: { ...resourceLabels, ...labels }, labelFingerprint };
  await byHand(stage, id, { method: 'POST', path: `${id}:setResourceLabels`, body });
}

export function clusters(scenario: Scenario<GoogleStage>) {
  lifecycle(scenario, 'google.cluster', (stage) => ({
    spec: { resource_labels: { tier: 1, team: 'a' }, node_config: { machine_type: 'e2-small', disk_size_gb: 20 } },
    read: (id) => readCluster(stage, id),
    shows: {
      name: `${stage.stack}-it`,
      status: 'RUNNING',
      location: stage.zones[0],
      resourceLabels: { tier: '1', team: 'a' },
      nodePools: [{ initialNodeCount: 1, config: { machineType: 'e2-small', diskSizeGb: 20 } }],
    },
    updates: [
      {
        set: { resource_labels: undefined },
        shows: { resourceLabels: expect.not.objectContaining({ tier: expect.anything() }) },
      },
      { set: { resource_labels: { tier: 2 } }, shows: { resourceLabels: { tier: '2' } } },
    ],
    lookup: ({ name }) => ({ name, resource_labels: { tier: 2 } }),
    tamper: (id) => relabel(stage, id, { tier: '9' }),
    replacement: { set: { description: 'second' }, shows: { description: 'second', status: 'RUNNING' } },
    remove: (id) => byHand(stage, id, { method: 'DELETE', path: id }),
  }));
}
