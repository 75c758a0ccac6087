import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import type { Host } from '../../../base/index.ts';
import { FileReader, sourceOf } from '../module/files.ts';

/** The authorization for an http source: the login in its address, or else that of its host in `.netrc`. */
export function loginFor(url: URL, env: Host['env']): string | undefined {
  const { username, password } = url;
  const login = username || password ? `${unescapeUrl(username)}:${unescapeUrl(password)}` : inNetrc(url, env);
  return login && `Basic ${Buffer.from(login).toString('base64')}`;
}

/** The `default` entry is not used, since any module could name a server to which it would go. */
function inNetrc({ host, hostname }: URL, env: Host['env']): string | undefined {
  const file = env.NETRC || join(env.HOME || homedir(), '.netrc');
  if (!existsSync(file)) return undefined;
  const { text } = sourceOf(new FileReader().bytes(file, file), file);
  const words = text.replace(/^[ \t]*#.*/gm, '').match(/\S+/g) ?? [];
  const entries: Map<string, string>[] = [];
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    if (word === 'machine' || word === 'default') entries.push(new Map());
    if (['machine', 'login', 'password', 'account'].includes(word)) entries.at(-1)?.set(word, words[++index] ?? '');
  }
  const entry = [host, hostname].flatMap((name) => entries.find((it) => it.get('machine') === name) ?? [])[0];
  return entry && `${entry.get('login') ?? ''}:${entry.get('password') ?? ''}`;
}
