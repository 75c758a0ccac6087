import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { originOf, parseEvent } from '../../../shared/service/events/incoming.ts';
import { kinds, problemsOf, ref } from '../manifest/kinds.ts';

const delivery = (event) => ({
  id: 'd1',
  queuedAt: 5,
  body: typeof event === 'string' ? event : JSON.stringify(event),
});
const parse = (event) => parseEvent(delivery(event), kinds);
const base64 = (data) => Buffer.from(JSON.stringify(data)).toString('base64');
const destroy = { type: 'pawl.stack.destroy', data: { stack: 's' } };
const cloudEvent = { specversion: '1.0', id: 'e1', source: '/ci', ...destroy };
const named = { stack: 's', name: 'data[0]' };
const byId = { kind: 'openstack.volume', id: 'v1', cloud: 'lab', region: 'R' };
const apply = (more) => ({
  type: 'pawl.resource.apply',
  data: { ...named, kind: 'openstack.volume', spec: { size: 1 }, ...more },
});

test('a bare event takes the id and time of its delivery', () => {
  expect(parse(destroy)).toStrictEqual({
    origin: { source: 'pawl:bare', id: 'd1' },
    time: 5,
    action: { type: 'stack.destroy', stack: 's' },
  });
});

test.each([
  ['structured', cloudEvent],
  ['in base64', { ...cloudEvent, data: undefined, data_base64: base64(destroy.data) }],
  ['with extensions and nulls', { ...cloudEvent, traceparent: 'x', subject: null, data_base64: null }],
  ['bare', { ...cloudEvent, specversion: undefined }],
])('an event keeps its own id, source, time and actor: %s', (_, event) => {
  expect(parse({ ...event, time: '2030-01-31T13:00:00.123456+01:00', actor: 'ci' })).toStrictEqual({
    origin: { source: '/ci', id: 'e1', actor: 'ci' },
    time: Date.UTC(2030, 0, 31, 12, 0, 0, 123),
    action: { type: 'stack.destroy', stack: 's' },
  });
});

test.each([
  [
    'stack.apply',
    { stack: 's', resources: {}, allow_delete: 'false', if_revision: 0 },
    { manifest: { stack: 's', resources: [], outputs: {} }, allowDelete: false, ifRevision: 0 },
  ],
  ['stack.destroy', { stack: 's', if_revision: '3' }, { stack: 's', ifRevision: 3 }],
  ['resource.detach', named, { target: named }],
  ['resource.delete', byId, { target: byId }],
  ['resource.delete', { stack: 's', name: 'data["logs"]' }, { target: { stack: 's', name: 'data[logs]' } }],
  ['resource.delete', { ...named, kind: null, id: null }, { target: named }],
  ['resource.forget', named, { target: named }],
])('pawl.%s with %j', (type, data, action) => {
  expect(parse({ type: `pawl.${type}`, data }).action).toStrictEqual({ type, ...action });
});

test.each(['2030-01-31T13:00:00+0100', '2030-01-31 12:00:00z'])('%s is a time', (time) => {
  expect(parse({ ...destroy, time }).time).toBe(Date.UTC(2030, 0, 31, 12));
});

test("one resource's references are collected, and not checked", () => {
  const spec = { size: '${var.n}', name: '${box[1].anything}' };
  const more = { spec, vars: { n: 2 }, depends_on: ['net'], protect: true, cloud: 'lab', allow_delete: true };
  expect(parse(apply(more)).action).toStrictEqual({
    type: 'resource.apply',
    stack: 's',
    allowDelete: true,
    resource: {
      name: 'data[0]',
      kind: 'openstack.volume',
      cloud: 'lab',
      protect: true,
      spec: { size: 2, name: ref('box[1]', 'anything') },
      dependencies: ['box[1]', 'net'],
    },
  });
});

test.each([
  ['', undefined, 'The event is empty'],
  ['{\n"type" 1}', undefined, 'not JSON: colon expected (line 2, column 8)'],
  ['{"type": NaN}', undefined, 'not JSON: invalid symbol (line 1, column 10)'],
  ['[]', undefined, 'A batch'],
  ['5', undefined, 'An event is a JSON object'],
  [{ data: {} }, 'type', 'required'],
  [{ ...destroy, type: 'pawl.stack.destory' }, 'type', 'did you mean "pawl.stack.destroy"'],
  [{ ...destroy, data: '{}' }, 'data', 'Must be a JSON object'],
  [{ ...destroy, data: { stack: 's', if_revison: 1 } }, 'data.if_revison', 'did you mean "if_revision"'],
  [{ ...destroy, if_revision: 1 }, 'if_revision', 'belongs in "data"'],
  [{ ...destroy, time: '2030-01-31T12:00:00' }, 'time', 'with its zone'],
  [{ ...destroy, time: '2030-02-31T12:00:00Z' }, 'time', 'with its zone'],
  [{ ...destroy, actor: 'a\nb' }, 'actor', 'control characters'],
  [{ ...cloudEvent, id: undefined }, 'id', 'A CloudEvent needs "id"'],
  [{ ...cloudEvent, specversion: '0.3' }, 'specversion', '"1.0"'],
  [{ ...cloudEvent, data_base64: 'e30=' }, 'data_base64', 'not both'],
  [{ ...cloudEvent, data: undefined, data_base64: '{}' }, 'data_base64', 'Must be base64'],
  [{ ...cloudEvent, data: undefined, data_base64: 'eHg=' }, 'data_base64', 'not JSON'],
  [{ type: 'pawl.resource.delete', data: { ...byId, stack: 's' } }, 'data.stack', 'either by "stack" and "name"'],
  [{ type: 'pawl.resource.delete', data: { kind: 'volume', id: 'x' } }, 'data.kind', '"openstack.volume"'],
  [{ type: 'pawl.resource.delete', data: { kind: 'openstack.lb_flavor', id: 'x' } }, 'data.kind', 'looked up'],
  ['{"type":"pawl.resource.delete","data":{"kind":"google.instance","id":1234567890123456789}}', 'data.id', 'quotes'],
  ['{"type":"pawl.stack.destroy","data":{"stack":"s","__proto__":{}}}', 'data.__proto__', 'reserved'],
  [apply({ name: 'a@b' }), 'data.name', 'Must be a name such as'],
  [apply({ count: 2 }), 'data.count', 'for one resource'],
  [apply({ spec: { size: 0 } }), 'data.spec.size', 'at least 1'],
  [apply({ depends_on: ['data[0]'] }), 'data', 'itself'],
  [{ type: 'pawl.stack.apply', data: { stack: 's', resources: { a: {} } } }, 'data.resources.a.kind', 'required'],
])('%j is refused', (event, field, message) => {
  expect(problemsOf(() => parse(event))).toEqual([
    { code: 'invalid', field, message: expect.stringContaining(message) },
  ]);
});

test.each([
  ['nesting', `{"type":"pawl.stack.apply","data":${'['.repeat(200_000)}${']'.repeat(200_000)}}`],
  ['size', JSON.stringify({ ...destroy, padding: 'x'.repeat(7 << 20) })],
])('an event past the limit on %s is refused', (_, body) => {
  expect(problemsOf(() => parse(body))).toMatchObject([{ code: 'too_large' }]);
});

test.each([
  ['not JSON', undefined],
  ['[]', undefined],
  [{}, { origin: { source: 'pawl:bare', id: 'd1' } }],
  [{ id: 7, source: {}, actor: '\u001b', data: { stack: 'a/b' } }, { origin: { source: 'pawl:bare', id: '7' } }],
  [
    { id: 'e1', source: '/ci', data_base64: base64({ stack: 's' }) },
    { origin: { source: '/ci', id: 'e1' }, stack: 's' },
  ],
])('what can be known of %j', (event, known) => {
  expect(originOf(delivery(event))).toStrictEqual(known);
});

test('parsing an event loads neither a YAML parser nor the language', async () => {
  const entry = fileURLToPath(new URL('../../../shared/service/events/incoming.ts', import.meta.url));
  const { metafile } = await build({
    entryPoints: [entry],
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
    plugins: [
      {
        name: 'only what is loaded at once',
        setup: (it) =>
          it.onResolve({ filter: /^\./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : null)),
      },
    ],
  });
  const packages = Object.keys(metafile.inputs).flatMap((file) => /node_modules\/([^/]+)/.exec(file)?.[1] ?? []);
  expect([...new Set(packages)].sort()).toEqual(['jsonc-parser', 'zod']);
  expect(Object.keys(metafile.inputs).filter((file) => file.includes('shared/language/'))).toEqual([]);
});
