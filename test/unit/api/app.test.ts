import { describe, expect, it, vi } from 'vitest';
import { ProviderError } from '../../../shared/base/errors.ts';
import { EVENT_BYTES } from '../../../shared/service/events/envelope.ts';
import { callApi } from '../../support/api.ts';

const NOW = Date.parse('2030-01-31T12:00:00Z');
const DESTROY = { type: 'pawl.stack.destroy', data: { stack: 'analytics' } };

function rig(env: object = { PAWL_TOKEN: 's3cret' }) {
  const store = { get: vi.fn(async () => undefined), list: vi.fn(async () => []), put: vi.fn(async () => '1') };
  const log = vi.fn();
  const publish = vi.fn(async (_text: string) => {});
  const readBody = vi.fn();
  const service = { runtime: { env, store, log, kinds: new Map(), clock: { now: () => NOW } }, publish };
  const call = async (line: string, body: unknown = '', headers = {}) => {
    const [method, path] = line.split(' ');
    const bytes = Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
    const pull = (controller: ReadableStreamDefaultController) => {
      readBody();
      controller.enqueue(bytes);
      controller.close();
    };
    return callApi(service, path, {
      method,
      headers: Object.entries({ authorization: 'Bearer s3cret', ...headers }).filter(([, it]) => it !== undefined),
      body: method === 'POST' ? new ReadableStream({ pull }, { highWaterMark: 0 }) : undefined,
      duplex: 'half',
    });
  };
  const published = () => publish.mock.calls.map(([text]) => JSON.parse(text));
  return { store, log, publish, readBody, call, published };
}

describe('POST /events', () => {
  it('stores a bare event with the id that it answers, and a time', async () => {
    const { call, published } = rig();
    const { status, json } = await call('POST /events', DESTROY);
    expect([status, json]).toEqual([202, { id: expect.stringMatching(/^[0-9a-f-]{36}$/) }]);
    expect(published()).toMatchObject([{ ...DESTROY, id: json.id, time: '2030-01-31T12:00:00.000Z' }]);
  });

  it("keeps a CloudEvent's own id, in structured and in binary mode", async () => {
    const { call, published } = rig();
    const structured = await call('POST /events', { ...DESTROY, specversion: '1.0', id: 'one', source: 'ci' });
    const headers = { 'ce-specversion': '1.0', 'ce-id': 'two', 'ce-source': 'ci', 'ce-type': DESTROY.type };
    const binary = await call('POST /events', DESTROY.data, headers);
    expect([structured.json, binary.json]).toEqual([{ id: 'one' }, { id: 'two' }]);
    expect(published()).toMatchObject(['one', 'two'].map((id) => ({ ...DESTROY, id, source: 'ci' })));
  });

  it.each([
    ['', /empty/],
    ['{"type":', /not JSON/],
    ['[]', /batch/],
    [{ type: 'pawl.stack.destory', data: {} }, /pawl\.stack\.destroy/],
    [{ ...DESTROY, data: { stack: 'No Good!' } }, /data\.stack/],
  ])('answers 400 to %j, and queues nothing', async (body, message) => {
    const { call, publish } = rig();
    const { status, json } = await call('POST /events', body);
    expect(status).toBe(400);
    expect(json).toMatchObject({ error: { code: 'invalid', message: expect.stringMatching(message) } });
    expect(publish).not.toHaveBeenCalled();
  });

  it('lists every problem', async () => {
    const { json } = await rig().call('POST /events', { ...DESTROY, time: 'noon', data: { if_revision: -1 } });
    expect(json.problems).toHaveLength(3);
  });

  it('answers 413 to a declared length without reading, and to a long body of no stated length', async () => {
    const { call, readBody, publish } = rig();
    expect((await call('POST /events', DESTROY, { 'content-length': `${EVENT_BYTES + 1}` })).status).toBe(413);
    expect(readBody).not.toHaveBeenCalled();
    const padded = (bytes: number) => JSON.stringify(DESTROY).padEnd(bytes);
    expect((await call('POST /events', padded(EVENT_BYTES + 1))).status).toBe(413);
    expect(publish).not.toHaveBeenCalled();
    expect((await call('POST /events', padded(EVENT_BYTES))).status).toBe(202);
  });

  it('says that it takes no compressed body', async () => {
    const { status, json } = await rig().call('POST /events', 'x', { 'content-encoding': 'gzip' });
    expect([status, json.error.message]).toEqual([400, expect.stringContaining('uncompressed')]);
  });

  it('answers 503 when the event was not stored, and tells only the log why', async () => {
    const { call, publish, log } = rig();
    publish.mockRejectedValue(new ProviderError('store', 'The disk that holds /private is full'));
    const answer = await call('POST /events', DESTROY);
    expect(answer).toMatchObject({ status: 503, headers: { 'retry-after': '5' }, json: { error: { code: 'store' } } });
    expect(answer.body).not.toContain('/private');
    expect(JSON.stringify(log.mock.calls)).toContain('/private');
  });
});

describe('the token', () => {
  const GUARDED = ['POST /events', 'GET /stacks', 'GET /stacks/analytics', 'HEAD /stacks/'];

  it.each([undefined, '', 'Bearer', 'Bearer s3cre', 'Bearer s3crets', 'Bearer S3CRET', 'Basic s3cret', 's3cret'])(
    'is not matched by %j, and nothing is read',
    async (authorization) => {
      const { call, readBody, store } = rig();
      for (const line of GUARDED) {
        const answer = await call(line, DESTROY, { authorization });
        expect(answer).toMatchObject({ status: 401, headers: { 'www-authenticate': 'Bearer realm="pawl"' } });
      }
      for (const spy of [readBody, store.get, store.list]) expect(spy).not.toHaveBeenCalled();
    },
  );

  it.each([undefined, '', ' \n'])('when set to %j lets nobody in', async (PAWL_TOKEN) => {
    for (const authorization of [undefined, 'Bearer ', 'Bearer undefined', `Bearer ${PAWL_TOKEN}`]) {
      for (const line of GUARDED) {
        const { status, body } = await rig({ PAWL_TOKEN }).call(line, DESTROY, { authorization });
        expect([status, body]).toEqual([401, line.startsWith('HEAD') ? '' : expect.stringContaining('Set PAWL_TOKEN')]);
      }
    }
  });

  it('may end in a newline, and its scheme may be in any case', async () => {
    const { call } = rig({ PAWL_TOKEN: 's3cret\r\n' });
    expect((await call('POST /events', DESTROY, { authorization: 'bearer  s3cret' })).status).toBe(202);
  });
});

describe('routing', () => {
  it.each(['GET /health', 'GET /nowhere', 'GET /events', 'POST /chat/slack'])(
    'lets nobody cache or sniff %s',
    async (line) => {
      expect((await rig().call(line)).headers).toMatchObject({
        'content-type': 'application/json; charset=utf-8',
        'cache-control': 'no-store',
        'x-content-type-options': 'nosniff',
      });
    },
  );

  it.each([
    ['GET /', 404],
    ['GET /stacks/a/b', 404],
    ['GET /stacks/absent', 404],
    ['GET /stacks/%E0%A4', 404],
    ['GET /stacks/?page=1', 200],
    ['HEAD /health', 200],
  ])('answers %s with %i', async (line, status) => {
    expect((await rig().call(line)).status).toBe(status);
  });

  it('names the methods that a path takes', async () => {
    expect(await rig().call('GET /events')).toMatchObject({ status: 405, headers: { allow: 'POST' } });
    expect(await rig().call('DELETE /stacks/a')).toMatchObject({ status: 405, headers: { allow: 'GET, HEAD' } });
  });

  it.each(['%00', 'x'.repeat(5000)])('does not ask the store about an impossible name (%#)', async (name) => {
    const { call, store } = rig();
    expect((await call(`GET /stacks/${name}`)).status).toBe(404);
    expect(store.get).not.toHaveBeenCalled();
  });

  it('gives health without a token, for as long as the store answers', async () => {
    const { call, store } = rig({});
    expect(await call('GET /health')).toMatchObject({ status: 200, json: { status: 'ok' } });
    store.get.mockRejectedValue(new Error('Gone'));
    expect(await call('GET /health')).toMatchObject({ status: 503, json: { error: { code: 'unavailable' } } });
  });
});
