import { json } from '../../core/http.ts';
import { runAction } from '../actions.ts';
import { type Api, microversionsOf, type OpenContext, type Routes } from '../service.ts';
import { attachmentRoutes } from './attachments.ts';
import { backupRoutes } from './backups.ts';
import { projectRoutes } from './project.ts';
import { snapshotRoutes } from './snapshots.ts';
import { getVolume } from './state.ts';
import { transferRoutes } from './transfers.ts';
import { volumeActions } from './volume-actions.ts';
import { volumeRoutes } from './volumes.ts';

function versions({ cloud, base }: OpenContext): object {
  const version = {
    id: 'v3.0',
    status: 'CURRENT',
    version: `3.${microversionsOf(cloud, cinder)?.max}`,
    min_version: '3.0',
    updated: '2022-08-31T00:00:00Z',
    links: [
      { rel: 'describedby', type: 'text/html', href: 'https://docs.openstack.org/' },
      { rel: 'self', href: `${base}/v3/` },
    ],
    'media-types': [{ base: 'application/json', type: 'application/vnd.openstack.volume+json;version=3' }],
  };
  return { versions: [version] };
}

const ownRoutes: Routes = {
  'GET /': (context) => json(200, versions(context)),
  'POST /volumes/:id/action': (context, id) => runAction(context, getVolume(context, id), volumeActions),
};

export const cinder: Api = {
  name: 'cinder',
  type: 'volumev3',
  prefix: '/openstack/volume',
  endpoint: '/v3/%(project_id)s',
  root: '/v3',
  microversions: { name: 'volume', major: 3, min: 0, max: 70 },
  open: { 'GET /': (context) => json(300, versions(context)) },
  routes: [volumeRoutes, snapshotRoutes, backupRoutes, attachmentRoutes, transferRoutes, projectRoutes, ownRoutes],
};
