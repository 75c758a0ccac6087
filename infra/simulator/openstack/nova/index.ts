import { json } from '../../core/http.ts';
import { runAction } from '../actions.ts';
import { type Api, microversionsOf, type OpenContext, type Routes } from '../service.ts';
import { diskRoutes } from './disks.ts';
import { flavorRoutes } from './flavors.ts';
import { interfaceRoutes } from './interfaces.ts';
import { keypairRoutes } from './keypairs.ts';
import { projectRoutes } from './project.ts';
import { serverActions } from './server-actions.ts';
import { serverGroupRoutes } from './server-groups.ts';
import { serverRoutes } from './servers.ts';
import { getServer } from './state.ts';

function currentVersion({ cloud, base }: OpenContext): object {
  return {
    id: 'v2.1',
    status: 'CURRENT',
    version: `2.${microversionsOf(cloud, nova)?.max}`,
    min_version: '2.1',
    updated: '2013-07-23T11:33:21Z',
    links: [{ rel: 'self', href: `${base}/v2.1/` }],
  };
}

/** Listed so that a client has to choose. It is not served. */
function legacyVersion({ base }: OpenContext): object {
  const links = [{ rel: 'self', href: `${base}/v2/` }];
  return { id: 'v2.0', status: 'SUPPORTED', version: '', min_version: '', updated: '2011-01-21T11:33:21Z', links };
}

const actionRoutes: Routes = {
  'POST /servers/:id/action': (context, id) => runAction(context, getServer(context, id), serverActions),
};

export const nova: Api = {
  name: 'nova',
  type: 'compute',
  prefix: '/openstack/compute',
  endpoint: '/v2.1',
  root: '/v2.1',
  microversions: { name: 'compute', major: 2, min: 1, max: 93, legacyHeader: 'x-openstack-nova-api-version' },
  open: {
    'GET /': (context) => json(200, { versions: [legacyVersion(context), currentVersion(context)] }),
    'GET /v2.1': (context) => json(200, { version: currentVersion(context) }),
  },
  routes: [
    serverRoutes,
    diskRoutes,
    interfaceRoutes,
    keypairRoutes,
    serverGroupRoutes,
    projectRoutes,
    flavorRoutes,
    actionRoutes,
  ],
};
