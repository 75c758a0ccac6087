import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import { promisify } from 'node:util';
import { type Host, MINUTE } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { type GitSource, showSource, showUrl } from './source.ts';

/** A git hook has these set, and they would turn each command on the user's own repository. */
const OF_A_REPOSITORY = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/;
const LONGEST_CAUSE = 400;

/** Puts the files of a repository, with its submodules, in a new folder. Throws a `LanguageError`. */
export async function clone(source: GitSource, folder: string, env: Host['env'], signal?: AbortSignal): Promise<void> {
  const { url, ref, depth } = source;
  const options = { env: environmentFor(url, env), signal, timeout: FETCH_LIMITS.minutes * MINUTE, maxBuffer: 2 ** 24 };
  const git = async (cwd: string, ...args: string[]): Promise<void> => {
    try {
      await promisify(execFile)('git', args, { ...options, cwd });
    } catch (error) {
      signal?.throwIfAborted();
      throw new LanguageError(`Cannot fetch ${showSource(source)}: ${causeOf(error as Failure, url)}`);
    }
  };
  const shallow = depth ? [`--depth=${depth}`] : [];
  const start = ref ? [depth ? `--branch=${ref}` : '--no-checkout'] : [];
  await git(dirname(folder), 'clone', '--quiet', ...shallow, ...start, '--', showUrl(url), folder);
  if (ref && !depth) await git(folder, 'checkout', '--quiet', ref, '--');
  await git(folder, 'submodule', '--quiet', 'update', '--init', '--recursive', ...shallow);
  await rm(join(folder, '.git'), { recursive: true, force: true });
}

/** A login goes in the environment, since arguments are seen by every user, and git writes its address to a file. */
function environmentFor(url: URL, env: Host['env']): Host['env'] {
  const settings = [['protocol.ext.allow', 'never']];
  // Only a repository on this machine may have submodules on it.
  if (url.protocol === 'file:') settings.push(['protocol.file.allow', 'always']);
  if (/^https?:$/.test(url.protocol) && (url.username || url.password)) {
    settings.push([`url.${new URL('/', url).href}.insteadOf`, `${url.origin}/`]);
  }
  const result = Object.fromEntries(Object.entries(env).filter(([name]) => !OF_A_REPOSITORY.test(name)));
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of settings) {
    Object.assign(result, { [`GIT_CONFIG_KEY_${count}`]: key, [`GIT_CONFIG_VALUE_${count}`]: value });
    count += 1;
  }
  return { ...result, GIT_CONFIG_COUNT: String(count) };
}

type Failure = { code?: string | number; killed?: boolean; stderr?: string };

function causeOf({ code, killed, stderr = '' }: Failure, { protocol, username, password }: URL): string {
  if (code === 'ENOENT') return 'git is not installed';
  if (killed) return `it takes over ${FETCH_LIMITS.minutes} minutes`;
  // With no password, the user's name is a token.
  const secret = password || (protocol === 'ssh:' ? '' : username);
  let text = stderr.replace(/:\/\/[^\s/]*@/g, '://');
  for (const form of secret ? [secret, unescapeUrl(secret)] : []) text = text.replaceAll(form, '***');
  return text.trim().replace(/\s+/g, ' ').slice(0, LONGEST_CAUSE) || `git ended with ${code}`;
}
