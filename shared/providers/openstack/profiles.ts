// An entry's `profile`, from where openstacksdk takes it: clouds-public.yaml, its own vendor files, or the vendor's site.

import { readdir, realpath } from 'node:fs/promises';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { Channel } from '../../base/http/channel.ts';
import { httpUrl, isLoopback } from '../../base/http/url.ts';
import { type Host, isObject, type JsonObject, ProviderError, withoutSecrets } from '../../base/index.ts';
import { findConfigFile, mapOf, merge, parseConfig, readNamedFile } from './config-files.ts';
import { publicDocument } from './public-document.ts';

const VENDORS = 'openstack/config/vendors';
/** A vendor's site may not choose files of this machine, nor turn the check of certificates off. */
const LOCAL_ONLY = ['cacert', 'cert', 'key', 'insecure', 'verify'];

export async function findProfile(host: Host, name: string, where: string): Promise<JsonObject | undefined> {
  const file = await findConfigFile(host, 'clouds-public');
  file?.checkEntry('public-clouds', name);
  const listed = mapOf(file?.content['public-clouds'])[name];
  if (isObject(listed)) return listed;

  const vendors = await installedProfiles(host);
  const named = async (wanted: string): Promise<JsonObject | undefined> => {
    const url = httpUrl(wanted);
    if (!url) return vendors.get(wanted);
    const published = await publishedProfile(host, url, where);
    return { ...merge(published.profile, vendors.get(published.name) ?? {}), profile: undefined };
  };
  const outer = await named(name);
  const profile = (typeof outer?.profile === 'string' && (await named(outer.profile))) || outer;
  if (profile?.status !== 'shutdown' && profile?.status !== 'deprecated') return profile;
  const reason = withoutSecrets(typeof profile.message === 'string' ? profile.message : 'no reason is given', []);
  const subject = `The profile "${name}" of ${where}`;
  if (profile.status === 'shutdown') throw new ProviderError('credentials', `${subject} has shut down: ${reason}`);
  host.log('warn', `${subject} is deprecated`, { reason });
  return profile;
}

async function publishedProfile(host: Host, site: URL, where: string): Promise<{ name: string; profile: JsonObject }> {
  const advice = `Check the profile of ${where}`;
  // Whoever could change the page on its way would choose where the password goes.
  if (site.protocol !== 'https:' && !isLoopback(site)) {
    throw new ProviderError(
      'credentials',
      `A profile is fetched only over HTTPS, and ${site.origin} is not. ${advice}`,
    );
  }
  const url = new URL('/.well-known/openstack/api', site.origin);
  const text = await publicDocument(host, new Channel(host), url, advice);
  const { name, profile } = text.trimStart().startsWith('{') ? parseConfig(url.href, text).content : ({} as JsonObject);
  if (!isObject(profile)) throw new ProviderError('credentials', `${url.href} holds no profile. ${advice}`);
  const safe = JSON.stringify(profile, (key, value) => (LOCAL_ONLY.includes(key) ? undefined : value));
  return { name: String(name), profile: JSON.parse(safe) };
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Those of the first openstacksdk that is found, by name. */
async function installedProfiles(host: Host): Promise<Map<string, JsonObject>> {
  const profiles = new Map<string, JsonObject>();
  if (host.transport || host.env.PAWL_CLOUDS_YAML) return profiles;
  for (const packages of await packageFolders(host.env)) {
    const folder = join(packages, VENDORS);
    for (const file of (await namesIn(folder)).filter((each) => /\.(json|yaml)$/.test(each))) {
      const path = join(folder, file);
      const { name, profile } = parseConfig(path, await readNamedFile(host, path, 'openstacksdk')).content;
      if (typeof name === 'string' && isObject(profile)) profiles.set(name, profile);
    }
    if (profiles.size > 0) break;
  }
  return profiles;
}

/** Where Python keeps packages, told from the paths alone: no program is run. */
async function packageFolders(env: Host['env']): Promise<string[]> {
  const listed = (variable: string): string[] => (env[variable] ?? '').split(delimiter).filter(isAbsolute);
  const programs = listed('PATH');
  // pipx and Homebrew link the command from an environment of its own.
  const commands = await Promise.all(programs.map((folder) => realpath(join(folder, 'openstack')).catch(() => [])));
  const prefixes = new Set(
    [...commands.flat().map((command) => dirname(command)), ...programs].map((bin) => dirname(bin)),
  );
  const inPrefix = async (prefix: string): Promise<string[]> => {
    const pythons = (await namesIn(join(prefix, 'lib'))).filter((name) => name.startsWith('python3'));
    const roots = [...pythons.map((python) => join(prefix, 'lib', python)), join(prefix, 'Lib')];
    return roots.flatMap((root) => [join(root, 'site-packages'), join(root, 'dist-packages')]);
  };
  return [...listed('PYTHONPATH'), ...(await Promise.all([...prefixes].map(inPrefix))).flat()];
}
