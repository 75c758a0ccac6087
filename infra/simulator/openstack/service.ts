import { type Answer, answering, type Call, raise, type Service } from '../core/http.ts';
import { createRouter, type Routes as RoutesFor } from '../core/router.ts';
import { fault, notFound, plainFault, unauthorized } from './errors.ts';
import { type CatalogEntry, REGION, type Token, validToken } from './keystone/state.ts';
import type { OpenStack } from './state.ts';

export interface OpenContext {
  cloud: OpenStack;
  call: Call;
  /** The service's root URL, with no version. */
  base: string;
}

export interface Context extends OpenContext {
  token: Token;
  projectId: string;
  /** The minor part of the microversion. */
  version: number;
  requestId: string;
}

export type Routes = RoutesFor<Context>;

interface Microversions {
  /** The service's name in the `OpenStack-API-Version` header. */
  name: string;
  major: number;
  min: number;
  max: number;
  legacyHeader?: string;
}

/** One OpenStack service. List it in `index.ts`, and it is served and in the catalog. */
export interface Api {
  name: string;
  type: string;
  prefix: string;
  /** What the catalog adds to the prefix. May hold `%(project_id)s`. */
  endpoint: string;
  /** The path that all of `routes` lie under, such as `/v3`. A project id may follow it. */
  root: string;
  microversions?: Microversions;
  /** Needs no token, and matches the whole path. */
  open: RoutesFor<OpenContext>;
  routes: Routes | Routes[];
}

export type Listed = Pick<Api, 'name' | 'type' | 'prefix' | 'endpoint'>;

export function catalogEntry({ name, type, prefix, endpoint }: Listed, origin: string): CatalogEntry {
  const url = origin + prefix + endpoint;
  const endpoints = ['public', 'internal'].map((face) => ({
    id: `${name}-${face}`,
    interface: face,
    region: REGION,
    url,
  }));
  return { id: name, name, type, endpoints };
}

/** Builds the service's routers once, for every simulator to share. */
export function serve(api: Api): (cloud: OpenStack) => Service {
  const openRouter = createRouter(api.open);
  const router = createRouter(...[api.routes].flat());
  const handle = (cloud: OpenStack, call: Call): Answer => {
    const base = cloud.world.origin + api.prefix;
    const requestId = `req-${cloud.world.uuid()}`;
    const headers: Record<string, string> = { 'x-openstack-request-id': requestId };
    const answer = answering(() => {
      const open = openRouter(call.method, call.path);
      if (open) return open({ cloud, call, base });
      const token = validToken(cloud, call.headers['x-auth-token']);
      if (!token || (!token.project && api.type !== 'identity')) throw unauthorized();
      const projectId = token.project?.id ?? '';
      const handler = router(call.method, pathUnderRoot(api, call.path, projectId));
      if (!handler) throw plainFault(404, 'The resource could not be found.');
      const versions = microversionsOf(cloud, api);
      const version = versions ? negotiate(versions, call, headers) : 0;
      return handler({ cloud, call, base, token, projectId, version, requestId });
    });
    Object.assign(answer.headers, headers);
    return answer;
  };
  return (cloud) => ({ prefix: api.prefix, handle: (call) => handle(cloud, call) });
}

export function microversionsOf(cloud: OpenStack, { name, microversions }: Api): Microversions | undefined {
  const max = cloud.maxMicroversion[name];
  return microversions && max !== undefined ? { ...microversions, max } : microversions;
}

function pathUnderRoot({ root }: Api, path: string, projectId: string): string {
  if (path !== root && !path.startsWith(`${root}/`)) throw plainFault(404, 'The resource could not be found.');
  const rest = path.slice(root.length);
  const named = /^\/([0-9a-f]{32})(?=\/|$)/.exec(rest);
  if (!named) return rest;
  if (named[1] !== projectId) throw fault(400, 'Malformed request url');
  return rest.slice(named[0].length);
}

function negotiate(versions: Microversions, call: Call, answerHeaders: Record<string, string>): number {
  const { name, major, min, max, legacyHeader } = versions;
  const standard = call.headers['openstack-api-version']
    ?.split(',')
    .map((part) => part.trim().split(/\s+/))
    .find(([service]) => service?.toLowerCase() === name)?.[1];
  const asked = standard ?? (legacyHeader && call.headers[legacyHeader]) ?? `${major}.${min}`;
  const parts = /^([1-9]\d*)\.([1-9]\d*|0)$/.exec(asked === 'latest' ? `${major}.${max}` : asked);
  if (!parts)
    throw fault(400, `API Version String ${asked} is of invalid format. Must be of format MajorNum.MinorNum.`);
  const minor = Number(parts[2]);
  if (Number(parts[1]) !== major || minor < min || minor > max) {
    const range = `Minimum is ${major}.${min} and maximum is ${major}.${max}.`;
    throw fault(406, `Version ${asked} is not supported by the API. ${range}`);
  }
  answerHeaders['openstack-api-version'] = `${name} ${major}.${minor}`;
  if (legacyHeader) answerHeaders[legacyHeader] = `${major}.${minor}`;
  return minor;
}

/** Whether the caller may read this by id. Lists show only the caller's own project. */
export function maySee({ projectId, token }: Context, owner: string): boolean {
  return owner === projectId || token.user.admin;
}

/** Finds a volume, a snapshot or a server. One that the caller may not see is not there. */
export function getOwned<T extends { projectId: string }>(
  context: Context,
  noun: string,
  all: Map<string, T>,
  id: string,
): T {
  const item = all.get(id);
  return item && maySee(context, item.projectId) ? item : raise(notFound(noun, id));
}

export function requireAdmin({ token }: Context, policy: string): void {
  if (!token.user.admin) throw fault(403, `Policy doesn't allow ${policy} to be performed.`);
}
