import * as z from 'zod';
import { MINUTE, ProviderError } from '../../../base/index.ts';
import { text } from '../../../sdk/fields.ts';
import { type Context, defineKind, everyPage, type Observed, option } from '../../../sdk/index.ts';
import { compute } from '../client.ts';
import { diskIdFrom, idFrom, nameOf, pathOf, whereIs } from '../names.ts';
import { act, operation } from '../operations.ts';
import { locate, whereOf } from '../place.ts';
import {
  type Attached,
  attachmentId,
  detach,
  diskReference,
  holderAnswer,
  INSTANCES,
  isAttachment,
  lockOn,
  type Pair,
  pairOf,
  readAttached,
} from './support/attachments.ts';
import { idOf, listNamed, pageOfProject } from './support/listing.ts';
import { checkEach } from './support/preflight.ts';
import { covers, filled, namedRule, referenceRule, sameResource } from './support/rules.ts';
import * as field from './support/schemas.ts';

const schema = z.strictObject({
  project: field.project,
  zone: field.optionalText('The zone of the instance, if `instance` is only a name. By default `GOOGLE_ZONE`.'),
  instance: field.requiredText('The instance.'),
  disk: field.requiredText("The disk. A name alone means a zonal disk in the instance's zone."),
  device_name: text(field.legalText())
    .optional()
    .describe("The guest finds it at `/dev/disk/by-id/google-NAME`. By default the disk's name."),
  device_naming: field
    .choice('DISK', 'NUMBER')
    .optional()
    .describe('With `NUMBER` and no `device_name`, Google names the device `persistent-disk-` and a number.'),
  mode: field.diskMode,
  interface: field.diskInterface,
});
type Spec = z.infer<typeof schema>;

const filterSchema = z.strictObject({
  project: schema.shape.project,
  zone: schema.shape.zone,
  instance: field.optionalText('The instance.'),
  disk: field.optionalText('The disk.'),
  device_name: field.optionalText('The name of the device.'),
});

type Attachment = Pair & { attached: Attached };

/** An attachment is only what its instance lists, so it is either there and ready, or absent. */
function toObserved(raw: Attachment): Observed<Attachment> {
  const { instance, disk, attached } = raw;
  const { project, zone } = whereIs(instance);
  const id = attachmentId(raw);
  const fields = {
    project,
    zone,
    instance,
    disk,
    device_name: attached.deviceName,
    mode: attached.mode,
    interface: attached.interface,
  };
  return { id, state: 'ready', status: 'ATTACHED', fields, outputs: { ...fields, id }, raw };
}

function attachmentsOf(holder: z.infer<typeof holderAnswer>): Observed<Attachment>[] {
  return holder.disks
    .filter(isAttachment)
    .map((attached) => toObserved({ instance: idOf(holder), disk: pathOf(attached.source), attached }));
}

function pairFor(context: Context, spec: Spec): Pair {
  const instance = idFrom(spec.instance, INSTANCES, whereOf(context, spec));
  const pair = { instance, disk: diskIdFrom(spec.disk, whereIs(instance)) };
  if (pairOf(attachmentId(pair), whereIs(instance)).disk === pair.disk) return pair;
  throw new ProviderError('invalid', `${pair.disk} is not in the project and the zone or region of ${instance}`);
}

async function readPair(context: Context, pair: Pair): Promise<Observed<Attachment> | undefined> {
  const attached = await readAttached(context, pair);
  return attached && toObserved({ ...pair, attached });
}

export const attachedDisk = defineKind<Spec, Attachment>({
  name: 'google.attached_disk',
  role: 'part',
  description:
    'A zonal or regional disk attached to an instance. Adding, removing or changing one never replaces the instance.',
  schema,
  outputs: {
    id: "The instance's id, then `/disks/NAME` or `/regionDisks/NAME`.",
    project: 'The project.',
    zone: 'The zone of the instance.',
    instance: 'The id of the instance.',
    disk: 'The id of the disk.',
    device_name: 'The name of the device.',
    mode: '`READ_WRITE` or `READ_ONLY`.',
    interface: '`SCSI` or `NVME`.',
  },
  identity: 'key',
  absoluteIds: true,
  link: true,
  statuses: ['ATTACHED'],
  timeouts: { create: 5 * MINUTE },
  fields: {
    zone: namedRule,
    instance: referenceRule,
    disk: referenceRule,
    mode: { cleared: 'READ_WRITE' },
    device_naming: option,
  },
  locate,
  operation,
  parent: ({ instance }) => lockOn(instance),
  idOf: (context, spec) => attachmentId(pairFor(context, spec)),
  read: (context, id) => readPair(context, pairOf(id, whereOf(context))),
  specOf: ({ fields }) => filled(fields),

  partOf(context, spec) {
    const { instance, disk } = pairFor(context, spec);
    return [{ kind: 'google.instance', id: instance }, diskReference(disk)];
  },

  async create(context, spec) {
    const pair = pairFor(context, spec);
    const deviceName = spec.device_name ?? (spec.device_naming === 'NUMBER' ? undefined : nameOf(pair.disk));
    const { disks } = await compute(context).get(pair.instance, holderAnswer);
    // In a swap, the disk that has the device name may be on its way out.
    const rival = disks.find((other) => other.deviceName === deviceName && pathOf(other.source) !== pair.disk);
    if (rival) {
      const message = `The device name ${deviceName} is in use by ${pathOf(rival.source) || 'a scratch disk'}`;
      throw new ProviderError('in_use', message, { handling: rival.boot || !rival.source ? 'final' : 'retry' });
    }
    const body = { source: pair.disk, deviceName, mode: spec.mode, interface: spec.interface, autoDelete: false };
    return { id: attachmentId(pair), ...(await act(context, pair.instance, 'attachDisk', body)) };
  },

  async find(context, { instance, disk, ...rest }) {
    const observed =
      instance && disk ? await readPair(context, pairFor(context, { ...rest, instance, disk })) : undefined;
    return observed ? [observed] : [];
  },

  async readMany(context, ids) {
    const instances = ids.map((id) => pairOf(id, whereOf(context)).instance);
    return (await listNamed(context, instances, holderAnswer)).flatMap(attachmentsOf);
  },

  async list(context, cursor) {
    const { items, next } = await pageOfProject(context, INSTANCES, whereOf(context), holderAnswer, cursor);
    return { items: items.flatMap(attachmentsOf), next };
  },

  async delete(context, { raw }) {
    const attached = await readAttached(context, raw);
    // Google would take it off an instance that is stopped.
    if (attached?.boot) throw new ProviderError('in_use', `${raw.disk} is the boot disk of ${raw.instance}`);
    return attached ? detach(context, raw.instance, attached) : {};
  },

  preflight: (context, planned) =>
    checkEach(planned, ({ spec: { instance, disk, ...rest } }) => [
      { disk: () => instance && disk && pairFor(context, { ...rest, instance, disk }) },
    ]),

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const { instance, disk, device_name, zone } = filterSchema.parse(filters);
      const where = whereOf(context, filters);
      const holders = instance
        ? [await compute(context).getOrMissing(idFrom(instance, INSTANCES, where), holderAnswer)]
        : await everyPage((cursor) => pageOfProject(context, INSTANCES, where, holderAnswer, cursor));
      const wanted = { zone: zone && where.zone, disk, device_name };
      return holders
        .flatMap((holder) => (holder ? attachmentsOf(holder) : []))
        .filter(({ fields }) => covers(fields, wanted, { disk: sameResource }));
    },
  },
});
