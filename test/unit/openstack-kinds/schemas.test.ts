import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { blocks, flag, integer, text, textList } from '../../../shared/sdk/fields.ts';
import { isManaged, type Managed } from '../../../shared/sdk/index.ts';

const schemaOf = (kind: string) => (KINDS.get(`openstack.${kind}`) as Managed).schema;
const box = { image_name: 'tiny', flavor_name: 'tiny' };

describe('field types', () => {
  test.each([
    [integer(), ' 10 ', 10],
    [flag(), 'False', false],
    [text(), 2024, '2024'],
    [textList(), 'one', ['one']],
    [blocks(z.object({ size: integer() })), { size: '1' }, [{ size: 1 }]],
  ])('read what people write: %#', (schema, written, meant) => {
    expect(schema.parse(written)).toEqual(meant);
  });

  test.each(['', ' ', null, true, [], '0x10', '1e3', '1.5', '10GB'])('do not read %j as a whole number', (written) => {
    expect(integer().safeParse(written).success).toBe(false);
  });

  test.each(['', 'no', 0, null])('do not read %j as a boolean', (written) => {
    expect(flag().safeParse(written).success).toBe(false);
  });
});

test.each([...KINDS.values()].map((kind) => [kind.name, kind] as const))('%s describes every field', (_, kind) => {
  const undescribed = (node, at: string): string[] =>
    Object.entries<{ description?: string }>((node.items ?? node).properties ?? {}).flatMap(([name, field]) => [
      ...(field.description ? [] : [at + name]),
      ...undescribed(field, `${at}${name}.`),
    ]);
  const schemas = [isManaged(kind) ? kind.schema : [], kind.lookup?.schema ?? []].flat();
  expect(schemas.flatMap((schema) => undescribed(z.toJSONSchema(schema, { io: 'input' }), ''))).toEqual([]);
});

test("parsing a server's parsed spec changes nothing", () => {
  const written = { ...box, name: ' web ', tags: 'a', power_state: 'SHUTOFF', network: { name: 7 } };
  const parsed = schemaOf('server').parse(written);
  expect(parsed).toEqual({ ...box, name: 'web', tags: ['a'], power_state: 'shutoff', network: [{ name: '7' }] });
  expect(schemaOf('server').parse(parsed)).toEqual(parsed);
});

test.each([
  ['volume', { size: 1, metadata: { 'pawl.token': 'x' } }, 'metadata.pawl.token', 'ownership mark'],
  ['volume', { size: 1, metadata: { 'PAWL.Token': 'x' } }, 'metadata.PAWL.Token', 'ownership mark'],
  ['volume', { size: 1, metadata: { 'a=b': 'x' } }, 'metadata.a=b', 'A key takes'],
  ['volume', { size: 1, image_id: 'a', snapshot_id: 'b' }, 'snapshot_id', 'not both'],
  ['volume_snapshot', { volume_id: 'a', metadata: { 'pawl.kind': 'x' } }, 'metadata.pawl.kind', 'ownership mark'],
  ['server', { ...box, tags: ['pawl.mark=a.b'] }, 'tags.0', 'ownership mark'],
  ['server', { ...box, tags: ['a,b'] }, 'tags.0', 'no slash or comma'],
  ['server', { image_name: 'tiny' }, 'flavor_name', 'Give flavor_name or flavor_id'],
  ['server', { flavor_name: 'tiny' }, 'image_name', 'a block_device to boot from'],
  ['server', { ...box, network: {} }, 'network.0', 'a uuid, a name or a port'],
  ['server', { ...box, block_device: { source_type: 'blank' } }, 'block_device.0.volume_size', 'Give a size'],
  ['server', { ...box, user_data: 'é'.repeat(25_000) }, 'user_data', 'at most 49149 bytes'],
  ['keypair', { public_key: '-----BEGIN OPENSSH PRIVATE KEY-----' }, 'public_key', 'This is a private key'],
])('a wrong %s is refused (%#)', (kind, spec, field, message) => {
  const issues = schemaOf(kind).safeParse(spec).error?.issues;
  expect(issues?.map((issue) => [issue.path.join('.'), issue.message])).toEqual([
    [field, expect.stringContaining(message)],
  ]);
});

test("Nova's limit on user_data is on the base64, whoever encodes it", () => {
  const fits = (user_data: string) => schemaOf('server').safeParse({ ...box, user_data }).success;
  const texts = [49_149, 49_150].map((bytes) => '#'.repeat(bytes));
  expect(texts.map(fits)).toEqual([true, false]);
  expect(texts.map((each) => fits(btoa(each)))).toEqual([true, false]);
});
