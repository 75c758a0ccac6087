// The calls that write an object. Each replaces all its headers, so whatever is to stay is sent again.

import { ProviderError, SECOND } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import { type Change, Conflict, type Context, type Mark, type Observed, type Sent } from '../../../../sdk/index.ts';
import type { CloudError } from '../../client.ts';
import { changeTo } from '../support/rules.ts';
import { asHeaders, asMetadata, changed, metadataIn, withoutMarks } from './metadata.ts';
import { contentOf } from './object-content.ts';
import { type ObjectSpec, SOURCES } from './object-schema.ts';
import { encoded, headersAt, OBJECT, objectUrl, swift } from './swift.ts';

type Headers = Record<string, string | undefined>;

const KEPT = [
  'content-type',
  'content-disposition',
  'content-encoding',
  'content-language',
  'cache-control',
  'expires',
  'x-robots-tag',
  'x-delete-at',
  'x-object-manifest',
];

export const NO_SOURCE = 'An object needs content. Give one of content, content_base64, copy_from, object_manifest';

export const idOf = ({ container_name, name }: Partial<ObjectSpec>): string => `${container_name}/${name}`;

const kept = (raw: TextMap): Headers => Object.fromEntries(KEPT.map((name) => [name, raw[name]]));

/** `raw` is what it has now, and `changes` tell what was taken out of the spec. */
function headersFor(spec: ObjectSpec, metadata: TextMap, raw: TextMap = {}, changes: Change[] = []): Headers {
  const unlessCleared = (header: string, ...fields: string[]): string | undefined =>
    fields.some((field) => changeTo(changes, field)) ? undefined : raw[header];
  const deleteAt = spec.delete_at && String(Math.floor(Date.parse(spec.delete_at) / SECOND));
  return {
    ...kept(raw),
    ...asHeaders('object', metadata),
    'content-type': spec.detect_content_type ? undefined : spec.content_type || raw['content-type'],
    'content-disposition': spec.content_disposition || unlessCleared('content-disposition', 'content_disposition'),
    'content-encoding': spec.content_encoding || unlessCleared('content-encoding', 'content_encoding'),
    'x-delete-after': spec.delete_after?.toString(),
    'x-delete-at': spec.delete_after
      ? undefined
      : deleteAt || unlessCleared('x-delete-at', 'delete_at', 'delete_after'),
  };
}

const withSlashes = (name: string): string => encodeURIComponent(name).replaceAll('%2F', '/');

function explained(error: CloudError, spec: ObjectSpec): ProviderError | undefined {
  if (error.status === 412) return taken(idOf(spec));
  if (error.status === 422 && spec.source_md5 && (spec.etag ?? spec.source_md5) === spec.source_md5)
    return error.as('bad_request', 'final', 'Its source has changed since the plan. Apply again');
  if (error.status === 422 && spec.etag) return error.as('bad_request', 'final', 'etag is not the MD5 of the content');
  const original = spec.copy_from ? `, or no object ${spec.copy_from}` : '';
  return error.missing
    ? error.as('not_found', 'final', `There is no container ${spec.container_name}${original}`)
    : undefined;
}

const taken = (id: string): Conflict =>
  new Conflict({ kind: OBJECT, id }, `The object ${id} exists already. Import it, or choose another name`);

async function put(context: Context, spec: ObjectSpec, common: Headers): Promise<void> {
  const { copy_from, object_manifest } = spec;
  if (SOURCES.every((field) => spec[field] === undefined)) throw new ProviderError('invalid', NO_SOURCE);
  const { size, md5, ...upload } = await contentOf(context, spec);
  const headers = {
    ...common,
    'content-length': String(size),
    etag: spec.etag ?? md5,
    'x-object-manifest': object_manifest && withSlashes(object_manifest),
    // Otherwise a copy would bear the original's mark.
    ...(copy_from && { 'x-copy-from': withSlashes(copy_from), 'x-fresh-metadata': 'true' }),
  };
  await swift(context).change('PUT', objectUrl(idOf(spec)), undefined, {
    headers: encoded(headers),
    upload: size > 0 ? upload : undefined,
    refused: (error) => explained(error, spec),
  });
}

function post(context: Context, id: string, headers: Headers): Promise<Sent> {
  // It was deleted since it was read, which the next read finds out.
  const refused = (error: CloudError): CloudError => (error.missing ? error.as('not_found', 'retry') : error);
  return swift(context).change('POST', objectUrl(id), undefined, { headers: encoded(headers), refused });
}

export async function create(context: Context, spec: ObjectSpec): Promise<{ id: string }> {
  const id = idOf(spec);
  // A container that keeps versions stores even what it refuses, and a copy would apply the condition to its original.
  if (await headersAt(context, objectUrl(id))) throw taken(id);
  const metadata = changed(asMetadata(context, context.mark), { previous: {}, to: spec.metadata });
  await put(context, spec, { ...headersFor(spec, metadata), 'if-none-match': spec.copy_from ? undefined : '*' });
  return { id };
}

export async function update(
  context: Context,
  { id, raw }: Observed<TextMap>,
  changes: Change[],
  spec: ObjectSpec,
): Promise<{ changed: string[] }> {
  const metadata = changed(metadataIn('object', raw), changeTo(changes, 'metadata') ?? { previous: {}, to: {} });
  const headers = headersFor(spec, metadata, raw, changes);
  const isNewContent = [...SOURCES, 'etag'].some((field) => changeTo(changes, field));
  await (isNewContent ? put(context, spec, headers) : post(context, id, headers));
  return { changed: changes.map(({ field }) => field) };
}

export function setMark(
  context: Context,
  { id, raw }: Observed<TextMap>,
  mark: Required<Mark> | undefined,
): Promise<Sent> {
  const metadata = { ...withoutMarks(metadataIn('object', raw)), ...(mark && asMetadata(context, mark)) };
  return post(context, id, { ...kept(raw), ...asHeaders('object', metadata) });
}
