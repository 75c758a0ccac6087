// The bytes of an object: those in its spec, or a file that this command's own folder names.

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { Readable } from 'node:stream';
import type { Upload } from '../../../../base/http/network.ts';
import { HOUR, type Json, ProviderError, timingOf } from '../../../../base/index.ts';
import { type Context, NotAllowedHere, type PlannedResource, type PreflightProblem } from '../../../../sdk/index.ts';
import type { ObjectSpec } from './object-schema.ts';

interface Content extends Upload {
  size: number;
  md5?: string;
}

/** A file gets the time that it takes at this speed, in bytes a millisecond. */
const SLOWEST = 50;
export const LONGEST_UPLOAD_MS = HOUR;

const NOT_HERE =
  'The file is too large to travel in a request. Only "pawl apply" in its Terraform folder uploads it, and only on the local platform';

export function md5Of(content: Json | undefined, encoding: 'utf8' | 'base64'): string | undefined {
  return typeof content === 'string' ? createHash('md5').update(content, encoding).digest('hex') : undefined;
}

/** It is opened only once the call is under way. */
async function* chunksOf(file: string): AsyncGenerator<Uint8Array> {
  yield* createReadStream(file, { highWaterMark: 2 ** 20 });
}

export async function contentOf({ host }: Context, spec: ObjectSpec): Promise<Content> {
  const { content, content_base64, source_md5 } = spec;
  const { callMs } = timingOf(host);
  if (source_md5 === undefined) {
    const bytes = content === undefined ? Buffer.from(content_base64 ?? '', 'base64') : Buffer.from(content);
    const md5 = md5Of(content, 'utf8') ?? md5Of(content_base64, 'base64');
    return { data: Readable.from([bytes]), size: bytes.length, md5, timeoutMs: callMs };
  }
  const file = host.ownSources?.get(source_md5);
  if (!file) throw new NotAllowedHere(NOT_HERE);
  const { size } = await stat(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new ProviderError('not_found', `Its source cannot be read any more (${code})`);
  });
  const timeoutMs = Math.min(callMs + Math.ceil(size / SLOWEST), LONGEST_UPLOAD_MS);
  return { data: chunksOf(file), size, md5: source_md5, timeoutMs };
}

export async function preflight(
  { host }: Context,
  planned: PlannedResource<ObjectSpec>[],
): Promise<PreflightProblem[]> {
  return planned
    .filter(({ spec: { source_md5 } }) => source_md5 && !host.ownSources?.has(source_md5))
    .filter(({ spec, observed, replaces }) => replaces || observed?.fields.etag !== spec.source_md5)
    .map(({ resource }) => ({ code: 'too_large', message: NOT_HERE, resource, field: 'source_md5' }));
}
