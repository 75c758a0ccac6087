// Configurations in the shorthand of compiling.ts. Both Pawl and OpenTofu are held to each.

const net = (name: string, body = `name = "${name}"`) => `resource "NET" "${name}" {; ${body}; }; `;
const port = (body: string) => `resource "PORT" "p" {; name = "p"; network_id = "n"; ${body}; }; `;
const out = (value: string, more = '') => `output "o" {; value = ${value}; ${more}; }; `;
const call = (body = '', name = 'm') => `module "${name}" {; source = "./m"; ${body}; }; `;
const variable = (body: string, name = 'v') => `variable "${name}" {; ${body}; }; `;
const holds = (type: string, condition: string, message = '"No."') =>
  `${type} {; condition = ${condition}; error_message = ${message}; }`;
const lifecycle = (body: string) => `name = "a"; lifecycle {; ${body}; }`;
const dynamic = (forEach: string, address: string, more = '') =>
  port(`dynamic "allowed_address_pairs" {; for_each = ${forEach}; ${more}; content {; ip_address = ${address}; }; }`);
const moved = (from: string, to: string) => `moved {; from = ${from}; to = ${to}; }; `;
const withModule = (root: string, child: string) => ({ 'main.tf': root, 'm/main.tf': child });

export const shorthand = { net, port, out, call, variable, holds, lifecycle, dynamic, moved, withModule };

const NAMED = `variable "v" {}; ${net('a', 'name = var.v')}${out('NET.a.name')}`;
const PAIRS = out('sort([for it in PORT.p.allowed_address_pairs : it.ip_address])');
const SECRET = variable('default = "s"; sensitive = true');
const ONE = variable('default = 1');
const REGIONS = 'provider "openstack" {; alias = "r"; for_each = toset(["x"]); region = each.key; }; ';

/** Each with the name of every resource by its address, and the value of the output `o`. */
// biome-ignore format: a table.
export const PLANNED = [
  ['count', net('a', 'count = "2"; name = "n${count.index}"') + out('NET.a[*].name'), { 'NET.a[0]': 'n0', 'NET.a[1]': 'n1' }, ['n0', 'n1']],
  ['a count of 0', net('a', 'count = 0; name = [][count.index]') + out('[NET.a, one(NET.a[*].id)]'), {}, [[], null]],
  ['a count of what is not made yet', net('a', 'count = 1; name = "a"') + net('b', 'count = length(NET.a[*].id); name = NET.a.0.name'), { 'NET.a[0]': 'a', 'NET.b[0]': 'a' }],
  ['a sensitive count', variable('default = 1; sensitive = true') + net('a', 'count = var.v; name = "a"'), { 'NET.a[0]': 'a' }],
  ['for_each with odd keys', net('a', 'for_each = { "a.b" = 1, "é\\"\\n" = 2, "$${x}" = 3, "" = 4 }; name = each.value'), { 'NET.a["a.b"]': '1', 'NET.a["é\\"\\n"]': '2', 'NET.a["$${x}"]': '3', 'NET.a[""]': '4' }],
  ['for_each of a resource', net('a', 'for_each = toset(["x"]); name = each.value') + net('b', 'for_each = NET.a; name = each.value.name'), { 'NET.a["x"]': 'x', 'NET.b["x"]': 'x' }],
  ['for_each of an empty set', net('a', 'for_each = toset([])') + out('NET.a'), {}, {}],
  ['for_each with a sensitive value', SECRET + net('a', 'for_each = { k = var.v }; name = each.key'), { 'NET.a["k"]': 'k' }],
  ['enabled', net('a', lifecycle('enabled = false')) + net('b', lifecycle('enabled = true')) + out('[NET.a, NET.b.name]'), { 'NET.b': 'a' }, [null, 'a']],
  ['parts that are the same for each instance', net('a', 'count = 3; name = count.index > 5 ? element([], 0) : "${upper("n")}${element([for i in range(3) : i * 2], count.index)}${try(element([], 0), "")}"'), { 'NET.a[0]': 'N0', 'NET.a[1]': 'N2', 'NET.a[2]': 'N4' }],
  ['a dynamic block over a list', dynamic('["10.0.0.", "10.0.1."]', '"${it.value}${it.key}"', 'iterator = it') + PAIRS, { 'PORT.p': 'p' }, ['10.0.0.0', '10.0.1.1']],
  ['a dynamic block over a set', dynamic('toset(["10.0.0.1"])', 'allowed_address_pairs.key') + PAIRS, { 'PORT.p': 'p' }, ['10.0.0.1']],
  ['an empty dynamic block', dynamic('{}', '[][0]') + PAIRS, { 'PORT.p': 'p' }, []],
  ['an iterator that hides each', dynamic('["10.0.0.1"]', 'each.value', 'iterator = each') + PAIRS, { 'PORT.p': 'p' }, ['10.0.0.1']],
  ['equal blocks of a set', dynamic('[1, 2]', '"10.0.0.1"') + PAIRS, { 'PORT.p': 'p' }, ['10.0.0.1']],
  ['a module with count', withModule(call('count = 2; v = "n${count.index}"') + out('module.m[*].o'), NAMED), { 'module.m[0].NET.a': 'n0', 'module.m[1].NET.a': 'n1' }, ['n0', 'n1']],
  ['a module with for_each', withModule(call('for_each = { k = "x" }; v = each.value') + out('module.m'), NAMED), { 'module.m["k"].NET.a': 'x' }, { k: { o: 'x' } }],
  ['a module that is not enabled', withModule(call('v = 1; lifecycle {; enabled = false; }') + out('[module.m]'), NAMED), {}, [null]],
  ['modules that feed each other', withModule(call('v = module.n.fixed') + call('v = module.m.fixed', 'n'), `${NAMED}output "fixed" { value = "f" }`), { 'module.m.NET.a': 'f', 'module.n.NET.a': 'f' }],
  ['a module that is fed its own output', withModule(call('v = module.m.fixed'), `${NAMED}output "fixed" { value = "f" }`), { 'module.m.NET.a': 'f' }],
  ['paths and the workspace', withModule(call() + out('module.m.o'), out('[path.module, path.root, terraform.workspace]')), {}, ['m', '.', 'default']],
  ['null for a variable', withModule(call('v = null; w = null') + out('module.m.o'), variable('default = 1') + variable('default = 2; nullable = false', 'w') + out('[var.v, var.w]')), {}, [null, 2]],
  ['optional attributes', withModule(call('v = [{ more = 1 }]') + out('module.m.o'), variable('type = list(object({ a = optional(object({ b = optional(string, 1) }), {}) }))') + out('var.v')), {}, [{ a: { b: '1' } }]],
  ['a validation that reads another variable', variable(`default = 1; ${holds('validation', 'var.v < var.w')}`) + variable('default = 2', 'w') + out('var.v'), {}, 1],
  ['a validation in a module with no instance', withModule(call('count = 0; v = count.index'), variable(holds('validation', 'var.v > 1'))), {}],
  ['a sensitive value through a module', withModule(SECRET + call('v = var.v') + out('issensitive(module.m.o)'), `variable "v" {}; ${out('var.v')}`), {}, true],
  ['a sensitive argument', SECRET + net('a', 'name = "a"; description = var.v') + out('[issensitive(NET.a.description), issensitive(NET.a.name)]'), { 'NET.a': 'a' }, [true, false]],
  ['conditions that hold', ONE + net('a', lifecycle(`${holds('precondition', 'var.v == 1')}; ${holds('postcondition', 'self.name == "a"')}`)), { 'NET.a': 'a' }],
  ['a provider with for_each', withModule(REGIONS + call('v = "a"; providers = { openstack = openstack.r["x"] }'), NAMED), { 'module.m.NET.a': 'a' }],
  ['old quoted references', net('a') + net('b', `depends_on = ["NET.a"]; provider = "openstack"; ${lifecycle('ignore_changes = ["tags"]')}`), { 'NET.a': 'a', 'NET.b': 'a' }],
  ['the long form of a reference', net('a') + out('resource.NET.a.name'), { 'NET.a': 'a' }, 'a'],
  ['an override', { 'main.tf': dynamic('[1]', '"10.0.0.1"') + PAIRS, 'override.tf': 'resource "PORT" "p" {; name = "q"; allowed_address_pairs { ip_address = "10.0.0.2" }; }' }, { 'PORT.p': 'q' }, ['10.0.0.2']],
  ['JSON with the key of a block twice', { 'main.tf': PAIRS, 'a.tf.json': '{"resource":{"PORT":{"p":{"name":"${upper(\\"p\\")}","network_id":"n","allowed_address_pairs":{"ip_address":"10.0.0.1"},"allowed_address_pairs":{"ip_address":"10.0.0.2"}}}}}' }, { 'PORT.p': 'P' }, ['10.0.0.1', '10.0.0.2']],
  ['JSON with a dynamic block', { 'main.tf': PAIRS, 'a.tf.json': { resource: { PORT: { p: { name: 'p', network_id: 'n', dynamic: { allowed_address_pairs: { for_each: ['10.0.0.1'], iterator: 'it', content: { ip_address: '${it.value}' } } } } } } } }, { 'PORT.p': 'p' }, ['10.0.0.1']],
  ['a chain of moves', net('c') + moved('NET.a', 'NET.b') + moved('NET.b', 'NET.c'), { 'NET.c': 'c' }],
  ['a move that adds count', net('a', 'count = 1; name = "a"') + moved('NET.a', 'NET.a[0]'), { 'NET.a[0]': 'a' }],
  ['an output that reads the timeouts', net('a', 'name = "a"; timeouts { create = "5m" }') + out('NET.a.timeouts.create'), { 'NET.a': 'a' }, '5m'],
] as const;

/** Each with a part of Pawl's only message. */
// biome-ignore format: a table.
export const REFUSED = [
  ['a count below 0', net('a', 'count = -1'), 'whole number'],
  ['a count that is null', net('a', 'count = null'), 'not null'],
  ['for_each of a list', net('a', 'for_each = ["a"]'), 'toset()'],
  ['for_each of numbers', net('a', 'for_each = toset([1])'), 'only strings'],
  ['for_each with a null key', net('a', 'for_each = toset(["a", null])'), 'only strings'],
  ['a sensitive for_each', SECRET + net('a', 'for_each = toset([var.v])'), 'cannot be sensitive'],
  ['each without for_each', net('a', 'count = 1; name = each.key'), 'only in a block that has for_each'],
  ['self in an argument', net('a', 'name = self.id'), 'only in a postcondition'],
  ['a block with count, read without a key', net('a', 'count = 1') + out('NET.a.id'), 'has count'],
  ['an instance that is not there', net('a', 'count = 1') + out('NET.a[1].id'), 'main.tf:5'],
  ['a misspelt attribute', net('a') + out('try(NET.a.nmae, 1)'), 'did you mean "name"'],
  ['a mistake in a block with no instance', net('a', 'count = 0; name = var.none'), 'no variable "none"'],
  ['a dynamic block over null', dynamic('null', '"10.0.0.1"'), 'not null'],
  ['a dynamic block over a text', dynamic('"a"', '"10.0.0.1"'), 'not a string'],
  ['a missing argument', 'resource "PORT" "p" {}', 'needs the argument "network_id"'],
  ['an argument of the wrong type', net('a', 'name = []'), 'name:'],
  ['a JSON argument twice', { 'a.tf.json': '{"resource":{"NET":{"a":{"name":"a","name":"b"}}}}' }, '"name"'],
  ['a JSON count twice', { 'a.tf.json': '{"resource":{"NET":{"a":{"count":1,"count":2}}}}' }, '"count"'],
  ['locals in a cycle', 'locals {; a = local.b; b = local.a; }', 'local.a -> local.b -> local.a'],
  ['a resource that reads itself', net('a', 'count = 2; name = count.index == 0 ? "a" : NET.a[0].name'), 'depends on itself'],
  ['a cycle through depends_on', net('a', 'depends_on = [NET.b]') + net('b', 'name = NET.a.id'), 'NET.a -> NET.b -> NET.a'],
  ['a cycle through a module', withModule(call('v = module.m.o'), NAMED), 'module.m.var.v'],
  ['a cycle through a provider', `provider "openstack" { region = NET.a.id }; ${net('a')}`, 'provider.openstack'],
  ['an output that a module lacks', withModule(call('v = 1') + out('module.m.p'), NAMED), 'no output "p"'],
  ['an input of the wrong type', withModule(call('v = "a"'), variable('type = number')), 'The value of "v"'],
  ['null for a variable that takes none', withModule(call('v = null'), variable('nullable = false')), 'cannot be null'],
  ['a variable with no value', 'variable "v" {}', 'has no value'],
  ['a failed validation', variable(`default = 1; ${holds('validation', 'var.v > 1', '"It is ${var.v}."')}`), 'It is 1.'],
  ['a failed precondition', ONE + net('a', lifecycle(holds('precondition', 'var.v > 1'))), 'NET.a: No.'],
  ['a failed postcondition', net('a', lifecycle(holds('postcondition', 'self.name == "b"'))), 'NET.a: No.'],
  ['a failed precondition of an output', ONE + out('1', holds('precondition', 'var.v > 1')), 'No.'],
  ['a sensitive value in a plain output', SECRET + out('{ a = ["${var.v}!"] }'), 'holds a sensitive value'],
  ['an alias with no block', net('a', 'provider = openstack.west'), 'openstack.west'],
  ['a key that a provider lacks', REGIONS + net('a', 'provider = openstack.r["y"]'), 'no instance with this key'],
  ['ignore_changes of no argument', net('a', lifecycle('ignore_changes = [nmae]')), 'no argument "nmae"'],
  ['a trigger that is not there', net('a', lifecycle('replace_triggered_by = [NET.b]')), 'no resource NET.b'],
  ['a time-out that is no duration', net('a', 'timeouts { create = "soon" }'), 'known duration'],
  ['a move from what is still there', net('a') + net('b') + moved('NET.a', 'NET.b'), 'still in the configuration'],
  ['two moves to one place', net('c') + moved('NET.a', 'NET.c') + moved('NET.b', 'NET.c'), 'another move to'],
  ['moves in a circle', moved('NET.a', 'NET.b') + moved('NET.b', 'NET.a'), 'circle'],
  ['a removed block that is still there', `${net('a')}removed {; from = NET.a; lifecycle { destroy = false }; }`, 'still in the configuration'],
  ['an import with another provider', `provider "openstack" { alias = "b" }; ${net('a')}import {; to = NET.a; id = "x"; provider = openstack.b; }`, 'its own block names'],
  ['an import into no instance', `${net('a', 'count = 1')}import {; to = NET.a[1]; id = "x"; }`, 'no NET.a[1] to import into'],
] as const;
