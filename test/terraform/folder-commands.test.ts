import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startCli } from '../support/cli.ts';
import { folderRig } from '../support/folder-rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const volume = (label: string, ...lines: string[]) =>
  `resource "${VOLUME}" "${label}" {\n  size = 1\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;

describe('a folder', () => {
  test('is planned, applied, read and destroyed with no argument, from inside it', async () => {
    const { root, env, names } = await folderRig({
      'main.tf': `variable "name" {}\n${volume('data', 'name = var.name')}output "name" { value = upper(${VOLUME}.data.name) }`,
      'terraform.tfvars': 'name = "one"',
    });
    const own = { ...env, PAWL_STATE: '' };
    const pawl = async (...args: string[]) => (await startCli(args, { cwd: root, env: own })).done;
    expect((await pawl('plan', '-detailed-exitcode', '-input=false', '-no-color', '-lock=false')).status).toBe(2);
    expect(existsSync(join(root, '.pawl'))).toBe(false);
    expect((await pawl('apply', '-auto-approve', '-var', 'name=two')).stdout).toContain('shop is ready');
    expect(names()).toEqual(['two']);
    expect((await pawl('output', '-raw', 'name')).stdout).toBe('TWO');

    // Its stack stays its own under another name, or everything would be made again.
    const moved = `${root}-renamed`;
    renameSync(root, moved);
    const elsewhere = async (...args: string[]) =>
      (await startCli([`-chdir=${moved}`, ...args], { cwd: join(root, '..'), env: own })).done;
    expect((await elsewhere('plan', '-detailed-exitcode', '-var=name=two')).status).toBe(0);
    expect((await elsewhere('apply', '-destroy', '-auto-approve')).stdout).toContain('shop is destroyed');
    expect(names()).toEqual([]);
  });

  test('takes variables in the order of the command line, after files and the environment', async () => {
    const { root, start, file, write } = await folderRig({
      'main.tf': `${['a', 'b', 'c', 'd'].map((it) => `variable "${it}" {}\n`).join('')}output "all" { value = [var.a, var.b, var.c, var.d] }`,
      'x.auto.tfvars': 'b = "auto"\nc = "auto"',
    });
    write({ 'late.tfvars': 'c = "file"' });
    const env = { TF_VAR_a: 'env', TF_VAR_b: 'env' };
    const args = ['-var', 'c=flag', `-var-file=${join(root, 'late.tfvars')}`, '--var-file', file({ d: 'yaml' })];
    const { json } = await start(['plan', '-f', root, ...args, '-var', 'd=flag', '-json'], { env }).done;
    expect(json.outputs.all).toEqual(['env', 'auto', 'file', 'flag']);
  });

  test('gives whole resources as outputs, and keeps them through a round', async () => {
    const outputs = `output "plain" { value = ${VOLUME}.data }\noutput "sealed" {\n  value = slice(${VOLUME}.data, 50, 60)\n  sensitive = true\n}\n`;
    const text = volume('data', 'count = 60', 'name = "v${count.index}"') + outputs;
    const { must, write, pawl, root } = await folderRig({ 'main.tf': text });
    const { plain } = (await must('apply')).outputs;
    expect([plain.length, plain[59]]).toMatchObject([60, { name: 'v59', id: expect.stringMatching(/^[\w-]{36}$/) }]);
    write({ 'more.tf': volume('first') + volume('later', `count = min(1, length(${VOLUME}.first.id))`) });
    expect((await must('apply')).outputs.plain).toEqual(plain);
    expect((await pawl('output', '-f', root, 'sealed')).stdout).toContain(plain[59].id);
  });

  test('has a stack for each workspace', async () => {
    const { must, write, names } = await folderRig({ 'main.tf': volume('data', 'name = terraform.workspace') });
    expect((await must('apply')).stack).toBe('shop');
    write({ '.terraform/environment': 'dev' });
    expect((await must('apply')).stack).toBe('shop-dev');
    expect((await must('apply', '--workspace', 'prod', '--stack', 'web')).stack).toBe('web-prod');
    await must('destroy', '--yes');
    expect(names()).toEqual(['default', 'prod']);
  });

  test('never takes the stack of another folder of its name', async () => {
    const { must, write, folder, pawl, names } = await folderRig({ 'main.tf': volume('data', 'name = "first"') });
    await must('apply');
    write({ 'main.tf': volume('other') }, join(folder, 'prod/shop'));
    for (const command of ['apply', 'destroy']) {
      const { status, stderr } = await pawl(command, '-f', join(folder, 'prod/shop'), '--yes');
      expect([status, stderr]).toEqual([2, expect.stringContaining('Name the stack that you mean with --stack')]);
    }
    expect(names()).toEqual(['first']);
  });

  test('is not made again from a folder whose store lacks it', async () => {
    const { root, folder, env, names } = await folderRig({ 'main.tf': volume('data', 'name = "first"') });
    const pawl = async (cwd: string, ...args: string[]) =>
      (await startCli(args, { cwd, env: { ...env, PAWL_STATE: '' } })).done;
    await pawl(folder, 'apply', '-f', 'shop');
    const { status, stderr } = await pawl(root, 'apply', '--fresh');
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/the stack shop, is in ".*\.pawl"\. Run the command in/),
    ]);
    expect(names()).toEqual(['first']);
  });

  test('takes arguments from TF_CLI_ARGS, which a manifest does not', async () => {
    const { root, start, web } = await folderRig({
      'main.tf': `${['a', 'b', 'c'].map((it) => `variable "${it}" {}\n`).join('')}output "all" { value = [var.a, var.b, var.c] }`,
    });
    const env = {
      TF_CLI_ARGS_plan: `-var 'a=one two' -var b=plan -json`,
      TF_CLI_ARGS: '-var=b="all \\"of\\" them" -var c=all',
      TF_CLI_ARGS_apply: '-exclude=x',
    };
    const pawl = (...args: string[]) => start(args, { env }).done;
    const { stdout } = await pawl('plan', '-f', root, '-var', 'c=line');
    expect(JSON.parse(stdout).outputs.all).toEqual(['one two', 'all "of" them', 'line']);
    expect((await pawl('apply', '-f', root)).stderr).toContain('In TF_CLI_ARGS: Pawl does not take -exclude');
    expect((await pawl('apply', ...web({}))).status).toBe(0);
  });

  test("gives its outputs in Terraform's form, and its history, with no stack named", async () => {
    const { must } = await folderRig({
      'main.tf': 'output "a" { value = ["not (sensitive)"] }\noutput "b" {\n value = "word"\n sensitive = true\n}',
    });
    await must('apply');
    expect(await must('output')).toEqual({
      a: { sensitive: false, value: ['not (sensitive)'] },
      b: { sensitive: true },
    });
    expect((await must('history')).stack).toBe('shop');
  });

  test('says at a destroy which variable a provider block lacks', async () => {
    const { must, inFolder } = await folderRig({
      'main.tf': `variable "region" {}\nvariable "other" {}\nprovider "openstack" { region = var.region }\n${volume('a')}`,
    });
    await must('apply', '-var', 'region=RegionOne', '-var', 'other=1');
    const { stderr } = await inFolder('destroy');
    expect(stderr.match(/var\.\w+ has no value/g)).toEqual(['var.region has no value']);
  });

  test('does not say that a data source is deleted, nor that an import is an update', async () => {
    const lookup = 'data "openstack_networking_network_v2" "n" { name = "private" }\n';
    const { must, inFolder, write, held } = await folderRig({ 'main.tf': lookup + volume('a') });
    await must('apply');
    write({ 'main.tf': `removed {\n from = ${VOLUME}.a\n lifecycle { destroy = false }\n}` });
    expect((await inFolder('apply')).stderr).not.toContain('deleted');
    write({ 'main.tf': `import {\n to = ${VOLUME}.b\n id = "${held()[0].id}"\n}\n${volume('b', 'name = "new"')}` });
    expect((await inFolder('apply')).stdout).toContain('1 imported');
  });

  test('is planned with no warning from Node while many reads wait to be tried again', async () => {
    const { must, simulator } = await folderRig({
      'main.tf': 'data "openstack_networking_network_v2" "n" {\n count = 15\n name = "net-${count.index}"\n}',
    });
    const warnings = [];
    const note = (warning) => warnings.push(warning.name);
    process.on('warning', note);
    onTestFinished(() => void process.off('warning', note));
    simulator.inject({ method: 'GET', path: /networks\?/, status: 503 });
    await expect(must('plan')).rejects.toThrow('503');
    expect(warnings).toEqual([]);
  });

  test('needs --stack on a shared store', async () => {
    const { start, root } = await folderRig({ 'main.tf': volume('data') });
    const { stderr } = await start(['plan', '-f', root], { env: { PAWL_PLATFORM: 'aws' } }).done;
    expect(stderr).toContain('Name the stack with --stack');
  });

  test('with mistakes is refused before any change, with each at its place', async () => {
    const { inFolder, changingCalls } = await folderRig({
      'main.tf': `${volume('good')}${volume('bad', 'nmae = "x"')}`,
      'more.tf': 'resource "aws_instance" "web" {}\nlocals {\n  a = var.missing\n}\n',
    });
    const { status, stderr } = await inFolder('apply', '--yes');
    expect(status).toBe(2);
    expect(stderr).toMatch(
      /main\.tf:6:3: error: .*"nmae" \(did you mean "name"\?\)\n +6 │ {3}nmae = "x"\n +│ {3}\^{4}\n/,
    );
    expect(stderr).toMatch(/more\.tf:1:1: error: aws_instance\.web/);
    expect(stderr).toMatch(/more\.tf:3:7: error: There is no variable "missing"/);
    expect(changingCalls()).toEqual([]);
    expect((await inFolder('plan', '-detailed-exitcode')).status).toBe(1);
  });

  test('has each mistake told once, in words that fit', async () => {
    const { inFolder } = await folderRig({
      'main.tf': `${volume('a')}output "o" { value = ${VOLUME}.a.idd }\nlocals {\n a = local.b\n b = local.a\n}`,
    });
    expect((await inFolder('validate', '--json')).json.problems.map(({ message }) => message)).toEqual([
      `${VOLUME} has no attribute "idd" (did you mean "id"?)`,
      'These wait for each other in a cycle: local.a -> local.b -> local.a',
    ]);
  });

  test('is validated with no value for its variables, and destroyed whatever is wrong with it', async () => {
    const { must, write, inFolder, names } = await folderRig({
      'main.tf': `variable "n" {}\n${volume('data', 'count = var.n')}`,
    });
    expect(await must('validate')).toEqual({ valid: true, warnings: [] });
    expect((await inFolder('plan')).stderr).toContain('The variable "n" has no value');
    await must('apply', '--var', 'n=2');
    write({ 'main.tf': 'broken {' });
    await must('destroy', '--yes');
    expect(names()).toEqual([]);
  });

  test('with --skip-provisioners runs none, and says so', async () => {
    const { inFolder, root, write } = await folderRig();
    write({ 'main.tf': volume('data', `provisioner "local-exec" { command = "touch ${root}/ran" }`) });
    const { status, stderr } = await inFolder('apply', '--skip-provisioners');
    expect([status, stderr.match(/provisioner is skipped/g), readdirSync(root)]).toEqual([
      0,
      ['provisioner is skipped'],
      ['main.tf'],
    ]);
  });

  test('is compiled to an event that needs none of its files', async () => {
    const { inFolder, pawl, file, root, names, held } = await folderRig({
      'main.tf': `${volume('a', 'name = "a"')}${volume('b', `name = templatefile("\${path.module}/n.tftpl", { id = ${VOLUME}.a.id })`)}`,
      'n.tftpl': 'after-${substr(id, 0, 4)}',
    });
    const event = file((await inFolder('compile')).stdout);
    rmSync(root, { recursive: true });
    expect((await pawl('publish', event)).status).toBe(0);
    expect(names()).toEqual(['a', `after-${held()[0].id.slice(0, 4)}`]);
  });
});

describe('a count or for_each that is not known', () => {
  const FIRST = volume('first', 'name = "first"');
  const SECOND = volume('second', `for_each = toset([${VOLUME}.first.id])`, 'name = "second"');
  const THIRD = volume(
    'third',
    `count = length([for it in ${VOLUME}.second : it.id if it.id != "none"])`,
    'name = "third"',
  );

  test('is applied in rounds, and then plans empty', async () => {
    const { must, inFolder, names, planned } = await folderRig({ 'main.tf': FIRST + SECOND + THIRD });
    expect(await must('plan')).toMatchObject({
      changes: [{ resource: `${VOLUME}.first` }],
      deferred: [`${VOLUME}.second`, `${VOLUME}.third`],
    });
    expect((await inFolder('compile')).stderr).toContain('One event cannot do it all');
    expect((await inFolder('apply')).stdout).toContain('3 created');
    expect(names()).toEqual(['first', 'second', 'third']);
    expect(await planned()).toEqual([]);
    expect((await must('apply')).revision).toBe(4);
  });

  test('deletes nothing for being absent from a round, and asks in the round that does', async () => {
    const { must, write, inFolder, names } = await folderRig({ 'main.tf': volume('second', 'name = "old"') });
    await must('apply');
    write({ 'main.tf': FIRST + SECOND });
    const { status, stderr } = await inFolder('apply');
    expect([status, stderr]).toEqual([2, expect.stringContaining('This would delete 1 resource')]);
    expect(names()).toEqual(['first', 'old']);
    await must('apply', '--yes');
    expect(names()).toEqual(['first', 'second']);
  });

  test('takes no round where a data source can tell', async () => {
    const lookup = 'data "openstack_compute_flavor_v2" "it" { name = "tiny" }\n';
    const { must } = await folderRig({
      'main.tf': lookup + volume('data', 'count = data.openstack_compute_flavor_v2.it.vcpus + 1'),
    });
    const plan = await must('plan');
    expect([plan.changes.length, plan.deferred, plan.known]).toEqual([2, undefined, undefined]);
    expect((await must('apply')).revision).toBe(1);
  });
});

describe('lifecycle', () => {
  test('a moved block keeps the resource, and a removed one lets go of it', async () => {
    const { must, write, planned, held } = await folderRig({ 'main.tf': volume('a') + volume('b') });
    await must('apply');
    const before = held().map(({ id }) => id);
    write({
      'inner/main.tf': volume('c', 'count = 1'),
      'main.tf': `module "m" {\n source = "./inner"\n for_each = toset(["x/y"])\n}
        moved {\n from = ${VOLUME}.a\n to = module.m["x/y"].${VOLUME}.c[0]\n}
        removed {\n from = ${VOLUME}.b\n lifecycle { destroy = false }\n}`,
    });
    expect((await planned()).sort()).toEqual([`forget ${VOLUME}.b`, `rename module.m["x/y"].${VOLUME}.c[0]`]);
    await must('apply');
    expect([held().map(({ id }) => id), await planned()]).toEqual([before, []]);
  });

  test('prevent_destroy holds, even once its block has gone', async () => {
    const { must, write, inFolder, held } = await folderRig({
      'main.tf': volume('a', 'lifecycle { prevent_destroy = true }'),
    });
    await must('apply');
    expect((await inFolder('destroy', '--yes')).stderr).toContain('prevent_destroy');
    write({ 'main.tf': '' });
    expect([(await inFolder('apply', '--yes')).status, held().length]).toEqual([2, 1]);
  });

  test("an output's precondition that turns out false fails the apply, and a check only warns", async () => {
    const never = `condition = ${VOLUME}.a.id == "none"\n error_message = "No luck"`;
    const { write, inFolder } = await folderRig({ 'main.tf': `${volume('a')}check "c" {\n assert {\n ${never}\n}\n}` });
    expect(await inFolder('apply')).toMatchObject({ status: 0, stdout: expect.stringContaining('No luck') });
    write({
      'more.tf': `${volume('b')}output "o" {\n value = 1\n precondition {\n ${never.replace('.a.', '.b.')}\n}\n}`,
    });
    expect((await inFolder('apply')).status).toBe(1);
  });
});

test('a sensitive value reaches the cloud, and is shown only by an output that is named', async () => {
  const secret = 'correct-horse-battery';
  const { inFolder, env, held, planned, write } = await folderRig({
    'main.tf': `variable "word" { sensitive = true }\n${volume('a')}${volume('b', `description = "\${var.word} \${upper(${VOLUME}.a.id)}"`)}
      output "word" {\n value = ${VOLUME}.b.description\n sensitive = true\n}`,
    'terraform.tfvars': `word = "${secret}"`,
  });
  const said = [];
  for (const args of [['plan'], ['plan', '--json'], ['compile'], ['apply'], ['output'], ['output', '--json']])
    said.push(await inFolder(...(args as [string])));
  const stored = readdirSync(env.PAWL_STATE, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
  expect(said.map(({ status }) => status)).toEqual([0, 0, 0, 0, 0, 0]);
  expect([...said.map(({ stdout, stderr }) => stdout + stderr), ...stored].join()).not.toContain(secret);
  const expected = `${secret} ${held()[0].id.toUpperCase()}`;
  expect([held()[1].description, (await inFolder('output', '--raw', 'word')).stdout]).toEqual([expected, expected]);
  expect(await planned()).toEqual([]);
  write({ 'terraform.tfvars': 'word = "another"' });
  expect(await planned()).toEqual([`update ${VOLUME}.b`]);
});
