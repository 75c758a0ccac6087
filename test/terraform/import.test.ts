import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cliRig } from '../support/cli-rig.ts';
import { writeFiles } from '../support/folders.ts';
import { block, sensitive, stateOf } from '../support/terraform.ts';

const SECRET = 'correct-horse-battery';
const [NET, SUBNET, PORT, BOX, DISK] = [
  'openstack_networking_network_v2.lan',
  'openstack_networking_subnet_v2.lan',
  'openstack_networking_port_v2.nic',
  'openstack_compute_instance_v2.box',
  'openstack_blockstorage_volume_v3.disk',
];

const resource = (address: string, body: string) => `resource "${address.replace('.', '" "')}" {\n${body}\n}\n`;
const server = (more = '', script = 'listen') =>
  resource(
    BOX,
    `name = "box"
    image_name = "tiny"
    flavor_name = "tiny"
    admin_pass = "${SECRET}"
    user_data = <<-EOT
      ${script} \${${PORT}.all_fixed_ips[0]}
      \${"a\\nb"}
    EOT
    network { port = ${PORT}.id }
    ${more}`,
  );
const BLOCKS = {
  [NET]: resource(NET, 'name = "lan"\ndescription = "Ours"'),
  [SUBNET]: resource(SUBNET, `network_id = ${NET}.id\ncidr = "10.1.0.0/24"`),
  [PORT]: resource(PORT, `network_id = ${NET}.id\nfixed_ip { subnet_id = ${SUBNET}.id }`),
  [BOX]: server(),
  [DISK]: resource(DISK, 'size = 1\nlifecycle { prevent_destroy = true }'),
  outputs: `output "ip" { value = ${PORT}.all_fixed_ips[0] }\n`,
};

/** A cloud that has what `BLOCKS` says, a folder with those blocks but for `changed`, and Terraform's state of it. */
async function managed(changed: Record<string, string> = {}, lineEnd = '\n') {
  const rig = await cliRig();
  const [maker, folder] = [join(rig.folder, 'maker'), join(rig.folder, "bob's shop")];
  writeFiles(maker, { 'main.tf': Object.values(BLOCKS).join('') });
  const made = await rig.start(['apply', '-f', maker, '--json'], { env: { PAWL_STATE: join(maker, 'state') } }).done;
  expect(made.status, made.stdout).toBe(0);
  const id = (address: string) => made.json.resources[address].id;
  const script = `listen ${made.json.outputs.ip}${lineEnd}a\nb${lineEnd}`;
  const instances = {
    [NET]: { attributes: { name: 'lan', description: 'Ours', mtu: 1500, tags: null } },
    [SUBNET]: { attributes: { network_id: id(NET), cidr: '10.1.0.0/24', name: '' }, dependencies: [NET] },
    [PORT]: {
      attributes: { network_id: id(NET), fixed_ip: [{ subnet_id: id(SUBNET), ip_address: '' }] },
      dependencies: [NET, SUBNET],
    },
    [BOX]: {
      attributes: {
        ...{ name: 'box', image_name: 'tiny', flavor_name: 'tiny', flavor_id: '1', config_drive: null },
        ...{ admin_pass: SECRET, user_data: createHash('sha1').update(script).digest('hex') },
        network: [{ port: id(PORT), uuid: id(NET), name: 'lan', fixed_ip_v6: '', access_network: false }],
      },
      dependencies: [NET, SUBNET, PORT],
    },
    [DISK]: { attributes: { size: 1, name: '', metadata: {} } },
  };
  for (const [address, { attributes }] of Object.entries(instances)) Object.assign(attributes, { id: id(address) });
  const state = (...more: object[]) =>
    stateOf(...Object.entries(instances).map(([address, it]) => block(address, it)), ...more);
  const configure = (blocks: Record<string, string>) => {
    const text = Object.values({ ...BLOCKS, ...blocks }).join('');
    writeFiles(folder, { 'main.tf': text.replaceAll('\n', lineEnd) });
  };
  configure(changed);
  writeFiles(folder, { 'terraform.tfstate': state() });
  rig.simulator.calls.length = 0;

  const pawl = (command: string, ...args: string[]) => rig.pawl(command, '-f', folder, '--json', ...args);
  const importing = (given: object = state(), ...args: string[]) =>
    rig.start(['import', '--terraform-state', '-', '-f', folder, '--json', ...args], { input: JSON.stringify(given) })
      .done;
  /** Imports, and checks that the cloud was sent nothing but marks. */
  const imported = async (given?: object, ...args: string[]) => {
    const result = await importing(given, ...args);
    expect(result.status, result.stdout).toBe(0);
    expect(rig.changingCalls().filter(({ method, path }) => method !== 'PUT' && !path.endsWith('/metadata'))).toEqual(
      [],
    );
    expect(result.stderr).not.toContain('(changing');
    return result.json;
  };
  const refusal = async (running: ReturnType<typeof pawl>) => {
    const { status, json } = await running;
    expect([status, rig.changingCalls()]).toEqual([2, []]);
    return json.problems.map(({ message }) => message).join('\n');
  };
  const planned = async (...args: string[]) => {
    const { json } = await pawl('plan', '--allow-delete', ...args);
    expect([json.problems, json.refusals]).toEqual([[], []]);
    const shown = ({ action, fields }) => [action, ...(action === 'create' ? [] : fields.map((it) => it.field))];
    return Object.fromEntries(json.changes.map((it) => [it.resource, shown(it).join(' ')]));
  };
  return { rig, folder, id, instances, state, configure, pawl, importing, imported, refusal, planned };
}

test.each(['\n', '\r\n'])('a folder with the line end %j plans empty after its import', async (lineEnd) => {
  const { rig, pawl, imported } = await managed({}, lineEnd);
  const { stack, imported: all, changed_user_data } = await imported();
  expect([all.map(({ name }) => name), changed_user_data]).toEqual([[NET, SUBNET, PORT, BOX, DISK], []]);
  expect((await pawl('plan', '--detailed-exitcode')).status).toBe(0);
  for (const file of readdirSync(rig.env.PAWL_STATE, { recursive: true, withFileTypes: true }))
    if (file.isFile()) expect(readFileSync(join(file.parentPath, file.name), 'latin1')).not.toContain(SECRET);
  expect((await rig.pawl('destroy', stack, '--yes')).stderr).toContain(`${DISK} is protected`);

  rig.simulator.calls.length = 0;
  await imported();
  expect((await pawl('apply')).status).toBe(0);
  await imported();
  expect(rig.changingCalls()).toEqual([]);
});

test('what the configuration has changed since is left to the next plan', async () => {
  const { imported, planned, pawl } = await managed({
    [NET]: resource(NET, 'name = "new"'),
    [BOX]: server('config_drive = true', 'bind').replace(SECRET, 'another-password'),
    [DISK]: resource(DISK, 'size = 1\ndescription = openstack_networking_network_v2.more.id'),
    more: `${resource('openstack_networking_network_v2.more', '')}output "more" { value = openstack_networking_network_v2.more.id }\n`,
  });
  expect((await imported()).changed_user_data).toEqual([BOX]);
  const changes = await planned();
  expect({ ...changes, [BOX]: changes[BOX].split(' ').sort(), [NET]: changes[NET].split(' ').sort() }).toEqual({
    [NET]: ['description', 'name', 'update'],
    [BOX]: ['admin_pass', 'config_drive', 'replace', 'user_data'],
    [DISK]: 'update description',
    'openstack_networking_network_v2.more': 'create',
  });
  expect((await pawl('apply', '--yes')).status).toBe(0);
  expect(await planned()).toEqual({});
});

test('what is ignored may differ, and a value that changes each time is a change', async () => {
  const ignoring = 'lifecycle { ignore_changes = [user_data] }';
  const { imported, planned, configure } = await managed({ [BOX]: server(ignoring, '${timestamp()} ${uuid()}') });
  expect((await imported()).changed_user_data).toEqual([]);
  expect(await planned()).toEqual({});
  configure({ [BOX]: server('', '${timestamp()}') });
  expect(await planned()).toEqual({ [BOX]: 'replace user_data' });
});

test('what has left the configuration is adopted, and deleted in order by the next apply', async () => {
  const removed = `removed {\nfrom = ${DISK}\nlifecycle { destroy = false }\n}\n`;
  const { rig, imported, planned, pawl, state } = await managed({
    [PORT]: '',
    [BOX]: '',
    [SUBNET]: '',
    outputs: '',
    [DISK]: removed,
  });
  const result = await imported(state(block('aws_vpc.old', { attributes: { id: 'a' } })));
  expect(result.unconfigured).toEqual([SUBNET, PORT, BOX]);
  expect(result.left_out.map(({ address }) => address)).toEqual([DISK, 'aws_vpc.old']);
  expect(await planned()).toEqual({ [SUBNET]: 'delete', [PORT]: 'delete', [BOX]: 'delete' });
  rig.simulator.calls.length = 0;
  expect((await pawl('apply', '--yes')).status).toBe(0);
  expect(rig.changingCalls().map(({ path }) => path.split('/').at(-2))).toEqual(['servers', 'ports', 'subnets']);
  expect(rig.held()).toHaveLength(1);
});

test('pending moves are made, and a pending import block and what is gone are left to the next plan', async () => {
  const { imported, planned, configure, instances, state, id } = await managed();
  const [moved, lost] = ['openstack_compute_instance_v2.web', 'openstack_networking_network_v2.lost'];
  configure({
    [BOX]: `${server('count = 1').replace('"box" {', '"web" {')}moved {\nfrom = ${BOX}\nto = ${moved}\n}\n`,
    [DISK]: `${BLOCKS[DISK]}import {\nto = ${DISK}\nid = "${id(DISK)}"\n}\n`,
    lost: resource(lost, ''),
  });
  delete instances[DISK];
  const result = await imported(state(block(lost, { attributes: { id: '00000000-0000-4000-8000-000000000000' } })));
  expect(result.imported.at(-1)).toMatchObject({ address: BOX, name: `${moved}[0]` });
  expect(result.left_out).toEqual([{ address: lost, reason: expect.stringContaining('gone') }]);
  expect(await planned()).toEqual({ [DISK]: 'import', [lost]: 'create' });
});

test('a for_each that needs a lookup and an output is expanded, and an alias logs in by itself', async () => {
  const { rig, imported, planned, configure, instances, id } = await managed();
  const { OS_AUTH_URL, OS_USERNAME, OS_PASSWORD, OS_PROJECT_NAME } = rig.env as Record<string, string>;
  configure({
    provider: `provider "openstack" {\nalias = "own"\nauth_url = "${OS_AUTH_URL}"\nuser_name = "${OS_USERNAME}"
      password = "${OS_PASSWORD}"\ntenant_name = "${OS_PROJECT_NAME}"\n}\n`,
    lookup: `data "openstack_networking_network_v2" "it" { network_id = ${PORT}.network_id }\n`,
    [DISK]: resource(
      DISK,
      'provider = openstack.own\nfor_each = toset([data.openstack_networking_network_v2.it.id])\nsize = 1',
    ),
  });
  Object.assign(instances[DISK], { index_key: id(NET) });
  const result = await imported();
  expect([result.imported.at(-1).name, result.unconfigured]).toEqual([`${DISK}["${id(NET)}"]`, []]);
  expect(await planned()).toEqual({});
});

test('a value that only the state calls sensitive is sealed', async () => {
  const { imported, instances, rig } = await managed();
  Object.assign(instances[NET], { sensitive_attributes: [sensitive('description')] });
  const { stack } = await imported();
  expect((await rig.pawl('status', stack, '--json')).json.resources[NET].outputs.description).toBe('(sensitive)');
});

test('an import is refused as a whole', async () => {
  const { rig, folder, importing, refusal, instances, state, id } = await managed();
  const withDisk = (...all: object[]) => {
    const { resources, ...rest } = state();
    return { ...rest, resources: [...resources.slice(0, -1), block(DISK, ...all)] };
  };
  const disk = instances[DISK];
  expect(await refusal(importing(withDisk({ ...disk, status: 'tainted' })))).toContain(`untaint ${DISK}`);
  expect(await refusal(importing(withDisk(disk, { ...disk, deposed: '0a' })))).toContain('deposed object');
  expect(await refusal(importing(state(block(`${DISK}2`, disk))))).toContain(`same resource as ${DISK}`);
  expect(await refusal(importing(stateOf(block(`${DISK}2`, disk))))).toContain('No resource of the state');
  const elsewhere = { attributes: { id: id(NET) } };
  expect(await refusal(importing(stateOf(block(DISK, elsewhere))))).toContain('Use the credentials');
  const foreign = block(`${NET}2`, { attributes: { id: id(DISK), tenant_id: 'theirs' } });
  expect(await refusal(importing(state(foreign)))).toContain('It is in project theirs');

  expect(await refusal(importing({ ...state(), lineage: 'other' }))).toContain("another project's state");
  expect(await refusal(importing({ ...state(), serial: 0 }))).toContain('older than');
  writeFiles(folder, { 'terraform.tfstate.d/prod/terraform.tfstate': { ...state(), lineage: 'prod' } });
  expect(await refusal(importing({ ...state(), lineage: 'prod' }))).toContain('Pass --workspace prod');

  await rig.apply({ other: { kind: 'openstack.volume', spec: { size: 1 } } });
  rig.simulator.calls.length = 0;
  expect(await refusal(importing(state(), 'web'))).toContain('Stack web has other, which is not in the state');
  Object.assign(rig.held()[0], { status: 'error' });
  expect(await refusal(importing())).toContain(`${DISK} cannot be imported. It is in status error`);
});

/** The arguments that a shell gives to the `pawl` of a command in a message. */
function argumentsIn(message: string) {
  const [, command] = / with "(?:.* \| )?(pawl .*)"/.exec(message) ?? [];
  return execFileSync('sh', ['-c', `pawl() { printf '%s\\n' "$@"; }; ${command}`], { encoding: 'utf8' })
    .trimEnd()
    .split('\n');
}

test("the guard goes by the workspace's state and by whose the stack is, and its advice works", async () => {
  const { rig, folder, pawl, refusal, planned, state } = await managed({ note: 'variable "note" {}\n' });
  await rig.apply({ other: { kind: 'openstack.volume', spec: { size: 1 } } });
  rig.simulator.calls.length = 0;
  const note = ['--var', 'note=a b'];
  expect(await refusal(pawl('apply', '--stack', 'web', '--yes', ...note))).toContain('Terraform manages');
  expect(await refusal(pawl('compile', ...note))).toContain('Terraform manages');

  const options = ['--workspace', 'prod', '--stack', 'shop', ...note];
  expect((await planned(...options))[BOX]).toBe('create');
  writeFiles(folder, { 'terraform.tfstate.d/prod/terraform.tfstate': state() });
  const advised = await rig.pawl(...argumentsIn(await refusal(pawl('apply', ...options))));
  expect(advised.stdout).toContain('shop-prod now manages 5 resources');
  expect(await planned(...options)).toEqual({});
});

test('any sign of a state elsewhere keeps the guard up until the import', async () => {
  const { rig, folder, pawl, refusal, planned, state } = await managed();
  let message = '';
  rmSync(join(folder, 'terraform.tfstate'));
  for (const [name, content, program] of [
    ['backend.tf', 'terraform {\nbackend "s3" {}\n}\n', 'terraform'],
    ['.terraform/terraform.tfstate', '{"version":3,"backend":{"type":"s3"}}', 'terraform'],
    ['terragrunt.hcl', 'include "root" {}\n', 'terragrunt'],
    ['terraform.tfstate', '{"encrypted_data":"a"}', 'terraform'],
  ]) {
    writeFiles(folder, { [name]: content });
    message = await refusal(pawl('apply'));
    expect(message).toContain(`&& ${program} state pull) | pawl import`);
    rmSync(join(folder, name));
  }
  writeFiles(folder, { 'terragrunt.hcl': '' });
  expect((await rig.start(argumentsIn(message), { input: JSON.stringify(state()) }).done).status).toBe(0);
  expect(await planned()).toEqual({});
});

test('an import that is cut short keeps the guard up, even against --fresh, until it is repeated', async () => {
  const { rig, folder, pawl, refusal, planned, imported } = await managed();
  const cut = rig.start(['import', '--terraform-state', join(folder, 'terraform.tfstate'), '-f', folder]);
  const { calls } = rig.simulator;
  // The first mark is sent long before the server's turn comes.
  calls.push = (...added) => {
    if (added.some(({ method }) => method === 'PUT')) void cut.interrupt();
    return Array.prototype.push.apply(calls, added);
  };
  expect((await cut.done).status).toBe(130);
  calls.length = 0;
  expect(await refusal(pawl('apply', '--fresh'))).toContain('is unfinished');
  await imported();
  expect(await planned()).toEqual({});
});

test.each([
  ['a block', {}, {}],
  [
    'a block that waits for a later round',
    { [DISK]: resource(DISK, `count = length(${PORT}.all_fixed_ips)\nsize = 1`) },
    { index_key: 0 },
  ],
])('what Terraform makes of %s after the import is not made again', async (_, changed, key) => {
  const { rig, folder, pawl, refusal, planned, imported, instances, state } = await managed(changed);
  Object.assign(instances[DISK], key);
  const whole = state();
  delete instances[DISK];
  await imported();
  rig.simulator.calls.length = 0;
  writeFiles(folder, { 'terraform.tfstate': whole });
  expect(await refusal(pawl('apply'))).toContain(`Terraform manages ${DISK}`);
  await imported(whole);
  expect(await planned()).toEqual({});
});

test('what Terraform replaces after the import is not made again, and what Pawl replaces raises no alarm', async () => {
  const { rig, folder, pawl, refusal, planned, imported, instances, state, configure } = await managed();
  await imported();
  const maker = join(rig.folder, 'maker');
  const asTerraform = async (disk: string) => {
    writeFiles(maker, { 'main.tf': Object.values({ ...BLOCKS, [DISK]: disk }).join('') });
    const env = { PAWL_STATE: join(maker, 'state') };
    return (await rig.start(['apply', '-f', maker, '--yes', '--json'], { env }).done).json.resources;
  };
  rig.simulator.openstack.cinder.volumes.clear();
  Object.assign(instances[DISK].attributes, { id: (await asTerraform(BLOCKS[DISK]))[DISK].id });
  writeFiles(folder, { 'terraform.tfstate': state() });
  rig.simulator.calls.length = 0;
  expect(await refusal(pawl('apply'))).toContain(`Terraform manages ${DISK}`);
  await imported();
  expect(await planned()).toEqual({});

  configure({ [BOX]: server('', 'bind') });
  expect((await pawl('apply', '--yes')).status).toBe(0);
  expect(await planned()).toEqual({});
});

test('a deposed object that is gone is no obstacle', async () => {
  const { imported, planned, instances, state } = await managed();
  const deposed = { deposed: '0a', attributes: { id: '00000000-0000-4000-8000-000000000000' } };
  const { resources, ...rest } = state();
  const result = await imported({
    ...rest,
    resources: [...resources.slice(0, -1), block(DISK, instances[DISK], deposed)],
  });
  expect([result.imported.length, result.left_out, await planned()]).toEqual([5, [], {}]);
});
