import { unescape as percentDecoded } from 'node:querystring';
import * as z from 'zod';
import { type Json, mapSome, objectsIn, ProviderError } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import {
  asLastSent,
  type Change,
  Conflict,
  type Context,
  defineKind,
  type FieldRule,
  type Mark,
  type Observed,
  option,
  type Page,
  type Sent,
} from '../../../../sdk/index.ts';
import { locate, path } from '../../client.ts';
import { changeTo, filled, inPlace, matching } from '../support/rules.ts';
import { region } from '../support/schemas.ts';
import { blockers, remove, takesWith } from './container-delete.ts';
import { type ContainerSpec, containerSchema } from './container-schema.ts';
import { asHeaders, asMetadata, changed, marksIn, metadataIn, metadataRule, shown, withoutMarks } from './metadata.ts';
import { CONTAINER, containerName, containerUrl, encoded, entriesAt, headersAt, madeAt, swift } from './swift.ts';

type Container = Observed<TextMap>;

/** Each takes a call of its own, as a list shows no metadata. */
const CONTAINERS_A_PAGE = 100;

const filterSchema = z.strictObject({ region, name: containerName().describe('The name.') });

function legacyVersioningIn(raw: TextMap): Json {
  return ['versions', 'history'].flatMap((type) => {
    const location = raw[`x-${type}-location`];
    return location ? { type, location: percentDecoded(location) } : [];
  });
}

async function read(context: Context, id: string): Promise<Container | undefined> {
  const raw = await headersAt(context, containerUrl(id));
  if (!raw) return undefined;
  const metadata = metadataIn('container', raw);
  const fields = {
    region: context.place.region,
    name: id,
    container_read: raw['x-container-read'] ?? '',
    container_write: raw['x-container-write'] ?? '',
    container_sync_to: raw['x-container-sync-to'] ?? '',
    versioning: raw['x-versions-enabled']?.toLowerCase() === 'true',
    versioning_legacy: legacyVersioningIn(raw),
    metadata: shown(metadata),
    storage_policy: raw['x-storage-policy'] ?? '',
    storage_class: raw['x-storage-class'] ?? '',
  };
  const outputs = { id, ...fields, url: await swift(context).urlOf(containerUrl(id)) };
  const [mark] = marksIn(metadata);
  return { id, state: 'ready', status: 'present', mark, fields, outputs, createdAt: madeAt(raw), raw };
}

export async function pageOfContainers(context: Context, marker?: string): Promise<Page<TextMap>> {
  const entries = await entriesAt(context, '', { marker, limit: CONTAINERS_A_PAGE });
  const found = await mapSome(entries, ({ name }) => read(context, name));
  return { items: found.filter((it) => it !== undefined), next: entries[CONTAINERS_A_PAGE - 1]?.name };
}

const nameOf = (context: Context, spec: Partial<ContainerSpec>): string => spec.name ?? context.defaultName;

function post(context: Context, id: string, headers: TextMap): Promise<Sent> {
  return swift(context).change('POST', containerUrl(id), undefined, { headers: encoded(headers) });
}

function metadataHeaders(before: TextMap, after: TextMap): TextMap {
  const removed = Object.keys(before).filter((key) => !(key in after));
  const set = Object.entries(after).filter(([key, value]) => before[key] !== value);
  return {
    ...asHeaders('remove-container', Object.fromEntries(removed.map((key) => [key, 'x']))),
    ...asHeaders('container', Object.fromEntries(set)),
  };
}

function headersFor(change: Change, raw: TextMap): TextMap {
  const { field, to } = change;
  const metadata = metadataIn('container', raw);
  if (field === 'metadata') return metadataHeaders(metadata, changed(metadata, change));
  if (field === 'versioning') return { 'x-versions-enabled': String(to) };
  if (field !== 'versioning_legacy') return { [`x-${field.replaceAll('_', '-')}`]: String(to) };
  const [legacy] = objectsIn(to);
  return legacy
    ? { [`x-${legacy.type}-location`]: path`${String(legacy.location)}` }
    : { 'x-remove-versions-location': 'x' };
}

/** An ACL as Swift stores it. */
function tidied(acl: Json | undefined): string {
  const entries = String(acl).split(',');
  return entries
    .map((it) => it.trim().replace(/^\.(?:r|ref|referr?er)\s*:\s*(-?)\s*(?:\*\s*(?=\S))?/, '.r:$1'))
    .filter(Boolean)
    .join();
}

const aclRule: FieldRule = { ...inPlace(''), same: ({ from, to }) => tidied(from) === tidied(to) };
/** The cloud may show another of its names, or none. */
const classRule: FieldRule = {
  same: (change) => asLastSent(change) || String(change.from).toLowerCase() === String(change.to).toLowerCase(),
};

export const container = defineKind<ContainerSpec, TextMap>({
  name: CONTAINER,
  namedBy: ['container_name', 'versioning_legacy.location'],
  description: 'A Swift container. One that holds objects is not deleted unless its spec has `force_destroy`.',
  schema: containerSchema,
  outputs: {
    id: 'The name.',
    region: 'The region.',
    name: 'The name.',
    url: 'Its address, at the endpoint that Pawl uses.',
    container_read: 'Who else may read it.',
    container_write: 'Who else may write to it.',
    container_sync_to: 'The container that Swift copies its objects to.',
    versioning: 'Whether old versions are kept.',
    versioning_legacy: 'Where old versions are kept, if in another container.',
    metadata: "The metadata in lower case, without Pawl's mark and the keys for temporary URLs.",
    storage_policy: 'The storage policy.',
    storage_class: 'The storage class, or empty.',
  },
  identity: 'name',
  holdsData: true,
  statuses: ['present'],
  fields: {
    container_read: aclRule,
    container_write: aclRule,
    container_sync_to: inPlace(''),
    container_sync_key: {
      ...inPlace(''),
      asksAlways: true,
      same: ({ to }, { raw }) => to === (raw['x-container-sync-key'] ?? ''),
    },
    versioning: inPlace(false),
    versioning_legacy: inPlace([]),
    metadata: metadataRule('container'),
    force_destroy: option,
    storage_policy: classRule,
    storage_class: classRule,
  },
  locate,
  read,
  idOf: nameOf,
  list: pageOfContainers,
  delete: remove,
  takesWith,
  blockers,
  follows: ({ versioning_legacy }) => ({
    kind: CONTAINER,
    field: 'name',
    values: objectsIn(versioning_legacy).map(({ location }) => location),
  }),
  knownOutputs: (_, { name }) => (name ? { id: name, name } : {}),
  specOf: ({ fields }) => filled({ ...fields, versioning: fields.versioning || null }),
  gigabytes: ({ raw }) => Math.round(Number(raw['x-container-bytes-used'] ?? 0) / 2 ** 30),

  // Swift cannot be told to refuse a name that is taken. So the call opens the container to nobody, and `update` does.
  async create(context, spec) {
    const id = nameOf(context, spec);
    const taken = new Conflict(
      { kind: CONTAINER, id },
      `The container ${id} exists already. Import it, or choose another name`,
    );
    if (await read(context, id)) throw taken;
    const mark = asMetadata(context, context.mark);
    const headers = {
      ...asHeaders('container', mark),
      'x-storage-policy': spec.storage_policy,
      'x-object-storage-class': spec.storage_class,
    };
    const { status } = await swift(context).exchange('PUT', containerUrl(id), {
      headers: encoded(headers),
      conflict: 'final',
    });
    if (status === 202 && (await disowned(context, id, mark))) throw taken;
    return { id };
  },

  async find(context, spec) {
    const found = await read(context, nameOf(context, spec));
    return found ? [found] : [];
  },

  async update(context, { id, raw }, changes) {
    // One way of keeping versions must be off before the other is switched on.
    const [versioning, legacy] = [changeTo(changes, 'versioning'), changeTo(changes, 'versioning_legacy')];
    const made = versioning && legacy ? [versioning.to ? legacy : versioning] : changes;
    await post(context, id, Object.assign({}, ...made.map((change) => headersFor(change, raw))));
    return { changed: made.map(({ field }) => field) };
  },

  setMark(context, { id, raw }, mark) {
    const metadata = metadataIn('container', raw);
    const marked = { ...withoutMarks(metadata), ...(mark && asMetadata(context, mark)) };
    return post(context, id, metadataHeaders(metadata, marked));
  },

  lookup: {
    schema: filterSchema,
    find: async (context, filters) => matching([await read(context, filterSchema.parse(filters).name)], {}),
  },
});

/** The container came to be between the read and the create. Unless an earlier attempt made it, the mark comes off. */
async function disowned(context: Context, id: string, added: TextMap): Promise<boolean> {
  const { installation, stack, resource, token } = context.mark;
  try {
    const marks = marksIn(metadataIn('container', (await headersAt(context, containerUrl(id))) ?? {}));
    const isEarlier = (it: Mark): boolean =>
      it.token !== token && it.installation === installation && it.stack === stack && it.resource === resource;
    if (marks.some(isEarlier)) return false;
    await post(context, id, metadataHeaders(added, {}));
    return true;
  } catch (error) {
    // The create was sent, so its pending create must stay.
    if (!(error instanceof ProviderError)) throw error;
    throw new ProviderError(error.problem.code, error.message, { handling: 'unknown', cause: error });
  }
}
