import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { decodeUnchecked, type Host } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { type ArchiveFormat, unpack } from './archive.ts';
import { clone } from './git.ts';
import type { PackageRecord, Request } from './installed.ts';
import { loginFor } from './login.ts';
import { Registries } from './registry.ts';
import { type GitSource, type HttpSource, parseSource, showSource, showUrl } from './source.ts';
import { checkSuccess, Web } from './web.ts';

const FORMATS: Record<string, ArchiveFormat> = { zip: 'zip', 'tar.gz': 'tar.gz', tgz: 'tar.gz' };
const EXTENSION = /\.(zip|tar\.gz|tgz|tar\.bz2|tbz2|tar\.xz|txz|bz2|gz|xz)$/;
const HASHES: Record<number, string> = { 32: 'md5', 40: 'sha1', 64: 'sha256', 128: 'sha512' };

/** Fetches packages. It throws a `LanguageError`, or the reason of the signal. */
export class Fetcher {
  readonly #env: Host['env'];
  readonly #signal: AbortSignal | undefined;
  readonly #web: Web;
  readonly #registries: Registries;

  constructor(env: Host['env'], signal: AbortSignal | undefined) {
    this.#env = env;
    this.#signal = signal;
    this.#web = new Web(env, signal);
    this.#registries = new Registries(this.#web, env);
  }

  /** `folder` must not exist yet. */
  async fetch({ source, constraint }: Request, folder: string): Promise<PackageRecord> {
    if (source.type !== 'registry') {
      return { source: showSource(source), subfolder: await this.#fetch({ ...source, subfolder: '' }, folder) };
    }
    const { version, location, base } = await this.#registries.find(source, constraint);
    return { source: showSource(source), version, subfolder: await this.#fetch(namedBy(base, location), folder) };
  }

  /** Follows the servers that name another source, and gives the folder that they name in it. */
  async #fetch(first: GitSource | HttpSource, folder: string): Promise<string> {
    let source = first;
    let { subfolder } = source;
    for (let hops = 0; hops <= FETCH_LIMITS.redirects; hops++) {
      if (source.type === 'git') {
        await clone(source, folder, this.#env, this.#signal);
        return subfolder;
      }
      const format = formatOf(source.url);
      if (format) {
        await unpack(await this.#archive(source.url), format, folder);
        return subfolder;
      }
      source = await this.#ask(source.url);
      subfolder = posix.join(source.subfolder, subfolder);
    }
    throw new LanguageError(`${showSource(first)} names other sources more than ${FETCH_LIMITS.redirects} times`);
  }

  async #archive(url: URL): Promise<Buffer> {
    const checksum = url.searchParams.get('checksum');
    const hex = checksum?.replace(/^(md5|sha\d+):/, '').toLowerCase() ?? '';
    const hash = /^[0-9a-f]+$/.test(hex) ? HASHES[hex.length] : undefined;
    if (checksum !== null && !hash) throw new LanguageError('A checksum is written out, as checksum=sha256:HEX');
    const answer = await this.#web.get(forServer(url, []), FETCH_LIMITS.archiveBytes, loginFor(url, this.#env));
    checkSuccess(answer);
    if (!hash || createHash(hash).update(answer.body).digest('hex') === hex) return answer.body;
    throw new LanguageError(`${showUrl(url)} does not have the checksum that its source gives`);
  }

  async #ask(url: URL): Promise<GitSource | HttpSource> {
    if (url.searchParams.has('checksum')) throw new LanguageError('Only an archive can have a checksum');
    const answer = await this.#web.get(
      forServer(url, ['terraform-get=1']),
      FETCH_LIMITS.answerBytes,
      loginFor(url, this.#env),
    );
    checkSuccess(answer);
    const location = answer.headers['x-terraform-get'] || sourceInPage(decodeUnchecked(answer.body));
    if (location) return namedBy(answer.url, location);
    const advice = 'For an archive, add ?archive=zip or ?archive=tar.gz. For a git repository, start with "git::"';
    throw new LanguageError(`${showUrl(url)} does not say where the module is. ${advice}`);
  }
}

function namedBy(server: URL, location: string): GitSource | HttpSource {
  try {
    const source = parseSource(/^\.{0,2}\//.test(location) ? new URL(location, server).href : location);
    if (source.type === 'git' || source.type === 'http') return source;
    throw new LanguageError('It must be a git repository or an https address');
  } catch (error) {
    const cause = error instanceof LanguageError ? error.message : 'It is not a valid URL';
    throw new LanguageError(`${showUrl(server)} names a source that Pawl cannot use. ${cause}`);
  }
}

function formatOf({ searchParams, pathname }: URL): ArchiveFormat | undefined {
  const name = searchParams.get('archive') ?? EXTENSION.exec(pathname)?.[1];
  if (name === undefined || name === 'false') return undefined;
  if (Object.hasOwn(FORMATS, name)) return FORMATS[name];
  throw new LanguageError(
    'Pawl unpacks only zip and tar.gz. Pack the module as one of those',
    undefined,
    'unsupported',
  );
}

/** The other parameters keep their spelling and order, as the address may be signed. */
function forServer(url: URL, added: string[]): URL {
  const kept = url.search
    .slice(1)
    .split('&')
    .filter((it) => it && !/^(archive|checksum)=/.test(it));
  return Object.assign(new URL(url), { search: [...kept, ...added].join('&') });
}

/** From `<meta name="terraform-get" content="…">`. */
function sourceInPage(page: string): string | undefined {
  const tag = page.match(/<meta\s[^<>]*/gi)?.find((it) => /\sname=["']?terraform-get\b/i.test(it));
  const [, double, single] = /\scontent=(?:"([^"]*)"|'([^']*)')/i.exec(tag ?? '') ?? [];
  return (double ?? single)?.replaceAll('&amp;', '&');
}
