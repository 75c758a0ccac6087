import * as z from 'zod';
import { blocks, integer } from '../../../../sdk/fields.ts';
import type { Disk } from '../disk.ts';
import { attachedAnswer } from '../support/attachments.ts';
import * as field from '../support/schemas.ts';
import { ESSENTIALS, machineAnswer, machineSchema, oneStartupScript } from './machine-schema.ts';

const initializeParams = {
  image: field.optionalText(`The image: ${field.IMAGE_FORMS}.`),
  snapshot: field.optionalText('A snapshot, in place of an image.'),
  size: integer(1, 65_536).optional().describe('The size in GB. It grows in place.'),
  type: field.optionalText('The disk type, such as `pd-balanced`.'),
  labels: field.labelMap('Labels for the disk. They change in place.'),
};

const bootDisk = z
  .strictObject({
    initialize_params: field.block(initializeParams, 'Makes a new disk with the name of the instance.'),
    source: field.optionalText('A disk that exists.'),
    auto_delete: field.optionalFlag(
      'Whether the disk goes with the instance. By default a new disk does, and a `source` does not.',
    ),
    device_name: field.optionalText('The name of the device.'),
    interface: field.diskInterface,
  })
  .superRefine(field.oneOf(['initialize_params', 'source']));
export type BootDisk = z.infer<typeof bootDisk>;

const attachedDisk = z.strictObject({
  source: field.requiredText('A disk that exists. It outlives the instance.'),
  device_name: field.optionalText('The name of the device. By default `persistent-disk-` and a number.'),
  mode: field.diskMode,
});

const scratchDisk = z.strictObject({ interface: field.choice('SCSI', 'NVME').describe('How the guest sees it.') });

const common = machineSchema.extend({
  zone: field.zone,
  boot_disk: blocks(bootDisk, 1).optional().describe("The boot disk. What it leaves out is the template's."),
  attached_disk: blocks(attachedDisk, 127)
    .optional()
    .describe('Further disks. They change in place, and those that others attach are left alone.'),
  scratch_disk: blocks(scratchDisk).optional().describe('Local SSDs of 375 GB.'),
  discard_local_ssd: field.optionalFlag(
    'Lets a stop or a restart by Pawl erase the local SSDs. By default Google is asked to keep their data.',
  ),
  hostname: field.optionalText('A full host name, in place of the internal one.'),
  desired_status: field.choice('RUNNING', 'TERMINATED').optional().describe('Starts or stops it.'),
  deletion_protection: field.optionalFlag("Google's own guard against a delete. Pawl never lifts it unasked."),
  allow_stopping_for_update: field.optionalFlag(
    'Allows the restart that a new machine type, CPU platform, service account or shield needs.',
  ),
});

export type InstanceSpec = z.infer<typeof common> & { source_instance_template?: string };

export const instanceSchema = common
  .extend({
    ...ESSENTIALS,
    boot_disk: blocks(bootDisk, 1)
      .refine(([disk]) => disk?.source ?? disk?.initialize_params, 'Give initialize_params or source')
      .describe('The boot disk.'),
  })
  .superRefine(oneStartupScript);

export const fromTemplateSchema = common
  .extend({ source_instance_template: field.requiredText('The global or regional template.') })
  .superRefine(oneStartupScript);

export const instanceAnswer = machineAnswer.extend({
  ...field.resourceAnswer.shape,
  status: z.string(),
  statusMessage: z.string().optional(),
  hostname: z.string().optional(),
  cpuPlatform: z.string().optional(),
  deletionProtection: z.boolean().optional(),
  disks: z.array(attachedAnswer).default([]),
});

/** `bootDisk` is Pawl's addition, from a read of its own. */
export type Instance = z.infer<typeof instanceAnswer> & { bootDisk?: Disk };
