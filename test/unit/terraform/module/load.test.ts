import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Diagnostics } from '../../../../shared/config/terraform/diagnostics.ts';
import { parseAddress, showAddress } from '../../../../shared/config/terraform/module/address.ts';
import { loadCall } from '../../../../shared/config/terraform/module/load.ts';
import { showType } from '../../../../shared/language/values/inspect.ts';
import { toJson } from '../../../../shared/language/values/json.ts';
import { string } from '../../../../shared/language/values/make.ts';
import { folderWith, loadFiles, loadFolder, written } from '../../../support/folders.ts';
import { REFUSED } from '../../../support/module-cases.ts';

function loaded(files, options) {
  const { module, errors } = loadFiles(files, options);
  expect(errors).toEqual([]);
  return module;
}

function shown(body, types = {}) {
  const { attributes, blocks } = body.content(types);
  return [
    ...attributes.map(({ name, value }) => `${name}=${written(value)}`),
    ...blocks.map(({ type, labels, body }) => `${[type, ...labels].join(' ')}{${shown(body)}}`),
  ];
}

describe('the files of a module', () => {
  it('are chosen as OpenTofu chooses them', () => {
    const module = loaded({
      'a.tf': 'broken {',
      'a.tofu': 'locals { a = 1 }',
      'a.tf.json': { locals: { b: 1 } },
      'c.tf.json': 'broken',
      'c.tofu.json': { locals: { c: 1 } },
      '.hidden.tf': 'broken {',
      '#a.tf#': 'broken {',
      'a.tf~': 'broken {',
      'folder.tf/a.tf': 'broken {',
    });
    expect([...module.locals.keys()].sort()).toEqual(['a', 'b', 'c']);
  });

  it('may come from Windows', () => {
    const text = '\uFEFFvariable "é" {\r\n  default = <<E\r\n雪\r\nE\r\n}\r\n';
    for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le')]) {
      expect(toJson(loaded({ 'a.tf': bytes }).variables.get('é').default)).toBe('雪\n');
    }
    expect(loadFiles({ 'a.tf': Buffer.from('\n# é', 'latin1') }).errors).toEqual([
      expect.stringMatching(/^a.tf is not UTF-8 at line 2/),
    ]);
  });

  it('have a limit on their size together', () => {
    const text = `# ${'x'.repeat(3 * 2 ** 20)}`;
    expect(loadFiles({ 'a.tf': text, 'b.tf': text, 'c.tf': text }).errors).toEqual([
      'With c.tf, the configuration has more than 8 MiB',
    ]);
  });

  it('must be there in the root, where none would mean deleting everything', () => {
    expect(loadFiles({}).errors).toEqual([expect.stringContaining('has no .tf or .tofu files')]);
    expect(loadFolder(join(folderWith(), 'none')).errors).toEqual([expect.stringContaining('it does not exist')]);
  });
});

describe('a mistake', () => {
  it.each(REFUSED)('%#: is told once, and alone', (files, message) => {
    expect(loadFiles(files).errors).toEqual([expect.stringContaining(message)]);
  });

  it('in one file hides none in another, and brings no false ones', () => {
    const { errors } = loadFiles({
      'b.tf': 'output "a" {}\nmodule "m" {\nsource = "./m"\nx = 1\n}',
      'a.tf': '\n\nvariable "for_each" {}',
      'm/a.tf': 'variable "x" = {}',
    });
    expect(errors.map((error) => error.split(': ')[0])).toEqual(['a.tf:3', 'b.tf:1', 'm/a.tf:1']);
  });

  it.each([
    ['ephemeral "a" "b" {}', 'sensitive variable'],
    ['import {\nto = a.b\nidentity = {}\n}', 'Write "id"'],
    [
      'removed {\nfrom = a.b\nlifecycle { destroy = true }\nprovisioner "local-exec" {}\n}',
      'Run its commands yourself',
    ],
    ['module "m" { source = "s3::https://example.test/m.zip" }', 'Copy the module'],
  ])('that is only beyond Pawl has the way out: %s', (text, advice) => {
    const { errors, all } = loadFiles({ 'a.tf': text });
    expect(errors).toEqual([expect.stringContaining(advice)]);
    expect(all).toContain('"unsupported"');
  });

  it('shows no password of a source or a sensitive default', () => {
    const { errors, all } = loadFiles({
      'a.tf': `module "a" {\n  source = "git::https://me:hunter2@example.test/a.git"\n}
        module "b" { source = "https://example.test/b.zip?sig=hunter2" }
        module "c" {\n  source = "git::https://me:hunter2@example.test/\${var.none}"\n}
        module "e" { source = "git@example.test:a?sshkey=hunter2" }
        module "1" { source = "https://hunter2@example.test/b.zip" }
        variable "d" {\n  sensitive = true\n  type = map(number)\n  default = {\n    hunter2 = "x" }\n}`,
    });
    expect(errors).toHaveLength(7);
    expect(all).not.toContain('hunter2');
  });
});

describe('blocks', () => {
  const native = `
    resource "a_b" "c" {
      count = 2
      provider = a.west
      depends_on = [module.x, a_b.d[0]]
      name = "n"
      network { id = 1 }
      _ { count = 5 }
      lifecycle {
        create_before_destroy = true
        prevent_destroy = var.keep
        ignore_changes = [name, network[0].id, tags["a b"]]
        replace_triggered_by = [a_b.d[count.index].id]
      }
      connection { host = "h" }
      provisioner "file" {}
    }
    provider "a" { alias = "west" }`;
  const json = {
    resource: {
      a_b: {
        c: {
          '//': 'A comment',
          count: 2,
          provider: 'a.west',
          depends_on: ['module.x', 'a_b.d[0]'],
          name: 'n',
          network: [{ id: 1 }],
          _: { count: 5 },
          lifecycle: {
            create_before_destroy: true,
            prevent_destroy: '${var.keep}',
            ignore_changes: ['name', 'network.0.id', 'tags["a b"]'],
            replace_triggered_by: ['a_b.d[count.index].id'],
          },
          connection: { host: 'h' },
          provisioner: [{ file: {} }],
        },
      },
    },
    provider: { a: [{ alias: 'west' }] },
  };

  it.each([{ 'a.tf': native }, { 'a.tf.json': json }])('of a resource give its meta-arguments apart', (files) => {
    const resource = loaded(files).resources.get('a_b.c');
    expect(shown(resource.body, { network: 0 })).toEqual(['name="n"', 'count=5', 'network{id=1}']);
    expect(resource).toMatchObject({
      createBeforeDestroy: true,
      provider: { name: 'a.west' },
      provisioners: [{ type: 'file' }],
    });
    expect(
      [resource.count, resource.preventDestroy, ...resource.dependsOn, ...resource.replaceTriggeredBy].map(written),
    ).toEqual(['2', 'var.keep', 'module.x', 'a_b.d[0]', 'a_b.d[count.index].id']);
    expect(resource.ignoreChanges.map(({ path }) => path)).toEqual([['name'], ['network', 0, 'id'], ['tags', 'a b']]);
  });

  it('may have the quotes of old projects', () => {
    const module = loaded({
      'a.tf': `variable "s" { type = "string" }\nvariable "l" { type = "list" }\nvariable "m" { type = map }
        provider "a" {\nalias = "b"\nversion = "~> 1"\n}
        resource "a" "b" {\nprovider = "a.b"\ndepends_on = ["a.c"]\nlifecycle { ignore_changes = ["*"] }\n}`,
    });
    expect([...module.variables.values()].map(({ type }) => showType(type))).toEqual([
      'string',
      'list(any)',
      'map(any)',
    ]);
    expect(module.resources.get('a.b')).toMatchObject({
      ignoreChanges: 'all',
      provider: { name: 'a.b' },
      dependsOn: [{ type: 'attribute' }],
    });
  });

  it('give a default its type, and take the strings of one in JSON as they are', () => {
    const { variables } = loaded({
      'a.tf':
        'variable "a" {\ntype = object({ n = string, p = optional(number, 22) })\ndefault = { n = 1 }\nephemeral = true\n}',
      'b.tf.json': { variable: { b: { type: 'list(string)', default: ['${x}', '${'], description: '${' } } },
    });
    expect([...variables.values()].map((it) => [toJson(it.default), it.sensitive])).toEqual([
      [{ n: '1', p: 22 }, true],
      [['${x}', '${'], false],
    ]);
  });

  it('for checks, moves, imports and settings are noted, with a warning where they do nothing', () => {
    const { module, errors, warnings } = loadFiles({
      'a.tf': `terraform {
          required_version = "= 0.1"
          experiments = [module_variable_optional_attrs]
          required_providers {\nos = { source = "Some/OpenStack" }\nold = "~> 1"\n}
          backend "s3" { key = "k" }
          encryption {}
          provider_meta "os" {}
        }
        check "up" {\ndata "a" "b" {}\nassert {\ncondition = data.a.b.ok\nerror_message = "Down"\n}\n}
        resource "a" "b" {}
        moved {\nfrom = module.m["k"].a.b[0]\nto = a.b\n}
        import {\nfor_each = var.ids\nto = a.b[each.key]\nid = each.value\n}
        removed { from = a.old }
        removed {\nfrom = module.old\nlifecycle { destroy = true }\n}`,
    });
    expect(errors).toEqual([]);
    expect(warnings.map((it) => /experiment|PAWL_KEY|plugin|Terraform would destroy/.exec(it)?.[0])).toEqual([
      'experiment',
      'PAWL_KEY',
      'plugin',
      'Terraform would destroy',
    ]);
    expect([...module.requiredProviders].map(([name, { type }]) => `${name} ${type}`)).toEqual([
      'os openstack',
      'old old',
    ]);
    expect([module.backend.type, module.resources.get('data.a.b').check, module.checks[0].assertions.length]).toEqual([
      's3',
      'up',
      1,
    ]);
    expect([showAddress(module.moved[0].from), written(module.imports[0].to)]).toEqual([
      'module.m["k"].a.b[0]',
      'a.b[each.key]',
    ]);
    expect(module.removed.map(({ destroy }) => destroy)).toEqual([false, true]);
  });
});

describe('override files', () => {
  it('replace arguments, and nested blocks by their type, in the order of their names', () => {
    const { module, errors, warnings } = loadFiles({
      'z.tf': `resource "a" "b" {
          x = 1\ny = 1\ncount = 1
          disk { n = 1 }\ndisk { n = 2 }
          dynamic "net" { for_each = 1 }
          rule { n = 1 }
          lifecycle {\ncreate_before_destroy = true\nignore_changes = [x]\n}
        }
        locals {\nk = 1\nl = 1\n}
        variable "v" {\ntype = string\ndefault = 1\n}
        output "o" { value = 1 }
        module "m" { source = "./none" }
        terraform {\nbackend "s3" {}\nrequired_providers {\na = { source = "x/a" }\nb = { source = "x/b" }\n}\n}`,
      'a_override.tf': `resource "a" "b" {
          y = 2\ncount = 2
          dynamic "disk" { for_each = 2 }
          lifecycle {\nignore_changes = [y]\nreplace_triggered_by = [a.c]\n}
        }
        locals { l = 2 }
        variable "v" { type = number }
        output "o" { sensitive = true }
        module "m" { source = "./m" }
        provider "a" { region = "r" }
        terraform {\ncloud {}\nrequired_providers { b = { source = "x/c" } }\n}`,
      'override.tf.json': { resource: { a: { b: { y: 3, net: { n: 3 } } } } },
      'm/a.tf': '',
    });
    expect(errors).toEqual([]);
    expect(warnings).toEqual([expect.stringContaining('This override of replace_triggered_by has no effect')]);
    const resource = module.resources.get('a.b');
    expect(shown(resource.body, { disk: 0, net: 0, rule: 0, dynamic: 1 })).toEqual([
      'x=1',
      'y=3',
      'rule{n=1}',
      'dynamic disk{for_each=2}',
      'net{n=3}',
    ]);
    expect(resource).toMatchObject({
      count: { text: '2' },
      createBeforeDestroy: true,
      ignoreChanges: [{ path: ['y'] }],
      replaceTriggeredBy: [],
    });
    expect([...module.locals.values()].map(({ value }) => written(value))).toEqual(['1', '2']);
    expect(toJson(module.variables.get('v').default)).toBe(1);
    expect(module.outputs.get('o')).toMatchObject({ sensitive: true, value: { text: '1' } });
    expect([module.calls.get('m').module.path, module.backend.type, ...module.providers.keys()]).toEqual([
      'm',
      'cloud',
      'a',
    ]);
    expect([...module.requiredProviders.values()].map(({ type }) => type)).toEqual(['a', 'c']);
  });
});

describe('calls', () => {
  const calls = (...sources) =>
    sources.map((source, index) => `module "m${index}" { source = "${source}" }`).join('\n');
  const chain = (length, width) =>
    Object.fromEntries(
      Array.from({ length: length + 1 }, (_, n) => [
        `${n}/a.tf`,
        n < length ? calls(...Array(width).fill(`../${n + 1}`)) : '',
      ]),
    );

  it('of one folder share its module, by whatever path', () => {
    const folder = folderWith({ 'root/a.tf': calls('../m', './link', '../root/../m/'), 'm/a.tf': '' });
    symlinkSync('../m', join(folder, 'root/link'));
    const modules = [...loadFolder(join(folder, 'root')).module.calls.values()].map(({ module }) => module);
    expect([...new Set(modules)].map(({ path }) => path)).toEqual(['../m']);
  });

  it('may not go round in a circle, also through a link', () => {
    const folder = folderWith({ 'a.tf': calls('./m'), 'm/a.tf': calls('./again') });
    symlinkSync('.', join(folder, 'm/again'));
    expect(loadFolder(folder).errors).toEqual(['m/a.tf:1: A module cannot call itself: m → m']);
  });

  it('have limits on depth and number', () => {
    const errorsOf = (files) => loadFolder(join(folderWith(files), '0')).errors;
    expect(errorsOf(chain(32, 1))).toEqual([]);
    expect(errorsOf(chain(33, 1))).toEqual([expect.stringContaining('more than 32 deep')]);
    expect(errorsOf(chain(30, 2))).toEqual([expect.stringContaining('more than 10000 calls')]);
  });

  it('take their sources from constants, which may differ between two calls of one folder', () => {
    const module = loaded(
      {
        'a.tf': `variable "first" {}\nlocals { second = lower("Y") }\nresource "a" "b" {}
          module "a" {\nsource = "./m"\nwhich = var.first\nother = a.b.id\n}
          module "b" {\nsource = "./m"\nwhich = local.second\nother = 1\n}`,
        'm/a.tf': 'variable "which" {}\nvariable "other" {}\nmodule "c" { source = "../${var.which}" }',
        'x/a.tf': '',
        'y/a.tf': '',
      },
      { given: () => string('x') },
    );
    expect([...module.calls.values()].map((call) => call.module.calls.get('c').module.path)).toEqual(['x', 'y']);
  });

  it('pass providers, with their keys', () => {
    const { calls } = loaded({
      'a.tf': `provider "a" {\nalias = "by"\nfor_each = var.regions\n}
        module "m" {\nsource = "./m"\nfor_each = var.regions\nproviders = { a = a, a.west = a.by[each.key] }\n}`,
      'm/a.tf': 'provider "a" { alias = "west" }\nresource "a_b" "c" { provider = a.west }',
    });
    expect([...calls.get('m').providers].map(([name, it]) => [name, it.name, it.key && written(it.key)])).toEqual([
      ['a', 'a', undefined],
      ['a.west', 'a.by', 'each.key'],
    ]);
  });

  it('may come from a manifest', () => {
    const diagnostics = new Diagnostics();
    const folder = folderWith({ 'm/a.tf': 'variable "a" {}' });
    expect(loadCall('./m', undefined, folder, undefined, { diagnostics, env: {} }).path).toBe('m');
    expect(loadCall('a/b/c', '~> 1.0', folder, undefined, { diagnostics, env: {} })).toBeUndefined();
    expect(diagnostics.failure().message).toBe(
      'The module registry.opentofu.org/a/b/c (~> 1.0) is not installed. Run "pawl init"',
    );
  });

  it("use what Terraform installed, while its source and version are still the call's", () => {
    const Modules = [
      { Key: '', Source: '', Dir: '.' },
      { Key: 'r', Source: 'registry.terraform.io/a/b/c//sub', Version: '1.2.0', Dir: 'data/modules/r/sub' },
      { Key: 'g', Source: 'git::https://github.com/a/b.git?ref=v1', Dir: 'data/modules/g' },
    ];
    const load = (version, ref, inner = '../other') =>
      loadFiles(
        {
          'a.tf': `module "r" {\nsource = "a/b/c//sub"\nversion = "${version}"\n}\nmodule "g" { source = "github.com/a/b?ref=${ref}" }`,
          'data/modules/modules.json': { Modules },
          'data/modules/r/sub/a.tf': calls(inner),
          'data/modules/r/other/a.tf': '',
          'data/modules/g/a.tf': '',
        },
        { env: { TF_DATA_DIR: 'data' } },
      );
    expect([...load('~> 1.0', 'v1').module.calls.values()].map(({ module }) => module.path)).toEqual([
      'data/modules/r/sub',
      'data/modules/g',
    ]);
    expect(load('~> 1.3', 'v2').errors).toEqual([
      expect.stringContaining('pawl init'),
      expect.stringContaining('pawl init'),
    ]);
    expect(load('1.2.0', 'v1', '../../g').errors).toEqual([expect.stringContaining('outside the package')]);
  });
});

describe('an address', () => {
  it('is printed as Terraform prints it, and parses as itself', () => {
    const key = 'a"\\\n\t${x}%{y}$ é雪😀\u0007\u00a0\u{e0001}';
    const address = {
      modules: [{ name: 'm', key }, { name: 'n' }],
      resource: { mode: 'data', type: 'a', name: 'b', key: 3 },
    };
    const text =
      String.raw`module.m["a\"\\\n\t$$` + String.raw`{x}%%{y}$ é雪😀\u0007\u00a0\U000e0001"].module.n.data.a.b[3]`;
    expect(showAddress(address)).toBe(text);
    expect(parseAddress(text)).toEqual(address);
  });

  it.each(['', 'a', 'module', 'a.b.c', 'a.b[x]', 'a.b[1.5]', 'a.b[-1]', 'a.b[*]', 'a.b[0][1]', 'data.a', 'a.b['])(
    'is not %j',
    (text) => {
      expect(parseAddress(text)).toBeUndefined();
    },
  );
});
