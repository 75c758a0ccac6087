import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener, type HttpBindings } from '@hono/node-server';
import { createApp } from '../../shared/api/app.ts';
import type { ApiBackend } from '../../shared/api/context.ts';
import { MINUTE, refuse, SECOND } from '../../shared/base/index.ts';
import { Connections } from './connections.ts';
import { codeOf } from './failures.ts';

const LIMITS = {
  headersTimeout: 10 * SECOND,
  requestTimeout: 30 * SECOND,
  keepAliveTimeout: 5 * SECOND,
  connectionsCheckingInterval: SECOND,
};
const MOST_CONNECTIONS = 512;
/** How long a refused client may go on sending. Cut off at once, it would often see a reset and not the answer. */
const LINGER_MS = 2 * SECOND;
const CLOSE_MS = 2 * SECOND;
const IDLE_MS = 100;

const LISTEN_ADVICE: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Choose another',
  EACCES: 'this user may not use the port. Choose one above 1023',
  EADDRNOTAVAIL: 'this machine has no such address',
  ERR_SOCKET_BAD_PORT: 'a port is a number from 0 to 65535',
};

interface HttpOptions {
  /** 0 picks a free one. */
  port: number;
  host?: string;
  /** Once it aborts, the server says that it is not ready. */
  stopping?: AbortSignal;
}

export interface HttpServer {
  url: string;
  /** Stops listening, and gives requests under way `withinMs` to finish, which by default is a moment. */
  close(withinMs?: number): Promise<void>;
}

/** Serves the routes of `shared/api`. A `Platform` is an `ApiBackend`. */
export async function serveHttp(service: ApiBackend, options: HttpOptions): Promise<HttpServer> {
  // To Node, an empty host means every address.
  const host = options.host || '127.0.0.1';
  const server = createServer(LIMITS);
  const connections = new Connections(MOST_CONNECTIONS);
  const app = createApp(async () => service, service.runtime.log);
  const listener = getRequestListener(
    async (request, bindings) => {
      const { incoming, outgoing } = bindings as HttpBindings;
      const response = await app.fetch(request, {
        stopping: options.stopping,
        onToken: (name) => connections.identify(incoming.socket, name),
      });
      if (!server.listening) outgoing.setHeader('connection', 'close');
      if (!incoming.complete) discard(incoming);
      return response;
    },
    // A health check in HTTP/1.0 names no host. The library's own clean-up stalls on a body that was partly read.
    { hostname: 'localhost', autoCleanupIncoming: false },
  );
  server.timeout = MINUTE;
  server.on('connection', (socket) => connections.add(socket));
  server.on('request', listener);
  server.on('checkContinue', (request, response) => {
    // The client is asked for its body only when a route starts to read it.
    request.once('resume', () => response.headersSent || response.writeContinue());
    void listener(request, response);
  });

  try {
    await once(server.listen(options.port, host), 'listening');
  } catch (error) {
    const advice = LISTEN_ADVICE[codeOf(error)] ?? (error as Error).message;
    refuse('invalid', `Pawl cannot listen on ${host}:${options.port}: ${advice}`);
  }
  server.on('error', ({ message }) => service.runtime.log('error', 'A connection failed', { reason: message }));
  const { address, family, port } = server.address() as AddressInfo;
  return {
    url: `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`,
    async close(withinMs = CLOSE_MS): Promise<void> {
      const timer = setTimeout(() => server.closeAllConnections(), withinMs);
      // An answer that had begun could not ask for its connection to be closed.
      const idle = setInterval(() => server.closeIdleConnections(), IDLE_MS);
      await new Promise((closed) => server.close(closed));
      clearTimeout(timer);
      clearInterval(idle);
    },
  };
}

/** Throws away the rest of a refused body, and cuts off a client that goes on sending. */
function discard(request: IncomingMessage): void {
  request.removeAllListeners('data').resume();
  setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
}
