import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { compute } from '../../../shared/providers/google/client.ts';
import { operationFailure } from '../../../shared/providers/google/errors.ts';
import { locate } from '../../../shared/providers/google/place.ts';
import { VirtualClock } from '../../support/memory.ts';

const USER = JSON.stringify({ type: 'authorized_user', client_id: 'id', client_secret: 'hush', refresh_token: 'hush' });
const WORKFORCE = JSON.stringify({
  ...JSON.parse(USER),
  type: 'external_account_authorized_user',
  token_url: 'http://127.0.0.1:9/token',
});
const json = (status: number, body: object, headers = {}) => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});
const fault = (status: number, reason: string, message = 'No') =>
  json(status, { error: { message, errors: [{ reason }] } });

/** Every request ends here, and none reaches a network. */
function rig(
  env: object,
  answer = (_request) => json(200, {}),
  login = (count: number) => json(200, { access_token: `token-${count}`, expires_in: 3600 }),
) {
  const [logins, calls, logs] = [[], [], []];
  const transport = async (request) => {
    if (request.url.endsWith('/token')) return login(logins.push(request));
    calls.push(request);
    return answer(request);
  };
  const host = { env, clock: new VirtualClock(), random: () => 0, log: (...line) => void logs.push(line), transport };
  const client = compute({ host, place: { project: 'p', region: '' }, beforeChange: async () => {}, logFields: {} });
  return { host, logins, calls, logs, client, get: () => client.getOrMissing('projects/p/zones/z/disks/d', z.any()) };
}

function folderWith(name: string, text: string) {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-google-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
  return folder;
}

describe.each([
  ['a user', USER],
  ['a workforce identity', WORKFORCE],
])('logging in as %s', (_, GOOGLE_CREDENTIALS) => {
  test('calls share one login until its token is nearly spent', async () => {
    const { get, host, logins, calls, logs } = rig({ GOOGLE_CREDENTIALS });
    await Promise.all([get(), get(), get()]);
    host.clock.advance(30 * 60_000);
    await get();
    expect(logins).toHaveLength(1);
    host.clock.advance(26 * 60_000);
    await get();
    expect(calls.at(-1).headers).toMatchObject({
      authorization: 'Bearer token-2',
      'user-agent': expect.stringMatching(/^pawl\//),
    });
    expect(JSON.stringify(logs)).not.toMatch(/hush|token-\d/);
  });

  test('a 401 leads to one new login', async () => {
    const { get, logins } = rig({ GOOGLE_CREDENTIALS }, ({ headers }) =>
      headers.authorization.endsWith('1') ? fault(401, 'authError') : json(200, { ok: 1 }),
    );
    expect(await get()).toEqual({ ok: 1 });
    expect(logins).toHaveLength(2);
  });

  test.each([
    [400, 'final'],
    [503, 'retry'],
  ])('a login that gets %i is %s, and is tried once', async (status, handling) => {
    const { get, logins } = rig({ GOOGLE_CREDENTIALS }, undefined, () => json(status, { error: 'invalid_grant' }));
    await expect(get()).rejects.toMatchObject({ handling, message: expect.stringContaining('invalid_grant') });
    expect(logins).toHaveLength(1);
  });

  test('a login whose connection breaks is retried later', async () => {
    const { get } = rig({ GOOGLE_CREDENTIALS }, undefined, () => {
      throw new Error('cut');
    });
    await expect(get()).rejects.toMatchObject({ handling: 'retry', problem: { code: 'unreachable' } });
  });
});

describe('logging in', () => {
  test("a service account's key file gives a token and the project, with a byte-order mark too", async () => {
    const private_key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
      type: 'pkcs8',
      format: 'pem',
    });
    const key = { type: 'service_account', project_id: 'of-key', client_email: 'a@example.com', private_key };
    const { get, host, logins } = rig({
      GOOGLE_APPLICATION_CREDENTIALS: join(folderWith('key.json', `\uFEFF${JSON.stringify(key)}`), 'key.json'),
    });
    await get();
    expect(logins[0].body).toContain('assertion=');
    expect((await locate(host, undefined, {})).project).toBe('of-key');
  });

  test("gcloud's application default credentials are found", async () => {
    const { get, calls } = rig({ CLOUDSDK_CONFIG: folderWith('application_default_credentials.json', USER) });
    await get();
    expect(calls[0].headers.authorization).toBe('Bearer token-1');
  });

  test("neither an empty CLOUDSDK_CONFIG nor Windows's variable hides them", async () => {
    const HOME = folderWith('.config/gcloud/application_default_credentials.json', USER);
    const { get, logins } = rig({ HOME, CLOUDSDK_CONFIG: '', APPDATA: join(HOME, 'elsewhere') });
    await get();
    expect(logins).toHaveLength(1);
  });

  test('both calls of an impersonation go the way of every other call', async () => {
    const stray = [];
    const server = createServer(({ url }, response) => response.writeHead(400).end(String(stray.push(url))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const endpoint = `http://127.0.0.1:${server.address().port}`;
    const key = {
      type: 'impersonated_service_account',
      endpoint,
      service_account_impersonation_url: `${endpoint}/v1/projects/-/serviceAccounts/a@example.com:generateAccessToken`,
      source_credentials: {
        ...JSON.parse(USER),
        type: 'external_account_authorized_user',
        token_url: `${endpoint}/token`,
      },
    };
    const granted = { accessToken: 'borrowed', expireTime: '2099-01-01T00:00:00Z' };
    const { get, calls } = rig({ GOOGLE_CREDENTIALS: JSON.stringify(key) }, () => json(200, granted));
    await get();
    expect(calls.map(({ headers }) => headers.authorization)).toEqual(['Bearer token-1', 'Bearer borrowed']);
    expect(stray).toEqual([]);
  });

  test('calls are made as the account that is to be impersonated', async () => {
    const env = { GOOGLE_CREDENTIALS: USER, GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: 'robot@p.iam.gserviceaccount.com' };
    const { get, calls } = rig(env, () => json(200, { accessToken: 'borrowed' }));
    await Promise.all([get(), get()]);
    expect(calls.map(({ headers }) => headers.authorization.slice(7))).toEqual(['token-1', 'borrowed', 'borrowed']);
    expect(calls[0].url).toMatch(/\/v1\/projects\/-\/serviceAccounts\/robot@[\w.]+:generateAccessToken$/);
    await expect(rig(env, () => fault(404, 'notFound')).get()).rejects.toThrow(/Cannot act as the account/);
  });

  test.each([
    [{}, /no Google credentials/],
    [{ GOOGLE_CREDENTIALS: '{"private_key": "hush' }, /^GOOGLE_CREDENTIALS does not hold/],
    [{ GOOGLE_CREDENTIALS: 'hush' }, /^GOOGLE_CREDENTIALS is neither JSON nor a file/],
    [{ GOOGLE_OAUTH_ACCESS_TOKEN: 'hush hush' }, /holds a space/],
    [{ GOOGLE_CREDENTIALS: USER, GOOGLE_IMPERSONATE_SERVICE_ACCOUNT: 'hush' }, /must be the email/],
  ])('%j is refused by name, and not repeated', async (env, message) => {
    const error = await rig(env)
      .get()
      .catch((thrown) => thrown);
    expect(error).toMatchObject({
      handling: 'final',
      problem: { code: 'credentials', message: expect.stringMatching(message) },
    });
    expect(error.message).not.toContain('hush');
  });
});

describe('answers', () => {
  const env = { GOOGLE_OAUTH_ACCESS_TOKEN: 'fixed-token' };

  test.each([
    [fault(400, 'resourceNotReady'), 'busy', 'retry'],
    [fault(400, 'resourceInUseByAnotherResource'), 'in_use', 'retry'],
    [fault(400, 'invalid'), 'bad_request', 'final'],
    [fault(401, 'authError'), 'credentials', 'final'],
    [fault(403, 'userRateLimitExceeded'), 'busy', 'retry'],
    [fault(403, 'quotaExceeded'), 'quota', 'final'],
    [fault(403, 'accessNotConfigured'), 'forbidden', 'final'],
    [fault(409, 'alreadyExists'), 'already_exists', 'final'],
    [fault(409, 'conflict', 'The requested bucket name is not available.'), 'already_exists', 'final'],
    [fault(412, 'conditionNotMet'), 'busy', 'retry'],
    [fault(412, 'conditionNotMet', 'public access prevention is enforced'), 'forbidden', 'final'],
    [
      fault(412, 'conditionNotMet', 'Users named in the policy do not belong to a permitted customer.'),
      'forbidden',
      'final',
    ],
    [
      fault(412, 'conditionNotMet', 'Resizing of autoscaled regional managed instance groups is not allowed.'),
      'bad_request',
      'final',
    ],
    [
      fault(403, 'forbidden', "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute' of service"),
      'busy',
      'retry',
    ],
    [fault(429, ''), 'busy', 'retry'],
    [fault(503, 'backendError'), 'cloud_error', 'unknown'],
    [{ status: 200, headers: {}, body: '<html>' }, 'cloud_error', 'unknown'],
  ])('a change that gets %j is %s and %s', async (answer, code, handling) => {
    const change = rig(env, () => answer).client.change({ method: 'POST', path: 'x' }, z.object({}));
    await expect(change).rejects.toMatchObject({ problem: { code }, handling });
  });

  test.each([
    ['Constraint constraints/compute.vmExternalIpAccess violated for project 1.', 'final'],
    ['Invalid fingerprint.', 'retry'],
  ])('an operation that ends in "%s" is %s', (message, handling) => {
    expect(operationFailure('operation-1', 412, [{ code: 'CONDITION_NOT_MET', message }]).handling).toBe(handling);
  });

  test('only a 404 for the resource itself means gone', async () => {
    const read = (answer) => rig(env, () => answer).get();
    expect(
      await read(fault(404, 'notFound', "The resource 'projects/p/zones/z/disks/d' was not found")),
    ).toBeUndefined();
    await expect(read(fault(404, 'notFound', "The resource 'projects/p' was not found"))).rejects.toMatchObject({
      problem: { code: 'not_found' },
    });
    await expect(read({ status: 404, headers: {}, body: '<h1>Not Found</h1>' })).rejects.toMatchObject({
      handling: 'retry',
    });
  });

  test('a token that the cloud repeats is hidden', async () => {
    await expect(rig(env, () => fault(400, 'invalid', 'Bad\n\u001bfixed-token')).get()).rejects.toThrow(
      'answered 400: Bad ***',
    );
  });

  test('a list follows its pages, and stops if they go round', async () => {
    const list = (pages) =>
      rig(env, ({ url }) => json(200, pages[new URL(url).searchParams.get('pageToken') ?? 'first'])).client.all(
        { method: 'GET', path: 'x' },
        z.number(),
      );
    expect(
      await list({ first: { items: [1], nextPageToken: 'a' }, a: { nextPageToken: 'b' }, b: { items: [2] } }),
    ).toEqual([1, 2]);
    await expect(list({ first: { nextPageToken: 'a' }, a: { nextPageToken: 'a' } })).rejects.toThrow(/circle/);
  });

  test("an endpoint's variable must hold an address", async () => {
    await expect(rig({ ...env, GOOGLE_COMPUTE_CUSTOM_ENDPOINT: 'compute' }).get()).rejects.toThrow(
      /GOOGLE_COMPUTE_CUSTOM_ENDPOINT must be/,
    );
  });
});

test.each([
  [
    { GOOGLE_CLOUD_PROJECT: 'p', CLOUDSDK_COMPUTE_ZONE: 'us-east1-b' },
    {},
    { project: 'p', region: 'us-east1', zone: 'us-east1-b' },
  ],
  [
    { GOOGLE_PROJECT: 'p', GOOGLE_REGION: 'us-east1' },
    { project: 'q', zone: 'asia-east1-a' },
    { project: 'q', region: 'asia-east1', zone: 'asia-east1-a' },
  ],
  [
    { GOOGLE_REGION: 'us-east1' },
    { replica_zones: ['us-west1-a', 'us-west1-b'] },
    { project: '', region: 'us-west1', zone: '' },
  ],
])('with %j, the spec %j is at %j', async (env, spec, place) => {
  expect(await locate(rig(env).host, 'lab', spec)).toEqual(place);
});

test("a project's number is refused, in the spec or the environment", async () => {
  await expect(locate(rig({}).host, undefined, { project: '123456789012' })).rejects.toThrow(/Give its id/);
  await expect(locate(rig({ GOOGLE_PROJECT: '123456789012' }).host, undefined, {})).rejects.toThrow(/Give its id/);
});
