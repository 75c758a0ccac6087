// Swift's addresses and lists. It says all else in headers.

import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import { ProviderError } from '../../../../base/index.ts';
import { type TextMap, text } from '../../../../sdk/fields.ts';
import type { Context } from '../../../../sdk/index.ts';
import { path, type Query, type Service, service, unlessMissing } from '../../client.ts';

export const CONTAINER = 'openstack.object_container';
export const OBJECT = 'openstack.object';

export const swift = (context: Context): Service => service(context, 'object-store');

export const atMostBytes = (most: number, strict = z.string()): z.ZodString =>
  strict.refine((value) => Buffer.byteLength(value) <= most, `It takes at most ${most} bytes`);

const pathName = (most: number): z.ZodString =>
  atMostBytes(most)
    .min(1)
    .refine((name) => !/\0|\p{Cs}/u.test(name), 'A name is text with no NUL character');

export const containerName = (): z.ZodType<string> =>
  text(pathName(256).regex(/^(?!\.\.?$)[^/]*$/, 'The name of a container has no slash, and is not "." or ".."'));

export const objectName = (): z.ZodType<string> => text(pathName(1024));

/** What a header can carry. */
export const headerText = (strict = z.string()): z.ZodType<string> =>
  text(strict.trim().regex(/^\P{Cc}*$/u, 'It goes in a header, which takes no line break or control character'));

export function containerUrl(name: string): string {
  if (name.includes('/')) throw new ProviderError('invalid', `"${name}" cannot be the name of a container`);
  return path`/${name}`;
}

export function partsOf(id: string): { container_name: string; name: string } {
  const slash = id.indexOf('/');
  if (slash > 0 && slash < id.length - 1) return { container_name: id.slice(0, slash), name: id.slice(slash + 1) };
  throw new ProviderError('invalid', `The id of ${OBJECT} is written CONTAINER/NAME, and "${id}" is not`);
}

/** Some gateways refuse an encoded slash, so slashes are encoded only where a URL would lose a part such as `..`. */
export function objectUrl(id: string): string {
  const { container_name, name } = partsOf(id);
  const segments = [container_name, ...name.split('/')];
  const isPlain = segments.every((it, at) => !/^\.{0,2}$/.test(it) || (!it && at === segments.length - 1));
  return isPlain ? segments.map((it) => (it ? path`/${it}` : '/')).join('') : path`/${id}`;
}

/** A header has one character for each byte, and Swift reads those bytes as UTF-8. */
export function encoded(headers: Record<string, string | undefined>): Record<string, string | undefined> {
  const entries = Object.entries(headers).map(([name, it]) => [name, it && Buffer.from(it).toString('latin1')]);
  return Object.fromEntries(entries);
}

/** Undefined if it is not there. Every replica is asked, as one that lags would show what is gone or miss what is new. */
export async function headersAt(context: Context, url: string): Promise<TextMap | undefined> {
  const answer = await unlessMissing(swift(context).exchange('HEAD', url, { headers: { 'x-newest': 'true' } }));
  const entries = Object.entries(answer?.headers ?? {}).map(([name, value]) => {
    const bytes = Buffer.from(value, 'latin1');
    return [name, isUtf8(bytes) ? bytes.toString() : value];
  });
  return answer && Object.fromEntries(entries);
}

export function madeAt(headers: TextMap): number | undefined {
  return Math.round(Number(headers['x-timestamp']) * 1000) || undefined;
}

// An empty list may come as no body at all.
const listing = z.array(z.object({ name: z.string(), version_id: z.string().optional() })).default([]);
export type Entry = z.infer<typeof listing>[number];

/** One page of a container's objects or, at the empty `url`, of the project's containers. */
export async function entriesAt(context: Context, url: string, query: Query): Promise<Entry[]> {
  return (await swift(context).getOrMissing(url, listing, { query: { format: 'json', ...query } })) ?? [];
}
