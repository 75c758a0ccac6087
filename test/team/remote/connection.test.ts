import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, PawlError } from '../../../client/index.ts';
import { httpHandler } from '../../../infra/aws/http.ts';
import { serveHttp } from '../../../infra/local/http.ts';
import { NoAnswer } from '../../../shared/base/http/network.ts';
import { MINUTE, ProviderError, SECOND, VERSION } from '../../../shared/base/index.ts';
import { runInline } from '../../support/cli.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { connectTo, listening, routesOf, tokenOf, tokens } from './rig.ts';

const volume = { kind: 'openstack.volume', spec: { size: 1 } };
const APPLY = { type: 'pawl.stack.apply', data: { stack: 'web', resources: { data: volume } } };
const page = (status: number, headers = {}) => ({ status, headers, body: '<html>No</html>' });
const failing = (code: string, sent: boolean) => () => Promise.reject(new NoAnswer(sent, code, code));

/** `fault` answers in the server's place while it is set, and may pass the request on. */
function rig() {
  const pawl = new SimulatedPawl({ env: tokens({}) });
  const routes = routesOf(pawl);
  const network = { fault: undefined, waits: [] as string[] };
  const transport = (request) => (network.fault ? network.fault(() => routes(request), request) : routes(request));
  const onWait = (reason: string) => network.waits.push(reason);
  const began = pawl.clock.now();
  return { pawl, network, elapsed: () => pawl.clock.now() - began, ...connectTo(pawl, 'admin', transport, { onWait }) };
}

describe('an outage', () => {
  test.each([
    ['a refused connection', failing('ECONNREFUSED', false)],
    ['a name that is briefly unknown', failing('ENOTFOUND', false)],
    ["a proxy's 502", async () => page(502)],
    ["a proxy's 503", async () => page(503, { 'retry-after': '3600' })],
    ['an answer that is lost', (pass) => pass().then(failing('ECONNRESET', true))],
    ['an answer that is cut short', async (pass) => ({ ...(await pass()), body: '{"res' })],
  ])('with %s is ridden out, and the event acts once', async (_, fault) => {
    const { pawl, service, network, elapsed } = rig();
    await service.health();
    network.fault = (pass) => (elapsed() < 90 * SECOND ? fault(pass) : pass());
    const request = await service.submit(APPLY);
    await pawl.pass(MINUTE);
    expect(await service.result(request)).toMatchObject({ result: 'done', revision: 1 });
    expect([(await pawl.status('web')).revision, network.waits.length]).toEqual([1, 1]);
  });

  test('of the store is ridden out, and its reason stays in the log', async () => {
    const { pawl, service, network, elapsed } = rig();
    const get = pawl.store.get.bind(pawl.store);
    const down = new ProviderError('store', 'No way to db.internal');
    vi.spyOn(pawl.store, 'get').mockImplementation((key) => (elapsed() < MINUTE ? Promise.reject(down) : get(key)));
    expect(await service.status('web')).toBeUndefined();
    expect(network.waits).toEqual(['https://pawl.example cannot answer now (store), and its log says why']);
  });

  test('that lasts is waited for once, and a write says that it may have acted', async () => {
    const { service, network, elapsed } = rig();
    await service.health();
    network.fault = failing('ECONNRESET', true);
    await expect(service.submit(APPLY)).rejects.toThrow(/tried for 5m\. An earlier try .* may have taken effect$/);
    await expect(service.stacks()).rejects.toThrow(/tried for 5m$/);
    expect(Math.floor(elapsed() / MINUTE)).toBe(5);
  });

  test('does not turn a removal into an error', async () => {
    const { pawl, service, network } = rig();
    await pawl.publish('not JSON');
    const { id } = await pawl.until(async () => (await service.deadLetters())[0]);
    network.fault = async (pass) => {
      network.fault = undefined;
      return pass().then(() => page(502));
    };
    await service.discard(id);
    expect(await service.deadLetters()).toEqual([]);
  });
});

test.each([
  ['nothing listens', failing('ECONNREFUSED', false), /nothing listens there\. Pawl tried for 10s/],
  ['the name is unknown', failing('ENOTFOUND', false), /Check the address/],
  ['the certificate is unknown', failing('DEPTH_ZERO_SELF_SIGNED_CERT', false), /NODE_EXTRA_CA_CERTS/],
  ['it is some other site', async () => page(200), /answered 200, and not as Pawl does/],
  ['a gateway takes less', async () => page(413), /refuses a request of/],
  [
    'it is the first release',
    async () => ({ ...page(404), body: '{"error":{"code":"not_found","message":"There is nothing at this path"}}' }),
    /is an older Pawl/,
  ],
  ['it is of another version', async () => page(200, { 'pawl-version': '9.3.1' }), /Pawl 9\.3\.1.* version 9\.3$/],
])('a command is soon told when %s', async (_, fault, message) => {
  const { service, network, elapsed } = rig();
  network.fault = fault;
  await expect(service.health()).rejects.toThrow(message);
  expect(elapsed()).toBeLessThan(11 * SECOND);
});

test('a client of another version is refused before it acts, and a patch release is not another', async () => {
  const { pawl } = rig();
  const as = (version: string) =>
    connectTo(pawl, 'admin', (it) => routesOf(pawl)({ ...it, headers: { ...it.headers, 'pawl-version': version } }));
  await expect(as('9.0.0').service.submit(APPLY)).rejects.toThrow(`The server is Pawl ${VERSION}`);
  expect(pawl.queue.take()).toEqual([]);
  await as(VERSION.replace(/\d+$/, '99')).service.submit(APPLY);
});

test('a call that a gateway keeps cutting off is not tried for ever', async () => {
  const { pawl, service, network } = rig();
  network.fault = async () => pawl.pass(28 * SECOND).then(() => page(500));
  await expect(service.plan(APPLY)).rejects.toThrow('did not finish "plan" in the 28 s');
});

test("the time is the server's", async () => {
  const { pawl } = rig();
  const simulated = { transport: routesOf(pawl), now: () => pawl.clock.now() + 10 * MINUTE };
  const { connection, service } = connectTo(pawl, 'admin', undefined, { simulated });
  await service.health();
  expect(connection.now()).toBe(pawl.clock.now());
});

test.each([
  ['fails', new ProviderError('credentials', 'The login was refused')],
  ['succeeds', undefined],
])('a slow call is kept alive, and then %s as a quick one does', async (_, failure) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { pawl, service, network } = rig();
  let [asked, release] = [false, () => {}];
  vi.spyOn(pawl.store, 'list').mockImplementation(async () => {
    asked = true;
    await new Promise((resolve) => {
      release = resolve;
    });
    return failure ? Promise.reject(failure) : [];
  });
  const bodies = [];
  network.fault = (pass) => pass().then((answer) => bodies.push(answer.body) && answer);
  const outcome = service.deadLetters().catch((error) => error.problem);
  await vi.waitUntil(() => asked);
  await vi.advanceTimersByTimeAsync(35 * SECOND);
  release();
  expect(await outcome).toEqual(failure?.problem ?? []);
  expect(bodies).toEqual([expect.stringMatching(/^ {3}\{/)]);
});

describe("on AWS's function", () => {
  // The server of an earlier test puts a class of its own in this one's place, which no function has.
  beforeEach(async () => {
    vi.stubGlobal('Response', (await fetch('data:,')).constructor);
    return () => vi.unstubAllGlobals();
  });

  const through = (pawl: SimulatedPawl, more = {}) => {
    const backend = { runtime: pawl.runtime, publish: (text) => pawl.publish(text), ...more };
    const handler = httpHandler(async () => backend, pawl.runtime.log);
    const sizes = [];
    const { service } = connectTo(pawl, 'admin', async ({ url, method, headers, body }) => {
      const requestContext = { domainName: 'pawl.example', http: { method } };
      const event = {
        version: '2.0',
        rawPath: new URL(url).pathname,
        rawQueryString: '',
        headers,
        body,
        requestContext,
      };
      const answer = await handler(event);
      sizes.push(JSON.stringify(event).length, JSON.stringify(answer).length);
      return { ...answer, status: answer.statusCode };
    });
    return { service, sizes };
  };

  test('a large call and its answer are packed', async () => {
    const pawl = new SimulatedPawl({ env: tokens({}) });
    const { service, sizes } = through(pawl);
    const texts = [...Array(20).keys()].map((at) => [
      `t${at}`,
      { kind: 'builtin.terraform_data', spec: { input: '"'.repeat(5000) } },
    ]);
    const plan = await service.plan({ ...APPLY, data: { stack: 'web', resources: Object.fromEntries(texts) } });
    expect(JSON.stringify(plan).length).toBeGreaterThan(100_000);
    expect(Math.max(...sizes)).toBeLessThan(10_000);
  });

  test('with no credentials it takes events and shows stacks, and says how to have more', async () => {
    const pawl = new SimulatedPawl({ env: tokens({}) });
    const { service } = through(pawl, { confined: 'Deploy it otherwise' });
    await service.submit(APPLY);
    await pawl.pass(MINUTE);
    expect(await service.stack('web')).toMatchObject({ phase: 'ready' });
    await expect(service.plan(APPLY)).rejects.toThrow('runs no other command. Deploy it otherwise');
  });
});

describe('the token', () => {
  const status = (PAWL_URL: string, more = {}) =>
    runInline(['status'], { env: { PAWL_URL, PAWL_TOKEN: tokenOf('admin'), ...more } });

  test('follows no redirect, and passes through no proxy on the way to this machine', async () => {
    const seen = [];
    const other = await listening((request, response) => response.end(String(seen.push(request.url))));
    const first = await listening((_, response) => response.writeHead(307, { location: `${other}/x` }).end());
    const { status: exit, stderr } = await status(first, { HTTP_PROXY: other });
    expect([exit, stderr, seen]).toEqual([2, expect.stringContaining(`redirects to ${other}`), []]);
  });

  test('is not sent to another machine from a shell that is set up for the simulator', async () => {
    const { stderr } = await status('https://pawl.invalid', { PAWL_TOKEN: '', PAWL_SIMULATOR: 'http://127.0.0.1:1' });
    expect(stderr).toContain('will not use the server');
  });

  test.each([
    ['http://pawl.invalid', 'plain HTTP to another machine'],
    ['http://localhost.invalid', 'plain HTTP to another machine'],
    ['pawl.invalid', 'must be an address such as'],
    ['https://ann:hunter2@pawl.invalid', 'with no login'],
  ])('is not sent to %s', async (url, reason) => {
    // With no token, a check that let the address pass would still send nothing.
    const { status: exit, stderr } = await status(url, { PAWL_TOKEN: '' });
    expect([exit, stderr]).toEqual([2, expect.stringContaining(reason)]);
    expect(stderr).not.toContain('hunter2');
  });
});

test('the typed client offers the service, with errors of its own', async () => {
  const server = await serveHttp(new SimulatedPawl({ env: tokens({ ci: { prefix: 'ci-' } }) }), { port: 0 });
  onTestFinished(server.close);
  const { service } = await connect({ url: `${server.url}/`, token: tokenOf('ci') });
  const plan = await service.plan({ ...APPLY, data: { ...APPLY.data, stack: 'ci-1' } });
  expect(plan.changes).toMatchObject([{ resource: 'data', action: 'create' }]);
  const error = await service.status('web').catch((thrown) => thrown);
  expect([error instanceof PawlError, error.code]).toEqual([true, 'forbidden']);
});
