import { isAbsolute, posix } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { LanguageError } from '../../../language/errors.ts';

export type ModuleSource = { type: 'local'; path: string } | RemoteSource;

/** A package to fetch, and the module's folder in it, which is empty for the package's own. */
export type RemoteSource = RegistrySource | GitSource | HttpSource;

export interface RegistrySource {
  type: 'registry';
  /** Left out, it is the public registry. */
  host?: string;
  /** `NAMESPACE/NAME/SYSTEM`. */
  name: string;
  subfolder: string;
}

export interface GitSource {
  type: 'git';
  url: URL;
  ref?: string;
  depth?: number;
  subfolder: string;
}

export interface HttpSource {
  type: 'http';
  url: URL;
  subfolder: string;
}

export const PUBLIC_REGISTRY = 'registry.opentofu.org';

const WORD = '[0-9A-Za-z](?:[\\w-]{0,62}[0-9A-Za-z])?';
const REGISTRY = new RegExp(`^(?:([^/:@?]+(?::\\d+)?)/)?(${WORD}/${WORD}/[0-9a-z]{1,64})$`);
const SHORTHAND = /^(github\.com|bitbucket\.org)\/([^/?]+)\/([^/?]+)(?:\/([^?]*))?(\?.*)?$/;
const SCP_LIKE = /^([\w.-]+)@([\w.-]+):\/?(.+)$/;
const BUCKET = /^[^/:]*\b(amazonaws|googleapis)\.com\//;
const GIT_SCHEMES = ['https:', 'http:', 'ssh:', 'git:', 'file:'];

/** Throws a `LanguageError` with no place, which never quotes the text, as that may hold a password. */
export function parseSource(text: string): ModuleSource {
  if (/\p{Cc}/u.test(text)) throw new LanguageError('A source cannot hold a control character');
  if (/^\.\.?([/\\]|$)/.test(text)) return { type: 'local', path: text.replaceAll('\\', '/') };
  if (isAbsolute(text)) return { type: 'local', path: text };
  const [, forced, rest = text] = /^([A-Za-z0-9]+)::(.*)$/.exec(text) ?? [];
  const [address, subfolder] = splitSubfolder(rest);
  const [, host, owner, repository = '', inner = '', query = ''] = SHORTHAND.exec(address) ?? [];
  if (host && (forced ?? 'git') === 'git') {
    const url = `https://${host}/${owner}/${repository.replace(/\.git$/, '')}.git${query}`;
    return gitSource(url, subfolderOf(posix.join(inner, subfolder)));
  }
  const [, user, server, path] = SCP_LIKE.exec(address) ?? [];
  if (server && (forced ?? 'git') === 'git') return gitSource(`ssh://${user}@${server}/${path}`, subfolder);
  if (forced === 'git') return gitSource(isAbsolute(address) ? fileUrl(address) : address, subfolder);
  if (!forced && BUCKET.test(address)) throw unsupported('a bucket');
  const [, registry, name] = (!forced && REGISTRY.exec(address)) || [];
  if (name && (registry === undefined || registry.includes('.'))) {
    return { type: 'registry', host: registry && urlOf(`https://${registry}`).host, name, subfolder };
  }
  const scheme = forced ?? /^([a-z][a-z0-9+]*):\/\//i.exec(address)?.[1]?.toLowerCase();
  if (scheme === 'git') return gitSource(address, subfolder);
  if (scheme === 'file') return { type: 'local', path: posix.join(localPath(address), subfolder) };
  if (scheme === 'ssh') throw new LanguageError('For a git repository, put "git::" before "ssh://"');
  if (/^https?$/.test(scheme ?? '') && /^https?:/i.test(address))
    return { type: 'http', url: urlOf(address), subfolder };
  if (scheme) throw unsupported(scheme.slice(0, 20));
  throw new LanguageError(
    'This is no source of a module. A folder starts with "./" or "../", a git repository with "git::", and a module in a registry is NAMESPACE/NAME/SYSTEM',
  );
}

/** The package, for people: with no password or token, and so with no query but git's `ref`. */
export function showSource(source: RemoteSource): string {
  if (source.type === 'registry') return `${source.host ?? PUBLIC_REGISTRY}/${source.name}`;
  if (source.type === 'http') return showUrl(source.url);
  return `git::${showUrl(source.url)}${source.ref ? `?ref=${source.ref}` : ''}`;
}

export function showUrl({ protocol, username, host, pathname }: URL): string {
  return `${protocol}//${protocol === 'ssh:' && username ? `${username}@` : ''}${host}${pathname}`;
}

/** Equal for two sources that name the same package. It may hold a token, so it is never shown or stored. */
export function packageOf(source: RemoteSource): string {
  if (source.type === 'registry') return showSource(source).toLowerCase();
  const query = new URLSearchParams(source.url.search);
  query.sort();
  return `${showSource(source)} ${query}`;
}

function subfolderOf(written: string): string {
  const path = posix.normalize(`./${written.replaceAll('\\', '/')}`).replace(/\/$/, '');
  if (path.split('/')[0] === '..') throw new LanguageError('The folder after "//" lies outside the package');
  return path === '.' ? '' : path;
}

/** In `ADDRESS//FOLDER?QUERY`, the query belongs to the address. */
function splitSubfolder(text: string): [address: string, subfolder: string] {
  const end = text.includes('?') ? text.indexOf('?') : text.length;
  const path = text.slice(0, end);
  const at = path.indexOf('//', path.includes('://') ? path.indexOf('://') + 3 : 0);
  return at < 0 ? [text, ''] : [path.slice(0, at) + text.slice(end), subfolderOf(path.slice(at + 2))];
}

function gitSource(address: string, subfolder: string): GitSource {
  const url = urlOf(address);
  if (!GIT_SCHEMES.includes(url.protocol)) throw new LanguageError('Git is reached over https, http, ssh, git or file');
  // ssh would take either for an option.
  if ([url.username, url.hostname].some((part) => /^(-|%2d)/i.test(part))) {
    throw new LanguageError('A host or a user cannot start with "-"');
  }
  const { ref, depth, sshkey, ...others } = Object.fromEntries(url.searchParams);
  if (sshkey !== undefined) {
    throw new LanguageError(
      'Pawl takes no sshkey in a source. Use ssh-agent or GIT_SSH_COMMAND',
      undefined,
      'unsupported',
    );
  }
  if (Object.keys(others).length > 0) throw new LanguageError('After "?", a git source takes only ref and depth');
  if (ref && /^[-+]|[\p{Cc} :?*[\\]|\.\./u.test(ref)) throw new LanguageError('The ref is no branch, tag or commit');
  if (depth !== undefined && !/^\d{1,9}$/.test(depth)) throw new LanguageError('The depth must be a whole number');
  url.search = '';
  url.hash = '';
  return { type: 'git', url, ref: ref || undefined, depth: Number(depth) || undefined, subfolder };
}

function urlOf(address: string): URL {
  if (URL.canParse(address)) return new URL(address);
  throw new LanguageError('This is not a valid URL. In one, ":" after the host is followed by a port, not by a path');
}

function fileUrl(address: string): string {
  const [path = '', query] = address.split('?');
  return pathToFileURL(path).href + (query ? `?${query}` : '');
}

function localPath(address: string): string {
  if (isAbsolute(address)) return address;
  try {
    return fileURLToPath(address);
  } catch {
    throw new LanguageError('A file source is a whole path, such as file:///opt/modules/net');
  }
}

function unsupported(what: string): LanguageError {
  const advice = 'Copy the module to a folder of the project, or serve it from git, a registry or an https address';
  return new LanguageError(`Pawl fetches no module from ${what}. ${advice}`, undefined, 'unsupported');
}
