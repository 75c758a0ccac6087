import { expect, test } from 'vitest';
import { Graph } from '../../../shared/config/terraform/state/graph.ts';
import { namesFor } from '../../../shared/config/terraform/state/names.ts';
import { readState, STATE_BYTES } from '../../../shared/config/terraform/state/read.ts';
import { block, sensitive, stateOf } from '../../support/terraform.ts';

const read = (content: object | string) =>
  readState(Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)), 'FILE');

const sample = stateOf(
  block('data.a_b.c', { attributes: {} }),
  block(
    'module.app["é.u]"].module.db[0].a_b.c',
    { index_key: 'x', sensitive_attributes: [sensitive('metadata', 'token')], dependencies: ['module.app.a_b.d'] },
    { index_key: 'x', deposed: '00000001' },
    { index_key: 0, status: 'tainted' },
  ),
);

test('reads modules, keys, sensitive paths and what state each instance is in', () => {
  const address = 'module.app["é.u]"].module.db[0].a_b.c';
  expect(read(sample)).toMatchObject([
    { address: 'data.a_b.c', standing: 'data' },
    { address: `${address}["x"]`, block: 'module.app.module.db.a_b.c', sensitive: [['metadata', 'token']] },
    { standing: 'deposed' },
    { address: `${address}[0]`, standing: 'tainted' },
  ]);
});

test.each(['utf8', 'utf16le'] as const)('reads %s as PowerShell saves it', (encoding) => {
  const text = `\uFEFF${JSON.stringify(sample, null, 2).replaceAll('\n', '\r\n')}\r\n`;
  expect(readState(Buffer.from(text, encoding), 'FILE')).toEqual(read(sample));
});

test.each([
  ['\n', 'is empty'],
  ['{"version": 4, "password": hunter2}', 'is not JSON'],
  ['{"version": 4,\n"password": "hunter2', 'is not JSON or is cut short'],
  ['"hunter2"', 'is not a Terraform state'],
  ['null', 'is not a Terraform state'],
  [{ serial: 1, lineage: 'a', encrypted_data: 'hunter2', encryption_version: 'v0' }, 'is encrypted'],
  [{ format_version: '1.0', values: {} }, '"show -json"'],
  [{ version: 3, backend: { config: { password: 'hunter2' } } }, 'only says where the state is kept'],
  [{ version: 3, modules: [] }, 'has state format 3'],
  [stateOf({ ...block('a.b', {}), mode: 'hunter2' }), 'resources[0].mode is not'],
  [{ version: 5, resources: [] }, 'has state format 5'],
  [stateOf(block('a.b', { attributes: 'hunter2' })), 'resources[0].instances[0].attributes is not'],
])('refuses what is no state, and does not quote it (%#)', (content, message) => {
  expect(() => read(content)).toThrow(message);
  expect(() => read(content)).not.toThrow('hunter2');
});

test('refuses a file past the limit', () => {
  expect(() => readState(Buffer.alloc(STATE_BYTES + 1), 'FILE')).toThrow('larger than 64 MiB');
});

test('names are valid, readable and unique', () => {
  const entries = read(
    stateOf(
      block('module.app["eu"].volume.data', { index_key: 0 }),
      block('network.main', {}),
      block('subnet.main', {}),
      block('rule.allow', { index_key: '10.0.0.0/8' }, { index_key: '10.0.0.0:8' }),
      ...['index', 'größe', '数据', 'taken', 'x'.repeat(200)].map((name) => block(`volume.${name}`, {})),
    ),
  );
  const resources = entries.map((entry) => ({ entry, kind: `cloud.${entry.type}` }));
  expect(namesFor(resources, ['taken'])).toEqual([
    ...['app_eu_data_0', 'main_network', 'main_subnet', 'allow_10_0_0_0_8', 'allow_10_0_0_0_8_2'],
    ...['index_volume', 'gro_e', 'volume', 'taken_volume', 'x'.repeat(79)],
  ]);
});

test('no edge closes a cycle', () => {
  const graph = new Graph();
  graph.add('a', ['b']);
  graph.add('b', ['c']);
  expect(graph.add('c', ['a', 'b', 'c', 'd'])).toEqual(['d']);
});
