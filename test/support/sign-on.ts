// A Keystone with federation and a second factor, and its OpenID Connect provider.

export const SIGN_ON = { password: 'p&ss wörd+1', clientSecret: 'client-s3cret', accessToken: 'access-t0ken' };

const json = (status, body, headers = {}) => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  body: JSON.stringify(body),
});
const refused = (status = 401) => json(status, { error: { code: status, title: 'Refused', message: 'Refused.' } });

/** `respond` takes a request as a host's transport does. `polls` are the provider's first answers to a device's. */
export function signOn({ keystone = 'https://keystone.test', provider = 'https://idp.test', now = Date.now } = {}) {
  const tokens = new Map();
  const spent = new Set();
  const issue = (status, id, token) => json(status, { token }, { 'x-subject-token': id });
  const create = (project, expires_at = new Date(now() + 3_600_000).toISOString()) => {
    const id = `keystone-t0ken-${tokens.size}`;
    const user = { id: 'u1', name: 'ada', domain: { id: 'federated', name: 'Federated' } };
    const scope = project && { project: { id: `id-${project.name}`, name: project.name, domain: { id: 'default' } } };
    const endpoints = [{ interface: 'public', region_id: 'one', url: `${keystone}/v3` }];
    const issued_at = new Date(now()).toISOString();
    tokens.set(id, {
      methods: ['token'],
      issued_at,
      expires_at,
      user,
      ...scope,
      catalog: [{ type: 'identity', endpoints }],
    });
    return issue(201, id, tokens.get(id));
  };
  const live = (id) => (Date.parse(tokens.get(id)?.expires_at) > now() ? tokens.get(id) : undefined);
  const isFresh = (passcode) => /^\d{6}$/.test(passcode) && !spent.has(passcode) && spent.add(passcode);

  function logIn({ headers, body }) {
    const { identity, scope } = JSON.parse(body).auth;
    if (identity.token)
      return live(identity.token.id) ? create(scope?.project, live(identity.token.id).expires_at) : refused(404);
    if (identity.password && identity.password.user.password !== SIGN_ON.password) return refused();
    if (identity.totp && !isFresh(identity.totp.user.passcode)) return refused();
    const methods = [...identity.methods, ...(headers['openstack-auth-receipt']?.split('-').slice(1) ?? [])];
    if (mock.rules.some((rule) => rule.every((method) => methods.includes(method)))) return create(scope?.project);
    const receipt = { 'openstack-auth-receipt': `rece1pt-${methods.join('-')}` };
    return json(401, { receipt: { methods }, required_auth_methods: mock.rules }, receipt);
  }

  function grant({ body }) {
    const form = Object.fromEntries(new URLSearchParams(body));
    if (form.device_code && mock.polls.length > 0) return json(400, { error: mock.polls.shift() });
    if (form.grant_type === 'password' && (form.password !== SIGN_ON.password || (form.otp && !isFresh(form.otp)))) {
      return json(401, { error: 'invalid_grant', error_description: `No user has ${form.password} (${body})` });
    }
    return json(200, { access_token: SIGN_ON.accessToken, id_token: `${SIGN_ON.accessToken}-id` });
  }

  const mock = {
    requests: [],
    polls: [],
    rules: [['password', 'totp']],
    revokeAll() {
      for (const token of tokens.values()) token.expires_at = new Date(0).toISOString();
    },
    settings: {
      OS_AUTH_URL: `${keystone}/v3`,
      OS_PROJECT_NAME: 'web',
      OS_PROJECT_DOMAIN_ID: 'default',
    },
    federation: { OS_IDENTITY_PROVIDER: 'campus', OS_PROTOCOL: 'openid' },
    client: { OS_CLIENT_ID: 'cli', OS_DISCOVERY_ENDPOINT: `${provider}/.well-known/openid-configuration` },
    routes: {
      [`GET ${provider}/.well-known/openid-configuration`]: () =>
        json(200, { token_endpoint: `${provider}/token`, device_authorization_endpoint: `${provider}/device` }),
      [`POST ${provider}/token`]: grant,
      [`POST ${provider}/device`]: () =>
        json(200, {
          device_code: 'device-c0de',
          user_code: 'WXYZ-1234',
          verification_uri: `${provider}/confirm`,
          verification_uri_complete: `${provider}/confirm?code=WXYZ-1234`,
          expires_in: 60,
          interval: 1,
        }),
      [`POST ${keystone}/v3/OS-FEDERATION/identity_providers/campus/protocols/openid/auth`]: ({ headers }) =>
        headers.authorization.startsWith(`Bearer ${SIGN_ON.accessToken}`) ? create() : refused(),
      [`POST ${keystone}/v3/auth/tokens`]: logIn,
      [`GET ${keystone}/v3/auth/tokens`]: ({ headers: { 'x-subject-token': id } }) => {
        if (!live(id)) return refused();
        const answer = issue(200, id, live(id));
        return { ...answer, headers: { ...answer.headers, date: new Date(now()).toUTCString() } };
      },
    },
    async respond(request) {
      mock.requests.push(request);
      return mock.routes[`${request.method} ${request.url}`]?.(request) ?? refused(404);
    },
  };
  return mock;
}
