// Manifests that need the command: files, modules, rounds and sealed values.

import { expect, test } from 'vitest';
import { cliRig } from '../support/cli-rig.ts';
import { folderWith } from '../support/folders.ts';
import { serve, zipOf } from '../support/module-server.ts';
import { textOf } from '../support/source.ts';

const volume = (spec = {}, more = {}) => ({ kind: 'openstack.volume', spec: { size: 1, ...spec }, ...more });
const DISK = `
variable "size" { type = number }
variable "note" { default = "" }
resource "openstack_blockstorage_volume_v3" "this" {
  size        = var.size
  description = var.note
}
output "id" { value = openstack_blockstorage_volume_v3.this.id }
output "size" { value = var.size }
output "note" { value = var.note }
`;
const disk = (inputs, more = {}) => ({ source: './disk', inputs, ...more });

async function project(manifest, files = {}, env = {}) {
  const rig = await cliRig();
  const text = typeof manifest === 'string' ? manifest : { stack: 'web', ...manifest };
  const folder = folderWith({ 'pawl.yaml': text, 'disk/main.tf': DISK, ...files });
  const run = (...args) => rig.start([...args, '-f', folder, '--json'], { env }).done;
  const ok = async (...args) => {
    const { status, json, stderr, stdout } = await run(...args);
    expect(status, stderr + stdout).toBe(0);
    return json;
  };
  const mistakes = async () =>
    (await run('validate')).json.problems?.map(({ at, message }) => `${at?.replace(`${folder}/`, '')}: ${message}`);
  return { ...rig, folder, run, ok, mistakes };
}

test("the docs' example with a template and a module is applied, plans empty and is destroyed", async () => {
  const blocks = [...textOf('docs/expressions.md').matchAll(/```(\w+)\n(.*?)```/gs)];
  const last = (language) => blocks.findLast(([, it]) => it === language)[2];
  const { ok, simulator } = await project(last('yaml'), {
    'hosts.tftpl': last('text'),
    'endpoint/main.tf': last('hcl'),
  });
  await ok('apply');
  const address = await ok('output');
  expect(JSON.stringify(address)).toMatch(/10\.7\.0\.\d+/);
  const [server] = simulator.openstack.nova.servers.values();
  const texts = Object.values(server).flatMap((it) =>
    typeof it === 'string' ? Buffer.from(it, 'base64').toString() : [],
  );
  expect(texts.join()).toMatch(/bootcmd:\n {2}- echo 10\.7\.0\.\d+ db >>/);
  expect((await ok('plan')).changes).toEqual([]);
  await ok('destroy', '--yes');
  expect(simulator.openstack.nova.servers.size).toBe(0);
});

test('modules repeat, feed each other, and are waited for', async () => {
  const { ok, held } = await project(
    {
      modules: {
        a: disk({ size: 2, note: '${module.b[y].id}' }),
        b: disk({ size: '${module.a.size + each.value}', note: '${upper(secret.NOTE)}' }, { for_each: { x: 1, y: 2 } }),
        c: disk({ size: 1 }, { count: 2, when: '${index > 0}', depends_on: ['first', 'module.a'] }),
      },
      resources: { first: volume(), last: volume({ size: '${sum(module.b[*].size)}' }, { depends_on: ['module.c'] }) },
    },
    {},
    { PAWL_SECRET_NOTE: 'quiet' },
  );
  const event = await ok('compile');
  const needs = Object.fromEntries(event.data.compiled.resources.map((it) => [it.name, it.dependencies]));
  const own = 'openstack_blockstorage_volume_v3.this';
  expect(needs.last).toEqual(['b["x"]', 'b["y"]', 'c[1]'].map((it) => `module.${it}.${own}`));
  expect(needs[`module.c[1].${own}`]).toEqual(['first', `module.a.${own}`]);
  await ok('apply');
  expect(
    held()
      .map(({ size }) => size)
      .sort(),
  ).toEqual([1, 1, 2, 3, 4, 7]);
  expect(held().filter(({ description }) => description === 'QUIET')).toHaveLength(2);
});

test('what waits for a resource goes in rounds, with all that refers to it', async () => {
  const { ok, run, held } = await project({
    resources: {
      seed: volume({ size: 2 }),
      keyed: volume({}, { for_each: '${[seed.id]}' }),
      counted: volume({}, { count: '${length(seed.id) / 18}' }),
      maybe: volume({}, { when: '${length(counted[1].id) > 0}' }),
      user: volume({ description: '${maybe.id}' }),
      behind: volume({ description: '${user.id}' }),
    },
    modules: { m: disk({ size: 1, note: '${behind.id}' }), n: disk({ size: 1 }, { count: '${length(counted)}' }) },
    outputs: { id: '${module.m.id}' },
  });
  expect((await ok('plan')).deferred).toEqual(
    expect.arrayContaining(['counted', 'maybe', 'user', 'behind', 'module.n']),
  );
  expect((await run('compile')).stderr).toContain('One event cannot do it all');
  await ok('apply');
  expect(held()).toHaveLength(10);
  expect(await ok('plan')).toMatchObject({ changes: [] });
});

test('a sensitive value is sealed, and a random one is the same in the plan and the apply', async () => {
  const { ok, held } = await project(
    { resources: { a: volume({ description: 'is ${sensitive(trimspace(file("word")))}', name: '${uuid()}' }) } },
    { word: 'hunter2\n' },
  );
  expect(JSON.stringify(await ok('compile'))).not.toContain('hunter2');
  await ok('apply');
  expect(held()).toMatchObject([{ description: 'is hunter2', name: expect.stringMatching(/^[\da-f-]{36}$/) }]);
});

test('a remote module needs pawl init', async () => {
  const { url } = await serve({ '/disk.zip': zipOf({ 'main.tf': DISK }) });
  const { ok, mistakes } = await project({ modules: { m: { source: `${url}/disk.zip`, inputs: { size: 1 } } } });
  expect(await mistakes()).toEqual([expect.stringContaining('pawl init')]);
  expect(await ok('init')).toEqual({ fetched: 1, kept: 0 });
  expect((await ok('plan')).changes).toHaveLength(1);
});

test('mistakes in the manifest, a template and a module are told together', async () => {
  const manifest = `stack: web
modules:
  a: { source: ./disk, inputs: { sise: 1 } }
  b: { source: ./disk, inputs: { size: big } }
  c: { source: ./disk, inputs: { size: 1, note: "\${module.c.note}" } }
  d: { source: ./disk, inputs: { size: 1, note: "\${secret.KEY}" } }
  e: { source: ./broken }
outputs:
  a: \${module.d.note}
  b: \${module.d.di}
  c: \${templatefile("t.tftpl", {})}
`;
  const { mistakes } = await project(manifest, {
    't.tftpl': 'a\n${nope}',
    'broken/main.tf': 'output "o" { value = var.x }',
  });
  expect((await mistakes()).sort()).toEqual([
    expect.stringMatching(/^broken\/main.tf:1:22: There is no variable "x"/),
    expect.stringMatching(/^pawl.yaml:10:\d+: The module has no output "di"/),
    expect.stringMatching(/^pawl.yaml:3:34: The module has no variable "sise" \(did you mean "size"/),
    expect.stringMatching(/^pawl.yaml:4:34: The value of "size"/),
    expect.stringMatching(/^pawl.yaml:5:\d+: module.c.var.note depends on itself/),
    expect.stringMatching(/^pawl.yaml:9:\d+: A secret can be used only in a spec/),
    expect.stringMatching(/^t.tftpl:2:3: The template is not given the variable "nope"/),
  ]);
});

test('a module cannot put a secret into a name', async () => {
  const named = DISK.replace('description =', 'name =');
  const { mistakes } = await project(
    { modules: { m: disk({ size: 1, note: '${secret.KEY}' }) } },
    { 'disk/main.tf': named },
  );
  expect(await mistakes()).toEqual([expect.stringMatching(/^disk\/main.tf:6:.*A secret cannot be part of the name/)]);
});
