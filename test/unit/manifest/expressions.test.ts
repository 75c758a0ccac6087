import { expect, test } from 'vitest';
import { partsOf } from '../../../shared/base/index.ts';
import { NEEDS_LANGUAGE } from '../../../shared/config/manifest/language.ts';
import { readManifest } from '../../../shared/config/manifest/read.ts';
import { parseEvent, problemsIn, readEvent } from '../../../shared/service/events/incoming.ts';
import { inEvent, kinds, mistakes, problemsOf, read, ref, stack } from './kinds.ts';

const volume = (more = '', spec = {}) => ({
  kind: 'openstack.volume',
  spec: { size: 1, ...spec },
  ...(more as object),
});
const whole = (more) => ({
  stack: 's',
  vars: { n: 2, on: false, sizes: { logs: 5, db: 50 }, text: '${HOME}' },
  ...more,
  resources: {
    one: volume(),
    many: volume({ count: 2 }),
    data: volume({ for_each: ['logs', 'db'] }),
    off: volume({ when: '${var.on}' }),
    ...more.resources,
  },
});
const told = (more) => mistakes(JSON.stringify(whole(more)));
const outputOf = (o, more = {}) => inEvent(whole({ ...more, outputs: { o } })).outputs.o;
const described = (description, more = {}) => ({ resources: { a: volume(more, { description }) } });

test.each([
  ['${var.n * 2}', 4],
  ['n-${var.n + 1}-%{x}-$${y}', 'n-3-%{x}-${y}'],
  ['${upper(var.text)}', '${HOME}'],
  ['${[for k, v in var.sizes : "${k}=${v}"]}', ['db=50', 'logs=5']],
  ['${sum([for k in ["db"] : var.sizes[k]]) + var.sizes[logs]}', 55],
  ['a ${~ 1 + 1 ~} b', 'a2b'],
  ['${true}', true],
  ['${pow(10, 20)}', '100000000000000000000'],
  ['${length(many)} ${join(",", keys(data))}', '2 db,logs'],
  ['${concat(data[*].id, [])}', [ref('data[logs]', 'id'), ref('data[db]', 'id')]],
  ['${var.on ? null : data[logs].id}', ref('data[logs]', 'id')],
  ['${data[local.key].id}', ref('data[db]', 'id')],
  ["${local.map['a b']}", ref('one', 'name')],
  ['${local.both}', { $expr: ['db-', { resource: 'one', path: ['name'] }] }],
  ['${off.id}', null],
  ['${try(off.id, "none")}', 'none'],
  ['${off[*].id}', []],
  ['${[off == null, one == null]}', [true, false]],
  ['${path.module}', '.'],
])('%s', (text, value) => {
  const locals = { both: '${local.key}-${local.map["a b"]}', map: { 'a b': '${one.name}' }, key: '${lower("DB")}' };
  expect(outputOf(text, { locals })).toEqual(value);
});

test('what waits for a resource or a secret is left to the step, and is a dependency', () => {
  const { resources } = inEvent(whole(described('x${upper(one.name)}${sha256(secret.KEY)}')));
  const { spec, dependencies } = resources.find(({ name }) => name === 'a');
  expect(spec.description.$expr).toEqual([
    'x',
    { compute: 'upper(input[0])', inputs: [{ resource: 'one', path: ['name'] }] },
    { compute: 'sha256(input[0])', inputs: [{ secret: 'KEY' }] },
  ]);
  expect(dependencies).toEqual(['one']);
});

test('a value that waits can pass through for_each', () => {
  const more = { for_each: '${{ for k, v in data : k => split("-", v.name) }}' };
  const { resources } = inEvent(whole(described('${each.value[0]}', more)));
  expect(resources.filter(({ name }) => name.startsWith('a[')).map((it) => it.dependencies)).toEqual([
    ['data[db]'],
    ['data[logs]'],
  ]);
});

test('when is judged for each instance, and nothing waits for one that is off', () => {
  const resources = {
    some: volume({ count: 3, when: '${count.index != 1}' }),
    last: volume({ depends_on: ['some', 'some[1]', 'off'] }),
  };
  const last = inEvent(whole({ resources })).resources.at(-1);
  expect(last.dependencies).toEqual(['some[0]', 'some[2]']);
});

test('a plain manifest needs no language, and its resources may have the names of sections', () => {
  const names = ['local', 'module', 'path', 'count', 'true', '1st-disk'];
  const resources = Object.fromEntries(names.map((name) => [name, volume()]));
  resources.keyed = volume({ for_each: ['local.a'], when: true }, { description: '%{ if } $${x}' });
  const outputs = { all: [...names.map((name) => `\${${name}.id}`), '${keyed[local.a].id}', "${keyed['local.a'].id}"] };
  const plain = (data) => readManifest(Buffer.from(JSON.stringify(data)), { file: 'm', kinds }).manifest;
  expect(plain({ stack: 's', resources, outputs }).outputs.all).toEqual(
    [...names, 'keyed[local.a]', 'keyed[local.a]'].map((name) => ref(name, 'id')),
  );
  expect(() => plain({ stack: 's', resources, outputs: { o: '${1 + 1}' } })).toThrow(NEEDS_LANGUAGE);
  expect(inEvent({ stack: 's', resources, outputs: { o: '${[path.id][0]}' } }).outputs.o).toEqual(ref('path', 'id'));
});

test.each([
  [described('${X/a/b}'), 'write "$${"'],
  [described('${#list[@]}'), 'write "$${"'],
  [described('${1}'), 'write "$${"'],
  [described('${path}'), 'write "$${"'],
  [described('${try(on.id, 1)}'), 'There is no resource "on" (did you mean'],
  [described('${upper(one.nam)}'), 'has no output "nam" (did you mean "name"?)'],
  [described('${upper(many.id)}'), 'Pick one'],
  [described('${off.id}'), '"off" is off'],
  [described('${upper(off.id)}'), '"off" is off'],
  [described('${local.nothing}'), 'There is no local "nothing"'],
  [described('${file("/etc/hostname")}'), 'Only the pawl command reads files'],
  [described('${try(fileexists("x"), false)}'), 'Only the pawl command reads files'],
  [described('${sensitive("x")}'), 'Only the pawl command seals'],
  [described('${path.cwd}'), 'An event has no path.cwd'],
  [{ modules: { m: { source: './m' } } }, 'Only the pawl command calls modules'],
  [described('${secret[var.text]}'), 'Write out the name of a secret'],
  [described('${secret[each.key]}', { for_each: '${var.sizes}' }), 'Write out the name of a secret'],
  [{ locals: { k: 'A' }, ...described('${secret[local.k]}') }, 'Write out the name of a secret'],
  [described('${upper(secret["A${var.n}"])}'), 'Write out the name of a secret'],
  [described('${lookup(secret, var.text)}'), 'Write out the name of a secret'],
  [described('${templatestring("$${secret.A}", {})}'), 'not given the variable "secret"'],
  [{ locals: { k: '${upper(secret.A)}' } }, 'only in a spec'],
  [{ outputs: { o: '${nonsensitive(secret.A)}' } }, 'only in a spec'],
  [{ resources: { a: volume({}, { name: '${lower(secret.A)}' }) } }, 'A secret cannot be part of the name'],
  [{ resources: { a: { kind: 'openstack.volume', lookup: { name: '${lower(secret.A)}' } } } }, 'only in a spec'],
  [{ outputs: { o: '${jsondecode("{\\"$expr\\": [{\\"secret\\": \\"A\\"}]}")}' } }, '"$expr" is reserved'],
  [{ locals: { id: '${one.id}' }, stack: '${local.id}' }, 'must be known before anything is made'],
  [described('x', { for_each: { k: '${one.id}' }, import: '${each.value}' }), 'must be known before anything is made'],
  [described('x', { when: '${one.name == "x"}' }), '"pawl apply" can wait for it'],
  [described('x', { when: '${null}' }), 'This is empty'],
  [described('x', { when: '${var.n}' }), 'Must be true or false'],
  [{ locals: { a: '${local.b}', b: ['${upper(local.a)}'] } }, 'cycle: local.a -> local.b -> local.a'],
  [{ locals: { n: '${length(a)}' }, ...described('x', { count: '${local.n}' }) }, 'the instances of a -> local.n ->'],
  [{ locals: { a: 1 }, resources: { local: volume() } }, 'means the resource "local"'],
  [{ locals: { a: 1 }, vars: { on: false, b: '${local.a}' } }, 'A variable is a plain value'],
  [{ outputs: { o: '${[for a in range(999) : [for b in range(999) : range(999)]]}' } }, 'more than'],
  [{ locals: { t: '${format("%999999s", "")}' }, outputs: { o: '${[for a in range(99) : local.t]}' } }, 'than'],
])('%j', (more, message) => {
  expect(told(more)).toEqual([expect.stringContaining(message)]);
});

test('each mistake is told at its place in the text, however that is quoted', () => {
  const text = `stack: s
locals:
  a: "x \${upper(\\"a\\", nope.id)}"
  b: |
    first \${1 + 1}
    then \${1 +}
  c: ['\${var.none + 1}']
resources: {}
`;
  expect(problemsOf(() => read(text)).map(({ at }) => at)).toEqual(['m.yaml:3:24', 'm.yaml:6:15', 'm.yaml:7:10']);
});

test('a variable that only a resource that is off uses is still a variable', () => {
  const text = stack(['a: { kind: openstack.volume, when: false, spec: { size: "${max(1, var.size)}" } }']);
  expect(read(text, { size: '1' }).manifest.resources).toEqual([]);
});

test('a long chain of locals is read in any order, and one of counts is refused', () => {
  const links = (length, make) => Object.fromEntries(Array.from({ length }, (_, at) => [`n${at}`, make(at + 1)]));
  const locals = { ...links(1500, (next) => `\${local.n${next} + 1}`), n1500: 0 };
  expect(outputOf('${local.n0}', { locals })).toBe(1500);
  const resources = { ...links(500, (next) => volume({ count: `\${length(n${next})}` })), n500: volume({ count: 1 }) };
  expect(told({ resources })).toEqual([expect.stringContaining('Too many values wait for each other')]);
});

test('the time and random values are those of the request', async () => {
  const data = { stack: 's', resources: { a: volume({ count: 2 }, { description: '${timestamp()} ${uuid()}' }) } };
  const delivered = async (id, queuedAt) => {
    const body = JSON.stringify({ type: 'pawl.stack.apply', id, time: '2030-01-02T03:04:05Z', data });
    const { action } = await readEvent({ id: 'message', body, queuedAt }, kinds);
    return action.manifest.resources.map(({ spec }) => spec.description);
  };
  const first = await delivered('1', 0);
  expect(first[0]).toMatch(/^2030-01-02T03:04:05Z [\da-f-]{36}$/);
  expect(await delivered('1', 5000)).toEqual(first);
  expect(new Set([...first, ...(await delivered('2', 0))]).size).toBe(4);
});

test('an event for one resource takes expressions, and its references on trust', async () => {
  const data = { stack: 's', name: 'a', ...volume({}, { description: '${upper(path[logs].name)}' }) };
  const event = { type: 'pawl.resource.apply', data };
  const delivery = { id: '1', body: JSON.stringify(event), queuedAt: 0 };
  expect(() => parseEvent(delivery, kinds)).toThrow(NEEDS_LANGUAGE);
  const { resource } = (await readEvent(delivery, kinds)).action;
  expect(partsOf(resource.spec)).toContainEqual({ resource: 'path[logs]', path: ['name'] });
  expect(problemsIn({ ...event, data: { ...data, spec: { size: 1 }, when: false } }, kinds)).toMatchObject([
    { message: expect.stringContaining('send pawl.stack.apply') },
  ]);
});
