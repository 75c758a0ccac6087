import { json } from '../../core/http.ts';
import type { Api } from '../service.ts';
import { recordsetRoutes } from './recordsets.ts';
import { zoneRoutes } from './zones.ts';

export const designate: Api = {
  name: 'designate',
  type: 'dns',
  prefix: '/openstack/dns',
  endpoint: '',
  root: '/v2',
  open: {
    'GET /': ({ base }) =>
      json(200, { versions: [{ id: 'v2.1', status: 'CURRENT', links: [{ rel: 'self', href: `${base}/v2` }] }] }),
  },
  routes: [zoneRoutes, recordsetRoutes],
};
