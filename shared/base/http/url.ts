import { ProviderError } from '../errors.ts';
import type { Host } from '../host.ts';

type Scalar = string | number | boolean;
/** A list repeats its key. Undefined is left out. */
export type Query = Record<string, Scalar | readonly Scalar[] | undefined>;

/** Tags a template so that each value stays one segment: path`/volumes/${id}/action`. */
export function path(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  return texts.reduce((built, text, index) => built + segment(String(values[index - 1])) + text);
}

function segment(value: string): string {
  // No encoding protects these: they would name the collection or its parent.
  if (/^\.{0,2}$/.test(value)) throw new ProviderError('invalid', `"${value}" cannot be an id or a name`);
  return encodeURIComponent(Buffer.from(value).toString());
}

export function withQuery(address: string, query: Query = {}): URL {
  const url = new URL(address);
  for (const [key, values] of Object.entries(query)) {
    for (const value of [values ?? []].flat()) url.searchParams.append(key, String(value));
  }
  return url;
}

/** Undefined unless the text is an HTTP or HTTPS address. */
export function httpUrl(text: string, base?: string): URL | undefined {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(127(\.\d+){3}|localhost|\[::1\])$/.test(hostname);
}

/** The origins that a setting allows. A bare host means HTTPS on its usual port. */
export function originsIn(env: Host['env'], setting: string, example: string): string[] {
  const entries = (env[setting] ?? '').split(/[\s,]+/).filter(Boolean);
  return entries.map((entry) => {
    const url = httpUrl(entry.includes('://') ? entry : `https://${entry}`);
    if (url && !url.host.includes('*')) return url.origin;
    throw new ProviderError('invalid', `${setting} lists hosts such as ${example}, with no wildcard`);
  });
}
