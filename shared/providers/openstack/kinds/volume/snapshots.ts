import { MINUTE } from '../../../../base/index.ts';
import type { Snapshots } from '../../../../sdk/index.ts';
import { listVolumes } from '../support/cinder.ts';
import { together } from '../support/sharing.ts';

const LONGEST_NAME = 255;

export const snapshots: Snapshots = {
  kind: 'openstack.volume_snapshot',
  sourceField: 'volume_id',
  mapField: 'metadata',
  shortestMs: MINUTE,
  specFor: ({ id }, name) => ({ volume_id: id, name: name.slice(-LONGEST_NAME) }),
  // On some backends a volume shares its blocks with its snapshot for good, and the API does not say on which.
  async users(context) {
    const volumes = await together(context, 'all volumes', () => listVolumes(context, {}));
    return new Map(volumes.filter((it) => it.snapshot_id).map(({ id, snapshot_id }) => [snapshot_id, `volume ${id}`]));
  },
  hinders: {
    volume_type:
      'Cinder moves no volume that has snapshots, so the new type must be on the same backend. If it is not, remove the schedule and delete the snapshots first',
  },
};
