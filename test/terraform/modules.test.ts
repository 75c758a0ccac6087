import { execFile } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { Diagnostics } from '../../shared/config/terraform/diagnostics.ts';
import { installModules } from '../../shared/config/terraform/sources/install.ts';
import { folderWith, loadFolder, toldBy, writeFiles } from '../support/folders.ts';
import { REFUSED } from '../support/module-cases.ts';
import { certificate, marked, repository, serve, tarOf, zipOf } from '../support/module-server.ts';
import { ROOT } from '../support/source.ts';
import { tool } from '../support/tools.ts';

const run = promisify(execFile);
const environment = (folder, more = {}) => ({
  PATH: process.env.PATH,
  HOME: folder,
  GIT_TERMINAL_PROMPT: '0',
  CHECKPOINT_DISABLE: '1',
  ...more,
});
const tofu = (folder, args, env = {}) =>
  run(tool('terraform', 'tofu'), [...args, '-no-color'], { cwd: folder, env: environment(folder, env) });

/** A root module with a call for each source, or `[source, version]`. */
function project(...sources) {
  const blocks = sources.map((it, index) => {
    const [source, version] = [it].flat();
    return `module "m${index}" {\n  source = "${source}"\n${version ? `  version = "${version}"\n` : ''}}\n`;
  });
  return folderWith({ 'main.tf': blocks.join('') });
}

async function install(folder, { env, ...options } = {}) {
  const [diagnostics, said] = [new Diagnostics(), []];
  const result = await installModules(folder, {
    env: environment(folder, env),
    diagnostics,
    say: (line) => said.push(line),
    ...options,
  });
  return { ...result, said, ...toldBy(diagnostics, folder) };
}

/** Which module each call reaches, with those that it calls. */
function reached(folder) {
  const { module, errors } = loadFolder(folder);
  expect(errors).toEqual([]);
  const show = ({ module }) => [...module.locals.keys(), ...[...module.calls.values()].map(show)].join('>');
  return [...module.calls.values()].map(show);
}

const packagesIn = (folder) => readdirSync(join(folder, '.pawl/modules')).filter((name) => name !== '.gitignore');

describe('what Pawl refuses in a folder', () => {
  it('OpenTofu refuses too', async () => {
    const taken = [];
    for (const [files, message] of REFUSED) {
      const folder = folderWith(files);
      const steps = Object.values(files).some((text) => String(text).includes('module "'))
        ? ['get', 'validate']
        : ['validate', 'plan'];
      const refusal = await steps
        .reduce((before, step) => before.then(() => tofu(folder, [step])), Promise.resolve())
        .then(
          () => '',
          ({ stderr }) => stderr,
        );
      if (
        !/Error: (?!Missing required provider\n|No value for required|Inconsistent dependency|Module not installed)/.test(
          refusal,
        )
      )
        taken.push(message);
    }
    expect(taken).toEqual([]);
  });
});

describe('a git source', () => {
  it('gives what it gives OpenTofu, for each kind of ref, folder and transport', async () => {
    const repo = repository({
      'a.tf': marked('one'),
      'x/a.tf': marked('x', 'module "y" { source = "../y" }'),
      'y/a.tf': marked('y'),
    });
    repo.git('tag', 'v1');
    repo.git('checkout', '-b', 'side/x');
    repo.commit({ 'a.tf': marked('side') });
    repo.git('checkout', 'main');
    repo.commit({ 'a.tf': marked('two') });
    const { url } = await serve({ '*': repo.route });
    const local = `git::file://${repo.folder}`;
    const folder = project(
      local,
      `${local}?ref=v1&depth=1`,
      `${local}?ref=side/x`,
      `${local}?ref=${repo.first}`,
      `${local}//x`,
      `git::${url}/repo.git?ref=v1`,
      `git@127.0.0.1:${repo.folder}?ref=v1`,
    );
    // It stands in for ssh, and runs the command here.
    writeFiles(folder, { ssh: '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n' });
    chmodSync(join(folder, 'ssh'), 0o755);
    const env = { GIT_SSH_COMMAND: join(folder, 'ssh'), GIT_SSH_VARIANT: 'ssh' };
    const expected = ['two', 'one', 'side', 'one', 'x>y', 'one', 'one'];
    await tofu(folder, ['get'], env);
    expect(reached(folder)).toEqual(expected);
    expect(await install(folder, { env })).toMatchObject({ fetched: [], kept: 6 });
    rmSync(join(folder, '.terraform'), { recursive: true });
    expect((await install(folder, { env })).fetched).toHaveLength(6);
    expect(reached(folder)).toEqual(expected);
  });

  it('brings its submodules and the modules that it calls, once, until an upgrade', async () => {
    const [inner, called] = [repository({ 'a.tf': marked('inner') }), repository({ 'a.tf': marked('called') })];
    const repo = repository({
      'a.tf': marked('one', `module "a" { source = "./inner" }\nmodule "b" { source = "git::${called.folder}" }`),
    });
    repo.git('submodule', 'add', inner.folder, 'inner');
    repo.commit({});
    const folder = project(`git::${repo.folder}`);
    expect(loadFolder(folder).errors).toEqual([expect.stringContaining('Run "pawl init"')]);
    expect((await install(folder, { env: { GIT_DIR: join(inner.folder, '.git') } })).said).toHaveLength(2);
    called.commit({ 'a.tf': marked('newer') });
    expect(await install(folder)).toMatchObject({ said: [], kept: 2 });
    expect(reached(folder)).toEqual(['one>inner>called']);
    await install(folder, { upgrade: true });
    expect(reached(folder)).toEqual(['one>inner>newer']);
    rmSync(called.folder, { recursive: true });
    expect((await install(folder, { upgrade: true })).errors).toEqual([expect.stringContaining('Cannot fetch')]);
    expect(reached(folder)).toEqual(['one>inner>newer']);
  });

  it('may have a login, which reaches no message and no file', async () => {
    const repo = repository({ 'a.tf': marked('one') });
    const login = `Basic ${Buffer.from('me:hunter2@').toString('base64')}`;
    const { host } = await serve({
      '*': (request, url) =>
        request.headers.authorization === login ? repo.route(request, url) : [401, { 'www-authenticate': 'Basic' }],
    });
    const folder = project(
      `git::http://me:hunter2%40@${host}/repo.git`,
      `git::http://me:hunter2%40@${host}/repo.git?ref=none`,
      `git::http://hunter2@${host}/other.git`,
    );
    const { errors, said, all } = await install(folder);
    expect([said.length, errors.length]).toEqual([1, 2]);
    const paths = readdirSync(join(folder, '.pawl'), { recursive: true }).map((name) => join(folder, '.pawl', name));
    const texts = paths.map((path) => (statSync(path).isFile() ? readFileSync(path, 'utf8') : path));
    expect([all, said, texts].join()).not.toContain('hunter2');
  });
});

describe('a registry', () => {
  const VERSIONS = ['0.9.0', '1.0.0', '1.2.0', '1.2.9', '1.10.0', '2.0.0', '2.1.0-rc.1'];
  const listing = (versions) => ({ modules: [{ versions: versions.map((version) => ({ version })) }] });

  it('is found, asked and trusted as OpenTofu does it', async () => {
    const tls = certificate();
    const store = await serve(
      { '/t.tgz': await tarOf({ 'pkg-1/a.tf': marked('tar'), 'pkg-1/sub/a.tf': marked('sub') }) },
      tls,
    );
    const routes = {
      '/.well-known/terraform.json': { 'modules.v1': '/v1' },
      '/v1/a/b/c/versions': listing(VERSIONS),
      '/v1/a/tar/c/versions': listing(['1.0.0']),
      '/v1/a/tar/c/1.0.0/download': [204, { 'x-terraform-get': `${store.url}/t.tgz//pkg-1?archive=tar.gz` }],
    };
    for (const [index, version] of VERSIONS.entries()) {
      routes[`/v1/a/b/c/${version}/download`] =
        index % 2 ? { location: './m.zip' } : [204, { 'x-terraform-get': `/v1/a/b/c/${version}/m.zip` }];
      routes[`/v1/a/b/c/${version}/m.zip`] = zipOf({ 'a.tf': marked(`v${version.replaceAll('.', '_')}`) });
    }
    const registry = await serve(routes, tls);
    const constraints = [
      undefined,
      '1.2',
      '~> 1',
      '~> 1.2',
      '~> 1.2.0',
      '>= 1.0, < 1.10, != 1.2.9',
      '<= 1',
      '> 0.9, < 1.1',
      '2.1.0-rc.1',
      '>= 2.0.0-a',
    ];
    const folder = project(
      ...constraints.map((it) => [`${registry.host}/a/b/c`, it]),
      `${registry.host}/a/tar/c`,
      `${registry.host}/a/tar/c//sub`,
    );
    writeFiles(folder, {
      '.terraform.d/credentials.tfrc.json': { credentials: { [registry.host]: { token: 't0ken' } } },
    });
    const asked = () =>
      new Set(
        [registry, store]
          .flatMap(({ requests }) => requests.splice(0))
          .map(({ path, authorization }) => `${path} ${authorization}`),
      );

    await tofu(folder, ['get'], { SSL_CERT_FILE: tls.file });
    const [byTofu, askedByTofu] = [reached(folder), asked()];
    rmSync(join(folder, '.terraform'), { recursive: true });
    // Node reads its certificates only as it starts.
    const script = `
      const { Diagnostics } = await import('./shared/config/terraform/diagnostics.ts');
      const { installModules } = await import('./shared/config/terraform/sources/install.ts');
      const diagnostics = new Diagnostics();
      await installModules(process.env.HOME, { env: process.env, diagnostics });
      diagnostics.throwIfAny();`;
    await run(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], {
      cwd: ROOT,
      env: environment(folder, { NODE_EXTRA_CA_CERTS: tls.file }),
    });
    expect(reached(folder)).toEqual(byTofu);
    expect(asked()).toEqual(askedByTofu);
    expect(askedByTofu).toContain('/v1/a/b/c/versions Bearer t0ken');
  });

  it('may be named in a host block, and gets only its own token', async () => {
    const elsewhere = await serve({
      '/versions': listing(['1.0.0']),
      '/m.zip': zipOf({ 'm-1.0.0/a.tf': marked('one') }),
    });
    const registry = await serve({
      '/a/b/c/versions': [302, { location: `${elsewhere.url}/versions` }],
      '/a/b/c/1.0.0/download': { location: `${elsewhere.url}/m.zip//*` },
      '/a/local/c/versions': listing(['1.0.0']),
      '/a/local/c/1.0.0/download': { location: 'file:///tmp' },
      '/a/closed/c/versions': [401],
      '/a/page/c/versions': Buffer.from('<html>'),
    });
    const folder = project(...['b', 'none', 'local', 'closed', 'page'].map((name) => `my-reg.test/a/${name}/c`), [
      'my-reg.test/a/b/c',
      '~> 2.0',
    ]);
    writeFiles(folder, {
      '.terraformrc': `host "my-reg.test" {\n  services = { "modules.v1" = "${registry.url}" }\n}\ncredentials "my-reg.test" { token = "old" }`,
    });
    const { errors, fetched } = await install(folder, {
      env: { TF_TOKEN_my__reg_test: 'mine', TF_TOKEN_other_test: 'other' },
    });
    expect(fetched).toEqual([{ source: 'my-reg.test/a/b/c', version: '1.0.0', subfolder: '*' }]);
    expect(errors).toEqual(
      [
        'has no module a/none/c',
        'a source that Pawl cannot use',
        'Check the token',
        'does not answer as a registry',
        'The newest is 1.0.0',
      ].map((it) => expect.stringContaining(it)),
    );
    const tokensAt = ({ requests }) => [...new Set(requests.map(({ authorization }) => authorization))];
    expect([tokensAt(registry), tokensAt(elsewhere)]).toEqual([['Bearer mine'], [undefined]]);
  });
});

describe('an http source', () => {
  it('is an archive, or names another source, as for OpenTofu', async () => {
    const zip = zipOf({ 'a.tf': marked('zip'), 'x/a.tf': marked('x') });
    const routes = {
      '/m.zip': zip,
      '/signed': (_, { search }) => (search === '?sig=1' ? zip : [403]),
      '/m.tar.gz': await tarOf({ './a.tf': marked('tar') }),
      '/moved.zip': [302, { location: '/m.zip' }],
    };
    const { url } = await serve(routes);
    routes['/header'] = (_, { search }) =>
      search === '?terraform-get=1' ? [200, { 'x-terraform-get': `${url}/m.zip//x` }] : [404];
    routes['/page'] = Buffer.from(
      `<html><head><meta name="terraform-get" content="${url}/signed?archive=zip&amp;sig=1"></head></html>`,
    );
    const sum = createHash('sha256').update(zip).digest('hex');
    const folder = project(
      ...[
        'm.zip//x',
        'signed?sig=1&archive=zip',
        'm.tar.gz',
        'moved.zip',
        'header',
        'page',
        `m.zip?checksum=sha256:${sum}`,
      ].map((it) => `${url}/${it}`),
    );
    expect((await install(folder)).errors).toEqual([]);
    const byPawl = reached(folder);
    rmSync(join(folder, '.pawl'), { recursive: true });
    await tofu(folder, ['get']);
    expect([byPawl, reached(folder)]).toEqual(Array(2).fill(['x', 'zip', 'tar', 'zip', 'x', 'zip', 'zip']));
  });

  it('gets the login of its address, or of its host in .netrc', async () => {
    const routes = { '*': zipOf({ 'a.tf': '' }) };
    const [known, other] = [await serve(routes), await serve(routes)];
    const folder = project(`${known.url}/a.zip`, `http://me:a%40b@${known.host}/b.zip`, `${other.url}/c.zip`);
    writeFiles(folder, {
      '.netrc': `machine ${known.host}\n  login ada password machine\ndefault login all password x\n`,
    });
    expect((await install(folder)).errors).toEqual([]);
    const logins = [...known.requests, ...other.requests].map(
      ({ path, authorization }) => `${path} ${atob(authorization?.slice(6) ?? '')}`,
    );
    expect(logins.sort()).toEqual(['/a.zip ada:machine', '/b.zip me:a@b', '/c.zip ']);
  });

  it('cannot write outside its folder, grow without bound or lead on for ever', async () => {
    const outside = folderWith();
    const huge = zipOf({ 'a.tf': randomBytes(300_000) });
    huge.writeUInt32LE(2 ** 28 + 1, huge.indexOf('PK\x01\x02') + 24);
    const cases = {
      'up.zip': [zipOf({ '../../../../../escaped': 'x' }), 'leads outside'],
      'whole.tgz': [await tarOf({ [`${outside}/escaped`]: 'x' }), 'leads outside'],
      'link.tgz': [await tarOf({ out: { type: 'symlink', linkname: outside } }), 'leads outside'],
      'through.tgz': [
        await tarOf({ out: { type: 'symlink', linkname: outside }, 'out/escaped': 'x' }),
        'cannot be unpacked',
      ],
      'pipe.tgz': [await tarOf({ 'a.tf': { type: 'fifo' } }), 'neither a file nor a folder'],
      'cut.tgz': [(await tarOf({ 'a.tf': 'x'.repeat(9000) })).subarray(0, 90), 'no valid tar.gz'],
      'huge.zip': [huge, 'unpacks to more than 256 MiB'],
      'long.zip': [[200, { 'content-length': 2 ** 30 }], 'larger than 256 MiB'],
      'page.zip': [Buffer.from('<html>'), 'no valid zip'],
      'round.zip': [[302, { location: '/round.zip' }], 'redirects more than'],
      round: [[200, { 'x-terraform-get': '/round' }], 'names other sources more than'],
      [`sum.zip?checksum=md5:${'0'.repeat(32)}`]: [zipOf({}), 'does not have the checksum'],
    };
    const { url } = await serve(
      Object.fromEntries(Object.entries(cases).map(([name, [answer]]) => [`/${name.split('?')[0]}`, answer])),
    );
    const folder = project(...Object.keys(cases).map((name) => `${url}/${name}`));
    expect((await install(folder)).errors).toEqual(
      Object.values(cases).map(([, message]) => expect.stringContaining(message)),
    );
    expect([packagesIn(folder), readdirSync(outside), existsSync(join(folder, 'escaped'))]).toEqual([[], [], false]);
  });

  it('that is interrupted or damaged is fetched again, and what a killed run left goes', async () => {
    const stop = new AbortController();
    const routes = { '/m.zip': () => stop.abort(new Error('Stopped')) };
    const { url } = await serve(routes);
    const folder = project(`${url}/m.zip`);
    await expect(install(folder, { signal: stop.signal })).rejects.toThrow('Stopped');
    expect(packagesIn(folder)).toEqual([]);
    routes['/m.zip'] = zipOf({ 'a.tf': marked('one') });
    writeFiles(folder, { '.pawl/modules/.fetching-old/new/files/a.tf': 'half' });
    utimesSync(join(folder, '.pawl/modules/.fetching-old'), 0, 0);
    await Promise.all([install(folder), install(folder)]);
    expect(packagesIn(folder)).toHaveLength(1);
    writeFiles(folder, { [`.pawl/modules/${packagesIn(folder)[0]}/record.json`]: '{"source": 1' });
    expect((await install(folder)).fetched).toHaveLength(1);
    expect(reached(folder)).toEqual(['one']);
    expect(readFileSync(join(folder, '.pawl/.gitignore'), 'utf8')).toBe('*\n');
  });
});
