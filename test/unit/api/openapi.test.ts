import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { openApi } from '../../../shared/api/openapi.ts';
import { appFor, callApi } from '../../support/api.ts';
import { ChattyPawl } from '../../support/chat.ts';

const MINUTE = 60_000;
const [ADMIN, CI] = ['the-token-of-admin', 'the-token-of-the-ci'];
const PAWL_TOKENS = JSON.stringify([{ name: 'ci', token: CI, prefix: 'ci-' }]);

const document = JSON.parse(JSON.stringify(openApi()));
const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ method: method.toUpperCase(), path, ...operation })),
);

/** Here an object may have no field that its schema leaves out, so that a new field must be described. */
const closed = JSON.parse(JSON.stringify(document.components), (_, value) =>
  value?.type === 'object' && value.properties ? { additionalProperties: false, ...value } : value,
);
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ components: closed }, 'api');

function mismatches(content: object, type: string, value: unknown) {
  const validate = ajv.compile({ $ref: `api${content[type].schema.$ref}` });
  return validate(value) ? [] : validate.errors;
}

test('it has the shape of OpenAPI 3.1, and each schema is one', () => {
  const content = z.record(
    z.string().regex(/^\w+\/[\w-]+$/),
    z.strictObject({ schema: z.object({ $ref: z.string() }) }),
  );
  const operation = z.strictObject({
    operationId: z.string(),
    summary: z.string(),
    security: z.array(z.strictObject({ token: z.tuple([]) })),
    parameters: z.array(z.object({ name: z.string(), in: z.enum(['path', 'query']), schema: z.object({}) })),
    requestBody: z.object({ content }).optional(),
    responses: z.record(z.string().regex(/^[2-5]\d\d$/), z.strictObject({ description: z.string(), content })),
  });
  z.strictObject({
    openapi: z.literal('3.1.0'),
    info: z.object({ title: z.string(), version: z.string() }),
    paths: z.record(z.string().startsWith('/'), z.partialRecord(z.enum(['get', 'post']), operation)),
    components: z.object({ securitySchemes: z.object({ token: z.object({ type: z.literal('http') }) }) }),
  }).parse(document);

  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
  for (const { path, parameters } of operations) {
    const inPath = parameters.filter((it) => it.in === 'path' && it.required).map(({ name }) => `{${name}}`);
    expect(inPath).toEqual(path.match(/\{\w+\}/g) ?? []);
  }
  for (const [name, schema] of Object.entries(document.components.schemas))
    expect(ajv.validateSchema(schema), name).toBe(true);
  for (const [, target] of JSON.stringify(document).matchAll(/"\$ref":"(.*?)"/g))
    expect(ajv.getSchema(`api${target}`), target).toBeDefined();
});

test('it names every route, and no other', () => {
  const served = appFor({ runtime: {} })
    .routes.filter(({ method }) => method !== 'ALL')
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, '{$1}')}`);
  expect(operations.map(({ method, path }) => `${method} ${path}`).sort()).toEqual([...new Set(served)].sort());
});

test.each(operations)(
  '$method $path has the guards that it states',
  async ({ method, path, security, requestBody }) => {
    const { runtime } = new ChattyPawl({ PAWL_TOKEN: ADMIN });
    const { headers } = await callApi({ runtime }, path, { method });
    expect('www-authenticate' in headers).toBe(security.length > 0);
    if (method === 'GET') return;
    const statusFor = async (bytes: number) => {
      const init = { method, headers: { authorization: `Bearer ${ADMIN}` }, body: ' '.repeat(bytes) };
      return (await callApi({ runtime }, path, init)).status;
    };
    expect(await statusFor(requestBody['x-max-bytes'])).not.toBe(413);
    expect(await statusFor(requestBody['x-max-bytes'] + 1)).toBe(413);
  },
);

test('real requests and answers match it, on every route', async () => {
  const pawl = new ChattyPawl({ PAWL_TOKEN: ADMIN, PAWL_TOKENS, PAWL_CHAT_OPERATORS: 'admin, UALICE' });
  const succeeded = new Set<string>();
  const check = async (status: number, request: { path: string; headers?: object; body?: string }) => {
    const method = request.body === undefined ? 'GET' : 'POST';
    const path = request.path.replace(/\?.*/, '').replace(/^(\/stacks|\/requests|\/chat\/commands)\/.+/, '$1/');
    const operation = operations.find((it) => it.method === method && it.path.replace(/\{\w+\}/, '') === path);
    const { status: given, headers, json, body } = await pawl.http(request);
    expect(given, `${request.path} ${body}`).toBe(status);
    const [type] = headers['content-type'].split(';');
    expect(mismatches(operation.responses[status].content, type, json ?? body), body).toEqual([]);
    if (status >= 300) return json;
    succeeded.add(operation.operationId);
    const { content } = operation.requestBody ?? {};
    const [sentAs] = Object.keys(content ?? {});
    if (!sentAs) return json;
    const sent = sentAs.endsWith('json')
      ? JSON.parse(request.body)
      : Object.fromEntries(new URLSearchParams(request.body));
    expect(mismatches(content, sentAs, sent), request.body).toEqual([]);
    return json;
  };
  const call = (status: number, path: string, body?: object, token = ADMIN) =>
    check(status, { path, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
  const resultOf = async (id: string, type: string, data: object) => {
    await call(202, '/events', { id, type, data });
    await pawl.pass(5 * MINUTE);
    return (await call(200, `/requests/${id}`)).result;
  };

  const disk = { kind: 'openstack.volume', spec: { size: 1 } };
  const broken = { kind: 'openstack.volume', spec: { size: 1, volume_type: 'absent' } };
  const manifest = { stack: 'web', ttl: '8h', resources: { disk }, outputs: { id: '${disk.id}' } };
  expect([
    await resultOf('a', 'pawl.stack.apply', manifest),
    await resultOf('b', 'pawl.stack.apply', { stack: 'bad', resources: { broken } }),
    await resultOf('c', 'pawl.stack.destroy', { stack: 'web', if_revision: 9 }),
    await resultOf('d', 'pawl.sweep', { dry_run: true }),
    await resultOf('e', 'pawl.resource.delete', { stack: 'web', name: 'disk' }),
    (await call(200, '/requests?id=a')).result,
  ]).toEqual(['done', 'failed', 'rejected', 'done', 'done', 'superseded']);
  for (const path of ['/stacks', '/stacks/web', '/stacks/bad', '/metrics', '/health', '/ready']) await call(200, path);
  await call(404, '/sign-in');
  const signIn = { PAWL_OIDC_ISSUER: 'https://127.0.0.1', PAWL_OIDC_CLIENT_ID: 'pawl', PAWL_OIDC_GROUPS: '[]' };
  Object.assign(pawl.runtime.env, signIn);
  for (const path of ['/sign-in', '/whoami']) await call(200, path);
  expect(await check(200, { path: '/openapi.json' })).toEqual(document);

  await call(200, '/chat/commands', { text: 'status web' });
  await call(202, '/chat/commands', { text: 'extend web 1h', id: 'f' });
  await pawl.pass(MINUTE);
  for (const path of ['/chat/commands/f', '/chat/commands?id=f'])
    expect(await call(200, path)).toHaveProperty('request');
  for (const system of ['slack', 'mattermost'] as const) {
    await check(200, pawl.chat.command('status web', { system }));
    await check(401, pawl.chat.command('status web', { system, secret: 'wrong' }));
  }
  await call(200, '/service/status', { args: ['web'] });
  await call(400, '/service/status', { args: [1] });
  // The service's own contract suite calls its other methods.
  const ids = operations.map(({ operationId }) => operationId).filter((id) => !/^service\.(?!status$)/.test(id));
  expect([...succeeded].sort()).toEqual(ids.sort());

  await call(400, '/events', { type: 'pawl.stack.destroy', data: {} });
  await call(400, '/requests');
  await call(401, '/stacks', undefined, 'wrong');
  for (const path of ['/stacks/web', '/metrics']) await call(403, path, undefined, CI);
  for (const path of ['/stacks/absent', '/requests/absent', '/chat/commands/absent']) await call(404, path);
  pawl.runtime.env.PAWL_TOKENS = '[{}]';
  await call(503, '/stacks');
});
