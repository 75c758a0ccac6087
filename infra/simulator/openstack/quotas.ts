// The limits that an administrator sets for one project. They are kept and shown, and limit nothing.

import * as z from 'zod';
import { empty, json } from '../core/http.ts';
import { fault, parseBody } from './errors.ts';
import { type Context, type Routes, requireAdmin } from './service.ts';

type Limits = Record<string, number>;

interface Quotas {
  service: string;
  path: string;
  one: string;
  defaultsPath: string;
  defaults(context: Context): Limits;
}

export const each = (names: string, limit: number): Limits =>
  Object.fromEntries(names.split(' ').map((name) => [name, limit]));

export function quotaRoutes({ service, path, one, defaultsPath, defaults }: Quotas): Routes {
  const body = z.object({ [one]: z.object({ force: z.boolean().optional() }).catchall(z.int().min(-1)) });
  const shown = (context: Context, project: string): object => ({
    [one]: { ...defaults(context), ...context.cloud.quotas.get(`${service} ${project}`) },
  });
  return {
    [`GET ${path}/:project`]: (context, project) => json(200, shown(context, project)),
    [`GET ${path}/:project/${defaultsPath}`]: (context) => json(200, { [one]: defaults(context) }),
    [`PUT ${path}/:project`]: (context, project) => {
      requireAdmin(context, 'update_quota');
      const { force: _force, ...limits } = parseBody(context.call, body)[one] ?? {};
      const unknown = Object.keys(limits).find((name) => !(name in defaults(context)));
      if (unknown) throw fault(400, `Bad key(s) in quota set: ${unknown}`);
      const [{ quotas }, key] = [context.cloud, `${service} ${project}`];
      quotas.set(key, { ...quotas.get(key), ...limits });
      return json(200, shown(context, project));
    },
    [`DELETE ${path}/:project`]: (context, project) => {
      requireAdmin(context, 'delete_quota');
      context.cloud.quotas.delete(`${service} ${project}`);
      return empty(202);
    },
  };
}
