import { describe, expect, it } from 'vitest';
import { sealer } from '../../../shared/base/seal.ts';
import { checkCompiled } from '../../../shared/config/compiled/check.ts';
import { eventDataOf } from '../../../shared/config/compiled/write.ts';
import { eventHasPassword } from '../../../shared/config/passwords.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { eventFromHttp } from '../../../shared/service/events/http-binding.ts';
import { parseEvent, problemsIn } from '../../../shared/service/events/incoming.ts';
import { compiled, manifest, ref, resource } from '../../support/compiled.ts';

const type = 'pawl.stack.apply';
const NET = 'module.net["eu west"].openstack_networking_network_v2.main["a/b]~@*\\"é"]';
const DISK = 'openstack_blockstorage_volume_v3.disk';
const BOX = 'openstack_compute_instance_v2.box';
const sealed = { sealed: sealer('k'.repeat(32), 'shop')('hunter2') };
const expr = (...parts) => ({ $expr: parts });
const compute = (...inputs) => expr({ compute: 'upper(input[0])', inputs });
const net = resource(NET, 'openstack.network');
const disk = (spec = {}, more = {}) => resource(DISK, 'openstack.volume', { size: 1, ...spec }, more);
const box = (spec = {}) => resource(BOX, 'openstack.server', { image_name: 'i', flavor_name: 'f', ...spec });
const parse = (data) => parseEvent({ id: '', body: JSON.stringify({ type, data }), queuedAt: 0 }, KINDS).action;

describe('a compiled event', () => {
  it('gives back the manifest that it was written from', () => {
    const condition = { holds: compute({ resource: DISK, path: ['size'] }), message: 'small', at: 'a.tf:1:2' };
    const whole = manifest(
      [
        { ...net, cloud: 'other', import: 'some-id', protect: false },
        disk(
          { size: compute({ resource: NET, path: ['mtu'] }), description: expr('a', sealed, { secret: 'A' }) },
          {
            cloud: 'here',
            timeouts: { create: 90_500 },
            renames: [`${DISK}[0]`, NET],
            ignoreChanges: ['name'],
            ignoreParts: [['metadata', 'owner']],
            createFirst: true,
            replaceTriggers: [{ resource: NET }, { resource: NET, path: ['id'] }],
            preconditions: [{ holds: true, message: ref(NET) }],
            postconditions: [condition],
          },
        ),
        resource('data.openstack_images_image_v2.x[0]', 'openstack.image', {}, { cloud: 'here', lookup: 'all' }),
      ],
      {
        cloud: 'here',
        ttlMs: 7_200_000,
        drift: 'mend',
        outputs: { größe: ref(DISK, 'size'), word: expr(sealed) },
        conditions: [condition],
        checks: [condition],
        deferred: ['module.a["x"].t_y.z'],
        forget: ['module.old', 't_y.z'],
      },
    );
    expect(checkCompiled(whole, KINDS)).toEqual([]);
    expect(parse({ ...eventDataOf(whole), allow_delete: true })).toEqual({
      type: 'stack.apply',
      manifest: whole,
      allowDelete: true,
    });
  });

  it('passes through HTTP, and is kept as a dead letter though it has a sealed password', () => {
    const event = { type, data: compiled([box({ admin_pass: expr(sealed) })]) };
    const body = Buffer.from(JSON.stringify(event));
    expect(eventFromHttp({ headers: new Headers(), body }, { id: 'a', now: 0 })).toMatchObject(event);
    expect(problemsIn(event, KINDS)).toEqual([]);
    expect(eventHasPassword(KINDS, JSON.stringify(event))).toBe(false);
    expect(eventHasPassword(KINDS, JSON.stringify(compiled([box({ admin_pass: 'hunter2' })])))).toBe(true);
  });

  it('adds the dependencies that a spec implies', () => {
    const subnet = resource('s_s.s', 'openstack.subnet', { network_id: ref(NET), cidr: '10.0.0.0/24' });
    const port = resource('p_p.p', 'openstack.port', { network_id: ref(NET) });
    expect(parse(compiled([net, subnet, port]))).toMatchObject({
      manifest: { resources: [{}, {}, { dependencies: [NET, 's_s.s'] }] },
    });
  });

  it('leaves to the step two arguments that exclude each other, if either may turn out null', () => {
    const maybe = compute({ resource: NET, path: ['id'] });
    const both = disk({ snapshot_id: maybe, source_vol_id: maybe });
    expect(checkCompiled(manifest([net, both]), KINDS)).toEqual([]);
  });

  const loose = (spec) => ({ ...disk(spec), dependencies: [] });
  const secret = expr({ secret: 'A' });
  it.each([
    ['kind', /Unknown kind/, [{ ...disk(), kind: 'openstack.volme' }]],
    ['name', /given twice/, [disk(), disk()]],
    ['spec.size', /at least|more than/, [disk({ size: -1 })]],
    ['spec.sise', /Unknown field/, [disk({ sise: 1 })]],
    ['spec.name', /no resource/, [loose({ name: ref('a_b.c') })]],
    ['spec.name', /not among its dependencies/, [net, loose({ name: ref(NET) })]],
    ['spec.name', /not among its dependencies/, [net, loose({ name: compute({ resource: NET, path: ['id'] }) })]],
    ['spec.name', /has no output "nme"/, [net, disk({ name: ref(NET, 'nme') })]],
    ['spec.name', /A secret cannot be part/, [disk({ name: compute({ secret: 'A' }) })]],
    ['spec.region', /cannot be sensitive/, [disk({ region: expr(sealed) })]],
    [
      'spec.name',
      /A secret can be used only/,
      [resource(DISK, 'openstack.image', { name: secret }, { lookup: 'one' })],
    ],
    ['spec.admin_pass', /secret or a sealed value/, [{ ...box({ admin_pass: 'hunter2' }), name: DISK }]],
    ['spec.admin_pass', /secret or a sealed value/, [{ ...box({ admin_pass: compute() }), name: DISK }]],
    ['spec', /Must be a map/, [{ ...disk(), spec: compute() }]],
    ['dependencies.0', /no resource/, [disk({}, { dependencies: ['a_b.c[*]'] })]],
    ['', /depends on itself/, [disk({}, { dependencies: [DISK] })]],
    ['renames.0', /with its quotes/, [disk({}, { renames: ['a_b.c[x]'] })]],
    ['renames', /cannot both be moved/, [{ ...net, renames: ['a_b.c'] }, disk({}, { renames: ['a_b.c'] })]],
    ['import', /cannot both import/, [{ ...disk({}, { import: 'x' }), name: 'a_b.c' }, disk({}, { import: 'x' })]],
    ['ignore_parts.0', /no argument "meta"/, [disk({}, { ignoreParts: [['meta', 'a']] })]],
    ['replace_triggers.0', /not among/, [net, disk({}, { replaceTriggers: [{ resource: NET }] })]],
    ['preconditions.0.holds', /not among/, [disk({}, { preconditions: [{ holds: ref(DISK), message: '' }] })]],
    ['postconditions.0.message', /only in a spec/, [disk({}, { postconditions: [{ holds: true, message: secret }] })]],
    ['protect', /A lookup only finds/, [resource(DISK, 'openstack.image', {}, { lookup: 'one', protect: true })]],
    ['optional', /goes with "lookup"/, [disk({}, { optional: true })]],
    ['', /the limit is 96 KiB/, [disk({ description: 'x'.repeat(100_000) })]],
  ])('refuses a resource at "%s": %s', (path, message, resources) => {
    const mistakes = checkCompiled(manifest(resources), KINDS);
    expect(mistakes.map((it) => [it.resource, it.path.join('.')])).toEqual([[DISK, path]]);
    expect(mistakes[0]?.message).toMatch(message);
    expect(problemsIn({ type, data: compiled(resources) }, KINDS)).toMatchObject([{ message: mistakes[0]?.message }]);
  });

  it.each([
    ['outputs.a', { outputs: { a: compute({ secret: 'A' }) } }],
    ['outputs.$hidden', { outputs: { $hidden: [] } }],
    ['outputs', { outputs: { a: 'x'.repeat(2 ** 21) } }],
    ['checks.0.holds', { checks: [{ holds: ref('a_b.c'), message: '' }] }],
    ['conditions', { conditions: [{ holds: true, message: 'x'.repeat(70_000) }] }],
    ['forget.0', { forget: ['a_b.c[0]'] }],
    ['stack', { stack: '~sweep' }],
  ])('refuses a stack at "%s"', (path, more) => {
    const mistakes = checkCompiled(manifest([], more), KINDS);
    expect(mistakes.map((it) => [it.resource, it.path.join('.')])).toEqual([['', path]]);
  });

  it.each(['var', '__proto__', 'a_b.c[*]', 'a_b.c~old', 'a_b.c["\n"]', 'a_b.c["a"b"]', `a_b.c["${'x'.repeat(1000)}"]`])(
    'refuses the name %j',
    (name) => expect(checkCompiled(manifest([{ ...disk(), name }]), KINDS)).toMatchObject([{ path: ['name'] }]),
  );

  it.each([
    { $expr: [] },
    { $expr: 'a' },
    { $expr: ['a'], more: 1 },
    expr(null),
    expr(1),
    expr({ secret: 1 }),
    expr({ secret: 'A', ...sealed }),
    expr({ sealed: 'hunter2' }),
    expr({ resource: NET, path: [] }),
    expr({ resource: NET, path: ['id', -1] }),
    expr({ compute: '1' }),
    expr({ compute: '1', inputs: [sealed] }),
    expr({ compute: '1', inputs: [{ compute: '1', inputs: [] }] }),
    expr({ compute: { secret: 'A' }, inputs: [] }),
  ])('refuses the expression %j', (description) => {
    const resources = [net, { ...disk(), spec: { size: 1, description }, dependencies: [NET] }];
    expect(problemsIn({ type, data: compiled(resources) }, KINDS)).toMatchObject([
      { field: 'data.compiled.resources[1].spec.description', message: expect.stringMatching(/^An expression is/) },
    ]);
  });

  it.each([
    null,
    [],
    { resources: {} },
    { resources: [null] },
    { resources: [{ name: ref(NET), kind: 'openstack.network', spec: {} }] },
    { resources: [{ ...net, lookup: expr(null) }] },
    { resources: [], checks: [{}] },
    { resources: [], more: 1 },
  ])('refuses the shape %j', (shape) => {
    expect(problemsIn({ type, data: { stack: 'shop', compiled: shape } }, KINDS)).not.toEqual([]);
  });

  it('takes an expression nowhere else, and no manifest beside it', () => {
    const resources = { a: { kind: 'openstack.network', spec: { name: expr({ secret: 'A' }) } } };
    expect(problemsIn({ type, data: { stack: 'shop', resources } }, KINDS)[0]?.message).toMatch(/is reserved/);
    expect(problemsIn({ type, data: { ...compiled([]), resources: {} } }, KINDS)).toMatchObject([
      { message: '"compiled" stands in place of "resources"' },
    ]);
  });
});
