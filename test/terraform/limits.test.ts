// Each limit in docs/terraform-differences.md, met by the built command with little memory.

import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCli } from '../support/cli.ts';
import { shorthand } from '../support/compiler-cases.ts';
import { filesOf } from '../support/compiling.ts';
import { folderWith } from '../support/folders.ts';

const { net, out, call, dynamic, moved, withModule } = shorthand;

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const named = (count, make) => Object.fromEntries(times(count, make));
const chain = (first, count, next) =>
  `locals {; l0 = ${first}; ${times(count, (n) => `l${n + 1} = ${next(`local.l${n}`)}; `).join('')}}; `;
const calls = (count, source) => times(count, (n) => `module "m${n}" { source = "${source}" }; `).join('');
const nested = (depth, width) =>
  named(depth + 1, (n) => [
    n ? `d${n}/main.tf` : 'main.tf',
    n < depth ? calls(width, `${n ? '..' : '.'}/d${n + 1}`) : '',
  ]);
const MIB = 2 ** 20;
const THOUSAND = 'range(1000)';

// biome-ignore format: a table.
const PAST_A_LIMIT = [
  ['the size of a file', () => `# ${'x'.repeat(4 * MIB)}`, '4 MiB'],
  ['the signs in a file', () => out(`[${'1,'.repeat(MIB)}]`), '500000 names'],
  ['the signs in a JSON file', () => ({ 'a.tf.json': `{"locals":{"a":[${'1,'.repeat(MIB)}1]}}` }), '500000 names'],
  ['the signs in a file of variables', () => ({ 'main.tf': '', 'terraform.tfvars': `a = [${'1,'.repeat(MIB)}]` }), '500000 names'],
  ['the number of files', () => named(5001, (n) => [`f${n}.tf`, '']), '5000 files'],
  ['the size of all files, each dense', () => named(20, (n) => [`f${n}.tf`, `locals { a${n} = [${'1,'.repeat(240_000)}] }`]), '8 MiB|names'],
  ['nesting', () => out('['.repeat(100_000)), '256 deep'],
  ['a chain of operators', () => out(`1${' + 1'.repeat(100_000)}`), '256 deep'],
  ['the depth of modules', () => nested(33, 1), '32 deep'],
  ['calls of modules', () => nested(30, 2), '10000 calls'],
  ['instances of modules', () => ({ ...withModule(call('count = 5000'), 'module "n" {; source = "../n"; count = 5000; }'), 'n/main.tf': '' }), '10000 instances'],
  ['values in instances of modules', () => withModule(call('count = 5000'), chain(1, 5000, (it) => it)), 'steps'],
  ['blocks in calls of modules', () => withModule(calls(5000, './m'), chain(1, 5000, (it) => it)), 'steps'],
  ['a count', () => net('a', 'count = 1e15'), '5000 instances'],
  ['resources', () => withModule(call('count = 5000'), net('a', 'count = 5000')), '5000 resources'],
  ['dependencies', () => net('a', 'count = 900') + net('b', 'count = 4000; description = md5(join("", NET.a[*].id))'), 'at most|steps|items in all'],
  ['a dynamic block', () => dynamic(`setproduct(${THOUSAND}, range(11))`, '"10.0.0.1"'), '10000 blocks'],
  ['dynamic blocks in instances', () => withModule(call('count = 1000'), dynamic(`setproduct(${THOUSAND}, range(10))`, '"10.0.0.1"')), 'steps|items in all'],
  ['the depth of a value', () => chain(1, 200, (it) => `[${it}]`), '100 levels'],
  ['the items of a value', () => chain(1, 60, (it) => `[${it}, ${it}]`), '2000000'],
  ['steps', () => `locals { r = ${THOUSAND} }; ${out('[for a in local.r : [for b in local.r : [for c in local.r : c if false]]]')}`, 'steps'],
  ['values that are kept', () => chain('[]', 100, () => `[for a in ${THOUSAND} : [for b in range(500) : { a = b }]]`), 'items in all'],
  ['numbers that are kept', () => chain('[]', 100, () => `[for a in ${THOUSAND} : ${THOUSAND}]`), 'items in all'],
  ['text', () => chain('"x"', 60, (it) => `"\${${it}}\${${it}}"`), 'MiB'],
  ['text in instances', () => chain('"x"', 22, (it) => `"\${${it}}\${${it}}"`) + net('a', 'count = 5000; description = local.l22'), 'MiB|KiB|steps'],
  ['the depth of what waits', () => net('a') + chain('NET.a.id', 300, (it) => `upper(${it})`), '200'],
  ['the size of what waits', () => net('a') + chain('NET.a.id', 60, (it) => `join(${it}, [${it}, "x"])`) + out('local.l60'), '96 KiB|too large'],
  ['a file that is read', () => ({ 'main.tf': out('file("large")'), large: '' }), '16 MiB'],
  ['a file that is hashed', () => ({ 'main.tf': out('filemd5("large")'), large: '' }), '65536 MiB'],
  ['templates in templates', () => ({ 'main.tf': out('templatefile("t", {})'), t: '${templatefile("t", {})}' }), '32'],
  ['outputs', () => chain('"x"', 22, (it) => `"\${${it}}\${${it}}"`) + out('local.l22'), 'outputs are larger than 2 MiB'],
  ['an address', () => net('a', `for_each = toset(["${'k'.repeat(1000)}"])`), '1000'],
  ['a compiled project', () => `resource "SERVER" "s" {; count = 200; name = "s"; flavor_id = "f"; image_id = "i"; user_data = "${'x'.repeat(40_000)}"; }`, '5.5 MiB'],
  ['a long cycle', () => chain('local.l20000', 20_000, (it) => it), 'cycle'],
  ['many cycles', () => `locals {; ${times(300, (n) => `l${n} = [${times(300, (m) => `local.l${m}`)}]; `).join('')}}`, 'itself|cycle'],
  ['a long chain of moves', () => net('a0') + times(10_000, (n) => moved(`NET.a${n + 1}`, `NET.a${n}`)).join(''), 'moved too often'],
  ['a module that calls itself', () => withModule(call(), calls(2, '../m')), 'cannot call itself'],
] as const;

test.each(PAST_A_LIMIT)('validate refuses %s', async (_, make, message) => {
  const files = filesOf(make());
  const cwd = folderWith(files);
  // It is sparse, and takes no room.
  if ('large' in files) truncateSync(join(cwd, 'large'), 65 * 2 ** 30);
  const { status, stderr } = await (
    await startCli(['validate'], { cwd, env: { NODE_OPTIONS: '--max-old-space-size=512' } })
  ).done;
  expect([status, stderr.slice(0, 2000)]).toEqual([2, expect.stringMatching(message)]);
});
