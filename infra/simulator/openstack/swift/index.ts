import { unescape as percentDecoded } from 'node:querystring';
import { type Answer, answering, type Call, raise, type Service } from '../../core/http.ts';
import { validToken } from '../keystone/state.ts';
import type { Listed } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { accountOf, containerMethods, containerOf, listed } from './containers.ts';
import { objectMethods } from './objects.ts';
import { refusal } from './state.ts';

/** A name may hold slashes, so Swift has no table of routes. */
export const swift: Listed = {
  name: 'swift',
  type: 'object-store',
  prefix: '/openstack/object-store',
  endpoint: '/v1/AUTH_%(project_id)s',
};

function route(cloud: OpenStack, call: Call, requestId: string): Answer {
  const token = validToken(cloud, call.headers['x-auth-token']);
  if (!token?.project) throw refusal(401, 'Unauthorized');
  const projectId = token.project.id;
  const [, , account, container, ...segments] = percentDecoded(call.path + (call.endsInSlash ? '/' : '')).split('/');
  if (account !== `AUTH_${projectId}`) throw refusal(403, 'Forbidden');
  const context = { cloud, call, token, projectId, requestId, base: cloud.world.origin + swift.prefix, version: 0 };
  const name = segments.join('/');
  const unknown = (): never => raise(refusal(405, 'Method Not Allowed'));
  if (container && name) return (objectMethods[call.method] ?? unknown)(context, containerOf(context, container), name);
  if (container) return (containerMethods[call.method] ?? unknown)(context, container);
  return call.method === 'GET'
    ? listed(
        context,
        [...accountOf(context).keys()].map((it) => ({ name: it })),
      )
    : unknown();
}

export const serveSwift = (cloud: OpenStack): Service => ({
  prefix: swift.prefix,
  handle(call) {
    const id = `tx${cloud.world.hex(21)}`;
    const { status, headers, body } = answering(() => route(cloud, call, id));
    return { status, headers: { ...headers, 'x-trans-id': id }, body: call.method === 'HEAD' ? '' : body };
  },
});
