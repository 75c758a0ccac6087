import { type Answer, json } from '../../core/http.ts';
import type { Api, OpenContext } from '../service.ts';
import { certificateRoutes } from './certificates.ts';
import { clusterRoutes } from './clusters.ts';
import { templateRoutes } from './templates.ts';

const NEWEST = 10;

function versions({ cloud, base }: OpenContext): Answer {
  const range = { min_version: '1.1', max_version: `1.${cloud.maxMicroversion.magnum ?? NEWEST}` };
  return json(200, {
    versions: [{ id: 'v1', status: 'CURRENT', links: [{ rel: 'self', href: `${base}/v1/` }], ...range }],
  });
}

export const magnum: Api = {
  name: 'magnum',
  type: 'container-infra',
  prefix: '/openstack/container-infra',
  endpoint: '/v1',
  root: '/v1',
  microversions: { name: 'container-infra', major: 1, min: 1, max: NEWEST },
  open: { 'GET /': versions },
  routes: [templateRoutes, clusterRoutes, certificateRoutes],
};
