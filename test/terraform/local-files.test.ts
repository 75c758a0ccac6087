import { chmodSync, existsSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checksumsOf } from '../../shared/providers/builtin/local-files.ts';
import { folderRig } from '../support/folder-rig.ts';
import { block, stateOf } from '../support/terraform.ts';

/** What version 2.9.0 of the provider gives for "héllo\n". */
const CHECKSUMS = {
  id: 'ff41a452d63d830292a7f39eee7410a45929f5d1',
  content_md5: '1082e4bdaee22cfa4057c4f6a5e4c3da',
  content_sha1: 'ff41a452d63d830292a7f39eee7410a45929f5d1',
  content_sha256: 'b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d',
  content_sha512:
    'ef5a72ccde15b2208cdb4d287698005aa1abb9d123b886b7dcde564dd9c061d81fbef8dca1ab0859570466e9a6a1f75e2418000bbe29513d40a565fe5e6ab02b',
  content_base64sha256: 'uVvs0VSqCV92xMpHpa64NQ1t/Lg4QE7fydrgZijek40=',
  content_base64sha512: '71pyzN4VsiCM200odpgAWqGrudEjuIa33N5WTdnAYdgfvvjcoasIWVcEZummofdeJBgAC74pUT1ApWX+XmqwKw==',
};

const file = (name: string, body: string, type = 'local_file') => `resource "${type}" "${name}" {\n${body}\n}\n`;
const HELLO = file('a', 'filename = "x/y/a.txt"\ncontent = "héllo\\n"');

test("files are written with the provider's results, made again when they differ, and removed", async () => {
  const { root, must, planned, write } = await folderRig({
    'from.txt': 'copied',
    'main.tf': `${HELLO}
      ${file('b', 'filename = "s/b.bin"\ncontent_base64 = "AP8Q"', 'local_sensitive_file')}
      ${file('c', 'filename = "c.txt"\nsource = "from.txt"\nfile_permission = "600"')}
      ${file('empty', 'filename = "empty"\ncontent = ""')}
      resource "openstack_blockstorage_volume_v3" "v" { size = 1 }
      ${file('late', 'filename = "late.txt"\ncontent = "id=${upper(openstack_blockstorage_volume_v3.v.id)}"')}
      data "local_file" "d" { filename = local_file.a.filename }
      data "local_sensitive_file" "e" { filename = local_sensitive_file.b.filename }
      output "a" { value = { for name, it in local_file.a : name => it if name != "sensitive_content" } }
      output "d" { value = data.local_file.d }
      output "e" { value = nonsensitive(data.local_sensitive_file.e.content_base64) }`,
  });
  const read = (path: string) => readFileSync(join(root, path), 'utf8');
  const { outputs, resources } = await must('apply');
  expect(outputs.a).toMatchObject({
    ...CHECKSUMS,
    file_permission: '0777',
    directory_permission: '0777',
    source: null,
  });
  expect(outputs.d).toEqual({
    ...CHECKSUMS,
    filename: 'x/y/a.txt',
    content: 'héllo\n',
    content_base64: 'aMOpbGxvCg==',
  });
  expect([outputs.e, resources['local_sensitive_file.b'].outputs.id]).toEqual(['AP8Q', '(sensitive)']);
  const id = resources['openstack_blockstorage_volume_v3.v'].id.toUpperCase();
  expect(['c.txt', 'empty', 'late.txt'].map(read)).toEqual(['copied', '', `id=${id}`]);
  expect(['s', 's/b.bin', 'c.txt'].map((it) => statSync(join(root, it)).mode & 0o777)).toEqual([0o700, 0o700, 0o600]);
  expect(await planned()).toEqual([]);

  rmSync(join(root, 'x'), { recursive: true });
  write({ 'late.txt': 'edited' });
  expect((await planned()).sort()).toEqual(['create local_file.a', 'create local_file.late']);
  await must('apply');
  expect(['x/y/a.txt', 'late.txt'].map(read)).toEqual(['héllo\n', `id=${id}`]);

  write({ 'c.txt': 'mine now' });
  await must('destroy', '--yes');
  const paths = ['x/y/a.txt', 's/b.bin', 'empty', 'late.txt', 'c.txt'];
  expect(paths.filter((it) => existsSync(join(root, it)))).toEqual(['c.txt']);
});

test('a file goes when its name changes or its block is removed, unless another block has taken its path', async () => {
  const { root, must, write } = await folderRig({ 'main.tf': HELLO });
  const left = () => ['x/y/a.txt', 'b.txt', 'c.txt'].filter((it) => existsSync(join(root, it)));
  const apply = (text: string) => {
    write({ 'main.tf': `${text}resource "terraform_data" "stays" {}` });
    return must('apply', '--yes');
  };
  await must('apply');
  await apply(file('a', 'filename = "b.txt"\ncontent = "b"'));
  expect(left()).toEqual(['b.txt']);
  await apply(file('a', 'filename = "c.txt"\ncontent = "b"\nlifecycle { create_before_destroy = true }'));
  expect(left()).toEqual(['c.txt']);
  await apply(file('other', 'filename = "c.txt"\ncontent = "b"', 'local_sensitive_file'));
  expect(left()).toEqual(['c.txt']);
  await apply('');
  expect(left()).toEqual([]);
});

test('a path that only the store has is never touched, and stops no destroy', async () => {
  const { root, must, write, inFolder, pawl } = await folderRig({ 'main.tf': HELLO });
  await must('apply');
  // As on another machine, which has no note of having written it.
  rmSync(join(root, '.pawl/files'), { recursive: true });
  write({ 'main.tf': file('a', 'filename = "b.txt"\ncontent = "b"') });
  expect((await inFolder('apply', '--yes')).stdout).toContain('"x/y/a.txt" is left where it is');
  const { status, stdout } = await pawl('destroy', 'shop', '--yes');
  expect([status, stdout]).toEqual([0, expect.stringContaining('Its file is left where it is')]);
  expect(['x/y/a.txt', 'b.txt'].map((it) => existsSync(join(root, it)))).toEqual([true, true]);
});

test('a file that cannot be written says why, and the next apply carries on', async () => {
  const { root, must, inFolder } = await folderRig({ x: 'in the way', 'main.tf': HELLO });
  expect((await inFolder('apply')).stdout).toMatch(/The file cannot be written: E[A-Z]+/);
  expect((await must('plan')).changes).toMatchObject([{ action: 'update', reason: 'its file has yet to be written' }]);
  rmSync(join(root, 'x'));
  expect((await must('apply')).resources['local_file.a'].id).toBe(CHECKSUMS.id);
});

test('a sensitive content and its checksums are in neither the output nor the store', async () => {
  const { root, inFolder, env, planned, must } = await folderRig({
    'main.tf': `resource "random_password" "p" {\nlength = 24\nspecial = false\n}
      ${file('p', 'filename = "p"\ncontent = random_password.p.result', 'local_sensitive_file')}
      ${file('q', 'filename = "q"\ncontent = random_password.p.result')}
      data "local_sensitive_file" "p" { filename = local_sensitive_file.p.filename }`,
  });
  const { status, stdout, stderr } = await inFolder('apply', '--yes');
  const password = readFileSync(join(root, 'p'), 'utf8');
  expect([status, password]).toEqual([0, expect.stringMatching(/^\w{24}$/)]);
  const seen = stdout + stderr + readFileSync(join(env.PAWL_STATE, 'state.db'), 'latin1');
  const telling = [password, ...Object.values(checksumsOf(Buffer.from(password)))];
  expect(telling.filter((it) => seen.includes(it))).toEqual([]);
  expect(await planned()).toEqual([]);
  await must('destroy', '--yes');
  expect(['p', 'q'].filter((it) => existsSync(join(root, it)))).toEqual([]);
});

test.each([
  ['a secret', 'local_file', 'content = var.word'],
  ["a sensitive file's source", 'local_sensitive_file', 'source = "${path.module}/from"'],
])('the checksums of %s are in neither the output nor the store', async (_, type, content) => {
  const word = 'a guessable password';
  const { root, pawl, env } = await folderRig({
    'part/from': word,
    'part/main.tf': `variable "word" {}\n${file('p', `filename = "p"\n${content}`, type)}`,
    'web.yaml': 'stack: web\nmodules:\n  part: { source: ./part, inputs: { word: "${secret.WORD}" } }\n',
  });
  Object.assign(env, { PAWL_SECRET_WORD: word });
  const run = (...args: string[]) => pawl(...args, '-f', join(root, 'web.yaml'));
  const { status, stdout, stderr } = await run('apply', '--yes');
  expect(status, stdout + stderr).toBe(0);
  expect(readFileSync(join(root, 'p'), 'utf8')).toBe(word);
  const seen = stdout + stderr + readFileSync(join(env.PAWL_STATE, 'state.db'), 'latin1');
  expect(Object.values(checksumsOf(Buffer.from(word))).filter((it) => seen.includes(it))).toEqual([]);
  expect((await run('plan', '--json')).json.changes).toEqual([]);
  await run('destroy', '--yes');
  expect(existsSync(join(root, 'p'))).toBe(false);
});

test('a symbolic link is written through, and its target is kept from others', async () => {
  const { root, must } = await folderRig({
    target: 'old',
    'main.tf': file('a', 'filename = "link"\ncontent = "new"\nfile_permission = "0600"'),
  });
  const [link, target] = [join(root, 'link'), join(root, 'target')];
  chmodSync(target, 0o644);
  symlinkSync('target', link);
  await must('apply');
  expect([readlinkSync(link), readFileSync(target, 'utf8'), statSync(target).mode & 0o777]).toEqual([
    'target',
    'new',
    0o600,
  ]);
});

test('an imported file is kept, and runs no provisioner', async () => {
  const attributes = {
    ...CHECKSUMS,
    filename: 'x/y/a.txt',
    content: 'héllo\n',
    file_permission: '0777',
    directory_permission: '0777',
  };
  const { root, must, planned, pawl } = await folderRig({
    'x/y/a.txt': 'héllo\n',
    'main.tf': HELLO.replace(/}\n$/, 'provisioner "local-exec" { command = "touch ran" }\n}\n'),
    'terraform.tfstate': JSON.stringify(stateOf(block('local_file.a', { attributes }))),
  });
  const imported = await pawl('import', '--terraform-state', join(root, 'terraform.tfstate'), '-f', root);
  expect(imported.status, imported.stdout + imported.stderr).toBe(0);
  expect(await planned()).toEqual([]);
  expect((await must('apply')).resources['local_file.a'].outputs).toMatchObject(CHECKSUMS);
  await must('destroy', '--yes');
  expect(['ran', 'x/y/a.txt'].filter((it) => existsSync(join(root, it)))).toEqual([]);
});

test.each([
  [file('a', 'filename = "a"'), 'Give exactly one of content,'],
  [file('a', 'filename = "a"\ncontent = "a"\nfile_permission = "rw"'), 'three octal digits'],
  ['data "local_file" "a" { filename = "absent" }', '"absent" does not exist'],
])('%j is refused', async (text, message) => {
  const { status, stderr } = await (await folderRig({ 'main.tf': text })).inFolder('plan');
  expect([status === 0, stderr]).toEqual([false, expect.stringContaining(message)]);
});
