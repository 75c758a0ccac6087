import { expect, test } from 'vitest';
import { mistakes, problemsOf, read, stack } from './kinds.ts';

const volume = (spec, more = '') => `a: { kind: openstack.volume, spec: { ${spec} }, ${more} }`;
const server = (spec) => `a: { kind: openstack.server, spec: { flavor_name: f, ${spec} } }`;
const named = (text, more) => volume(`size: 1, description: '${text}'`, more);
const beside = (more) => volume('size: 1', more);
const OTHERS = [
  'one: { kind: openstack.volume, spec: { size: 1 } }',
  'many: { kind: openstack.volume, count: 2, spec: { size: 1 } }',
  'found: { kind: openstack.volume, lookup: {}, all: true }',
];

test('all mistakes are told at once, in the order of the file, with line, column and field', () => {
  const text = `stack: s
resources:
  box:
    kind: openstack.server
    spec:
      flavor_name: \${vol.nmae}
      image_name: i
      network:
        nam: private
  vol:
    kind: openstack.volume
    spec: { size: 0 }
ttl: soon
`;
  expect(problemsOf(() => read(text)).map(({ code, at, field }) => [code, at, field])).toEqual([
    ['invalid', 'm.yaml:6:7', 'resources.box.spec.flavor_name'],
    ['invalid', 'm.yaml:9:9', 'resources.box.spec.network.nam'],
    ['invalid', 'm.yaml:12:13', 'resources.vol.spec.size'],
    ['invalid', 'm.yaml:13:1', 'ttl'],
  ]);
});

test.each([
  ['a: { kind: openstack.volum }', 'a.kind: Unknown kind "openstack.volum" (did you mean "openstack.volume"?)'],
  ['a: { kind: volume }', 'did you mean "openstack.volume"'],
  ['a: { kind: openstack_blockstorage_volume_v3 }', 'did you mean "openstack.volume"'],
  ['a: { kind: openstack_compute_instance_v2 }', 'did you mean "openstack.server"'],
  ['a: { kind: openstack_compute_volume_attach_v2 }', 'did you mean "openstack.volume_attachment"'],
  ['a: { kind: openstack_networking_secgroup_rule_v2 }', 'did you mean "openstack.security_group_rule"'],
  ['a: { kind: google_compute_instance }', 'did you mean "google.instance"'],
  ['a: { kind: 5 }', 'Unknown kind "5"'],
  ['a: { spec: {} }', 'a.kind: This field is required'],
  ['a: text', 'A resource is a map'],
  ['a: { kind: openstack.volume, spec: [] }', 'a.spec: Must be a map'],
  ['var: { kind: google.instance }', 'have a meaning in references'],
  ['a/b: { kind: google.instance }', 'may hold only letters'],
  [volume(''), 'a.spec.size: This field is required'],
  [volume('szie: 1'), 'Unknown field "szie" (did you mean "size"?)'],
  [volume('size: big'), 'Must be a number, not "big"'],
  [volume('size: 1.5'), 'Must be a whole number, not 1.5'],
  [volume('size: 1, multiattach: true'), 'does not take "multiattach". Use a volume type'],
  [volume('size: 1, count: 2'), '"count" belongs beside "spec"'],
  [volume('size: 1, metadata: { __proto__: x }'), '"__proto__" is reserved'],
  [volume('size: 1, metadata: { $expr: [x] }'), '"$expr" is reserved'],
  [volume('size: 1, metadata: { "${each.value}": [] }', 'for_each: { k: $expr }'), '"$expr" is reserved'],
  [volume('size: 1, name: "x${secret.KEY}"'), 'A secret cannot be part of the name'],
  [server('image_name: i, admin_pass: hunter2'), 'Must be a ${secret.NAME}'],
  [server('image_name: i, power_state: activ'), 'Must be "active" or "shutoff", not "activ" (did you mean "active"?)'],
  [server('network: { uuid: "${one.id}" }, admin_pass: "${secret.P}"'), 'a.spec: Give image_name or image_id'],
  [server('image_name: i, image_id: "${one.id}"'), 'a.spec.image_id: Conflicts with image_name'],
  [server('image_name: i, disk: { volume_id: "${one.id}", typo: 1 }'), 'Unknown field "typo"'],
  [server('image_name: i, disk: 5'), 'Must be a map, not 5'],
  [named('${on.id}'), 'There is no resource "on" (did you mean "one"?)'],
  [named('${HOME}'), 'write "$${"'],
  [named('${A:-b}'), 'write "$${"'],
  [named('${one.id'), 'has no closing "}"'],
  [named('${one}'), 'Name an output'],
  [named('${one.nam}'), 'has no output "nam" (did you mean "name"?)'],
  [named('${found.id}'), 'did you mean "ids"'],
  [named('${many.id}'), 'Pick one, as in ${many[0].id}'],
  [named('${one[0].id}'), 'takes no brackets'],
  [named('x${many[*].id}'), 'is a list, so it cannot be part of a text'],
  [named('${many[index].id}', 'count: 2000'), 'There is no "many[2]". many has 0, 1'],
  [named('${index}'), 'needs "count"'],
  [named('${count.indx}', 'count: 1'), 'Write ${count.index}'],
  [named('${each.key}', 'count: 1'), 'use ${index}'],
  [named('${each.value.gig}', 'for_each: { x: { gib: 1 } }'), 'each.value has no "gig" (did you mean "gib"?)'],
  [named('${var.zon}'), 'has no value (did you mean "zone"?)'],
  [named('${var.needed}'), 'pass --var needed=VALUE'],
  [named('${zone}'), 'did you mean ${var.zone}'],
  [volume('size: 0', 'count: 2000'), 'Must be at least 1'],
  [named('${many[index].id}', 'count: -1'), 'a.count: Must be at least 0'],
  [beside('count: "${one.id}"'), 'must be known before anything is made'],
  [beside('count: 1, for_each: [x]'), 'not both'],
  [beside('for_each: "${found.ids}"'), 'not known in advance'],
  [beside('for_each: ["${on.id}"]'), 'There is no resource "on"'],
  [beside('for_each: [x, x]'), 'in the list twice'],
  [beside('for_each: [10.0.0.0/8]'), 'Use a map from a short name'],
  [beside('for_each: { x: "${secret.KEY}" }'), 'only in a spec'],
  [beside('name: x'), '"name" belongs under "spec"'],
  [beside('depends_on: [on]'), 'did you mean "one"'],
  [beside('depends_on: [a]'), 'a refers to or depends on itself'],
  [beside('timeouts: { create: 600 }'), 'a duration with a unit'],
  [beside('ignore_changes: [sise]'), 'did you mean "size"'],
  [beside('ignore_changes: [metadata.x]'), 'Only a whole argument'],
  [beside('moved_from: one'), 'still in the manifest'],
  [beside('count: 9, moved_from: "old[0]"'), 'a[0] and a[1] cannot both be moved'],
  [beside('count: 9, import: abc'), 'a[0] and a[1] cannot both import'],
  [beside('all: true'), 'goes with "lookup"'],
  [beside('lookup: {}'), 'takes no "spec"'],
  [volume('size: 1, region: A', 'region: B'), 'another region'],
  ['a: { kind: openstack.volume, lookup: { name: "${secret.KEY}" } }', 'only in a spec'],
  ['a: { kind: openstack.volume, lookup: { all: "${var.zone}" } }', 'Must be true or false'],
  ['a: { kind: openstack.server, lookup: {} }', 'cannot be looked up'],
  ['a: { kind: openstack.lb_flavor, spec: {} }', 'can only be looked up'],
])('%s', (line, message) => {
  expect(mistakes(stack([line, ...OTHERS], 'vars: { zone: z, needed: }'))).toEqual([expect.stringContaining(message)]);
});

test.each([
  ['version: 2\nthings: []', 'version: This Pawl reads only manifests of version 1'],
  ['stack: s', 'resources: This field is required'],
  ['stack: s\nresources:', 'resources: This field is required'],
  ['stack: s\nresource: {}', 'did you mean "resources"'],
  ['stack: a~b\nresources: {}', "A stack's name"],
  ['stack: s\nttl: 0s\nresources: {}', 'longer than 0s'],
  ['stack: s\nresources: {}\noutputs: { o: "${secret.KEY}" }', 'only in a spec'],
  ['stack: s\nresources: {}\nvars: { a: x, b: "${var.a}-y" }', 'vars.b: A variable is a plain value'],
  ['- stack: s', 'A manifest is a map'],
])('%j', (text, message) => {
  expect(mistakes(text)).toEqual([expect.stringContaining(message)]);
});

test('a reference to a resource that is itself wrong is no second mistake', () => {
  const others = ['b: { kind: nothing }', 'c: { kind: google.instance, count: x }'];
  expect(mistakes(stack([named('${b.x}${c[7].id}'), ...others]))).toHaveLength(2);
});

test('a cycle is told once, with its path', () => {
  const link = (name, next) => `${name}: { kind: google.instance, count: 50, depends_on: ["${next}[index]"] }`;
  expect(mistakes(stack([link('lead', 'a'), link('a', 'b'), link('b', 'c'), link('c', 'a')]))).toEqual([
    'resources.a: These resources wait for each other in a cycle: a[0] -> b[0] -> c[0] -> a[0]',
  ]);
});

test("a user's text reaches a message without control characters, and cut short", () => {
  const told = mistakes(stack([volume(`size: "\\e[2J\\u202e${'x'.repeat(5000)}", "\\n\\a": 1`)])).join('');
  expect(told).toContain('\\u001b[2J\\u202e');
  expect(told).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(told.length).toBeLessThan(500);
});
