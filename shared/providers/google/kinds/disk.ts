import * as z from 'zod';
import { digest, equal, MINUTE } from '../../../base/index.ts';
import { integer, textList } from '../../../sdk/fields.ts';
import { asLastSent, type FieldRule, type Managed } from '../../../sdk/index.ts';
import { collectionPath, diskIdFrom, legalName, nameOf, pathOf } from '../names.ts';
import { act, start } from '../operations.ts';
import { holdersOf } from './support/attachments.ts';
import { computeKind } from './support/compute-kind.ts';
import { sameImage, sourceBody } from './support/images.ts';
import { checkDisk, checkImage, checkSnapshot, checkType, checkZones } from './support/preflight.ts';
import { addedToRule, camel, namedRule, nameSetRule, referenceRule, sameResource, snake } from './support/rules.ts';
import * as field from './support/schemas.ts';

const TUNED = ['provisioned_iops', 'provisioned_throughput', 'access_mode'];
const SOURCES = ['image', 'snapshot', 'source_disk'];

const common = {
  project: field.project,
  name: field.name,
  description: field.description,
  labels: field.labels,
  size: integer(1, 65_536)
    .optional()
    .describe('The size in GB. It can grow, and never shrink. By default that of the source.'),
  type: field.optionalText('The disk type, such as `pd-balanced` or `pd-ssd`.'),
  image: field.optionalText(`The image to start from: ${field.IMAGE_FORMS}.`),
  snapshot: field.optionalText('The snapshot to start from.'),
  source_disk: field.optionalText('The disk to clone.'),
  physical_block_size_bytes: integer(1).optional().describe('4096 or 16384.'),
  provisioned_iops: integer(1).optional().describe('Operations a second, for the types that take it.'),
  provisioned_throughput: integer(1).optional().describe('MB a second, for the types that take it.'),
  access_mode: field
    .choice('READ_WRITE_SINGLE', 'READ_WRITE_MANY', 'READ_ONLY_MANY')
    .optional()
    .describe('How many instances may attach a Hyperdisk.'),
  licenses: field.licenses,
  guest_os_features: field.guestOsFeatures,
};

const zonal = z.strictObject({ ...common, zone: field.zone }).superRefine(field.oneOf(SOURCES));

const regional = z
  .strictObject({
    ...common,
    region: field.optionalText('The region. By default that of the replica zones.'),
    replica_zones: textList()
      .refine((zones) => zones.length === 2 && new Set(zones.map(nameOf)).size === 2, 'Takes exactly two zones')
      .describe('The two zones that hold a copy.'),
  })
  .superRefine(field.oneOf(SOURCES));

type Spec = z.infer<typeof zonal> & { replica_zones?: string[] };

export const diskAnswer = field.resourceAnswer.extend({
  status: z.string(),
  sizeGb: z.coerce.number(),
  type: field.answerText,
  sourceImage: field.answerText,
  sourceSnapshot: field.answerText,
  sourceDisk: field.answerText,
  physicalBlockSizeBytes: field.answerNumber,
  provisionedIops: field.answerNumber,
  provisionedThroughput: field.answerNumber,
  accessMode: z.string().optional(),
  licenses: field.answerTexts,
  guestOsFeatures: field.answerFeatures,
  replicaZones: z.array(z.string()).optional(),
  users: field.answerTexts,
  lastAttachTimestamp: z.string().optional(),
  lastDetachTimestamp: z.string().optional(),
});
export type Disk = z.infer<typeof diskAnswer>;

export const shrinking = (from: unknown, to: unknown): string | undefined =>
  Number(to) < Number(from) ? `A disk cannot shrink, and this one has ${from} GB, more than ${to}` : undefined;

const sizeRule: FieldRule = {
  inPlace: true,
  same(change, _observed, context) {
    const wasGrown = asLastSent(change) && Number(change.from) > Number(change.to);
    if (wasGrown) context.warn(`The disk has ${change.from} GB, not ${change.to}, and cannot shrink`);
    return wasGrown;
  },
  refuse: ({ from, to }) => shrinking(from, to),
};

function diskKind(name: string, description: string, scope: 'zone' | 'region', schema: z.ZodType<Spec>): Managed {
  return computeKind<Spec, Disk>({
    name,
    description: `${description} Before it is deleted, it is detached from every instance.`,
    collection: 'disks',
    scope,
    schema,
    answer: diskAnswer,
    states: {
      CREATING: 'pending',
      RESTORING: 'pending',
      // It can be neither attached nor detached until its zone is back.
      UNAVAILABLE: 'pending',
      READY: 'ready',
      FAILED: 'failed',
      DELETING: 'deleting',
    },
    holdsData: true,
    snapshots: {
      kind: 'google.snapshot',
      sourceField: 'source_disk',
      mapField: 'labels',
      // Google takes six snapshots of a disk in an hour.
      shortestMs: 10 * MINUTE,
      // Disks in two zones may have one name, and their snapshots may not.
      specFor: ({ id, fields: { project } }, name) => ({
        project,
        source_disk: id,
        name: legalName(`${name}-${digest(id).slice(0, 4)}`),
      }),
      isOwnId: (id) => id.includes(`/${scope}s/`),
    },
    namedBy: ['source_disk', 'boot_disk.source', 'attached_disk.source', 'disk', 'disk.source'],
    linkedOutputs: ['users'],
    removed: { disk_encryption_key: "Pawl uses Google's own encryption keys only" },
    outputs: {
      disk_id: "Google's number for it.",
      status: "Google's word for its state.",
      size: 'The size in GB.',
      type: 'The disk type.',
      image: 'The id of the image that it was made from, or empty.',
      snapshot: 'The id of the snapshot that it was made from, or empty.',
      source_disk: 'The id of the disk that it is a clone of, or empty.',
      physical_block_size_bytes: 'The size of a block.',
      provisioned_iops: 'Operations a second, or empty.',
      provisioned_throughput: 'MB a second, or empty.',
      access_mode: 'How many instances may attach it, or empty.',
      licenses: 'Its licences, with those that the API added.',
      guest_os_features: 'The features of its guest system.',
      users: 'The ids of the instances that it is attached to.',
      ...(scope === 'region' && { replica_zones: 'The two zones.' }),
    },
    fields: {
      size: sizeRule,
      type: namedRule,
      image: { same: (change, _observed, context) => sameImage(change, context) },
      snapshot: referenceRule,
      source_disk: referenceRule,
      replica_zones: nameSetRule,
      licenses: addedToRule(sameResource),
      guest_os_features: addedToRule(equal),
      ...Object.fromEntries(TUNED.map((tuned) => [tuned, { inPlace: true }])),
    },

    view: (raw) => ({
      status: raw.status,
      fields: {
        ...snake(raw, [...TUNED, 'physical_block_size_bytes', 'guest_os_features']),
        size: raw.sizeGb,
        type: nameOf(raw.type),
        image: pathOf(raw.sourceImage),
        snapshot: pathOf(raw.sourceSnapshot),
        source_disk: pathOf(raw.sourceDisk),
        licenses: raw.licenses.map(pathOf),
        replica_zones: raw.replicaZones?.map(nameOf),
      },
      outputs: { disk_id: raw.id, users: raw.users.map(pathOf) },
    }),

    insert: async (context, spec, where) => ({
      sizeGb: spec.size?.toString(),
      type: spec.type && `${collectionPath({ collection: 'diskTypes', scope }, where)}/${nameOf(spec.type)}`,
      ...(await sourceBody(context, where, spec.image, spec.snapshot)),
      sourceDisk: spec.source_disk && diskIdFrom(spec.source_disk, where),
      physicalBlockSizeBytes: spec.physical_block_size_bytes?.toString(),
      provisionedIops: spec.provisioned_iops?.toString(),
      provisionedThroughput: spec.provisioned_throughput?.toString(),
      accessMode: spec.access_mode,
      licenses: spec.licenses,
      guestOsFeatures: spec.guest_os_features,
      replicaZones: spec.replica_zones?.map((zone) => `projects/${where.project}/zones/${nameOf(zone)}`),
    }),

    updates: [
      { fields: ['size'], send: ({ context, id, spec }) => act(context, id, 'resize', { sizeGb: String(spec.size) }) },
      {
        fields: TUNED,
        send({ context, id, raw, changes }) {
          const body = camel(Object.fromEntries(changes.map((change) => [change.field, String(change.to)])));
          const query = { updateMask: Object.keys(body).join(',') };
          return start(context, { method: 'PATCH', path: id, query, body: { ...body, name: raw.name } });
        },
      },
    ],

    checks: (context, { spec, observed, replaces }, where) => ({
      type: () => scope === 'zone' && checkType(context, where, 'disk', spec.type),
      image: () =>
        checkImage(context, where, { image: spec.image, size: spec.size, had: !replaces && observed?.fields.image }),
      snapshot: () => replaces && checkSnapshot(context, where, spec.snapshot),
      source_disk: () => replaces && checkDisk(context, where, spec.source_disk),
      replica_zones: () => checkZones(context, where, spec.replica_zones),
    }),

    gigabytes: ({ raw }) => raw.sizeGb,
    snapshotOf: ({ id, fields: { project } }) => ({ kind: 'google.snapshot', spec: { project, source_disk: id } }),
    touched: ({ raw }) => `${raw.lastAttachTimestamp ?? 'never'}/${raw.lastDetachTimestamp ?? 'never'}`,
    role: 'part',
    holders: (context, { id, raw }, known) => holdersOf(context, id, raw.users, known),
  });
}

export const disk = diskKind(
  'google.disk',
  'A persistent disk: blank, or from an image, a family, a snapshot or another disk.',
  'zone',
  zonal,
);

export const regionDisk = diskKind(
  'google.region_disk',
  'A persistent disk that is kept in two zones of a region.',
  'region',
  regional,
);
