import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { diskFiles } from '../../../shared/config/terraform/files.ts';

function project(contents: Record<string, string>) {
  // The brackets would be a class if the root were taken as a part of a pattern.
  const root = mkdtempSync(join(tmpdir(), 'pawl-[files]-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return { root, files: diskFiles(root, { HOME: join(root, 'home') }) };
}

test('a path starts at the root module or at home, and each file is read once', () => {
  const { root, files } = project({ 'a.txt': 'first', 'home/.ssh/id.pub': 'key' });
  expect(String(files.read('~/.ssh/id.pub'))).toBe('key');
  expect(String(files.read('a.txt'))).toBe('first');
  writeFileSync(join(root, 'a.txt'), 'second');
  expect(String(files.read(join(root, 'x/../a.txt')))).toBe('first');
  expect(files.hash('a.txt', 'md5')).toEqual(createHash('md5').update('first').digest());
  expect([files.exists('a.txt'), files.exists('b.txt')]).toEqual([true, false]);
  expect(() => files.read('b.txt')).toThrow('The path "b.txt" does not exist');
  expect(() => files.read('~root/a')).toThrow("another user's home");
  expect(files.read('/dev/null')).toHaveLength(0);
});

test('what is no regular file is refused, and is not waited for', () => {
  const { root, files } = project({ 'folder/a': '' });
  execFileSync('mkfifo', [join(root, 'pipe')]);
  symlinkSync('loop', join(root, 'loop'));
  for (const use of [files.read, files.exists, (path) => files.hash(path, 'md5')]) {
    expect(() => use('pipe')).toThrow('not a regular file');
    expect(() => use('/dev/zero')).toThrow('not a regular file');
    expect(() => use('folder')).toThrow('is a folder');
    expect(() => use('loop')).toThrow('loop of symbolic links');
  }
  expect(files.match('.', 'p*')).toEqual([]);
});

test('a file that is too large to read can still be hashed', () => {
  const { root, files } = project({ image: '' });
  const size = 16 * 2 ** 20 + 1;
  truncateSync(join(root, 'image'), size);
  expect(() => files.read('image')).toThrow('more than 16 MiB');
  expect(files.hash('image', 'sha1')).toEqual(createHash('sha1').update(Buffer.alloc(size)).digest());
});

test.each([
  ['*', ['.h.yaml', 'a.txt', 'b.yml']],
  ['**', ['.h.yaml', 'a.txt', 'b.yml', 's/[c].txt', 's/t/d.txt']],
  ['**/*.txt', ['a.txt', 's/[c].txt', 's/t/d.txt']],
  ['*.{yml,yaml}', ['.h.yaml', 'b.yml']],
  ['{s/{t,u}/?,[!b-z]}.txt', ['a.txt', 's/t/d.txt']],
  ['s/\\[c\\].txt', ['s/[c].txt']],
  ['../*.tf', ['../main.tf']],
  ['s', []],
])('the pattern %s', (pattern, expected) => {
  const paths = ['main.tf', 'f/.h.yaml', 'f/a.txt', 'f/b.yml', 'f/s/[c].txt', 'f/s/t/d.txt'];
  const { files } = project(Object.fromEntries(paths.map((path) => [path, ''])));
  expect(files.match('f', pattern).sort()).toEqual(expected);
});

test('a pattern follows links, but not round in a circle, and has limits', () => {
  const { root, files } = project({ 'real/a': '', 'f/b': '' });
  symlinkSync('../real', join(root, 'f/link'));
  expect(files.match('f', '**').sort()).toEqual(['b', 'link/a']);
  symlinkSync('..', join(root, 'real/up'));
  expect(() => files.match('real', '**/a')).toThrow('loop of symbolic links');
  expect(() => files.match('f', '{a,b}'.repeat(30))).toThrow('more than 1000 alternatives');
  expect(() => files.match('f', '[a')).toThrow('stray [');
});
