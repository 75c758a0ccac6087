import { randomUUID } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  decodeText,
  type Host,
  isObject,
  isSecret,
  type JsonObject,
  ProviderError,
  partsOf,
  refuse,
} from '../base/index.ts';
import { eventDataOf } from '../config/compiled/write.ts';
import { withLanguage } from '../config/manifest/language.ts';
import { variablesIn } from '../config/manifest/mentions.ts';
import { readManifest } from '../config/manifest/read.ts';
import { readYaml } from '../config/manifest/yaml.ts';
import type { Runtime } from '../service/host.ts';
import { checkKeys, compiledIn, filledCompiled, type Variables, variablesOfCompiled } from './compiled-template.ts';
import { durationOf, gigabytesOf, pick } from './words.ts';

/** Each template's text by its name. A deployment has no folder, so its bundler defines this. */
declare const BUNDLED_TEMPLATES: Record<string, string> | undefined;

const FILE = /^(\w[\w-]*)\.(ya?ml|json)$/i;
/** What a command comes to is kept in one item of the store. */
const MOST_BYTES = 128 * 1024;

/** The manifests in the folder `PAWL_CHAT_TEMPLATES`, read afresh. No name that somebody typed becomes a path. */
export async function readTemplates(env: Host['env']): Promise<Record<string, string>> {
  if (typeof BUNDLED_TEMPLATES !== 'undefined') return BUNDLED_TEMPLATES;
  const folder = env.PAWL_CHAT_TEMPLATES?.trim();
  if (!folder) return {};
  const unreadable = ({ code }: NodeJS.ErrnoException): never => {
    throw new ProviderError('invalid', `The folder in PAWL_CHAT_TEMPLATES, or a file in it, cannot be read (${code})`);
  };
  const templates = new Map<string, string>();
  for (const file of (await readdir(folder).catch(unreadable)).sort()) {
    const name = FILE.exec(file)?.[1];
    if (!name) continue;
    const bytes = await readFile(join(folder, file)).catch(unreadable);
    if (bytes.length > MOST_BYTES) throw new ProviderError('too_large', `The template ${file} is larger than 128 KiB`);
    if (templates.has(name))
      throw new ProviderError('invalid', `Two files in PAWL_CHAT_TEMPLATES are the template ${name}`);
    const text = decodeText(bytes, (what) => new ProviderError('invalid', `The template ${file} ${what}`));
    templates.set(name, text);
  }
  return Object.fromEntries(templates);
}

const picksSecret = (name: string): string =>
  `The template ${name} picks a secret by a variable, which would let chat choose the secret`;

/** The variables that chat may set, with their defaults. One without a default has undefined. */
export function variablesOf(name: string, text: string): Variables {
  const { data } = readYaml(Buffer.from(text), name);
  const compiled = compiledIn(data);
  if (compiled) return variablesOfCompiled(compiled);
  const written = JSON.stringify(data);
  if (/\$\{(\s|\\[nt])*secret\[(\s|\\[nt])*(var|each)\./.test(written)) {
    refuse('invalid', picksSecret(name));
  }
  const defaults = isObject(data) && isObject(data.vars) ? data.vars : {};
  return new Map(
    [...Object.keys(defaults), ...variablesIn(data)].flatMap((variable) => {
      const value = (Object.hasOwn(defaults, variable) ? defaults[variable] : undefined) ?? undefined;
      return typeof value === 'object' ? [] : [[variable, value] as const];
    }),
  );
}

/** The data of the template's `pawl.stack.apply`. What was typed is only ever a plain value in it. */
export async function fillTemplate(
  { env, kinds, clock }: Runtime,
  typed: string,
  pairs: [string, string][],
): Promise<JsonObject> {
  const templates = await readTemplates(env);
  const name = pick('template', typed, Object.keys(templates));
  const text = templates[name] ?? '';
  const compiled = compiledIn(readYaml(Buffer.from(text), name).data);
  if (compiled)
    checkKeys(
      name,
      compiled,
      pairs.map(([key]) => key),
    );
  const known = variablesOf(name, text);
  const vars = new Map<string, string>();
  for (const [key, value] of pairs) {
    const variable = pick('variable', key, [...known.keys()]);
    if (vars.has(variable)) refuse('invalid', `${variable} is given twice`);
    if (/\$\{|^\s*[[{]|\p{Cc}/u.test(value))
      refuse('invalid', `${variable} must be one plain value, with no list, map or reference`);
    const isSize = typeof known.get(variable) === 'number' || /size$/i.test(variable);
    vars.set(variable, /ttl$/i.test(variable) ? durationOf(value) : String((isSize && gigabytesOf(value)) || value));
  }
  const missing = [...known].find(([variable, value]) => value === undefined && !vars.has(variable))?.[0];
  if (missing) refuse('invalid', `${name} needs ${missing}=VALUE`);
  if (compiled) return filledCompiled(compiled, vars);
  const options = {
    file: name,
    vars: Object.fromEntries(vars),
    kinds,
    request: { now: clock.now(), seed: randomUUID() },
  };
  const { data, manifest, language } = await withLanguage((language) => ({
    ...readManifest(Buffer.from(text), { ...options, language }),
    language,
  }));
  // However the name of a secret was put together, the operator must have written it.
  const written = new Set(text.match(/\w+/g));
  const picked = manifest.resources.flatMap(({ spec }) => partsOf(spec).filter(isSecret));
  if (picked.some(({ secret }) => !written.has(secret))) refuse('invalid', picksSecret(name));
  if (!language) return data;
  // Evaluated once, so that what is applied is what was planned.
  const evaluated = eventDataOf(manifest);
  if (Buffer.byteLength(JSON.stringify(evaluated)) > MOST_BYTES)
    refuse('too_large', `${name} comes to more than 128 KiB once its expressions are evaluated`);
  return evaluated;
}
