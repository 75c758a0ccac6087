import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderRig } from '../support/folder-rig.ts';
import { block, stateOf } from '../support/terraform.ts';

const CONTAINER = 'openstack_objectstorage_container_v1.files';
const OBJECT = 'openstack_objectstorage_object_v1.logo';

const uploading = (source: string) => `
  resource "openstack_objectstorage_container_v1" "files" { name = "files" }
  resource "openstack_objectstorage_object_v1" "logo" {
    container_name = ${CONTAINER}.name
    name           = "img/logo.png"
    source         = ${source}
  }
`;

const containersOf = ({ simulator }) =>
  [...simulator.openstack.swift.accounts.values()].flatMap((it) => [...it.values()]);
const stored = (rig) => Buffer.from(containersOf(rig)[0].objects.get('img/logo.png').data, 'latin1');

test('a binary source is uploaded, again when it changes, and is streamed if it is large', async () => {
  const rig = await folderRig({ 'main.tf': uploading('"${path.module}/logo.png"') });
  const file = join(rig.root, 'logo.png');
  expect((await rig.inFolder('validate')).status).toBe(0);
  expect((await rig.inFolder('plan')).stderr).toMatch(/main\.tf:6.*logo\.png/s);
  for (const size of [300, 65_536, 65_537, 3_000_000]) {
    const bytes = Buffer.from(Array.from({ length: size }, (_, at) => (at * 7) % 256));
    writeFileSync(file, bytes);
    expect(await rig.planned()).toContain(`${size === 300 ? 'create' : 'update'} ${OBJECT}`);
    await rig.must('apply');
    expect(stored(rig).equals(bytes)).toBe(true);
  }
  expect(await rig.planned()).toEqual([]);
});

test('a folder with a large source is not compiled to an event, which no server could carry out', async () => {
  const rig = await folderRig({ 'main.tf': uploading('"logo.png"'), 'logo.png': 'a'.repeat(70_000) });
  const { status, stdout, stderr } = await rig.inFolder('compile');
  expect([status, stdout, stderr]).toEqual([2, '', expect.stringContaining('too large to travel in an event')]);
});

test("an older provider's versioning block is today's versioning_legacy", async () => {
  const keeping = (written: string) => ({
    'main.tf': `resource "openstack_objectstorage_container_v1" "files" {
      name = "files"
      ${written}
    }`,
  });
  const body = (location: string) => `{\n type = "versions"\n location = ${location}\n }`;
  const rig = await folderRig(keeping(`versioning ${body('"old"')}`));
  await rig.must('apply');
  expect(containersOf(rig)[0].headers).toMatchObject({ 'x-versions-location': 'old' });
  rig.write(keeping(`dynamic "versioning" {\n for_each = ["old"]\n content ${body('versioning.value')}\n }`));
  expect(await rig.planned()).toEqual([]);
});

test('a source that the folder itself writes is uploaded afterwards, and is stored sealed', async () => {
  const written = (content: string) => `
    ${uploading('local_sensitive_file.key.filename')}
    resource "local_sensitive_file" "key" {
      filename = "\${path.module}/key"
      content  = "${content}"
    }`;
  const rig = await folderRig();
  for (const content of ['hush-hush-one', 'hush-hush-two']) {
    rig.write({ 'main.tf': written(content) });
    await rig.must('apply', '--yes');
    expect(String(stored(rig))).toBe(content);
  }
  rig.write({ 'main.tf': uploading('sensitive("long")'), long: 'a'.repeat(64_000) });
  await rig.must('apply', '--yes');
  expect([stored(rig).length, await rig.planned()]).toEqual([64_000, []]);
  const files = readdirSync(rig.folder, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const state = files
    .filter((it) => /\.(db|sqlite)/.test(it.name))
    .map((it) => readFileSync(join(it.parentPath, it.name), 'latin1'));
  expect([state.join().includes('img/logo.png'), state.join().includes(btoa('hush-hush-tw'))]).toEqual([true, false]);
});

test("zones, record sets, containers and objects are taken over by the provider's ids", async () => {
  const addresses = [CONTAINER, OBJECT, 'openstack_dns_zone_v2.main', 'openstack_dns_recordset_v2.www'];
  const rig = await folderRig({
    'logo.png': 'logo',
    'main.tf': `${uploading('"logo.png"')}
      resource "openstack_dns_zone_v2" "main" {
        name  = "example.org."
        email = "ops@example.org"
      }
      resource "openstack_dns_recordset_v2" "www" {
        zone_id = openstack_dns_zone_v2.main.id
        name    = "www.example.org."
        type    = "A"
        records = ["192.0.2.2", "192.0.2.1"]
      }
      output "all" { value = [${addresses}] }`,
  });
  const env = { PAWL_STATE: join(rig.folder, 'other') };
  const made = await rig.start(['apply', '-f', rig.root, '--json'], { env }).done;
  expect(made.status, made.stdout + made.stderr).toBe(0);
  // Terraform leaves no mark.
  const { zones, recordsets } = rig.simulator.openstack.designate;
  for (const it of [...zones.values(), ...recordsets.values()]) it.description = null;
  const [files] = containersOf(rig);
  for (const it of [files, ...files.objects.values()])
    it.headers = Object.fromEntries(Object.entries(it.headers).filter(([name]) => !name.includes('pawl')));

  const blocks = addresses.map((address, at) => block(address, { attributes: made.json.outputs.all[at] }));
  await rig.must('import', '--terraform-state', rig.file(stateOf(...blocks)));
  expect(await rig.planned()).toEqual([]);
  expect(String(stored(rig))).toBe('logo');
  await rig.must('destroy', '--yes');
  expect([containersOf(rig).length, rig.simulator.openstack.designate.zones.size]).toEqual([0, 0]);
});
