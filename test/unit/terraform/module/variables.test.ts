import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Diagnostics } from '../../../../shared/config/terraform/diagnostics.ts';
import { loadModule } from '../../../../shared/config/terraform/module/load.ts';
import { readVariables } from '../../../../shared/config/terraform/variables/read.ts';
import { givenFrom, rootValues } from '../../../../shared/config/terraform/variables/values.ts';
import { toJson } from '../../../../shared/language/values/json.ts';
import { folderWith, toldBy } from '../../../support/folders.ts';

function read(files, args = [], env = {}) {
  const folder = folderWith(files);
  const diagnostics = new Diagnostics();
  const placed = args.map((it) => (it.file ? { ...it, file: join(folder, it.file) } : it));
  const given = readVariables(folder, { env, args: placed, diagnostics });
  const module = loadModule(folder, { diagnostics, env, given: givenFrom(given) });
  const known = [...rootValues(module, given, diagnostics)].filter(([, { value }]) => value.kind !== 'unknown');
  return {
    values: Object.fromEntries(known.map(([name, { value }]) => [name, toJson(value)])),
    ...toldBy(diagnostics, folder),
  };
}

const declare = (names) => [...names].map((name) => `variable "${name}" {}`).join('\n');
const assign = (names, value) => [...names].map((name) => `${name} = "${value}"`).join('\n');
const asJson = (names, value) => Object.fromEntries([...names].map((name) => [name, value]));

describe('the variables of a root module', () => {
  it("come from each source in Terraform's order", () => {
    const { values, errors } = read(
      {
        'a.tf': declare('abcdefgh'),
        'terraform.tfvars': assign('bcdefgh', 'tfvars'),
        'terraform.tfvars.json': asJson('cdefgh', '${json}'),
        'Z.auto.tfvars.json': asJson('defgh', 'Z'),
        'a.auto.tfvars': assign('efgh', 'a'),
        'other.tfvars': assign('a', 'never read'),
        'named.tfvars': assign('gh', 'named'),
      },
      [{ var: 'f=x=y' }, { var: 'g=early' }, { file: 'named.tfvars' }, { var: 'h=' }],
      { TF_VAR_a: 'env', TF_VAR_b: 'env' },
    );
    expect(errors).toEqual([]);
    expect(values).toEqual({ a: 'env', b: 'tfvars', c: '${json}', d: 'Z', e: 'a', f: 'x=y', g: 'named', h: '' });
  });

  it('are parsed only where their type is declared and not plain', () => {
    const types = { s: 'string', n: 'number', l: 'list(number)', y: 'any' };
    const main = `${Object.entries(types)
      .map(([name, type]) => `variable "${name}" { type = ${type} }\n`)
      .join('')}variable "u" {}`;
    const { values } = read(
      { 'a.tf': main },
      [...'snlyu'].map((name) => ({ var: `${name}=[1 + 1]` })),
    );
    expect(values).toEqual({ s: '[1 + 1]', n: '[1 + 1]', l: [2], y: [2], u: '[1 + 1]' });
  });

  it('may be in YAML, or in a file whose name does not tell', () => {
    const file = (name, text) => ({ file: name, bytes: Buffer.from(text) });
    const args = [
      file('v.yaml', 'a: [1]\nb: 1.10\nc: x'),
      file('v', '# c: 1\nd = "a: b"'),
      file('w', '{"e": 1}'),
      file('x', 'c:\nf: true'),
    ];
    expect(read({ 'a.tf': declare('abcdef') }, args).values).toEqual({
      a: [1],
      b: '1.10',
      c: 'x',
      d: 'a: b',
      e: 1,
      f: true,
    });
  });

  it('that are not declared are an error, a warning or nothing, by where they come from', () => {
    const files = { 'a.tf': declare(['name']), 'terraform.tfvars': '\nnmae = 1' };
    const { errors, warnings } = read(files, [{ var: 'size=1' }], { TF_VAR_other: '1' });
    expect(errors).toEqual(['--var: The configuration has no variable "size"']);
    expect(warnings).toEqual([expect.stringMatching(/^terraform.tfvars:2: .*did you mean "name"/)]);
  });

  it('are not called undeclared when a file that may declare them is broken', () => {
    expect(read({ 'a.tf': 'variable "a" = {}' }, [{ var: 'a=1' }]).errors).toEqual([expect.stringMatching(/^a.tf:1/)]);
  });

  it('can choose the source of a module', () => {
    const files = { 'a.tf': 'variable "m" { type = list(string) }\nmodule "m" { source = var.m[0] }', 'm/a.tf': '' };
    expect(read(files, [{ var: 'm=["./m"]' }]).errors).toEqual([]);
    expect(read(files).errors).toEqual([expect.stringContaining('The variable "m" needs a value')]);
  });

  it.each([
    [{ var: 'hunter2' }],
    [{ var: 'a = hunter2' }],
    [{ var: 'a=hunter2' }],
    [{ var: 'a=["hunter2' }],
    [{ var: 'a=hunter2()' }],
    [{ file: 'v.tfvars', bytes: Buffer.from('a = hunter2') }],
    [{ file: 'v.tfvars', bytes: Buffer.from('a = "x" hunter2') }],
    [{ file: 'v.tfvars', bytes: Buffer.from('a = "hunter2" + 1') }],
    [{ file: 'v.tfvars', bytes: Buffer.from('a = {}["hunter2"]') }],
    [{ file: 'v.tfvars', bytes: Buffer.from('variable "a" { default = "hunter2" }') }],
    [{ file: 'v.json', bytes: Buffer.from('{"a": hunter2}') }],
    [{ file: 'v.yaml', bytes: Buffer.from('a: *hunter2') }],
    [{ file: 'v.yaml', bytes: Buffer.from('a: |hunter2\n b') }],
    [{ file: 'v.yaml', bytes: Buffer.from('hunter2') }],
    [{ file: 'missing.tfvars' }],
  ])('are never shown in a mistake: %#', (argument) => {
    const { errors, all } = read({ 'a.tf': 'variable "a" { type = any }' }, [argument]);
    expect(errors).not.toEqual([]);
    expect(all).not.toContain('hunter2');
  });
});
