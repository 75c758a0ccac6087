import * as z from 'zod';
import { equal, type JsonObject, MINUTE } from '../../../../base/index.ts';
import { blocks, integer, text } from '../../../../sdk/fields.ts';
import {
  type Blocker,
  type Change,
  type Context,
  type FieldRule,
  type Observed,
  option,
} from '../../../../sdk/index.ts';
import { unlessForbidden } from '../../client.ts';
import { isRegional, legalName, nameOf, pathOf, whereIs } from '../../names.ts';
import type { Where } from '../../place.ts';
import { computeKind } from '../support/compute-kind.ts';
import { sameImage, sourceBody } from '../support/images.ts';
import { idOf, listEverywhere } from '../support/listing.ts';
import { checkImage } from '../support/preflight.ts';
import { asList, asObject, covers, filled, sameName, sameResource, snake, withCleared } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { MACHINE_OUTPUTS, MACHINE_RULES, machineBody, machineFields, STARTUP_SCRIPT } from './machine.ts';
import { ESSENTIALS, machineAnswer, machineSchema, oneStartupScript } from './machine-schema.ts';
import { requireComplete, whyNotReplaced } from './not-imported.ts';

const disk = z
  .strictObject({
    boot: field.optionalFlag('By default, the first disk is the boot disk.'),
    auto_delete: field.optionalFlag(
      'Whether it goes with its instance. By default a new disk does, and a `source` does not.',
    ),
    source_image: field.optionalText(`The image: ${field.IMAGE_FORMS}.`),
    source_snapshot: field.optionalText('The snapshot to start from.'),
    source: field.optionalText('A disk that exists.'),
    disk_size_gb: integer(1, 65_536).optional().describe('The size in GB.'),
    disk_type: field.optionalText('Such as `pd-balanced`, or `local-ssd`.'),
    disk_name: field.optionalText('By default, a name made from that of the instance.'),
    device_name: field.optionalText('The name of the device.'),
    mode: field.diskMode,
    interface: field.diskInterface,
    type: field.choice('PERSISTENT', 'SCRATCH').optional().describe('By default `PERSISTENT`.'),
    labels: field.labelMap('Labels for the disk.'),
  })
  .superRefine(field.oneOf(['source_image', 'source_snapshot', 'source']));

const schema = machineSchema
  .extend({
    ...ESSENTIALS,
    name: field.name.describe('The name. A successor that must stand beside it gets `-g` and a number after it.'),
    name_prefix: text(
      z
        .string()
        .regex(
          /^[a-z][-a-z0-9]{0,50}$/,
          'Takes up to 51 lower-case letters, digits and hyphens, and starts with a letter',
        ),
    )
      .optional()
      .describe('The start of a name that Pawl makes unique.'),
    region: field.optionalText('The region of a subnetwork that is given only by name. The template itself is global.'),
    instance_description: field.description.describe('The description of each instance.'),
    labels: field.labelMap('The labels of each instance.'),
    metadata: machineSchema.shape.metadata.describe('The metadata of each instance.'),
    disk: blocks(disk)
      .refine((list) => list.length > 0, 'Needs at least a boot disk')
      .describe('The disks of each instance.'),
  })
  .superRefine(field.oneOf(['name', 'name_prefix']))
  .superRefine(oneStartupScript);
type Spec = z.infer<typeof schema>;

const word = z.string().optional();
const params = z.looseObject({ sourceImage: word, sourceSnapshot: word, diskType: word, diskSizeGb: word });

export const templateAnswer = field.resourceAnswer.extend({
  properties: machineAnswer.extend({
    description: field.answerText,
    labels: field.answerMap,
    disks: z.array(z.looseObject({ source: word, initializeParams: params.optional() })).default([]),
  }),
});
type Template = z.infer<typeof templateAnswer>;

async function diskBody(
  context: Context,
  given: z.infer<typeof disk>,
  isBoot: boolean,
  where: Where,
): Promise<JsonObject> {
  const initializeParams = {
    ...(await sourceBody(context, where, given.source_image, given.source_snapshot)),
    diskSizeGb: given.disk_size_gb?.toString(),
    diskType: given.disk_type && nameOf(given.disk_type),
    diskName: given.disk_name,
    labels: given.labels,
  };
  // A template names a zonal disk without its zone.
  const source = given.source && (isRegional(given.source) ? pathOf(given.source) : nameOf(given.source));
  return {
    boot: given.boot ?? isBoot,
    autoDelete: given.auto_delete ?? !source,
    deviceName: given.device_name,
    mode: given.mode,
    interface: given.interface,
    type: given.type,
    ...(source ? { source } : { initializeParams }),
  };
}

function diskField({ initializeParams: made, ...attached }: Template['properties']['disks'][number]): JsonObject {
  return {
    boot: false,
    auto_delete: false,
    labels: {},
    ...snake(attached, ['boot', 'auto_delete', 'device_name', 'mode', 'interface', 'type', 'source']),
    ...snake(made, ['disk_name', 'disk_type', 'labels']),
    source_image: pathOf(made?.sourceImage),
    source_snapshot: pathOf(made?.sourceSnapshot),
    disk_size_gb: made?.diskSizeGb ? Number(made.diskSizeGb) : undefined,
  };
}

async function sameDisks(change: Change, _observed: Observed, context: Context): Promise<boolean> {
  const wanted = withCleared(change, { labels: {}, source_image: '', source_snapshot: '' });
  const by = {
    source_image: () => true,
    source_snapshot: sameResource,
    source: sameName,
    disk_type: sameName,
    labels: equal,
  };
  if (!covers(change.from, wanted, by)) return false;
  const images = wanted.map(({ source_image: to }, at) => {
    const [from, previous] = [change.from, change.previous].map((disks) => asObject(asList(disks)[at]).source_image);
    return to === '' ? from === '' : sameImage({ field: 'source_image', from, to, previous }, context);
  });
  return (await Promise.all(images)).every(Boolean);
}

const GENERATION = /-g\d+$/;

/** The name of the first choice, and then the one for when the template that it replaces has that name. */
function namesFor({ defaultName, mark, generation = 0 }: Context, { name, name_prefix }: Partial<Spec>): string[] {
  if (name_prefix) return [`${name_prefix}${mark.token}`];
  if (!name) return [legalName(defaultName)];
  const suffix = `-g${generation}`;
  return generation > 0 ? [name, name.slice(0, 63 - suffix.length) + suffix] : [name];
}

const nameRule: FieldRule = {
  same({ from, to }) {
    const suffix = GENERATION.exec(String(from))?.[0];
    return suffix !== undefined && from === String(to).slice(0, 63 - suffix.length) + suffix;
  },
};

const userAnswer = z.object({
  selfLink: z.string(),
  instanceTemplate: word,
  versions: z.array(z.object({ instanceTemplate: word })).default([]),
});

async function groupsUsing(context: Context, { id }: Observed): Promise<Blocker[]> {
  const groups = await unlessForbidden(listEverywhere(context, 'instanceGroupManagers', whereIs(id), userAnswer));
  return (groups ?? [])
    .filter((group) => [group, ...group.versions].some(({ instanceTemplate }) => pathOf(instanceTemplate) === id))
    .map(idOf)
    .map((group) => ({
      name: `instance group ${group}`,
      // No kind describes a zonal group.
      resources: whereIs(group).zone ? [] : [{ kind: 'google.region_instance_group_manager', id: group }],
    }));
}

export const instanceTemplate = computeKind<Spec, Template>({
  name: 'google.instance_template',
  namedBy: ['source_instance_template', 'instance_template', 'version.instance_template'],
  description: 'A global template for instances and groups. It cannot change, so every change makes a new one.',
  collection: 'instanceTemplates',
  scope: 'global',
  schema,
  answer: templateAnswer,
  markInDescription: true,
  states: { READY: 'ready' },
  createFirst: true,
  outlastsDependencies: true,
  timeouts: { delete: 5 * MINUTE },
  outputs: {
    ...MACHINE_OUTPUTS,
    numeric_id: "Google's number for it.",
    labels: 'The labels of each instance.',
    instance_description: 'The description of each instance.',
    network_interface: 'The interfaces of each instance.',
    disk: 'The disks of each instance.',
  },
  fields: {
    ...MACHINE_RULES,
    name: nameRule,
    name_prefix: { same: ({ to }, { raw }) => raw.name.startsWith(String(to)) },
    region: option,
    description: { cleared: '' },
    instance_description: { cleared: '' },
    min_cpu_platform: { ...MACHINE_RULES.min_cpu_platform, cleared: '' },
    labels: { cleared: {} },
    metadata: {
      cleared: {},
      // The script may come from `metadata_startup_script`.
      same({ from, to, previous }) {
        const { [STARTUP_SCRIPT]: _script, ...others } = asObject(from);
        return !(STARTUP_SCRIPT in asObject(previous)) && equal(others, to);
      },
    },
    disk: { same: sameDisks },
  },

  view: ({ id, properties }) => ({
    status: 'READY',
    outputs: { numeric_id: id },
    fields: {
      ...machineFields(properties),
      instance_description: properties.description,
      labels: properties.labels,
      disk: properties.disks.map(diskField),
    },
  }),

  async insert(context, spec, where) {
    requireComplete(spec);
    const namesBoot = spec.disk.some(({ boot }) => boot);
    const disks = await Promise.all(
      spec.disk.map((each, at) => diskBody(context, each, at === 0 && !namesBoot, where)),
    );
    return { properties: { ...machineBody(spec, where, false), description: spec.instance_description, disks } };
  },

  checks: (context, { spec, observed }, where) => ({
    metadata_startup_script: async () => observed ?? requireComplete(spec),
    disk: () =>
      Promise.all(
        (spec.disk ?? []).map((each) =>
          checkImage(context, where, { image: each.source_image, size: each.disk_size_gb }),
        ),
      ),
  }),

  namesFor,
  whyNotReplaced,
  blockers: groupsUsing,
  specOf: ({ fields }) => filled({ ...fields, metadata_startup_script: undefined }),
});
