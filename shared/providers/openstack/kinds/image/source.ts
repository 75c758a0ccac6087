import { createReadStream } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { retryAfterOf } from '../../../../base/http/channel.ts';
import { type Download, download } from '../../../../base/http/download.ts';
import { httpUrl, originsIn } from '../../../../base/http/url.ts';
import { type Handling, type Host, ProviderError } from '../../../../base/index.ts';
import { NotAllowedHere } from '../../../../sdk/index.ts';
import type { Spec } from './schema.ts';

/** An open URL or file. */
export interface Source extends Pick<Download, 'headers' | 'body' | 'close'> {
  /** For messages and for its ending. It leaves out the query, which may hold a signature. */
  name: string;
  /** Where the redirects led. */
  url?: URL;
}

const MOST_REDIRECTS = 5;

/** Throws unless the spec has a source that the operator allows. It fetches nothing. */
export async function checkSource(host: Host, { image_source_url, local_file_path }: Partial<Spec>): Promise<void> {
  if (image_source_url === undefined) await allowedFile(host, local_file_path);
  else allowedUrl(host, image_source_url);
}

export async function openSource(host: Host, spec: Spec): Promise<Source> {
  if (spec.image_source_url !== undefined) return openUrl(host, spec.image_source_url, spec);
  const { file, size } = await allowedFile(host, spec.local_file_path);
  const body = createReadStream(file, { highWaterMark: 2 ** 20 }).on('error', () => {});
  const headers = { 'content-length': String(size) };
  return { name: String(spec.local_file_path), headers, body, close: () => void body.destroy() };
}

/** Trouble on the way, which may pass. */
export function unreadable(name: string, cause: unknown, passing: Handling = 'retry'): ProviderError {
  if (cause instanceof ProviderError) return cause;
  const { message, code } = cause as NodeJS.ErrnoException;
  const handling = code === 'EACCES' ? 'final' : passing;
  return new ProviderError('unreachable', `Cannot read ${name} (${message || code})`, { handling, cause });
}

/** `redirect` is where a server has sent Pawl on to, on the way from `source`. */
function allowedUrl({ env, ownSources }: Host, source: string, redirect?: { from: URL; to: string }): URL {
  const url = redirect ? httpUrl(redirect.to, redirect.from.href) : httpUrl(source);
  const what = redirect ? `The redirect from ${redirect.from.origin}${redirect.from.pathname}` : 'image_source_url';
  if (!url || url.username || url.password)
    throw new ProviderError('invalid', `${what} is no plain HTTP or HTTPS address`);
  const listed = originsIn(env, 'PAWL_IMAGE_HOSTS', 'images.example.com');
  // A mirror may send Pawl on to another, but not to a plain HTTP service inside the user's network.
  const isSafe = url.protocol === 'https:' || url.origin === httpUrl(source)?.origin;
  if (listed.length > 0 ? listed.includes(url.origin) : ownSources?.has(source) && isSafe) return url;
  throw new NotAllowedHere(`${what} leads to ${url.origin}, which the operator's PAWL_IMAGE_HOSTS does not list`);
}

async function openUrl(host: Host, address: string, spec: Spec): Promise<Source> {
  const { image_source_username: user, image_source_password: password = '' } = spec;
  const first = allowedUrl(host, address);
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const name = url.origin + url.pathname;
    const headers: Record<string, string> = { 'accept-encoding': 'identity', 'user-agent': 'pawl' };
    if (user !== undefined && url.origin === first.origin) {
      headers.authorization = `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
    }
    const answer = await download(host, url, headers).catch((error: unknown) => {
      throw unreadable(name, error);
    });
    if (answer.status === 200) return { ...answer, name, url };
    answer.close();
    const { location } = answer.headers;
    if (answer.status < 300 || answer.status >= 400 || !location) throw refusalOf(host, name, answer);
    url = allowedUrl(host, address, { from: url, to: location });
  }
  throw new ProviderError('invalid', `${first.origin}${first.pathname} redirects more than ${MOST_REDIRECTS} times`);
}

function refusalOf({ clock }: Host, name: string, { status, headers }: Download): ProviderError {
  const message = `${name} answered ${status}`;
  if (status >= 500 || status === 408 || status === 429) {
    const retryAfterMs = retryAfterOf({ status, headers, body: '' }, clock.now());
    return new ProviderError('unreachable', message, { handling: 'retry', retryAfterMs });
  }
  if (status !== 401 && status !== 403) return new ProviderError('not_found', message);
  return new ProviderError('forbidden', `${message}. Check image_source_username and image_source_password`);
}

async function allowedFile(host: Host, written: string | undefined): Promise<{ file: string; size: number }> {
  if (written === undefined)
    throw new ProviderError('invalid', 'An image needs data. Give image_source_url or local_file_path');
  const folder = host.env.PAWL_IMAGE_FOLDER?.trim();
  const own = folder ? undefined : host.ownSources?.get(written);
  const file = own ?? (await fileInside(folder, written));
  const facts = file === undefined ? undefined : await stat(file).catch(() => undefined);
  if (file && facts?.isFile()) return { file, size: facts.size };
  throw new ProviderError('not_found', own ? `There is no file ${own}` : `PAWL_IMAGE_FOLDER holds no file ${written}`);
}

async function fileInside(folder: string | undefined, written: string): Promise<string | undefined> {
  const outside = new NotAllowedHere(`${written} is not in a folder that the operator's PAWL_IMAGE_FOLDER names`);
  // The path is judged before the disk is asked, so that no answer tells which files exist elsewhere.
  if (!folder || !isInside(resolve(folder), resolve(folder, written))) throw outside;
  const file = await realpath(resolve(folder, written)).catch(() => undefined);
  if (file && !isInside(await realpath(folder), file)) throw outside;
  return file;
}

function isInside(folder: string, file: string): boolean {
  const way = relative(folder, file);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}
