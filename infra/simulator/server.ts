import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Answer, json } from './core/http.ts';
import { swift } from './openstack/swift/index.ts';
import { createSimulator, type Simulator, type SimulatorOptions } from './simulator.ts';

const MAX_BODY_BYTES = 16 * 1024 * 1024;

interface ServerOptions extends Omit<SimulatorOptions, 'origin'> {
  /** By default, any free one. */
  port?: number;
}

export interface RunningSimulator {
  url: string;
  env: Record<string, string>;
  simulator: Simulator;
  close(): Promise<void>;
}

/** Serves the simulated clouds on loopback. */
export async function startSimulator({ port = 0, ...options }: ServerOptions = {}): Promise<RunningSimulator> {
  const server = createServer({ keepAliveTimeout: 120_000 });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const simulator = createSimulator({ ...options, origin: url });
  server.on('request', (request, response) => {
    answerFor(simulator, request).then(
      (answer) => deliver(answer, response),
      (error: unknown) => deliver(refuse(500, `The simulator failed: ${String(error)}`), response),
    );
  });
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  return { url, env: simulator.env, simulator, close };
}

function refuse(code: number, message: string): Answer {
  return json(code, { error: { code, message } });
}

async function answerFor(simulator: Simulator, request: IncomingMessage): Promise<Answer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (bytes > MAX_BODY_BYTES) return refuse(413, `The simulator takes bodies of at most ${MAX_BODY_BYTES} bytes.`);
  const headers = Object.fromEntries(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
  // Latin-1 keeps every byte of an upload.
  const isUpload = headers['content-type'] === 'application/octet-stream' || request.url?.startsWith(swift.prefix);
  const encoding = isUpload ? 'latin1' : 'utf8';
  const body = Buffer.concat(chunks).toString(encoding);
  return simulator.handle({ method: request.method ?? 'GET', url: request.url ?? '/', headers, body });
}

function deliver(answer: Answer, response: ServerResponse): void {
  if (answer.lost === 'hang') return;
  const send = (): void => {
    if (answer.lost) response.destroy();
    else response.writeHead(answer.status, answer.headers).end(answer.body);
  };
  if (!answer.delayMs) {
    send();
    return;
  }
  const timer = setTimeout(send, answer.delayMs);
  response.once('close', () => clearTimeout(timer));
}
