import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadConfig } from '../../../shared/providers/openstack/config.ts';

const PUBLISHED = {
  name: 'nested',
  profile: {
    auth: { auth_url: 'https://{region_name}.site.test' },
    regions: ['east'],
    interface: 'admin',
    verify: false,
  },
};
const asked = [];
const site = createServer(({ url, headers }, response) => {
  asked.push([url, headers.authorization]);
  if (url === '/.well-known/openstack/api') response.writeHead(301, { location: '/moved' }).end();
  else response.end(JSON.stringify(PUBLISHED));
});
await new Promise((listening) => site.listen(0, '127.0.0.1', listening));
const origin = `http://127.0.0.1:${site.address().port}`;

const root = mkdtempSync(join(tmpdir(), 'pawl-profiles-'));
const packages = join(root, 'venv/lib/python3.12/site-packages');
const vendors = join(packages, 'openstack/config/vendors');
for (const folder of [vendors, join(root, 'venv/bin'), join(root, 'links/bin')]) mkdirSync(folder, { recursive: true });
writeFileSync(join(root, 'venv/bin/openstack'), '');
symlinkSync(join(root, 'venv/bin/openstack'), join(root, 'links/bin/openstack'));
writeFileSync(join(vendors, 'a.yaml'), 'name: acme\nprofile: {auth: {auth_url: https://acme.test}, regions: [r1, r2]}');
for (const [name, profile] of Object.entries({
  nested: { profile: origin, interface: 'internal' },
  gone: { status: 'shutdown', message: 'It closed' },
  old: { status: 'deprecated', message: 'Use acme', auth: { auth_url: 'https://old.test' } },
})) {
  writeFileSync(join(vendors, `${name}.json`), JSON.stringify({ name, profile }));
}
afterAll(() => {
  site.close();
  rmSync(root, { recursive: true });
});

function load(profile, env = { PYTHONPATH: packages }, log = () => {}) {
  const file = join(root, 'clouds.json');
  writeFileSync(file, JSON.stringify({ clouds: { a: { profile, auth: { username: 'ada', password: 'x' } } } }));
  return loadConfig({ env: { OS_CLIENT_CONFIG_FILE: file, ...env }, clock: { now: Date.now }, log });
}

test.each([{ PYTHONPATH: packages }, { PATH: join(root, 'venv/bin') }, { PATH: join(root, 'links/bin') }])(
  "an installed openstacksdk's profile is found, case %#",
  async (env) => {
    expect(await load('acme', env)).toMatchObject({ region: 'r1', values: { auth_url: 'https://acme.test' } });
  },
);

test('clouds-public.yaml wins over it', async () => {
  const PAWL_CLOUDS_PUBLIC_FILE = join(root, 'public.yaml');
  writeFileSync(PAWL_CLOUDS_PUBLIC_FILE, 'public-clouds: {acme: {auth: {auth_url: https://own.test}}}');
  expect((await load('acme', { PYTHONPATH: packages, PAWL_CLOUDS_PUBLIC_FILE })).values.auth_url).toBe(
    'https://own.test',
  );
});

test.each([
  ['an address', `${origin}/any/page`, {}, 'admin'],
  ['a vendor file that names one', 'nested', undefined, 'internal'],
])("%s leads to the vendor's site, which cannot turn TLS checks off", async (_, profile, env, face) => {
  asked.length = 0;
  const { values } = await load(profile, env);
  expect(values).toMatchObject({ auth_url: 'https://east.site.test', interface: face, username: 'ada' });
  expect(values.verify).toBeUndefined();
  expect(asked).toEqual([
    ['/.well-known/openstack/api', undefined],
    ['/moved', undefined],
  ]);
});

test('a profile is not fetched in clear from another machine', async () => {
  const env = { PAWL_CLOUDS_YAML: 'clouds: {a: {profile: "http://site.test"}}' };
  await expect(loadConfig({ env, transport: () => expect.unreachable() })).rejects.toThrow(/only over HTTPS/);
});

test("a vendor's notice is passed on", async () => {
  await expect(load('gone')).rejects.toThrow(/has shut down: It closed/);
  const logs = [];
  await load('old', undefined, (...line) => logs.push(line));
  expect(logs).toEqual([['warn', expect.stringMatching(/"old".*deprecated/), { reason: 'Use acme' }]]);
});
