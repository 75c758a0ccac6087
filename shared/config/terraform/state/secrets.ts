import { type Host, type Json, type JsonObject, valueAt } from '../../../base/index.ts';
import { conceal, FREE_TEXT, holds, mapTexts, SHORTEST_PART, withReferences } from '../../secret-references.ts';
import type { Entry, Path } from './read.ts';
import { textsIn } from './values.ts';

const PREFIX = 'PAWL_SECRET_';

/** Secret whether or not the state says so. */
const ALWAYS: Path[] = [
  ['user_data'],
  ['admin_pass'],
  ['personality'],
  ['private_key'],
  ['image_source_password'],
  ['metadata_startup_script'],
  ...['user-data', 'startup-script', 'shutdown-script'].map((key) => ['metadata', key]),
  ...['windows-startup', 'windows-shutdown', 'sysprep-specialize'].flatMap((moment) =>
    ['ps1', 'cmd', 'bat'].map((language) => ['metadata', `${moment}-script-${language}`]),
  ),
];

const shows = (value: Json | undefined, secret: string): boolean =>
  textsIn(value).some(({ text }) => holds(text, secret));

type Screened = { spec: JsonObject; withheld: string[] } | { reason: string };

/** Every text that the state marks as sensitive, and that is long enough to be known again. */
export function secretsIn(entries: Entry[]): string[] {
  const texts = entries.flatMap(({ attributes, sensitive }) =>
    sensitive.flatMap((path) => textsIn(valueAt(attributes, path)).map(({ text }) => text)),
  );
  return [...new Set(texts)].filter((text) => text.length >= SHORTEST_PART);
}

/** Terraform marks no copy that the cloud made, as of a template's metadata on an instance. */
export function withCopiesMarked(entry: Entry, fields: JsonObject, secrets: string[]): Entry {
  const copies = FREE_TEXT.flatMap((field) => textsIn(fields[field], [field]))
    .filter(({ text }) => secrets.some((secret) => text.includes(secret)))
    .map(({ path }) => path);
  return { ...entry, sensitive: [...entry.sensitive, ...copies] };
}

/**
 * Takes the secrets out of a spec. One that the operator has set as a `PAWL_SECRET_` becomes a reference. A resource
 * whose outputs show any other cannot be imported, since outputs are stored.
 */
export function screen(entry: Entry, fresh: JsonObject, outputs: JsonObject, env: Host['env']): Screened {
  const spec = { ...fresh };
  const withheld = new Set<string>();
  const supplied = new Map<string, string>();
  const withhold = (field: string): void => {
    delete spec[field];
    withheld.add(field);
  };
  for (const path of [...entry.sensitive, ...ALWAYS]) {
    const field = String(path[0]);
    const now = valueAt(fresh, path);
    if (typeof now === 'number' || typeof now === 'boolean') withhold(field);
    // The cloud may hold a newer value than the state.
    for (const { text: secret, path: at } of [
      ...textsIn(valueAt(entry.attributes, path), path),
      ...textsIn(now ?? valueAt(outputs, path), path),
    ]) {
      const fields = Object.keys(fresh).filter((name) => shows(fresh[name], secret));
      const variable = Object.keys(env).find((name) => name.startsWith(PREFIX) && env[name] === secret);
      if (variable && fields.length > 0) supplied.set(secret, variable.slice(PREFIX.length));
      else if (shows(outputs, secret)) {
        const advice = fields.length > 0 ? `. Put its value in a variable ${PREFIX}NAME, and import again` : '';
        return { reason: `${at.join('.')} is sensitive, and Pawl would store it among the outputs${advice}` };
      } else for (const name of fields.length > 0 || field in fresh ? fields : [field]) withhold(name);
    }
  }
  const concealed = mapTexts(spec, (text) => conceal(text, supplied));
  return { spec: withReferences(concealed, env), withheld: [...withheld] };
}
