import * as z from 'zod';
import { equal } from '../../../base/index.ts';
import { integer, text } from '../../../sdk/fields.ts';
import { asLastSent } from '../../../sdk/index.ts';
import { compute } from '../client.ts';
import { type Collection, checked, collectionPath, diskIdFrom, pathOf } from '../names.ts';
import { start } from '../operations.ts';
import { computeKind } from './support/compute-kind.ts';
import { sameImage, sourceBody } from './support/images.ts';
import { checkDisk, checkImage, checkSnapshot } from './support/preflight.ts';
import { addedToRule, nameSetRule, referenceRule, sameResource, snake } from './support/rules.ts';
import * as field from './support/schemas.ts';

const IMAGES: Collection = { collection: 'images', scope: 'global' };
const SOURCES = ['source_disk', 'source_image', 'source_snapshot', 'raw_disk'];

const rawDisk = {
  source: field.requiredText('The URL of a `.tar.gz` in Cloud Storage. Google fetches it, not Pawl.'),
  sha1: field.optionalText('Its SHA-1 checksum, in base64.'),
  container_type: field.choice('TAR').optional().describe('Always `TAR`.'),
};

const schema = z
  .strictObject({
    project: field.project,
    name: field.name,
    description: field.description,
    labels: field.labels,
    family: text(field.legalText()).optional().describe('The family, which stands for its newest image.'),
    source_disk: field.optionalText('The disk to copy. No running instance may use it.'),
    source_image: field.optionalText(`The image to copy: ${field.IMAGE_FORMS}.`),
    source_snapshot: field.optionalText('The snapshot to copy.'),
    raw_disk: field.block(rawDisk, 'A disk file to copy.'),
    disk_size_gb: integer(1).optional().describe('The size in GB of a disk that is made from it.'),
    storage_locations: field.storageLocations,
    licenses: field.licenses,
    guest_os_features: field.guestOsFeatures,
  })
  .superRefine(field.oneOf(SOURCES));

const answer = field.resourceAnswer.extend({
  status: z.string(),
  family: field.answerText,
  sourceDisk: field.answerText,
  sourceImage: field.answerText,
  sourceSnapshot: field.answerText,
  diskSizeGb: field.answerNumber,
  storageLocations: field.answerTexts,
  licenses: field.answerTexts,
  guestOsFeatures: field.answerFeatures,
});

export const image = computeKind<z.infer<typeof schema>, z.infer<typeof answer>>({
  ...IMAGES,
  name: 'google.image',
  namedBy: ['image', 'source_image', 'boot_disk.initialize_params.image', 'disk.source_image'],
  async alias(context, { id, raw: { family, name } }) {
    if (!family) return undefined;
    const newest = await compute(context).getOrMissing(checked(id.replace(/[^/]+$/, `family/${family}`)), answer);
    return newest?.name === name ? 'family' : undefined;
  },
  description: 'A boot image, made from a disk, a snapshot, another image or a file in Cloud Storage.',
  schema,
  answer,
  states: { PENDING: 'pending', READY: 'ready', FAILED: 'failed', DELETING: 'deleting' },
  holdsData: true,
  gigabytes: ({ raw }) => raw.diskSizeGb ?? 0,
  outputs: {
    status: "Google's word for its state.",
    image_id: "Google's number for it.",
    family: 'The family, or empty.',
    source_disk: 'The id of the disk that it was made from, or empty.',
    storage_locations: 'Where it is kept.',
    guest_os_features: 'The features of its guest system.',
    disk_size_gb: 'The size in GB of a disk that is made from it.',
    licenses: 'Its licences, with those that the API added.',
  },
  fields: {
    description: { inPlace: true, cleared: '' },
    family: { inPlace: true, cleared: '' },
    source_disk: referenceRule,
    source_snapshot: referenceRule,
    source_image: { same: (change, _observed, context) => sameImage(change, context) },
    disk_size_gb: { same: asLastSent },
    storage_locations: nameSetRule,
    licenses: addedToRule(sameResource),
    guest_os_features: addedToRule(equal),
  },
  filters: { family: field.optionalText('A family, for its newest image.') },
  pathFor: ({ family }, where) => (family ? checked(`${collectionPath(IMAGES, where)}/family/${family}`) : undefined),

  view: (raw) => ({
    status: raw.status,
    fields: {
      ...snake(raw, ['family', 'disk_size_gb', 'storage_locations', 'guest_os_features']),
      source_disk: pathOf(raw.sourceDisk),
      source_image: pathOf(raw.sourceImage),
      source_snapshot: pathOf(raw.sourceSnapshot),
      licenses: raw.licenses.map(pathOf),
    },
    outputs: { image_id: raw.id },
  }),

  async insert(context, spec, where) {
    const [file] = spec.raw_disk ?? [];
    return {
      family: spec.family,
      sourceDisk: spec.source_disk && diskIdFrom(spec.source_disk, where),
      ...(await sourceBody(context, where, spec.source_image, spec.source_snapshot)),
      rawDisk: file && { source: file.source, sha1Checksum: file.sha1, containerType: 'TAR' },
      diskSizeGb: spec.disk_size_gb?.toString(),
      storageLocations: spec.storage_locations,
      licenses: spec.licenses,
      guestOsFeatures: spec.guest_os_features,
    };
  },

  updates: [
    {
      fields: ['description', 'family'],
      send({ context, id, changes }) {
        const body = Object.fromEntries(changes.map((change) => [change.field, change.to || null]));
        return start(context, { method: 'PATCH', path: id, body });
      },
    },
  ],

  checks: (context, { spec, observed, replaces }, where) => ({
    source_image: () =>
      checkImage(context, where, { image: spec.source_image, had: !replaces && observed?.fields.source_image }),
    source_disk: () => replaces && checkDisk(context, where, spec.source_disk),
    source_snapshot: () => replaces && checkSnapshot(context, where, spec.source_snapshot),
  }),

  // Google does not say which file an image came from, so an import prints no source for one.
  whyNotReplaced: (spec) =>
    SOURCES.some((source) => source in spec) ? undefined : `Give one of ${SOURCES.join(', ')} to make it from`,
});
