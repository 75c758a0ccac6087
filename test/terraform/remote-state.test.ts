import { join } from 'node:path';
import { expect, test } from 'vitest';
import { outsider } from '../../infra/simulator/openstack/outsider.ts';
import { folderRig } from '../support/folder-rig.ts';

const PRODUCER = `
output "disks" { value = { logs = 1, db = 2 } }
output "label" { value = "net-\${terraform.workspace}" }
output "spare" { value = 1 }
output "password" {
  value     = "correct horse"
  sensitive = true
}`;

const reader = (where: string) => `
data "terraform_remote_state" "net" {
  ${where}
  defaults = { label = "unused", zone = "nova" }
}
locals { net = data.terraform_remote_state.net.outputs }
resource "openstack_blockstorage_volume_v3" "data" {
  for_each          = local.net.disks
  name              = "\${local.net.label}-\${each.key}"
  size              = each.value
  availability_zone = local.net.zone
  description       = local.net.password
}`;

const LOCAL = 'backend = "local"\nconfig = { path = "${path.module}/../net/terraform.tfstate" }';
const S3 = 'backend = "s3"\nconfig = { bucket = "states", key = "net.tfstate", secret_key = "hunter2hunter2" }';

async function start(where: string) {
  const rig = await folderRig({ 'main.tf': reader(where) });
  const net = join(rig.folder, 'net');
  rig.write({ 'main.tf': PRODUCER }, net);
  const inNet = (command: string, ...args: string[]) => rig.pawl(command, '-f', net, ...args);
  return { ...rig, net, inNet };
}

test('a local state is the stack that its folder was applied as', async () => {
  const { inNet, inFolder, must, planned, names, held, write, net } = await start(LOCAL);
  expect((await inFolder('validate')).status).toBe(0);
  expect((await inFolder('plan')).stderr).toMatch(/main\.tf:4:.*Apply or import that project first/);
  await inNet('apply');

  const plan = await must('plan');
  expect([plan.deferred, plan.changes.length]).toEqual([undefined, 2]);
  expect(plan.changes[0].fields).toEqual(
    expect.arrayContaining([
      { field: 'name', to: 'net-default-db' },
      { field: 'availability_zone', to: 'nova' },
      { field: 'description', to: '(sensitive)' },
    ]),
  );
  await must('apply');
  expect([names(), held()[0].description]).toEqual([['net-default-db', 'net-default-logs'], 'correct horse']);
  expect(await planned()).toEqual([]);
  expect((await inNet('destroy', '--yes')).stderr).toContain('in use by the stack shop');

  write({ 'main.tf': PRODUCER.replace(/output "label".*/, '') }, net);
  expect((await inNet('apply')).stderr).toContain('The output label would go');
  write({ 'main.tf': PRODUCER.replace(/output "spare".*/, '').replace('db = 2', 'db = 2, more = 1') }, net);
  expect((await inNet('apply')).status).toBe(0);
  expect(await planned()).toEqual(['create openstack_blockstorage_volume_v3.data["more"]']);

  await must('destroy', '--yes');
  expect((await inNet('destroy', '--yes')).status).toBe(0);
});

test('each way to name a state leads to its stack, or is refused with the way out', async () => {
  const { inNet, write, root, net, start: run } = await start(LOCAL);
  await inNet('apply');
  await inNet('apply', '--workspace', 'prod');
  const planOf = async (where: string, env = {}) => {
    write({ 'main.tf': reader(where) });
    const { stdout, stderr } = await run(['plan', '-f', root], { env }).done;
    return stdout + stderr.split('\n')[0];
  };
  for (const where of [
    'backend = "local"\nconfig = { path = "../net/terraform.tfstate.d/prod/terraform.tfstate" }',
    'backend = "local"\nworkspace = "prod"\nconfig = { workspace_dir = "../net/terraform.tfstate.d" }',
    'backend = "pawl"\nconfig = { name = "net-prod" }',
    `${S3}\nworkspace = "prod"`,
  ])
    expect(await planOf(where, { PAWL_REMOTE_STATES: 'gcs:a=b, s3:states/net.tfstate=net' })).toContain('net-prod-db');

  expect(await planOf(S3)).toMatch(/set PAWL_REMOTE_STATES='s3:states\/net.tfstate=STACK'$/);
  expect(await planOf(S3, { PAWL_REMOTE_STATES: 'net' })).toContain('takes STATE=STACK pairs');
  expect(await planOf(LOCAL.replace('terraform.tfstate', 'other.tfstate'))).toContain('/other.tfstate=STACK');
  expect(await planOf('backend = "http"\nconfig = { address = "https://me:pw@example.test/net?token=t" }')).toContain(
    "'http:example.test/net=STACK'",
  );
  expect(await planOf('backend = "pg"')).toContain('write backend = "pawl"');

  const own = { PAWL_STATE: join(net, '.pawl') };
  await run(['apply', '-f', net], { env: own }).done;
  expect(await planOf(LOCAL, { PAWL_STATE: join(root, '.pawl') })).toMatch(/Use PAWL_STATE=\S+net\/.pawl for both/);
});

test('a project that reads a state is imported with nothing to change', async () => {
  const { inNet, must, planned, simulator, file } = await start(LOCAL);
  await inNet('apply');
  const instances = Object.entries({ logs: 1, db: 2 }).map(([key, size]) => {
    const volume = { size, name: `net-default-${key}`, availability_zone: 'nova', description: 'correct horse' };
    const { id } = outsider(simulator)('POST', 'cinder', '/volumes', { volume }).body.volume;
    return { index_key: key, attributes: { id, ...volume } };
  });
  const resources = [
    { mode: 'data', type: 'terraform_remote_state', name: 'net', instances: [{ attributes: { backend: 'local' } }] },
    { mode: 'managed', type: 'openstack_blockstorage_volume_v3', name: 'data', instances },
  ];
  const state = file({ version: 4, terraform_version: '1.9.0', resources });
  expect((await must('import', '--terraform-state', state)).imported).toHaveLength(2);
  expect(await planned()).toEqual([]);
  await must('apply');
  expect((await inNet('destroy', '--yes')).stderr).toContain('in use by the stack shop');
});
