import { describe, expect, it } from 'vitest';
import { string } from '../../../../shared/language/values/make.ts';
import { PLANNED, REFUSED, shorthand } from '../../../support/compiler-cases.ts';
import { compileFiles, SEALED } from '../../../support/compiling.ts';

const { net, port, out, call, variable, holds, lifecycle, dynamic, moved, withModule } = shorthand;

function compiled(files, options = {}) {
  const result = compileFiles(files, options);
  expect(result.errors).toEqual([]);
  return result;
}

const each = (resources, pick) => Object.fromEntries(Object.entries(resources).map(([name, it]) => [name, pick(it)]));
const lookup = (body) => `data "NET" "d" {; ${body}; }; `;
const PAIR = net('a', 'count = 2');
const SECRET = variable('default = "hunter2"; sensitive = true');

it.each(PLANNED)('plans %s', (_, files, names, output = undefined) => {
  const { resources, outputs, deferred } = compiled(files);
  expect([each(resources, ({ spec }) => spec.name), outputs.o, deferred]).toEqual([names, output, undefined]);
});

it.each(REFUSED)('refuses %s', (_, files, message) => {
  expect(compileFiles(files).errors).toEqual([expect.stringContaining(message)]);
});

// biome-ignore format: a table.
it.each([
  ['the instance that it reads', PAIR + net('z', 'name = NET.a[1].id'), ['NET.a[1]']],
  ['a resource whose argument it reads', net('a') + net('z', 'name = NET.a.name'), ['NET.a']],
  ['all of a splat', PAIR + net('z', 'tags = NET.a[*].id'), ['NET.a[0]', 'NET.a[1]']],
  ['what a local reads', `${net('a')}locals { l = NET.a.name }; ${net('z', 'name = local.l')}`, ['NET.a']],
  ['depends_on', PAIR + net('z', 'depends_on = [NET.a]'), ['NET.a[0]', 'NET.a[1]']],
  ['what a block with no instance waits for', net('a') + net('b', 'count = 0; name = NET.a.id') + net('z', 'depends_on = [NET.b]'), ['NET.a']],
  ['all of a module in depends_on', withModule(call() + net('z', 'depends_on = [module.m]'), net('a') + net('b')), ['module.m.NET.a', 'module.m.NET.b']],
  ['only what an output reads', withModule(call() + net('z', 'name = module.m.o'), net('a') + net('b') + out('NET.a.id')), ['module.m.NET.a']],
  ['the depends_on of an output', withModule(call() + net('z', 'name = module.m.o'), net('a') + out('"x"', 'depends_on = [NET.a]')), ['module.m.NET.a']],
  ['the depends_on of its module', withModule(net('a') + call('depends_on = [NET.a]'), net('z')), ['NET.a']],
  ['what its for_each reads', net('a') + net('z', 'for_each = { k = NET.a.name }'), ['NET.a']],
  ['what a data source waits for', net('a') + lookup('name = "x"; depends_on = [NET.a]') + net('z', 'name = data.NET.d.id'), ['data.NET.d']],
  ['what its condition reads', net('a') + net('z', lifecycle(holds('precondition', 'NET.a.mtu > 1'))), ['NET.a']],
])('a resource waits for %s', (_, files, dependencies) => {
  const last = Object.values(compiled(files).resources).find(({ name }) => name.includes('NET.z'));
  expect(last.dependencies.toSorted()).toEqual(dependencies);
});

// biome-ignore format: a table.
it.each([
  ['prevent_destroy', net('z', lifecycle('prevent_destroy = true')), { protect: true }],
  ['no prevent_destroy', net('z'), { protect: false }],
  ['create_before_destroy of a dependent', net('z') + net('b', 'name = NET.z.id') + net('c', `description = NET.b.id; ${lifecycle('create_before_destroy = true')}`), { createFirst: true }],
  ['ignore_changes', net('z', lifecycle('ignore_changes = [tags]')), { ignoreChanges: expect.arrayContaining(['tags']) }],
  ['ignore_changes of all', net('z', lifecycle('ignore_changes = all')), { ignoreChanges: expect.arrayContaining(['name', 'tags', 'mtu']) }],
  ['nested ignore_changes', `resource "SERVER" "z" {; flavor_id = "f"; image_id = "i"; ${lifecycle('ignore_changes = [metadata["a"], network[0].fixed_ip_v4]')}; }`, { ignoreParts: [['metadata', 'a'], [expect.any(String), 0, 'fixed_ip_v4']] }],
  ['a trigger on a block', PAIR + net('z', lifecycle('replace_triggered_by = [NET.a]')), { replaceTriggers: [{ resource: 'NET.a[0]' }, { resource: 'NET.a[1]' }] }],
  ['a trigger on an id', PAIR + net('z', `count = 1; ${lifecycle('replace_triggered_by = [NET.a[count.index].id]')}`), { replaceTriggers: [{ resource: 'NET.a[0]', path: ['id'] }] }],
  ['a trigger on an argument', net('a') + net('z', lifecycle('replace_triggered_by = [NET.a.name]')), { replaceTriggers: [{ resource: 'NET.a', path: ['name'] }] }],
  ['a postcondition that waits', net('z', lifecycle(holds('postcondition', 'self.mtu > 1'))), { postconditions: [{ message: 'No.' }], dependencies: [] }],
  ['a validation that waits', withModule(net('a') + call('v = NET.a.id'), variable(holds('validation', 'length(var.v) > 1')) + net('z', 'name = var.v')), { preconditions: [{ message: 'No.' }] }],
  ['timeouts', net('z', 'timeouts {; create = "1h30m"; delete = "90s"; }'), { timeouts: { create: 5_400_000, delete: 90_000 } }],
  ['an alias', `provider "openstack" { cloud = "a" }; provider "openstack" {; alias = "b"; cloud = "b"; region = "r"; }; ${net('z', 'provider = openstack.b')}`, { cloud: 'b', spec: { region: 'r' } }],
  ['an inherited provider', withModule(`provider "openstack" { cloud = "a" }; ${call()}`, net('z')), { cloud: 'a' }],
  ['a passed provider', withModule(`provider "openstack" { cloud = "a" }; provider "openstack" {; alias = "b"; cloud = "b"; }; ${call('providers = { openstack = openstack.b }')}`, net('z')), { cloud: 'b' }],
  ['a provider passed as an alias', withModule(`provider "openstack" { cloud = "a" }; ${call('providers = { openstack.x = openstack }')}`, `terraform {; required_providers {; openstack = { configuration_aliases = [openstack.x] }; }; }; ${net('z', 'provider = openstack.x')}`), { cloud: 'a' }],
  ['moves, the latest first', net('z') + moved('NET.a', 'NET.b') + moved('NET.b', 'NET.z'), { renames: ['NET.b', 'NET.a', 'NET.z[0]', 'NET.b[0]', 'NET.a[0]'] }],
  ['a move of a block with keys', net('z', 'for_each = { k = 1 }') + moved('NET.a', 'NET.z'), { renames: ['NET.a["k"]'] }],
  ['a move of a module', withModule(call('for_each = { k = 1 }') + moved('module.old', 'module.m["k"]'), net('z')), { renames: expect.arrayContaining(['module.old.NET.z']) }],
  ['a count that is new', net('z', 'count = 2'), { renames: ['NET.z'] }],
  ['an import', `${net('z', 'for_each = { k = 1 }')}import {; for_each = { k = "id-1" }; to = NET.z[each.key]; id = each.value; }`, { import: 'id-1' }],
])('a resource carries %s', (_, files, expected) => {
  expect(Object.values(compiled(files).resources).find(({ name }) => /\.z\b/.test(name))).toMatchObject(expected);
});

it('forgets what a removed block does not destroy', () => {
  const removed = (from, destroy) => `removed {; from = ${from}; lifecycle { destroy = ${destroy} }; }; `;
  const files = withModule(call() + removed('module.old', false) + removed('NET.b', true), removed('NET.a', false));
  expect(compiled(files).forget).toEqual(['module.old', 'module.m.NET.a']);
});

it('warns of a check that fails, and sends one that waits', () => {
  const files = `${variable('default = 1')}check "a" {; ${holds('assert', 'var.v > 1')}; }
    check "b" {; ${lookup('name = "x"')}${holds('assert', 'data.NET.d.mtu > 1')}; }`;
  expect(compiled(files)).toMatchObject({
    warnings: ['main.tf:6: check.a: No.'],
    checks: [{ message: 'No.' }],
    resources: { 'data.NET.d': { optional: true } },
  });
});

describe('what waits for a resource', () => {
  it('takes no round in a data source', () => {
    const { resources, deferred } = compiled(net('a') + lookup('network_id = NET.a.id'));
    expect([resources['data.NET.d'].dependencies, deferred]).toEqual([['NET.a'], undefined]);
  });

  it.each([
    ['a count', net('b', 'count = length(NET.a.id)'), ['NET.b']],
    ['a set of ids', net('b', 'for_each = toset([NET.a.id])'), ['NET.b']],
    ['a dynamic block', dynamic('split(",", NET.a.id)', '"10.0.0.1"'), ['PORT.p']],
    ['a module', call('count = length(NET.a.id)'), ['module.m']],
    ['dependents', net('b', 'count = length(NET.a.id)') + port('depends_on = [NET.b]'), ['NET.b', 'PORT.p']],
  ])('takes a round in %s', (_, text, blocks) => {
    const { resources, deferred } = compiled(withModule(net('a') + text, net('c')));
    expect([Object.keys(resources), deferred]).toEqual([['NET.a'], blocks]);
  });

  it('takes no round to tell that an id is set', () => {
    const child = variable('type = string') + dynamic('var.v == "" || var.v == null ? [] : [1]', '"10.0.0.1"');
    const { resources } = compiled(withModule(net('a') + call('v = element([NET.a.id, ""], 0)'), child));
    expect(resources['module.m.PORT.p']).toMatchObject({
      dependencies: ['NET.a'],
      spec: { allowed_address_pairs: [{}] },
    });
  });

  it('is counted once a plan knows it', () => {
    const files = net('a') + net('b', 'for_each = toset([NET.a.id])');
    expect(Object.keys(compiled(files, { known: () => string('x') }).resources)).toEqual(['NET.a', 'NET.b["x"]']);
  });

  it('is checked in the first round', () => {
    const { errors } = compileFiles(net('a') + net('b', 'count = length(NET.a.id); name = upper()'));
    expect(errors).toEqual([expect.stringMatching(/^main.tf:6: .*upper/)]);
  });

  it('cannot be the id of an import', () => {
    const { errors } = compileFiles(`${net('a') + net('b')}import {; to = NET.b; id = NET.a.id; }`);
    expect(errors).toEqual([expect.stringContaining('An import must be known')]);
  });
});

describe('a sensitive value', () => {
  it.each([
    ['an argument', net('a', 'description = "x${var.v}"')],
    ['a template that waits', net('a') + net('b', 'description = upper("${NET.a.id}${var.v}")')],
    ['each instance', net('a') + net('b', 'count = 3; description = "${join(var.v, [NET.a.id, 1])}${count.index}"')],
    ['an output', out('{ a = var.v }', 'sensitive = true')],
    ['a condition that waits', net('a', lifecycle(holds('postcondition', 'self.id != var.v', 'var.v')))],
  ])('is sealed in %s', (_, text) => {
    const all = JSON.stringify(compiled(SECRET + text));
    expect([all.includes(SEALED), /hunter2/i.test(all)]).toEqual([true, false]);
  });

  it.each([
    ['a conversion', net('a', 'mtu = var.v')],
    ['a count', net('a', 'count = var.v')],
    ['a function', net('a', 'name = cidrhost(var.v, 1)')],
    ['a key', net('a', 'name = { a = 1 }[var.v]')],
    ['a message', net('a', lifecycle(holds('precondition', 'var.v == ""', 'var.v')))],
    ['a time-out', net('a', 'timeouts { create = var.v }')],
  ])('is not shown by a mistake in %s', (_, text) => {
    const { problems } = compileFiles(`${SECRET}\n\n\n${text}`);
    expect(problems).toHaveLength(1);
    expect(JSON.stringify(problems)).not.toContain('hunter2');
  });
});

it('tells all mistakes at once, each once, and none that follows from another', () => {
  const root = [
    'locals { a = 1 + "x" }',
    'resource "NET" "a" { name = local.a }',
    'resource "NET" "b" { nmae = "b" }',
    'resource "aws_instance" "c" {}',
    'output "o" { value = [aws_instance.c.id, var.none] }',
    call('count = 50'),
  ];
  const { errors } = compileFiles(withModule(root.join('\n'), 'resource "NET" "a" { mtu = "large" }'));
  const places = ['m/main.tf:1', 'main.tf:1', 'main.tf:3', 'main.tf:4', 'main.tf:5'];
  expect(errors.map((it) => it.split(': ')[0])).toEqual(places);
});

it('takes whole resources as an output', () => {
  const servers = 'resource "SERVER" "s" {; count = 10; name = "s"; flavor_id = "f"; image_id = "i"; }; ';
  expect(compiled(servers + out('SERVER.s', 'sensitive = true')).outputs.o).toBeDefined();
  const { outputs } = compiled(net('a', 'count = 50') + out('NET.a'));
  expect(outputs.o).toHaveLength(50);
});
