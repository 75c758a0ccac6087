import * as z from 'zod';
import { digest, equal, equalSets, HOUR, type Json, type JsonObject } from '../../../../base/index.ts';
import {
  type Context,
  defineKind,
  everyPage,
  type FieldRule,
  mapRule,
  mergedMap,
  type Observed,
  option,
  type Sent,
} from '../../../../sdk/index.ts';
import { storage, unlessForbidden } from '../../client.ts';
import { legalName } from '../../names.ts';
import { locate, required, whereOf } from '../../place.ts';
import { markedLabels } from '../support/marks.ts';
import { checkEach } from '../support/preflight.ts';
import { asList, covers, filled, matches, only } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { blockers, remove, takesWith } from './bucket-delete.ts';
import { bodyOf, corsBody, ruleBody, toObserved, wouldWiden } from './bucket-fields.ts';
import { type Bucket, type BucketSpec, bucketAnswer, bucketSchema } from './bucket-schema.ts';
import { bucketNameOf, bucketPath, lockOn, pageOfBuckets } from './buckets.ts';

async function read(context: Context, id: string): Promise<Observed<Bucket> | undefined> {
  const raw = await storage(context).getOrMissing(bucketPath(bucketNameOf(id)), bucketAnswer);
  return raw && toObserved(raw);
}

/** All of Google Cloud shares the names, so the default one has a hash of the project. None may sound like Google's. */
function nameFor(context: Context, spec: Partial<BucketSpec>): string {
  if (spec.name) return spec.name;
  const hash = digest(required(whereOf(context, spec), 'project'), context.defaultName).slice(0, 8);
  return legalName(`${context.defaultName.replace(/g[o0]{2}g(le)?/gi, 'g')}-${hash}`);
}

/** A bucket shows only its project's number, so the project's own list is asked. */
async function isIn(context: Context, project: string, bucket: string): Promise<boolean> {
  const query = { project: whereOf(context, { project }).project, prefix: bucket };
  const listed = await storage(context).all({ method: 'GET', path: 'b', query }, z.object({ name: z.string() }));
  return listed.some(({ name }) => name === bucket);
}

/** A patch that was made from an older read is refused, so nothing that others changed is lost. */
async function patch(context: Context, raw: Bucket, body: JsonObject, labels?: Bucket['labels']): Promise<Sent> {
  const removed = Object.fromEntries(Object.keys(raw.labels).map((key) => [key, null]));
  const whole = { ...body, labels: labels && { ...removed, ...labels } };
  const query = { ifMetagenerationMatch: raw.metageneration };
  await storage(context).change({ method: 'PATCH', path: bucketPath(raw.name), query, body: whole }, bucketAnswer);
  return {};
}

const setting = (cleared?: Json, same?: FieldRule['same']): FieldRule => ({ inPlace: true, cleared, same });
const sameWhenSent = (body: (rule: Json) => JsonObject): FieldRule =>
  setting([], ({ from, to }) => equalSets(asList(from).map(body), asList(to).map(body)));

const filterSchema = z.strictObject({
  project: field.project,
  name: field.optionalText('The name.'),
  labels: field.labelFilter,
});

export const storageBucket = defineKind<BucketSpec, Bucket>({
  name: 'google.storage_bucket',
  namedBy: ['bucket', 'logging.log_bucket'],
  description: 'A Cloud Storage bucket. One that holds objects is not deleted unless its spec has `force_destroy`.',
  schema: bucketSchema,
  outputs: {
    id: 'The name.',
    name: 'The name.',
    url: '`gs://NAME`.',
    self_link: 'The URL.',
    location: 'The location, in capitals.',
    storage_class: 'The class of new objects.',
    labels: "The labels, without Pawl's mark.",
    uniform_bucket_level_access: 'Whether ACLs are off.',
    public_access_prevention: '`inherited` or `enforced`.',
    versioning: 'Whether old versions are kept, in `[0].enabled`.',
    website: 'Its settings as a web site.',
    logging: 'Where its usage logs go.',
    soft_delete_policy: 'How long a deleted object can be restored.',
    project_number: 'The number of its project.',
    time_created: 'When it was made.',
  },
  identity: 'name',
  absoluteIds: true,
  holdsData: true,
  statuses: ['READY'],
  timeouts: { delete: HOUR },
  fields: {
    // Naming the project that it is in is no move. After an import, that need not be the project of its place.
    project: { same: ({ to }, { id }, context) => to === context.place.project || isIn(context, String(to), id) },
    location: { same: ({ from, to }) => from === String(to).toUpperCase() },
    labels: mapRule,
    force_destroy: option,
    storage_class: setting('STANDARD'),
    default_event_based_hold: setting(false),
    uniform_bucket_level_access: setting(false),
    public_access_prevention: setting('inherited'),
    versioning: setting([{ enabled: false }], ({ from, to }) => only(from).enabled === (only(to).enabled ?? false)),
    website: setting([], ({ from, to }) => equal(only(from), only(to))),
    logging: setting([], ({ from, to }) => covers(from, to)),
    encryption: setting([]),
    soft_delete_policy: setting(undefined, ({ to }) => asList(to).length === 0),
    cors: sameWhenSent(corsBody),
    lifecycle_rule: { ...sameWhenSent(ruleBody), refuse: ({ to }, { raw }) => wouldWiden(raw, to) },
  },
  locate,
  read,
  delete: remove,
  takesWith,
  blockers,
  idOf: nameFor,
  parent: ({ name }) => lockOn(name),
  knownOutputs: () => ({}),
  specOf: ({ fields }) => filled(fields),
  setMark: (context, { id, raw }, mark) => patch(context, raw, {}, markedLabels(raw.labels, mark, id)),

  async create(context, spec) {
    const name = nameFor(context, spec);
    const settings = JSON.parse(JSON.stringify(bodyOf(Object.entries(spec)), (_key, value) => value ?? undefined));
    const body = { ...settings, name, location: spec.location, labels: markedLabels(spec.labels, context.mark, name) };
    const query = { project: required(whereOf(context, spec), 'project') };
    await storage(context).change({ method: 'POST', path: 'b', query, body }, bucketAnswer);
    return { id: name };
  },

  async find(context, spec) {
    // The name may be taken in a project that we cannot see.
    const observed = await unlessForbidden(read(context, nameFor(context, spec)));
    return observed ? [observed] : [];
  },

  async update(context, { raw }, changes) {
    const labels = changes.find((change) => change.field === 'labels');
    const body = bodyOf(changes.map((change) => [change.field, change.to]));
    await patch(context, raw, body, labels && mergedMap(raw.labels, labels));
    return { changed: changes.map((change) => change.field) };
  },

  async list(context, pageToken) {
    const { items, next } = await pageOfBuckets(context, bucketAnswer, { pageToken });
    return { items: items.map(toObserved), next };
  },

  preflight: (context, planned) =>
    checkEach(planned, ({ spec }) => [{ project: () => required(whereOf(context, spec), 'project') }]),

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const { name, labels } = filterSchema.parse(filters);
      const found = name
        ? [await read(context, name)]
        : (await everyPage((pageToken) => pageOfBuckets(context, bucketAnswer, { pageToken }))).map(toObserved);
      return found.flatMap((observed) => (observed && matches(observed, { labels }) ? [observed] : []));
    },
  },
});
