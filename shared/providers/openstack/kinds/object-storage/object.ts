import { unescape as percentDecoded } from 'node:querystring';
import * as z from 'zod';
import { mapSome, SECOND } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import { type Context, defineKind, everyPage, type FieldRule, type Observed, option } from '../../../../sdk/index.ts';
import { locate } from '../../client.ts';
import { bothEmpty, filled, inPlace, matching } from '../support/rules.ts';
import { region, writtenTime } from '../support/schemas.ts';
import { pageOfContainers } from './container.ts';
import { marksIn, metadataIn, metadataRule, shown } from './metadata.ts';
import { create, idOf, NO_SOURCE, setMark, update } from './object-changes.ts';
import { LONGEST_UPLOAD_MS, md5Of, preflight } from './object-content.ts';
import { type ObjectSpec, objectSchema, SOURCES } from './object-schema.ts';
import {
  CONTAINER,
  containerName,
  containerUrl,
  entriesAt,
  headersAt,
  madeAt,
  OBJECT,
  objectName,
  objectUrl,
  partsOf,
  swift,
} from './swift.ts';

/** A list shows no marks, so each object takes a call. A container with more than this is not searched. */
const MOST_SEARCHED = 1000;

const filterSchema = z.strictObject({
  region,
  container_name: containerName().describe('The container.'),
  name: objectName().describe('The name.'),
});

async function read(context: Context, id: string): Promise<Observed<TextMap> | undefined> {
  const raw = await headersAt(context, objectUrl(id));
  if (!raw) return undefined;
  const metadata = metadataIn('object', raw);
  const etag = (raw.etag ?? '').replace(/^W\/|"/g, '');
  const described = {
    region: context.place.region,
    ...partsOf(id),
    etag,
    content_type: raw['content-type'] ?? '',
    content_disposition: raw['content-disposition'] ?? '',
    content_encoding: raw['content-encoding'] ?? '',
    object_manifest: percentDecoded(raw['x-object-manifest'] ?? ''),
    delete_at: writtenTime(Number(raw['x-delete-at']) * SECOND),
    metadata: shown(metadata),
  };
  const outputs = {
    id,
    ...described,
    url: await swift(context).urlOf(objectUrl(id)),
    content_length: Number(raw['content-length'] ?? 0),
    last_modified: writtenTime(Date.parse(raw['last-modified'] ?? '')),
  };
  // The content is never fetched. It is compared by its MD5.
  const fields = { ...described, content: `(MD5 ${etag})`, content_base64: `(MD5 ${etag})`, source_md5: etag };
  const [mark] = marksIn(metadata);
  return { id, state: 'ready', status: 'present', mark, fields, outputs, createdAt: madeAt(raw), raw };
}

async function markedIn(context: Context, containers: Observed<TextMap>[]): Promise<Observed<TextMap>[]> {
  const small = containers.filter(({ raw }) => Number(raw['x-container-object-count']) <= MOST_SEARCHED);
  const ids = await mapSome(small, async ({ id }) =>
    (await entriesAt(context, containerUrl(id), { limit: MOST_SEARCHED })).map(({ name }) => `${id}/${name}`),
  );
  return (await mapSome(ids.flat(), (id) => read(context, id))).flatMap((it) => (it?.mark ? it : []));
}

const contentRule = (encoding: 'utf8' | 'base64'): FieldRule => ({
  inPlace: true,
  asksAlways: true,
  same: ({ to }, { fields }) => md5Of(to, encoding) === fields.etag,
});

const lacksSource = (spec: object): boolean => SOURCES.every((field) => !(field in spec));

export const storedObject = defineKind<ObjectSpec, TextMap>({
  name: OBJECT,
  description: 'An object in a Swift container. Pawl never overwrites or deletes one that somebody else has stored.',
  schema: objectSchema,
  removed: { source: 'Write content_base64: ${filebase64("PATH")}, which the command reads where it runs' },
  outputs: {
    id: '`CONTAINER/NAME`.',
    region: 'The region.',
    container_name: 'The container.',
    name: 'The name.',
    url: 'Its address, at the endpoint that Pawl uses.',
    etag: 'The MD5 of its content.',
    content_length: 'Its size in bytes.',
    content_type: 'The media type.',
    content_disposition: 'The `Content-Disposition`, or empty.',
    content_encoding: 'The `Content-Encoding`, or empty.',
    object_manifest: 'The objects that it stands for, or empty.',
    delete_at: 'When Swift deletes it, or empty.',
    last_modified: 'When it last changed.',
    metadata: "The metadata in lower case, without Pawl's mark.",
  },
  madeFrom: { etag: ['content', 'content_base64', 'source_md5'] },
  identity: 'name',
  holdsData: true,
  upserts: true,
  timeouts: { create: 1.5 * LONGEST_UPLOAD_MS, update: 1.5 * LONGEST_UPLOAD_MS },
  statuses: ['present'],
  fields: {
    content: contentRule('utf8'),
    content_base64: contentRule('base64'),
    source_md5: { inPlace: true, asksAlways: true, same: ({ to }, { fields }) => to === fields.etag },
    copy_from: inPlace(),
    object_manifest: inPlace(),
    etag: inPlace(),
    content_type: { inPlace: true, same: ({ to }, _, __, spec) => !to || spec?.detect_content_type === true },
    detect_content_type: option,
    content_disposition: inPlace(''),
    content_encoding: inPlace(''),
    delete_at: {
      inPlace: true,
      cleared: (_, spec) => (spec.delete_after ? undefined : ''),
      same: (change) => bothEmpty(change) || change.from === writtenTime(Date.parse(String(change.to))),
    },
    delete_after: { ...inPlace(0), same: bothEmpty },
    metadata: metadataRule('object'),
  },
  locate,
  read,
  create,
  update,
  setMark,
  preflight,
  idOf: (_, spec) => idOf(spec),
  delete: (context, { id }) => swift(context).remove(objectUrl(id)),
  follows: ({ container_name }) => ({ kind: CONTAINER, field: 'name', values: [container_name] }),
  knownOutputs: (_, { container_name, name }) => filled({ container_name, name }),
  specOf: ({ fields }) => filled({ ...fields, content: null, content_base64: null, source_md5: null, etag: null }),
  whyNotReplaced: (spec) => (lacksSource(spec) ? NO_SOURCE : undefined),

  async find(context, spec) {
    const found = spec.container_name && spec.name ? await read(context, idOf(spec)) : undefined;
    return found ? [found] : [];
  },

  async list(context, cursor) {
    const { items, next } = await pageOfContainers(context, cursor);
    return {
      items: await markedIn(
        context,
        items.filter(({ mark }) => mark),
      ),
      next,
    };
  },

  async listStack(context) {
    const containers = await everyPage((cursor) => pageOfContainers(context, cursor));
    return markedIn(
      context,
      containers.filter(({ mark }) => mark?.stack === context.mark.stack),
    );
  },

  lookup: {
    schema: filterSchema,
    find: async (context, filters) => matching([await read(context, idOf(filterSchema.parse(filters)))], {}),
  },
});
