// Holds Pawl's logins to the official client's. Both log in to one mock, and must send it the same requests.

import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { realHost } from '../../infra/host.ts';
import { locate } from '../../shared/providers/openstack/client.ts';
import { SIGN_ON, signOn } from '../support/sign-on.ts';

const USER = { OS_USERNAME: 'ada', OS_PASSWORD: SIGN_ON.password };
const SECRET = { OS_CLIENT_SECRET: SIGN_ON.clientSecret };
const WAYS = {
  v3oidcpassword: ({ federation, client }) => ({ ...federation, ...client, ...USER, ...SECRET }),
  v3oidcclientcredentials: ({ federation, client }) => ({
    ...federation,
    ...client,
    ...SECRET,
    OS_OPENID_SCOPE: 'openid',
  }),
  v3oidcaccesstoken: ({ federation }) => ({ ...federation, OS_ACCESS_TOKEN: SIGN_ON.accessToken }),
  v3oidcdeviceauthz: ({ federation, client }) => ({
    ...federation,
    ...client,
    ...SECRET,
    OS_CODE_CHALLENGE_METHOD: 'S256',
  }),
  v3multifactor: () => ({
    ...USER,
    OS_USER_DOMAIN_NAME: 'Campus',
    OS_AUTH_METHODS: 'v3password,v3totp',
    OS_PASSCODE: '123456',
  }),
};

/** The requests of one login. PKCE's random pair is checked, and then left out. */
async function requestsOf(way, logIn) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const answer = await mock.respond({ method, url: origin + url, headers, body: await text(request) });
    response.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  const origin = `http://127.0.0.1:${server.address().port}`;
  const mock = signOn({ keystone: origin, provider: origin });
  await logIn({ ...mock.settings, ...WAYS[way](mock), OS_AUTH_TYPE: way }).finally(() => server.close());
  let challenge = '';
  return mock.requests.map(({ method, url, headers: { authorization, 'content-type': type }, body }) => {
    const { code_challenge, code_verifier, ...sent } = /json/.test(type)
      ? JSON.parse(body)
      : Object.fromEntries(new URLSearchParams(body));
    challenge ||= code_challenge;
    if (sent.device_code) expect(createHash('sha256').update(code_verifier).digest('base64url')).toBe(challenge);
    return { method, path: url.replace(origin, ''), authorization, type, sent };
  });
}

test.concurrent.each(Object.keys(WAYS))('%s sends what the openstack command sends', async (way) => {
  const theirs = await requestsOf(way, (env) =>
    promisify(execFile)('openstack', ['token', 'issue'], { env: { PATH: process.env.PATH, LANG: 'C.UTF-8', ...env } }),
  );
  const prompter = { canAsk: true, say: () => {}, sleep: async () => {} };
  const ours = await requestsOf(way, (env) => locate({ ...realHost(env, () => {}), prompter }, undefined, {}));
  expect(ours.at(-1).path).toBe('/v3/auth/tokens');
  expect(ours).toEqual(theirs);
});
