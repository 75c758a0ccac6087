import { describe, expect, test } from 'vitest';
import { readManifest } from '../../shared/config/manifest/read.ts';
import { readVarFile } from '../../shared/config/manifest/vars.ts';
import { readState } from '../../shared/config/terraform/state/read.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { parseEvent } from '../../shared/service/events/incoming.ts';
import { tokensOf } from '../../shared/service/token.ts';

const manifest =
  (text: string, file = 'm.yaml') =>
  () =>
    readManifest(Buffer.from(text), { file, kinds: KINDS });
const holding = (resource: string) => manifest(`stack: s\nresources:\n  a: { ${resource} }`);
const server = (spec: string) => holding(`kind: openstack.server, spec: { ${spec} }`);

describe("a newcomer's manifest", () => {
  test.each([
    ['image: ubuntu', 'did you mean "image_name"?'],
    ['image: 62c9d39f-5ece-4259-a586-ec0bb23e3b48', 'did you mean "image_id"?'],
    ['flavour: small', 'did you mean "flavor_name"?'],
    ['network: private', /The fields of one are .*\bname\b/],
    ['network: [private]', /The fields of one are .*\bname\b/],
    ['name: "${openstack_compute_keypair_v2.me.name}"', 'Leave the type out'],
  ])('with a server that has %s', (spec, message) => {
    expect(server(spec)).toThrow(message);
  });

  test.each([
    ['spec: { size: 10GB }', 'Write the number alone'],
    ['spec: { size: 1 }, count: ', 'count: This is empty'],
    ['spec: { size: 1 }, for_each: null', 'for_each: This is empty'],
  ])('with a volume that has %s', (fields, message) => {
    expect(holding(`kind: openstack.volume, ${fields}`)).toThrow(message);
  });

  test.each([
    ['{ type: pawl.sweep, data: {} }', /^[^\n]*"pawl publish"$/],
    ['policies: []', /^[^\n]*"pawl sweep -f"$/],
    ['clouds: {}', /^[^\n]*OS_CLIENT_CONFIG_FILE$/],
    ['{ version: 4, terraform_version: 1.9.0, resources: [] }', /^[^\n]*--terraform-state"$/],
    ['{ stack: s, resources: {}, variables: {} }', 'Write "vars"'],
  ])('that is %s', (text, message) => {
    expect(manifest(text)).toThrow(message);
  });

  test("in Terraform's language", () => {
    expect(manifest('resource "a" "b" {}', 'main.tf')).toThrow("Terraform's language");
    expect(() => readVarFile(Buffer.from('a = 1'), 'prod.tfvars')).toThrow("Terraform's language");
  });
});

test.each([
  ['```json\n{"type": "pawl.sweep"}\n```', 'a Markdown fence (line 1, column 1)'],
  ['{"source": "http://a/\\"#\'",\n// why\n"type": "pawl.sweep"}', 'invalid comment token (line 2, column 1)'],
  ['{"type": "pawl.sweep",\n}', 'a comma after the last item (line 1, column 22)'],
  ["{'type': 'pawl.sweep'}", 'a single quote'],
  ['{“type”: “pawl.sweep”}', 'a curly quote'],
  ['{"type":\u00a0"pawl.sweep"}', 'a no-break space'],
  ['{"type":\n  sweep}', 'is not JSON: invalid symbol (line 2, column 3)'],
  ['{"type": "pawl.sweep", "data": { "ids": [1,,2], "approve": "a" }}', 'value expected (line 1, column 44)'],
  ['{"type":\n', 'value expected (line 2, column 1)'],
  ['{"a": 1\n "b": 2}', 'comma expected (line 2, column 2)'],
  ['{"a": "C:\\data"}', 'invalid escape character (line 1, column 7)'],
  ['['.repeat(100_000), /is not JSON$/],
  ['{"a": {"b": "\\":{"}, "b": [{"a": 1}],\n"\\u0061": 2}', 'gives the key "a" twice (line 2, column 1)'],
])('an event that is not JSON names the cause: %j', (body, message) => {
  expect(() => parseEvent({ id: '1', body, queuedAt: 0 }, KINDS)).toThrow(message);
});

describe('a file of tokens', () => {
  const clean = '- name: ci\n  token: abcdefghijklmnopqrstuvw\n';

  test('reads the same from Windows', () => {
    const saved = `\ufeff${clean.replaceAll('\n', '\r\n')}`;
    expect(tokensOf({ PAWL_TOKENS: saved })).toMatchObject([{ name: 'ci', token: 'abcdefghijklmnopqrstuvw' }]);
    expect(tokensOf({ PAWL_TOKEN: '\ufeffabc\r\n' })).toMatchObject([{ token: 'abc' }]);
  });

  test.each([
    [`\`\`\`yaml\n${clean}\`\`\``, /line 1\. .*Markdown fence/],
    [clean.replace('token: ', 'token:\u00a0'), /line 2\. .*no-break space/],
    [clean.replace('  token', '\ttoken'), /line 2\. .*tab/],
  ])('names the cause in %j', (PAWL_TOKENS, message) => {
    expect(() => tokensOf({ PAWL_TOKENS })).toThrow(message);
  });

  test.each([
    ['token:hunter2hunter2hunter2', /a space after/],
    ['token: abcdefghijklmnopqrstuvw,hunter2', /comma/],
    ['token: hunter2hunter2hunter2, readonly: true', /did you mean "read_only"/],
  ])('does not repeat the token in %j', (fields, message) => {
    const read = () => tokensOf({ PAWL_TOKENS: `- { name: ci, ${fields} }` });
    expect(read).toThrow(message);
    expect(read).not.toThrow('hunter2');
  });
});

test("a state under a wrapper's own output names the cause", () => {
  const text = '[command]/usr/bin/terraform-bin state pull\n{\n"version": 4, "resources": []\n}';
  expect(() => readState(Buffer.from(text), 's')).toThrow('other text before its JSON');
});
