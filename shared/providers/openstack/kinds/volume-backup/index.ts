import * as z from 'zod';
import { MINUTE, type ProviderError } from '../../../../base/index.ts';
import { flag, type TextMap, text } from '../../../../sdk/fields.ts';
import {
  asLastSent,
  type Context,
  defineKind,
  type FieldRule,
  mapRule,
  mergedMap,
  option,
  type Sent,
} from '../../../../sdk/index.ts';
import { CloudError, locate, path, service } from '../../client.ts';
import { markAsMetadata, markInMetadata, withoutMark } from '../support/marks.ts';
import { check, mustExist, overQuota } from '../support/preflight.ts';
import { descriptionRule, filled, matching, nameRule, newestIf } from '../support/rules.ts';
import * as schemas from '../support/schemas.ts';
import { answerMap, id } from '../support/schemas.ts';
import { unlessBusy, unlessOriginBusy } from '../volume/changes.ts';
import { awaitingParent, builtOn, KIND } from './chain.ts';
import { BACKUP_STATES, type Backup, listBackups, pageOfBackups, readBackup, WITH_METADATA } from './cinder.ts';

const schema = z.strictObject({
  region: schemas.region,
  volume_id: id().describe('The volume to back up. The backup stays when that is replaced or deleted.'),
  snapshot_id: id().optional().describe("One of the volume's snapshots, to back up in place of its present data."),
  name: schemas.optionalName,
  description: schemas.optionalDescription,
  metadata: schemas.metadata({ slash: true }),
  incremental: flag().optional().describe("Whether it holds only what changed since the volume's last backup."),
  force: flag().optional().describe('Whether the volume may be attached at the time. It may, unless this is `false`.'),
  container: schemas.name().optional().describe("Where in the cloud's backup store it goes."),
  availability_zone: schemas.name().optional().describe('The availability zone of the backup service to use.'),
});

const filterSchema = z.strictObject({
  ...schemas.basicFilters,
  status: text().optional().describe('The status, such as `available`.'),
  volume_id: id().optional().describe('The id of its volume.'),
  metadata: schemas.mapFilter,
  incremental: flag().optional().describe('Whether it is incremental.'),
  most_recent: flag().optional().describe('Of several that match, take the newest.'),
});

type Spec = z.infer<typeof schema>;

/** If a backup followed its source to a successor, it would be deleted just when it holds the only copy. */
function outlasting(source: 'volume' | 'snapshot'): FieldRule<Backup> {
  const answer = z.object({ [source]: z.object({ status: z.string(), metadata: answerMap }) });
  const resourceIn = (metadata: TextMap = {}): string | undefined => {
    const mark = markInMetadata(metadata);
    return mark && JSON.stringify([mark.installation, mark.stack, mark.resource]);
  };
  return {
    fixedPart: () => undefined,
    async same({ from, to }, _observed, context) {
      if (!from) return false;
      const cinder = service(context, 'volume');
      const read = [from, to].map((id) => cinder.getOrMissing(path`/${`${source}s`}/${String(id)}`, answer));
      const [was, now] = (await Promise.all(read)).map((found) => found?.[source]);
      const resource = resourceIn(was?.metadata);
      const stays = !was || was.status === 'deleting' || (!!resource && resource === resourceIn(now?.metadata));
      if (stays) context.warn(`It stays a backup of the earlier ${source} ${from}. Add another for the new one`);
      return stays;
    },
  };
}

async function create(context: Context, spec: Spec): Promise<{ id: string }> {
  const { region: _region, ...given } = spec;
  const force = spec.force ?? true;
  const metadata = { ...spec.metadata, ...markAsMetadata(context.mark) };
  const backup = { ...given, name: spec.name ?? context.defaultName, force, metadata };
  const refused = (error: CloudError): Promise<ProviderError> => {
    if (/No backups available/.test(error.reason)) return awaitingParent(context, error, spec.volume_id);
    if (spec.snapshot_id) return unlessOriginBusy(context, error, spec);
    return unlessBusy(context, error, spec.volume_id, force);
  };
  const version = spec.availability_zone ? '3.51' : WITH_METADATA;
  const options = { schema: z.object({ backup: z.object({ id: z.string() }) }), version, refused };
  return (await service(context, 'volume').change('POST', '/backups', { backup }, options)).backup;
}

function edit(context: Context, id: string, backup: Partial<Spec>): Promise<Sent> {
  return service(context, 'volume').change('PUT', path`/backups/${id}`, { backup }, { version: WITH_METADATA });
}

export const volumeBackup = defineKind<Spec, Backup>({
  name: KIND,
  description:
    "A copy of a Cinder volume in the cloud's backup store, which outlasts the volume. It cannot be deleted while " +
    'an incremental backup builds on it.',
  schema,
  outputs: {
    id: 'The id.',
    region: 'The region.',
    name: 'The name.',
    description: 'The description.',
    status: "Cinder's status, such as `available`.",
    size: 'The size of its volume, in GB.',
    volume_id: 'The id of its volume.',
    snapshot_id: 'The snapshot that it was made from, or empty.',
    metadata: 'All its metadata.',
    incremental: 'Whether it builds on an earlier backup.',
    container: 'Where in the backup store it is.',
    availability_zone: 'The availability zone, or empty.',
    created_at: 'When it was made.',
    data_timestamp: 'The time of the data in it.',
  },
  identity: 'token',
  holdsData: true,
  statuses: Object.keys(BACKUP_STATES),
  // A backup copies all the data, at the speed of the backup store.
  timeouts: { create: 6 * 60 * MINUTE },
  fields: {
    volume_id: outlasting('volume'),
    snapshot_id: outlasting('snapshot'),
    name: nameRule,
    description: descriptionRule,
    metadata: mapRule,
    force: option,
    // A driver may take a full backup in place of an incremental one, and has the last word on where it goes.
    incremental: { same: asLastSent },
    container: { same: asLastSent },
    availability_zone: { same: asLastSent },
  },
  locate,
  create,
  read: readBackup,
  list: pageOfBackups,
  find: (context, { volume_id }) => listBackups(context, { volume_id }),
  gigabytes: ({ raw }) => raw.size ?? 0,
  blockers: (context, { raw }) => builtOn(context, raw),
  specOf: ({ fields }) => filled({ ...fields, incremental: fields.incremental || undefined }),

  async update(context, { id, raw }, changes) {
    const sent = changes.map((it) => [it.field, it.field === 'metadata' ? mergedMap(raw.metadata, it) : it.to]);
    await edit(context, id, Object.fromEntries(sent));
    return { changed: changes.map(({ field }) => field) };
  },

  setMark: (context, { id, raw }, mark) =>
    edit(context, id, { metadata: { ...withoutMark(raw.metadata), ...(mark && markAsMetadata(mark)) } }),

  async delete(context, { id }) {
    try {
      return await service(context, 'volume').remove(path`/backups/${id}`);
    } catch (error) {
      if (!(error instanceof CloudError) || error.status !== 400) throw error;
      const now = await readBackup(context, id);
      if (!now || now.state === 'deleting') return {};
      if (!/Incremental backups exist/.test(error.reason))
        throw /status must be/.test(error.reason) && now.state !== 'undeletable' ? error.as('busy', 'retry') : error;
      const [next] = await builtOn(context, now.raw);
      throw error.as('in_use', 'retry', `It is still used by ${next?.name ?? 'another backup'}. ${error.message}`);
    }
  },

  async explain(_context, { id, state, raw }) {
    const advice = `An administrator must reset its state: openstack volume backup set --state error ${id}`;
    return [raw.fail_reason, state === 'undeletable' && advice].filter(Boolean).join(' ') || undefined;
  },

  async preflight(context, planned) {
    const fresh = planned.filter(({ observed, replaces }) => !observed || replaces);
    const checks = fresh.flatMap(({ resource, spec }) => [
      check(resource, 'volume_id', spec.volume_id, (id) => mustExist(context, 'volume', id)),
      check(resource, 'snapshot_id', spec.snapshot_id, (id) => mustExist(context, 'snapshot', id)),
    ]);
    const demands = fresh.map(({ resource, observed }) => ({ resource, more: { backups: observed ? 0 : 1 } }));
    return (await Promise.all([...checks, overQuota(context, 'volume', demands)])).flat();
  },

  lookup: {
    schema: filterSchema,
    async find(context, written) {
      const { most_recent: _, ...filters } = filterSchema.parse(written);
      const { id, name, status, volume_id } = filters;
      const found = id ? [await readBackup(context, id)] : await listBackups(context, { name, status, volume_id });
      return matching(found, filters);
    },
    choose: (found, filters) => newestIf(filterSchema.parse(filters).most_recent, found),
  },
});
