// The built-in kinds, held to the real providers.

import { execFileSync } from 'node:child_process';
import { createHash, createPrivateKey, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { compareSync } from 'bcryptjs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { itemsOf } from '../../shared/base/keys/der.ts';
import { BUILTIN } from '../../shared/config/terraform/resource-types/builtin/index.ts';
import { typeNamed } from '../../shared/config/terraform/resource-types/index.ts';
import { fromOpenSsh } from '../../shared/providers/builtin/tls/openssh.ts';
import { startInline } from '../support/cli.ts';
import { folderRig } from '../support/folder-rig.ts';
import { schemaDifferences } from '../support/provider-schemas.ts';
import { block } from '../support/terraform.ts';
import { tool } from '../support/tools.ts';

const pairs = {
  RSA: generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ED25519: generateKeyPairSync('ed25519'),
  P224: generateKeyPairSync('ec', { namedCurve: 'P-224' }),
  P384: generateKeyPairSync('ec', { namedCurve: 'P-384' }),
};
const keys = Object.entries(pairs).map(([name, it]) => [name, it.privateKey.export({ type: 'pkcs8', format: 'pem' })]);
const FILES = {
  'main.tf': readFileSync(new URL('./fixtures/builtin/main.tf', import.meta.url), 'utf8'),
  'terraform.tfvars.json': JSON.stringify({ keys: Object.fromEntries(keys) }),
};
const OUTPUTS = ['same', 'random', 'keys', 'certificates'];
const UUID = '[\\da-f]{8}(-[\\da-f]{4}){3}-[\\da-f]{12}';
const FORMATS = {
  id: /^([\w-]{7}) p-\1 p-[\w+/]{7}= p-[\da-f]{10} p-\d+$/,
  bytes: /^[\da-f]{14} [\w+/]{10}==$/,
  uuid: new RegExp(`^${UUID} ${UUID}$`),
  pet: /^P(_[a-z]+){3}$/,
  string: /^[a-z]{30}$/,
  password: /^[é#]{20} \$2a\$10\$[\w./]{53}$/,
  nothing: /^\d{1,19}$/,
  times: /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ ?){3}$/,
};

const cwd = mkdtempSync(join(tmpdir(), 'pawl-builtin-'));
let [theirs, state, schemas] = [];

function tofu(...args: string[]) {
  const program = tool('terraform', 'tofu');
  const env = { ...process.env, TF_CLI_CONFIG_FILE: join(dirname(program), '../offline.tfrc') };
  return execFileSync(program, args, { cwd, env, encoding: 'utf8', maxBuffer: 2 ** 26 });
}

beforeAll(() => {
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  tofu('init');
  tofu('apply', '-auto-approve');
  state = JSON.parse(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8'));
  theirs = Object.fromEntries(Object.entries(state.outputs).map(([name, { value }]) => [name, value]));
  schemas = Object.values(JSON.parse(tofu('providers', 'schema', '-json')).provider_schemas);
}, 300_000);
afterAll(() => rmSync(cwd, { recursive: true }));

async function outputsOf(pawl, names = OUTPUTS) {
  const all = {};
  for (const name of names) all[name] = (await pawl('output', name)).json;
  return all;
}

function expectNoneInClear({ env }, outputs) {
  const files = readdirSync(env.PAWL_STATE, { withFileTypes: true }).filter((it) => it.isFile());
  const stored = files.map(({ name }) => readFileSync(join(env.PAWL_STATE, name), 'utf8')).join();
  expect(stored).toContain(outputs.random.pet);
  const secrets = ['PRIVATE KEY', ...outputs.random.password.split(' '), ...outputs.random.bytes.split(' ')];
  expect(secrets.filter((it) => stored.includes(it))).toEqual([]);
}

test('each type has the schema that its provider has', () => {
  const found = Object.entries(BUILTIN).flatMap(([provider, types]) =>
    Object.entries({ managed: 'resource_schemas', data: 'data_source_schemas' }).flatMap(([mode, key]) =>
      Object.keys(types[mode]).flatMap((rest) => {
        const name = `${provider}_${rest}`;
        const [type, real] = [typeNamed(mode, name), schemas.find((it) => it[key]?.[name])[key][name]];
        return schemaDifferences(type, type.schema, real.block).map((it) => `${name}.${it}`);
      }),
    ),
  );
  // These providers call an argument with a default computed, and check the number of blocks apart from the schema.
  expect(found.filter((it) => !/ computed$|\.(part min|subject max)$/.test(it))).toEqual([
    // Before version 4 of the provider they had to be given.
    'tls_cert_request.key_algorithm optional',
    'tls_locally_signed_cert.ca_key_algorithm optional',
    'tls_self_signed_cert.key_algorithm optional',
  ]);
});

test('with no cloud and no credentials, a folder gives what the providers give', { timeout: 300_000 }, async () => {
  const rig = await folderRig(FILES);
  const env = { HOME: rig.folder, PAWL_STATE: rig.env.PAWL_STATE };
  const pawl = async (command, ...args) => {
    const result = await startInline([command, '-f', rig.root, '--json', ...args], { env }).done;
    expect(result.status, result.stdout + result.stderr).toBe(0);
    return result;
  };
  expect((await pawl('plan')).json.outputs.user_data).toBe(theirs.user_data);
  await pawl('apply');
  const ours = await outputsOf(pawl);
  expect(ours.same).toEqual(theirs.same);

  for (const { random, keys, certificates } of [theirs, ours]) {
    for (const [name, format] of Object.entries(FORMATS)) expect(random[name]).toMatch(format);
    expect(compareSync(...random.password.split(' '))).toBe(true);
    for (const [pem, pkcs8, openssh] of Object.values(keys))
      for (const key of [createPrivateKey(pkcs8), ...(openssh ? [fromOpenSsh(openssh)] : [])])
        expect(key.equals(createPrivateKey(pem))).toBe(true);
    const all = certificates.map((pem) => new X509Certificate(pem));
    expect(all.map((it, at) => it.verify(all[at > 4 ? at - 4 : at].publicKey))).not.toContain(false);
  }
  const starts = ({ keys }) => Object.values(keys).map((texts) => texts.map((it) => it.slice(0, 20)));
  expect(starts(ours)).toEqual(starts(theirs));
  // All of a certificate but its serial number, its times and its signature.
  const fixed = ({ certificates }) =>
    certificates.map((pem) => {
      const { raw, validFrom, validTo } = new X509Certificate(pem);
      const fields = itemsOf(itemsOf(raw)[0]).filter((_, at) => at !== 1 && at !== 4);
      return [Date.parse(validTo) - Date.parse(validFrom), ...fields.map((it) => it.toString('hex'))];
    });
  expect(fixed(ours)).toEqual(fixed(theirs));
  // The real provider reads the keys that Pawl writes.
  for (const [name, [, , openssh, line]] of Object.entries(ours.keys).filter(([name]) => name !== 'P224')) {
    const data = { tls_public_key: { [name]: { private_key_openssh: openssh } } };
    const output = {
      [name]: { value: `\${data.tls_public_key.${name}.public_key_openssh == ${JSON.stringify(line)}}` },
    };
    writeFileSync(join(cwd, `${name}.tf.json`), JSON.stringify({ data, output }));
  }
  expect(tofu('plan', '-no-color', '-refresh=false').match(/\+ (RSA|ED25519|P384) += true/g)).toHaveLength(3);

  expectNoneInClear(rig, ours);
  expect((await pawl('plan')).json.changes).toEqual([]);
  await pawl('destroy', '--yes');
});

test("OpenTofu's state is taken over with its values, and with a server that uses them", {
  timeout: 300_000,
}, async () => {
  const [pem, , , line] = theirs.keys.RSA;
  const server = (key, userData) => `
    resource "openstack_compute_keypair_v2" "key" {
      name = "key"
      ${key}
    }
    resource "openstack_compute_instance_v2" "box" {
      name = "box"
      image_name = "tiny"
      flavor_name = "tiny"
      key_pair = openstack_compute_keypair_v2.key.name
      user_data = ${userData}
      network { name = "private" }
    }
    output "private_key" {
      value = openstack_compute_keypair_v2.key.private_key
      sensitive = true
    }`;
  const rig = await folderRig({ ...FILES, 'cloud.tf': server('', 'data.cloudinit_config.it["packed"].rendered') });
  const maker = join(rig.folder, 'maker');
  rig.write({ 'main.tf': server(`public_key = ${JSON.stringify(line)}`, JSON.stringify(theirs.user_data)) }, maker);
  const made = await rig.start(['apply', '-f', maker, '--json'], { env: { PAWL_STATE: join(maker, 'state') } }).done;
  const box = {
    ...{ id: made.json.resources['openstack_compute_instance_v2.box'].id, name: 'box', key_pair: 'key' },
    ...{ image_name: 'tiny', flavor_name: 'tiny', network: [{ name: 'private' }] },
    user_data: createHash('sha1').update(theirs.user_data).digest('hex'),
  };
  const resources = [
    ...state.resources,
    block('openstack_compute_keypair_v2.key', {
      attributes: { id: 'key', name: 'key', public_key: line, private_key: pem },
    }),
    block('openstack_compute_instance_v2.box', { attributes: box }),
  ];
  rig.write({ 'terraform.tfstate': JSON.stringify({ ...state, resources }) });

  expect((await rig.inFolder('apply')).stderr).toContain('Terraform manages');
  const imported = await rig.must('import', '--terraform-state', join(rig.root, 'terraform.tfstate'));
  expect([imported.left_out, imported.changed_user_data]).toEqual([[], []]);
  expect(await rig.planned()).toEqual([]);
  await rig.must('apply');
  const ours = await outputsOf((...args) => rig.inFolder(...args, '--json'), [...OUTPUTS, 'private_key']);
  expect(ours).toEqual({ ...theirs, user_data: undefined, private_key: pem });
  expectNoneInClear(rig, ours);
});

test('import blocks take the ids that the providers take', async () => {
  const cases = [
    ['random_password', 'length = 12', 'hunter2hunte', 'result', 'hunter2hunte'],
    ['random_bytes', 'length = 9', 'AAECAwQFBgcI', 'hex', '000102030405060708'],
    ['random_id', 'byte_length = 2\nprefix = "a,"', 'a,,AQI', 'dec', 'a,258'],
    ['random_integer', 'min = -5\nmax = 5', '-3,-5,5', 'result', -3],
    ['random_string', 'length = 3', 'a$c', 'id', 'a$c'],
    ['random_uuid', '', 'AABBCCDD-0011-2233-4455-66778899aabb', 'result', 'aabbccdd-0011-2233-4455-66778899aabb'],
    ['terraform_data', 'input = 1', 'mine', 'id', 'mine'],
    ['time_static', '', '2020-02-12T06:36:13Z', 'unix', 1581489373],
    ['time_offset', 'offset_days = 7', '2020-02-12T06:36:13Z,0,0,7,0,0,0', 'day', 19],
    ['time_rotating', 'rotation_years = 500', '2020-02-12T06:36:13Z,500,0,0,0,0', 'year', 2520],
    ['time_sleep', 'create_duration = "9h"', '9h,', 'create_duration', '9h'],
  ];
  const blocks = cases.map(
    ([type, body, id]) => `resource "${type}" "it" {\n${body}\n}\nimport {\nto = ${type}.it\nid = "${id}"\n}\n`,
  );
  const values = cases.map(([type, , , name]) => `${type}.it.${name}`);
  const rig = await folderRig({
    'main.tf': `${blocks.join('')}output "all" {\nvalue = [${values}]\nsensitive = true\n}`,
  });
  const printed = JSON.stringify([await rig.must('plan'), await rig.must('apply')]);
  expect(await rig.must('output', 'all')).toEqual(cases.map((it) => it[4]));
  expect(await rig.planned()).toEqual([]);
  const stored = readdirSync(rig.env.PAWL_STATE)
    .filter((it) => it.startsWith('state.db'))
    .map((it) => readFileSync(join(rig.env.PAWL_STATE, it), 'latin1'));
  expect(printed + stored).not.toMatch(/hunter2|AAECAwQFBgcI/);
});
