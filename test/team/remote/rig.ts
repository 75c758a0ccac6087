import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { onTestFinished } from 'vitest';
import type { ApiBackend } from '../../../shared/api/context.ts';
import type { HttpRequest } from '../../../shared/base/index.ts';
import { overHttp } from '../../../shared/service/http/client.ts';
import { Connection, type Server } from '../../../shared/service/http/connection.ts';
import { callApi } from '../../support/api.ts';
import { type InlineOptions, startInline } from '../../support/cli.ts';
import { folderRig } from '../../support/folder-rig.ts';
import type { SimulatedPawl } from '../../support/pawl.ts';

export const tokenOf = (name: string) => `the-token-that-is-for-${name}`;

/** The settings that give each name its token. */
export function tokens(scopes: Record<string, object>) {
  const all = Object.entries(scopes).map(([name, scope]) => ({ name, token: tokenOf(name), ...scope }));
  return { PAWL_TOKEN: tokenOf('admin'), PAWL_TOKENS: JSON.stringify(all) };
}

/** The routes, with no socket between. */
export const routesOf =
  (backend: ApiBackend) =>
  ({ url, ...init }: HttpRequest) =>
    callApi(backend, new URL(url).pathname, init);

/** The service over HTTP, on the virtual clock. */
export function connectTo(pawl: SimulatedPawl, name: string, transport = routesOf(pawl), more: Partial<Server> = {}) {
  const simulated = { transport, now: pawl.clock.now, sleep: (ms: number) => pawl.pass(ms) };
  const bearer = async () => tokenOf(name);
  const connection = new Connection({ url: 'https://pawl.example', bearer, env: {}, simulated, ...more });
  return { connection, service: overHttp(connection) };
}

export async function listening(handler: (request: IncomingMessage, response: ServerResponse) => void) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** `pawl serve` behind a proxy, and commands that have nothing but its address and a token. */
export async function remoteRig(files: Record<string, string> = {}, settings: Record<string, string> = {}) {
  const rig = await folderRig(files);
  const env = { ...tokens({ web: { prefix: 'web-', secrets: ['WEB'] } }), PAWL_LOG: 'debug', ...settings };
  const logs = [];
  const serve = async () => {
    // A server stays one, though its shell is set to talk to another.
    const running = rig.start(['serve', '--port', '0'], { env: { ...env, PAWL_URL: 'http://127.0.0.1:1' } });
    logs.push(running.output);
    const [url] = await running.printed(/http:\/\/127\S+/);
    return { url, stop: () => running.interrupt().then(() => running.done) };
  };
  let server = await serve();
  onTestFinished(() => server.stop());

  const proxy = { calls: [] as string[], losesAnswer: (_method: string) => false };
  const url = await listening((incoming, outgoing) => {
    const method = incoming.url.split('/').pop();
    proxy.calls.push(method);
    const onward = request(server.url + incoming.url, { method: incoming.method, headers: incoming.headers });
    onward.on('error', () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end('Bad Gateway')));
    onward.on('response', (answer) => {
      if (proxy.losesAnswer(method)) return answer.resume().on('end', () => outgoing.destroy());
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward);
  });
  const start = (name: string, args: string[], options: InlineOptions = {}) =>
    startInline(args, {
      ...options,
      env: { PATH: process.env.PATH, PAWL_URL: url, PAWL_TOKEN: tokenOf(name), PAWL_ACTOR: 'ann', ...options.env },
    });
  const remote =
    (name: string) =>
    (...args: string[]) =>
      start(name, args).done;
  const restart = async (meanwhile: () => Promise<unknown>) => {
    await server.stop();
    await meanwhile();
    server = await serve();
  };
  const log = () => logs.map(({ stdout, stderr }) => stdout + stderr).join();
  return { ...rig, url, proxy, startRemote: start, remote, restart, log };
}
