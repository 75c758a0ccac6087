import { randomUUID } from 'node:crypto';
import { isCloudEvent } from '../events/envelope.ts';
import type { PawlService } from '../service.ts';
import type { Connection } from './connection.ts';
import { METHOD_NAMES } from './methods.ts';

/**
 * The service of a server, with the rights of a token.
 * @example await overHttp(new Connection({ url, bearer, env })).stacks()
 */
export function overHttp(connection: Connection): PawlService {
  const calls = METHOD_NAMES.map((name) => [name, (...args: unknown[]) => connection.call(name, args)]);
  const service = Object.fromEntries(calls) as PawlService;
  return {
    ...service,
    // Only by its id is an event that had to be sent twice known to be the same.
    submit: (event) => service.submit(isCloudEvent(event) ? event : { ...event, id: event.id ?? randomUUID() }),
  };
}
