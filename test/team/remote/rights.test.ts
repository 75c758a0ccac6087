// Every route and every command, with every sort of token. A new one fails here until it has a row.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { COMMANDS } from '../../../cli/table.ts';
import { serveHttp } from '../../../infra/local/http.ts';
import { inProcess } from '../../../shared/service/in-process.ts';
import { EVERYTHING } from '../../../shared/service/index.ts';
import { appFor, callApi } from '../../support/api.ts';
import { runInline } from '../../support/cli.ts';
import { KEY } from '../../support/contract/service.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { CLIENT, IdentityProvider } from '../sign-in/provider.ts';
import { tokenOf, tokens } from './rig.ts';

/** Every stack here starts with `web-`. */
const SCOPES = {
  plain: {},
  janitor: { by_id: true },
  reader: { read_only: true },
  inspector: { read_only: true, by_id: true },
  listed: { secrets: ['WEB'] },
  own: { prefix: 'web-' },
  'own-by-id': { prefix: 'web-', by_id: true },
  'own-reader': { prefix: 'web-', read_only: true },
  approver: { read_only: true, approver: true },
  other: { prefix: 'ci-' },
};
const env = { ...tokens(SCOPES), ...KEY };

const KNOWN = ['admin', ...Object.keys(SCOPES)];
const EVERYBODY = ['none', 'wrong', ...KNOWN];
const READERS = KNOWN.filter((name) => name !== 'other');
const WRITERS = ['admin', 'plain', 'janitor', 'listed', 'own', 'own-by-id'];
const BY_ID = ['admin', 'janitor', 'own-by-id'];
const UNLIMITED = ['admin', 'plain', 'janitor', 'reader', 'inspector', 'approver'];
const OVERSEERS = ['admin', 'janitor', 'inspector'];
const APPROVERS = ['admin', 'approver'];
const OPERATORS = ['admin', 'janitor'];

const kind = 'openstack.volume';
const manifest = (stack: string) => ({
  stack,
  ttl: '8h',
  resources: { data: { kind, spec: { size: 1 } } },
  outputs: { id: '${data.id}' },
});

describe('routes', () => {
  const stack = 'web-1';
  const event = { type: 'pawl.stack.apply', data: manifest(stack) };
  const request = { id: 'one', source: 'test' };
  const command = { id: 'run', stack, request };
  const task = { activity: 'create', logicalId: 'data', token: 'none' };
  const byId = { kind, id: '11111111-1111-4111-8111-111111111111' };
  const adoption = { stack, name: 'more', ...byId };
  const actor = 'ann';

  /** Who gets past the check of rights, and the arguments. */
  const METHODS: Record<string, [string[], ...unknown[]]> = {
    validate: [WRITERS, event],
    plan: [WRITERS, event],
    review: [WRITERS, event],
    submit: [WRITERS, event],
    result: [KNOWN, request],
    letterOf: [KNOWN, request, 0],
    progress: [READERS, stack, 1],
    stacks: [KNOWN],
    stack: [KNOWN, stack],
    status: [READERS, stack],
    history: [READERS, stack],
    outputs: [READERS, stack],
    'outputs, revealed': [WRITERS, stack, { reveal: true }],
    resources: [READERS, stack],
    unknownPart: [WRITERS, stack],
    // To a token that may not reach it, a resource does not exist.
    find: [KNOWN, kind, byId.id],
    inspect: [BY_ID, { type: 'pawl.resource.delete', data: byId }],
    planImport: [OPERATORS, adoption],
    planStateImport: [OPERATORS, { stack, entries: [] }],
    locateState: [OPERATORS, { stack, sought: [] }],
    provenance: [READERS, stack],
    orphans: [OVERSEERS, { report: 'none' }],
    planAdoption: [OPERATORS, adoption],
    manifest: [OPERATORS, stack, 'data'],
    seal: [WRITERS, { stack }, ['text']],
    open: [WRITERS, { stack }, []],
    storedResources: [OPERATORS, stack],
    awaitResult: [WRITERS, stack, 'one', false],
    attend: [WRITERS, command],
    leave: [WRITERS, command],
    localTasks: [WRITERS, command],
    beginTask: [WRITERS, command, task],
    finishTask: [WRITERS, command, task, {}],
    localInstances: [WRITERS, stack, ['data']],
    localValues: [WRITERS, stack, []],
    approvals: [KNOWN],
    approval: [KNOWN, 'none'],
    approve: [APPROVERS, { id: 'none' }],
    reject: [APPROVERS, { id: 'none' }],
    withdraw: [KNOWN, { id: 'none' }],
    audit: [KNOWN],
    'audit, of a stack': [READERS, { stack }],
    auditChanges: [KNOWN, 'none'],
    kubeconfigs: [KNOWN],
    cluster: [READERS, { stack }],
    sweepProgress: [OVERSEERS, request],
    report: [OVERSEERS],
    spare: [OPERATORS, { ids: [], actor }],
    unspare: [OPERATORS, { ids: [], actor }],
    cleanupHold: [OPERATORS],
    pauseCleanup: [OPERATORS, { actor }],
    resumeCleanup: [OPERATORS, { actor }],
    deadLetters: [OVERSEERS],
    deadLetter: [OVERSEERS, 'none'],
    redrive: [OPERATORS, 'none'],
    discard: [OPERATORS, 'none'],
    metrics: [UNLIMITED],
    health: [KNOWN],
  };

  const ROUTES: Record<string, [string[], body?: object]> = {
    'POST /events': [WRITERS, event],
    'GET /requests': [KNOWN],
    'GET /requests/:id': [KNOWN],
    'GET /stacks': [KNOWN],
    'GET /stacks/:name': [READERS],
    'GET /metrics': [UNLIMITED],
    'GET /whoami': [KNOWN],
    'GET /sign-in': [EVERYBODY],
    'GET /ready': [EVERYBODY],
    'GET /health': [EVERYBODY],
    'GET /openapi.json': [EVERYBODY],
    // These take a signature, and no token stands in for that.
    'POST /chat/slack': [[], {}],
    'POST /chat/mattermost': [[], {}],
    // A command that the token may not give is answered with a refusal in words.
    'POST /chat/commands': [KNOWN, { text: 'help' }],
    'GET /chat/commands': [KNOWN],
    'GET /chat/commands/:id': [KNOWN],
  };
  for (const [name, [allowed, ...args]] of Object.entries(METHODS))
    ROUTES[`POST /service/${name}`] = [allowed, { args }];
  const routeOf = (row: string) => row.split(',')[0];

  const pawl = new SimulatedPawl({ env });
  beforeAll(() => pawl.apply(manifest(stack)));

  test('each has a row', () => {
    const served = appFor(pawl).routes.flatMap(({ method, path }) => (method === 'ALL' ? [] : `${method} ${path}`));
    expect(new Set(Object.keys(ROUTES).map(routeOf))).toEqual(new Set(served));
  });

  const verdictOf = async (backend, row: string, body: object | undefined, token: string | undefined) => {
    const [method, path] = routeOf(row).split(' ');
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    const address = `${path.replace(/:\w+/, stack)}?id=one`;
    const { status, json } = await callApi(backend, address, { method, headers, body: JSON.stringify(body) });
    // Wrong arguments would be refused before any right is looked at.
    const isPast = status < 500 && ![401, 403].includes(status) && !json?.problems?.[0].field?.startsWith('args');
    return isPast ? 'allowed' : status;
  };

  test.each(Object.entries(ROUTES))('%s', async (row, [allowed, body]) => {
    const verdicts = {};
    for (const name of EVERYBODY)
      verdicts[name] = await verdictOf(pawl, row, body, name === 'none' ? '' : tokenOf(name));
    const refusal = (name: string) => (KNOWN.includes(name) && allowed.length > 0 ? 403 : 401);
    expect(verdicts).toEqual(
      Object.fromEntries(EVERYBODY.map((it) => [it, allowed.includes(it) ? 'allowed' : refusal(it)])),
    );
  });

  describe('a person has the rights of a token with the fields of their group', () => {
    const people: Record<string, string> = {};
    let [provider, backend] = [undefined, undefined];
    beforeAll(async () => {
      provider = await IdentityProvider.start();
      const groups = JSON.stringify(Object.entries(SCOPES).map(([name, scope]) => ({ name, ...scope })));
      const signIn = { PAWL_OIDC_ISSUER: provider.issuer, PAWL_OIDC_CLIENT_ID: CLIENT, PAWL_OIDC_GROUPS: groups };
      const transport = provider.beside(pawl.runtime.transport);
      const runtime = { ...pawl.runtime, env: { ...pawl.runtime.env, ...signIn }, transport };
      backend = { runtime, publish: (text: string) => pawl.publish(text) };
      const exp = pawl.clock.now() / 1000 + 3600;
      for (const sub of [...Object.keys(SCOPES), 'unlisted'])
        people[sub] = await provider.sign({ sub, groups: [sub], exp });
      people.expired = await provider.sign({ groups: ['janitor'], exp: 1 });
    });
    afterAll(() => provider.close());

    test.each(Object.entries(ROUTES))('%s', async (row, [allowed, body]) => {
      const expected = (name: string) => {
        if (allowed === EVERYBODY || (allowed.includes(name) && !row.includes('/chat/'))) return 'allowed';
        return name === 'expired' || allowed.length === 0 ? 401 : 403;
      };
      for (const [name, token] of Object.entries(people))
        expect(await verdictOf(backend, row, body, token), name).toBe(expected(name));
    });
  });
});

describe('commands', () => {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-rights-'));
  const pawl = new SimulatedPawl({ env, delays: { scale: 0 } });
  const file = (name: string, content: object) => {
    writeFileSync(join(folder, name), JSON.stringify(content));
    return join(folder, name);
  };
  const withFile = (stack: string) => ['-f', file(stack, manifest(stack))];
  const idIn = async (stack: string) => (await pawl.status(stack)).resources.data.id;
  /** A token may have only 50 requests waiting, so each has an asker of its own. */
  const waiting = async (stack: string) => {
    const asker = inProcess(pawl, { name: stack, scope: { ...EVERYTHING, needsApproval: true } });
    const request = await asker.submit({ type: 'pawl.stack.destroy', data: { stack } });
    const outcome = await vi.waitUntil(() => asker.result(request), 60_000);
    expect(outcome).toHaveProperty('approval');
    return [outcome.approval.id];
  };

  /** Who may run it, and its arguments. Each try has a stack of its own. A pattern is an error that comes after the rights. */
  const ROWS: Record<string, [string[], (stack: string) => string[] | Promise<string[]>, RegExp?] | 'runs here'> = {
    plan: [WRITERS, withFile],
    apply: [WRITERS, withFile],
    destroy: [WRITERS, (stack) => [stack]],
    show: [EVERYBODY, () => [file('plan', {})], /is no saved plan/],
    validate: [EVERYBODY, withFile],
    init: [EVERYBODY, withFile],
    output: [READERS, (stack) => [stack, 'id']],
    // It asks the server for nothing that a manifest without sensitive values could not have.
    compile: [KNOWN, withFile],
    status: [READERS, (stack) => [stack]],
    history: [READERS, (stack) => [stack]],
    delete: [BY_ID, async (stack) => [kind, await idIn(stack)]],
    detach: [BY_ID, async (stack) => [kind, await idIn(stack)]],
    import: [OPERATORS, async (stack) => [`${stack}-2`, 'data', kind, await idIn(stack)], /stack web-import/],
    forget: [WRITERS, (stack) => [stack, 'data']],
    extend: [WRITERS, (stack) => [stack, '1h']],
    sweep: [OPERATORS, () => []],
    check: [WRITERS, (stack) => [stack], /no cluster/],
    publish: [WRITERS, (stack) => [file(stack, { type: 'pawl.stack.destroy', data: { stack } })]],
    'dead-letters': [OVERSEERS, () => []],
    approvals: [READERS, waiting],
    approve: [APPROVERS, async (stack) => [...(await waiting(stack)), '--no-wait']],
    reject: [APPROVERS, waiting],
    // Only its asker may.
    withdraw: [[], waiting],
    audit: [READERS, (stack) => [stack]],
    login: [EVERYBODY, () => [], /sign-in/],
    logout: [EVERYBODY, () => []],
    // They need the store itself, and so tell everybody the same.
    backup: [EVERYBODY, (stack) => [join(folder, stack)], /PAWL_URL/],
    restore: [EVERYBODY, (stack) => [join(folder, stack)], /PAWL_URL/],
    serve: 'runs here',
    simulate: 'runs here',
    demo: 'runs here',
  };
  const tried = Object.entries(ROWS).filter(([, row]) => row !== 'runs here');
  const stackFor = (command: string, name: string) => `web-${command}-${name}`;

  let [server, working, isOver] = [undefined, undefined, false];
  beforeAll(async () => {
    const all = tried.flatMap(([command]) => EVERYBODY.map((name) => stackFor(command, name)));
    for (const stack of all) await pawl.publish(JSON.stringify(pawl.event('pawl.stack.apply', manifest(stack))));
    await pawl.pass(60_000);
    server = await serveHttp(pawl, { port: 0 });
    working = (async () => {
      for (; !isOver; await sleep(10)) await pawl.pass(100);
    })();
  });
  afterAll(async () => {
    isOver = true;
    await Promise.all([working, server.close()]);
    rmSync(folder, { recursive: true });
  });

  test('each has a row', () => expect(Object.keys(ROWS).sort()).toEqual(Object.keys(COMMANDS).sort()));

  const verdictOf = async (name: string, args: string[], past?: RegExp) => {
    const own = { PAWL_URL: server.url, PAWL_TOKEN: name === 'none' ? '' : tokenOf(name), HOME: folder };
    const { status, json } = await runInline([...args, '--yes', '--json'], { env: own });
    if (past ? past.test(json.error?.message) : status === 0) return 'allowed';
    // A stack that a token may not see is one that does not exist.
    return `${status} ${json.error?.code.replace('not_found', 'forbidden') ?? JSON.stringify(json)}`;
  };

  test.concurrent.each(tried)('pawl %s', async (command, [allowed, argsFor, past]) => {
    const verdicts = await Promise.all(
      EVERYBODY.map(async (it) => [
        it,
        await verdictOf(it, [command, ...(await argsFor(stackFor(command, it)))], past),
      ]),
    );
    const refusal = (name: string) => (KNOWN.includes(name) ? '2 forbidden' : '2 credentials');
    expect(verdicts).toEqual(EVERYBODY.map((it) => [it, allowed.includes(it) ? 'allowed' : refusal(it)]));
  });

  test('a token with a prefix follows its own request by id, and no other token can', async () => {
    const stack = stackFor('status', 'none');
    const id = await idIn(stack);
    await pawl.request('pawl.resource.forget', { stack, name: 'data' });
    const own = { PAWL_URL: server.url, PAWL_TOKEN: tokenOf('own-by-id') };
    const { status, json } = await runInline(['delete', kind, id, '--yes', '--json'], { env: own });
    expect([status, json.stack]).toEqual([0, expect.stringMatching(/^~/)]);
    expect(await verdictOf('own', ['status', json.stack])).toBe('2 forbidden');
  });
});
