import { describe, expect, it } from 'vitest';
import { parseSource, showSource } from '../../../../shared/config/terraform/sources/source.ts';
import { newest, parseVersionConstraint } from '../../../../shared/config/terraform/sources/version.ts';

describe('a source', () => {
  it.each([
    ['a/b/c', 'registry.opentofu.org/a/b/c', ''],
    ['Reg.Example.test:8443/a/b/c//x/../y/', 'reg.example.test:8443/a/b/c', 'y'],
    ['github.com/a/b', 'git::https://github.com/a/b.git', ''],
    ['github.com/a/b.git/c/d?ref=x/y', 'git::https://github.com/a/b.git?ref=x/y', 'c/d'],
    ['bitbucket.org/a/b//c', 'git::https://bitbucket.org/a/b.git', 'c'],
    ['git@example.test:a/b.git//c?ref=v1&depth=1', 'git::ssh://git@example.test/a/b.git?ref=v1', 'c'],
    ['git::me@example.test:a/b.git', 'git::ssh://me@example.test/a/b.git', ''],
    ['git::ssh://me@example.test:2222/a.git', 'git::ssh://me@example.test:2222/a.git', ''],
    ['git::https://me:secret@example.test/a.git//b', 'git::https://example.test/a.git', 'b'],
    ['git::file:///srv/a//b', 'git::file:///srv/a', 'b'],
    ['git::/srv/a?ref=v1', 'git::file:///srv/a?ref=v1', ''],
    ['https://example.test/a.zip//b?next=https://x//y', 'https://example.test/a.zip', 'b'],
    ['https://bucket.s3.amazonaws.com/a.zip', 'https://bucket.s3.amazonaws.com/a.zip', ''],
  ])('%s is understood', (text, shown, subfolder) => {
    const source = parseSource(text);
    expect([showSource(source), source.subfolder]).toEqual([shown, subfolder]);
  });

  it.each([
    ['git::ext::sh -c id', 'Git is reached over'],
    ['git::--upload-pack=id', 'not a valid URL'],
    ['git::ssh://-oProxyCommand=id/a', 'cannot start with "-"'],
    ['git::ssh://%2doProxyCommand=id@example.test/a', 'cannot start with "-"'],
    ['git::https://example.test/a?ref=--upload-pack=id', 'The ref is no'],
    ['git::https://example.test/a?depth=--x', 'whole number'],
    ['git::https://example.test/a?rev=1', 'only ref and depth'],
    ['git::ssh://git@example.test:a/b', 'followed by a port'],
    ['git::https://example.test/a//../b', 'outside the package'],
    ['hg::https://example.test/a', 'no module from hg'],
    ['oci://example.test/a', 'no module from oci'],
    ['bucket.s3.amazonaws.com/a/b/c', 'no module from a bucket'],
    ['modules/a/b/c', 'A folder starts with'],
  ])('%s is refused', (text, message) => {
    expect(() => parseSource(text)).toThrow(message);
  });
});

describe('a version constraint', () => {
  const versions = ['0.9.0', '1.0.0', '1.2.0', '1.2.9', '1.10.0', 'v2.0.0', '2.1.0-rc.1', 'junk'];

  it.each([
    ['1.2', '1.2.0'],
    ['~> 1.2', '1.10.0'],
    ['~>1.2.0', '1.2.9'],
    ['>= 1.0, < 1.10, != 1.2.9', '1.2.0'],
    ['<= 1', '1.0.0'],
    ['>= 2.0.0', 'v2.0.0'],
    ['= v2.1.0-rc.1', '2.1.0-rc.1'],
    ['>= 2.1.0-rc.1', undefined],
  ])('%s takes %s', (constraint, version) => {
    expect(newest(versions, parseVersionConstraint(constraint))).toBe(version);
  });

  it.each(['', 'latest', '^1.0', '1.*', '>= 1 < 2'])('is not %j', (text) => {
    expect(() => parseVersionConstraint(text)).toThrow('is no version constraint');
  });
});
