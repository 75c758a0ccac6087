import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import {
  asLastSent,
  type Blocker,
  type Context,
  defineKind,
  type Mark,
  mapRule,
  type Observed,
  option,
  type PlannedResource,
} from '../../../../sdk/index.ts';
import { locate, path, service } from '../../client.ts';
import { whyTiedUp } from '../support/attaching.ts';
import {
  listSnapshots,
  listVolumes,
  messagesAbout,
  readVolume,
  type Snapshot,
  type Volume,
  volumeAnswer,
  volumesOfStack,
} from '../support/cinder.ts';
import { markInMetadata, projectAsMetadata, stackNameFilter, tokenFilter, withoutMark } from '../support/marks.ts';
import { checkZone, imageNamed, readImage, unlessUnknown, volumeTypeNamed } from '../support/names.ts';
import { check, mustExist, overQuota, type PreflightProblem } from '../support/preflight.ts';
import { isElsewhere, movedAway } from '../support/project.ts';
import { descriptionRule, filled, matching, nameRule } from '../support/rules.ts';
import { timeOf } from '../support/schemas.ts';
import { together } from '../support/sharing.ts';
import { stateIn, VOLUME_STATES } from '../support/volume-statuses.ts';
import { create, ownMetadata, remove, update } from './changes.ts';
import { holders } from './holders.ts';
import { isMarkedInDescriptionOnly, markForExisting, markInList, markOf, splitDescription } from './mark.ts';
import { VOLUME_OUTPUTS, type VolumeSpec, volumeFilters, volumeSchema } from './schema.ts';
import { snapshots } from './snapshots.ts';

const PAGE = 500;

/** A volume, and why it can be neither grown nor retyped for now. */
type Examined = Volume & { tiedUp?: string };

function toObserved({ place }: Context, raw: Examined, mark: Mark | undefined): Observed<Examined> {
  const { id, status, size, name, availability_zone, volume_type, snapshot_id, source_volid } = raw;
  const fields = {
    region: place.region,
    size,
    name,
    description: splitDescription(raw).own,
    availability_zone,
    volume_type,
    metadata: withoutMark(raw.metadata),
    snapshot_id,
    source_vol_id: source_volid,
    image_id: raw.volume_image_metadata.image_id ?? '',
  };
  const outputs = {
    // Node 20 is many times slower at an object that starts with a spread and then gains fields.
    id,
    ...fields,
    status,
    source_volume_id: source_volid,
    backup_id: raw.metadata.src_backup_id ?? '',
    bootable: String(raw.bootable) === 'true',
    encrypted: raw.encrypted ?? false,
    multiattach: raw.multiattach ?? false,
    host: raw['os-vol-host-attr:host'],
    attachment: raw.attachments.map(({ server_id, device }) => ({ id, instance_id: server_id, device })),
    created_at: raw.created_at,
  };
  const createdAt = timeOf(raw.created_at);
  return { id, status, state: stateIn(VOLUME_STATES, status), mark, fields, outputs, createdAt, raw };
}

async function byId(context: Context, raw: Volume): Promise<Observed<Examined>> {
  const observed = toObserved(context, raw, markOf(raw, true));
  if (isElsewhere(context, raw['os-vol-tenant-attr:tenant_id'])) return { ...observed, state: 'gone' };
  const tiedUp = await whyTiedUp(context, raw);
  return tiedUp ? { ...observed, raw: { ...raw, tiedUp } } : observed;
}

async function read(context: Context, id: string): Promise<Observed<Examined> | undefined> {
  const raw = await readVolume(context, id);
  return raw && byId(context, raw);
}

function listed(context: Context, volumes: Volume[]): Observed<Examined>[] {
  return volumes.map((raw) => toObserved(context, raw, markInList(raw)));
}

async function blockers(context: Context, { id }: Observed<Volume>): Promise<Blocker[]> {
  // One list serves every volume of a plan.
  const all = await together(context, 'snapshots', () => listSnapshots(context, {}));
  const own = all.filter(({ volume_id, status }) => volume_id === id && status !== 'deleting');
  // What a lost create made late is on no record yet, and goes with the snapshot that was made in its place.
  const madeFor = ({ id, metadata }: Snapshot): string => {
    const mark = markInMetadata(metadata);
    return mark ? JSON.stringify([mark.installation, mark.stack, mark.resource]) : id;
  };
  return own.map((snapshot) => ({
    name: `snapshot ${snapshot.id}`,
    resources: own
      .filter((other) => madeFor(other) === madeFor(snapshot))
      .map((other) => ({ kind: 'openstack.volume_snapshot', id: other.id })),
  }));
}

const SOURCES = [
  ['snapshot_id', 'snapshot'],
  ['source_vol_id', 'volume'],
  ['backup_id', 'backup'],
] as const;

async function preflight(context: Context, planned: PlannedResource<VolumeSpec>[]): Promise<PreflightProblem[]> {
  const checks = planned.flatMap(({ resource, spec, observed, replaces }) => {
    const kept = replaces ? undefined : observed;
    const changed = (field: 'volume_type' | 'availability_zone' | 'image_id'): string | undefined =>
      spec[field] === kept?.fields[field] ? undefined : spec[field];
    return [
      ...(kept ? [] : SOURCES).map(([field, thing]) =>
        check(resource, field, spec[field], (id) => mustExist(context, thing, id)),
      ),
      check(resource, 'volume_type', changed('volume_type'), (type) => volumeTypeNamed(context, type)),
      check(resource, 'availability_zone', changed('availability_zone'), (zone) => checkZone(context, 'volume', zone)),
      check(resource, 'image_id', changed('image_id'), async (wanted) => {
        // Cinder takes an image's name as well as its id.
        const least = ((await readImage(context, wanted)) ?? (await imageNamed(context, wanted))).min_disk ?? 0;
        if (spec.size && spec.size < least) throw new ProviderError('invalid', `The image needs at least ${least} GB`);
      }),
    ];
  });
  const demands = planned.map(({ resource, spec, observed }) => ({
    resource,
    more: { volumes: observed ? 0 : 1, gigabytes: Math.max(0, (spec.size ?? 0) - Number(observed?.fields.size ?? 0)) },
  }));
  return (await Promise.all([...checks, overQuota(context, 'volume', demands)])).flat();
}

export const volume = defineKind<VolumeSpec, Examined>({
  name: 'openstack.volume',
  role: 'part',
  description:
    'A Cinder volume: blank, or from an image, a snapshot, a backup or another volume. Before it is deleted, it is ' +
    'detached from every server and bare host.',
  schema: volumeSchema,
  outputs: VOLUME_OUTPUTS,
  removed: {
    multiattach: 'Multiattach comes from the volume type: set volume_type to a type that allows it',
    source_replica: 'Cinder no longer takes it. To clone a volume, use source_vol_id',
  },
  identity: 'token',
  holdsData: true,
  snapshots,
  statuses: Object.keys(VOLUME_STATES),
  linkedOutputs: ['attachment', 'status'],
  fields: {
    name: nameRule,
    description: descriptionRule,
    // A restore overwrites the metadata. The mark is put back there, where a list of the stack can find it.
    metadata: {
      ...mapRule,
      isStandIn: ({ raw }, { mark }) => isMarkedInDescriptionOnly(raw, mark),
      same: (change, observed, context) =>
        !isMarkedInDescriptionOnly(observed.raw, context.mark) && (mapRule.same?.(change, observed, context) ?? false),
    },
    size: {
      inPlace: true,
      // A backend may round a size up, and an operator may have grown the volume.
      same(change, _observed, context) {
        const larger = asLastSent(change) && Number(change.from) > Number(change.to);
        if (larger) context.warn(`The volume has ${change.from} GB, not ${change.to}, and cannot shrink`);
        return larger;
      },
      refuse: ({ from, to }, { raw }) =>
        Number(to) < Number(from) ? `A volume cannot shrink, and this one has ${from} GB, more than ${to}` : raw.tiedUp,
    },
    volume_type: {
      inPlace: true,
      same: async ({ from, to }, _observed, context) => {
        const type = await unlessUnknown(volumeTypeNamed(context, String(to)));
        return type !== undefined && (type.name === from || type.id === from);
      },
      refuse: (_change, { raw }) => raw.tiedUp,
    },
    // A cloud may fall back to its default zone, and an image may be given by name.
    availability_zone: { same: asLastSent },
    image_id: {
      same: asLastSent,
      whyReplaced:
        'Cinder can write a new image over a volume, but nothing of it would be left, and its snapshots would be of another disk.',
    },
    scheduler_hints: { whyReplaced: 'Cinder reads them only as it places a new volume.' },
    volume_retype_policy: option,
    enable_online_resize: option,
  },
  locate,
  create,
  read,
  update,
  holders,
  blockers,
  delete: remove,
  preflight,

  async find(context, { backup_id }) {
    // After a restore the mark may be in the description alone, which Cinder does not filter by.
    const found = await listVolumes(context, backup_id ? {} : { metadata: tokenFilter(context.mark) });
    return found.map((raw) => toObserved(context, raw, markOf(raw, false)));
  },

  async readMany(context) {
    return Promise.all((await volumesOfStack(context)).map((raw) => byId(context, raw)));
  },

  async listStack(context) {
    return listed(context, await listVolumes(context, { limit: PAGE, metadata: stackNameFilter(context.mark) }));
  },

  async list(context, cursor) {
    const options = { cursor, query: { limit: PAGE } };
    const { items, next } = await service(context, 'volume').page('/volumes/detail', 'volumes', volumeAnswer, options);
    return { items: listed(context, items), next };
  },

  gigabytes: ({ raw }) => raw.size,
  // Cinder deletes no volume that has a snapshot, so only a clone can outlive it.
  snapshotOf: ({ id, fields: { region, size } }) => ({
    kind: 'openstack.volume',
    spec: { region, size, source_vol_id: id, description: `A copy of volume ${id}` },
  }),
  touched: ({ raw }) => raw.updated_at || undefined,

  async explain(context, { id, state, raw }) {
    if (state === 'gone') return movedAway(`Volume ${id}`, raw['os-vol-tenant-attr:tenant_id']);
    const said = await messagesAbout(context, id);
    const advice = `An administrator must reset its state: openstack volume set --state error ${raw.id}`;
    return state === 'undeletable' ? [said, advice].filter(Boolean).join(' ') : said;
  },

  async setMark(context, { id, raw }, mark) {
    const marks = mark && { ...markForExisting(mark, raw), ...projectAsMetadata(context.place) };
    const metadata = { ...withoutMark(ownMetadata(raw)), ...marks };
    const cinder = service(context, 'volume');
    const { own, suffix } = splitDescription(raw);
    if (suffix) return cinder.change('PUT', path`/volumes/${id}`, { volume: { description: own, metadata } });
    return cinder.change('PUT', path`/volumes/${id}/metadata`, { metadata });
  },

  specOf({ fields, raw }): JsonObject {
    const { src_backup_id: _backup, ...metadata } = withoutMark(ownMetadata(raw));
    // A copy inherits the image's id from its source.
    return filled({ ...fields, metadata, image_id: raw.snapshot_id || raw.source_volid ? '' : fields.image_id });
  },

  lookup: {
    schema: volumeFilters,
    async find(context, filters) {
      const { id, name, status, metadata } = volumeFilters.parse(filters);
      const found = id
        ? [await readVolume(context, id)]
        : await listVolumes(context, { name, status, metadata: metadata && JSON.stringify(metadata) });
      const volumes = found.filter((raw) => raw !== undefined);
      return matching(listed(context, volumes), filters);
    },
  },
});
