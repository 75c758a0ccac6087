import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import tar from 'tar-stream';
import { onTestFinished } from 'vitest';
import { folderWith, writeFiles } from './folders.ts';

/** A module that can be told from the others by the name of its one local. */
export const marked = (name, rest = '') => `locals { ${name} = 1 }\n${rest}`;

export const zipOf = (files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]))));

/** Each entry is a text, or the header of a link. */
export async function tarOf(entries) {
  const pack = tar.pack();
  for (const [name, it] of Object.entries(entries)) {
    if (typeof it === 'string') pack.entry({ name }, it);
    else pack.entry({ name, ...it });
  }
  pack.finalize();
  return gzipSync(await buffer(pack));
}

/** `routes` has, by path, bytes, JSON or `[status, headers]`, or a function of the request that gives one. */
export async function serve(routes, tls = undefined) {
  const requests = [];
  const answer = (request, response) => {
    const url = new URL(request.url, 'http://server');
    requests.push({ path: url.pathname + url.search, authorization: request.headers.authorization });
    const route = routes[url.pathname] ?? routes['*'] ?? [404];
    const it = typeof route === 'function' ? route(request, url) : route;
    if (Array.isArray(it)) response.writeHead(...it).end();
    else if (Buffer.isBuffer(it)) response.end(it);
    else if (it) response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(it));
  };
  const server = (tls ? https.createServer(tls, answer) : http.createServer(answer)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const host = `127.0.0.1:${server.address().port}`;
  return { host, url: `${tls ? 'https' : 'http'}://${host}`, requests };
}

export function certificate() {
  const folder = folderWith();
  const [key, file] = [join(folder, 'key.pem'), join(folder, 'cert.pem')];
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', key];
  execFileSync('openssl', ['req', '-x509', ...newKey, ...subject, '-out', file], { stdio: 'pipe' });
  return { key: readFileSync(key), cert: readFileSync(file), file };
}

export function repository(files) {
  const folder = folderWith();
  const settings = ['user.name=Ada', 'user.email=ada@example.test', 'protocol.file.allow=always'].flatMap((it) => [
    '-c',
    it,
  ]);
  const env = { PATH: process.env.PATH, HOME: folder };
  const git = (...args) =>
    execFileSync('git', [...settings, ...args], { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  const commit = (changed) => {
    writeFiles(folder, changed);
    git('add', '.');
    git('commit', '-m', 'Change');
    git('update-server-info');
    return git('rev-parse', 'HEAD');
  };
  git('init', '-b', 'main');
  const first = commit(files);
  /** A route that serves it under `/repo.git`, by git's plain protocol. */
  const route = (_, url) => {
    const path = join(folder, '.git', url.pathname.replace('/repo.git', ''));
    return existsSync(path) ? readFileSync(path) : [404];
  };
  return { folder, git, commit, first, route };
}
