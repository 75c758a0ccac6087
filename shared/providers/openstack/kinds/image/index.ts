import { createHash } from 'node:crypto';
import * as z from 'zod';
import { HOUR, type Json, ProviderError } from '../../../../base/index.ts';
import {
  asLastSent,
  type Change,
  type Context,
  defineKind,
  type FieldRule,
  mapRule,
  mergedMap,
  option,
} from '../../../../sdk/index.ts';
import { locate, path, service } from '../../client.ts';
import { ownTags, stackTag } from '../support/marks.ts';
import type { PreflightProblem } from '../support/preflight.ts';
import { changeTo, filled, inPlace, mergedSet, nameRule, tagsRule } from '../support/rules.ts';
import { completeData } from './data.ts';
import { DATA, type Image, list, listStack, patch, propertiesOf, read, STATES, search } from './glance.ts';
import { lookup, UPDATE_AT } from './lookup.ts';
import { markTags, wasGivenAway } from './mark.ts';
import { type Spec, schema } from './schema.ts';
import { checkSource } from './source.ts';
import { GIGABYTE } from './transfer.ts';

const GLANCE_NAMES: Record<string, string> = { min_disk_gb: 'min_disk', min_ram_mb: 'min_ram', hidden: 'os_hidden' };
const SPENT_ID = 'Glance gives an id once, even if the image is deleted. Give another image_id, or none';

/** The attempt decides the id, so a create whose answer was lost is found by one read, with no list to lag. */
function idFor({ mark }: Context, { image_id }: Partial<Spec>): string {
  const hex = createHash('sha256').update(`${mark.installation}.${mark.token}`).digest('hex');
  return image_id ?? hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

/** A cloud may convert what it imports, as to `raw` for Ceph. Every import leaves this property, if only empty. */
const formatRule: FieldRule<Image> = {
  whyReplaced: 'Glance changes it only before the image has its data.',
  same: (change, { raw }) => asLastSent(change) && 'os_glance_failed_import' in raw,
};

function valuesFor(raw: Image, change: Change): [string, Json][] {
  const { field, to = null } = change;
  if (field === 'tags') return [[field, mergedSet(raw.tags, change)]];
  if (field !== 'properties') return [[GLANCE_NAMES[field] ?? field, to]];
  const current = propertiesOf(raw);
  const wanted = mergedMap(current, change);
  const differing = Object.keys({ ...current, ...wanted }).filter((key) => current[key] !== wanted[key]);
  return differing.map((key) => [key, wanted[key] ?? null]);
}

async function preflightCreate(context: Context, resource: string, spec: Partial<Spec>): Promise<PreflightProblem[]> {
  const field = (['image_source_url', 'local_file_path'] as const).find((each) => spec[each] !== undefined);
  try {
    if (field) await checkSource(context.host, spec);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    return [{ ...error.problem, resource, field }];
  }
  const isTaken = spec.image_id !== undefined && (await read(context, spec.image_id));
  return isTaken ? [{ code: 'already_exists', message: SPENT_ID, resource, field: 'image_id' }] : [];
}

export const image = defineKind<Spec, Image>({
  name: 'openstack.image',
  namedBy: ['image_name', 'image_id', 'image'],
  description: 'A Glance image, filled from a URL or a file. It is ready once its data is known to be whole.',
  schema,
  removed: {
    image_cache_path: 'Leave it out: Pawl streams the data and keeps no copy',
    update_at: UPDATE_AT,
  },
  outputs: {
    id: 'The id.',
    image_id: 'The id.',
    region: 'The region.',
    name: 'The name.',
    status: "Glance's status, such as `active`.",
    owner: 'The id of the project that owns it.',
    container_format: 'The container format.',
    disk_format: 'The disk format.',
    min_disk_gb: 'The disk that it needs to boot, in GB.',
    min_ram_mb: 'The memory that it needs to boot, in MB.',
    visibility: 'Who may use it.',
    protected: 'Whether Glance refuses to delete it.',
    hidden: 'Whether lists leave it out.',
    tags: 'All its tags.',
    properties: 'All its properties.',
    metadata: 'The same as `properties`.',
    size_bytes: 'The size of the data.',
    checksum: 'The MD5 of the data.',
    os_hash_algo: 'The algorithm of `os_hash_value`, such as `sha512`.',
    os_hash_value: 'A stronger checksum of the data.',
    file: "The path of the data in Glance's API.",
    schema: "The path of the image's JSON schema in Glance's API.",
    created_at: 'When it was made.',
    updated_at: 'When it was last changed.',
  },
  identity: 'token',
  holdsData: true,
  createFirst: true,
  deletesWhilePending: true,
  timeouts: { create: 1.5 * HOUR },
  fields: {
    name: nameRule,
    container_format: formatRule,
    disk_format: formatRule,
    min_disk_gb: inPlace(0),
    min_ram_mb: inPlace(0),
    visibility: inPlace('private'),
    protected: inPlace(false),
    hidden: inPlace(false),
    tags: tagsRule,
    properties: mapRule,
    decompress: { cleared: false, same: ({ from, to }) => Boolean(from) === Boolean(to) },
    image_source_username: option,
    image_source_password: option,
    web_download: option,
    verify_checksum: option,
    // No spec names it: it is `missing`, then `unchecked`, then `whole`.
    data: { inPlace: true, cleared: 'whole', isStandIn: ({ fields }) => fields.data !== 'whole' },
  },
  locate,
  read,
  list,
  listStack,
  statuses: Object.keys(STATES),
  blockers: async (_, { raw }) => (raw.protected ? [{ name: 'its own "protected: true"', resources: [] }] : []),
  lookup,
  readMany: (context) => search(context, { tag: stackTag(context.mark) }),
  find: async (context, spec) => [(await read(context, idFor(context, spec))) ?? []].flat(),
  gigabytes: ({ raw }) => Math.round(((raw.size ?? 0) / GIGABYTE) * 100) / 100,
  specOf: ({ fields: { data, image_id, ...fields } }) => filled(fields),

  async create(context, spec) {
    await checkSource(context.host, spec);
    const id = idFor(context, spec);
    // `protected` follows the data, so that an image that failed can be deleted.
    const body = {
      ...spec.properties,
      id,
      name: spec.name ?? context.defaultName,
      container_format: spec.container_format,
      disk_format: spec.disk_format,
      min_disk: spec.min_disk_gb,
      min_ram: spec.min_ram_mb,
      visibility: spec.visibility ?? 'private',
      os_hidden: spec.hidden,
      tags: [...new Set(spec.tags), ...markTags(context, context.mark, id)],
      [DATA]: 'unchecked',
    };
    return service(context, 'image').change('POST', '/images', body, {
      schema: z.object({ id: z.string() }),
      refused: (error) =>
        error.status === 409 ? error.as('already_exists', 'final', `${id} is taken. ${SPENT_ID}`) : error,
    });
  },

  async update(context, { id, raw }, changes, spec) {
    if (changeTo(changes, 'data')) {
      await completeData(context, raw, spec);
      return { changed: ['data'] };
    }
    await patch(context, id, Object.fromEntries(changes.flatMap((change) => valuesFor(raw, change))));
    return { changed: changes.map(({ field }) => field) };
  },

  async setMark(context, { id, raw }, mark) {
    const marks = mark ? markTags(context, mark, id, raw.owner) : [];
    return patch(context, id, { tags: [...ownTags(raw.tags), ...marks] });
  },

  async delete(context, { id, raw }) {
    if (raw.protected) throw new ProviderError('forbidden', `Glance protects ${id}. Apply "protected: false" first`);
    return service(context, 'image').remove(path`/images/${id}`, {
      // A store such as Ceph keeps an image that has clones or snapshots.
      refused: (error) => (/\bin use\b|has snapshot/.test(error.reason) ? error.as('in_use', 'final') : error),
    });
  },

  async explain(context, { id, raw }) {
    if (wasGivenAway(context, raw)) return `${id} now belongs to project ${raw.owner}, so Pawl leaves it alone`;
    if (raw.status === 'pending_delete') return `Glance keeps the data of ${id} until its scrubber removes it`;
    if (raw[DATA] === 'damaged')
      return "its data is not the source's, so Pawl has hidden it. Apply again to replace it";
    if (raw.os_glance_failed_import) return 'Glance could not fetch or store the URL. Apply again to replace it';
    return raw.status === 'queued' ? 'its data never arrived whole. "pawl history" shows each try' : undefined;
  },

  async preflight(context, planned) {
    const fresh = planned.filter(({ observed, replaces }) => !observed || replaces);
    return (await Promise.all(fresh.map(({ resource, spec }) => preflightCreate(context, resource, spec)))).flat();
  },
});
