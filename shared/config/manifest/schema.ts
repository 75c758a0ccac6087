import * as z from 'zod';
import { lazily } from '../../base/index.ts';
import { snapshotsSchema } from '../snapshots.ts';
import { cloudId, cloudName, instanceName, positiveDuration, stackName } from './scalars.ts';

const anyMap = z.record(z.string(), z.unknown());

export const batchSchema = z.union([z.int().min(1), z.literal('all')], 'Must be a whole number from 1 up, or "all"');

export const rolloutSchema = z
  .strictObject({ batch: batchSchema.describe('How many may be down at once: a number, or `all`. 1 by default.') })
  .optional()
  .describe('How its instances are replaced or restarted.');

/** What one resource may have, in a manifest or in an event of its own. */
export const resourceSchema = z.strictObject({
  kind: z.string().describe('What it is, such as `openstack.volume`.'),
  spec: anyMap.optional().describe("The kind's arguments."),
  lookup: anyMap.optional().describe('In place of `spec`: filters that find an existing resource.'),
  all: z.boolean().optional().describe('The lookup may match any number of resources, and gives `ids`.'),
  cloud: cloudName.optional().describe("A name in the operator's configuration."),
  region: cloudName.optional().describe('The same as `region` in the spec or the lookup.'),
  depends_on: z.array(z.string()).optional().describe('Resources to wait for, besides those that it refers to.'),
  protect: z.boolean().optional().describe('Refuse to delete or replace it.'),
  timeouts: z
    .strictObject({
      create: positiveDuration.optional().describe('Creating it, such as `10m`.'),
      update: positiveDuration.optional().describe('Changing it, such as `10m`.'),
      delete: positiveDuration.optional().describe('Deleting it, such as `10m`.'),
    })
    .optional()
    .describe('How long each may take before the resource is `stuck`.'),
  snapshots: snapshotsSchema.optional().describe('A schedule of snapshots, for a volume or a disk.'),
  import: cloudId.optional().describe('The id of an existing resource to adopt.'),
  moved_from: instanceName.optional().describe('Its earlier name.'),
  ignore_changes: z.array(z.string()).optional().describe('Arguments that are set at creation and never compared.'),
});

/** What only a manifest's resources may have. */
export const repetition = {
  count: z.int().min(0).optional().describe('Makes `name[0]`, `name[1]` and so on. `${index}` is the number.'),
  for_each: z
    .union([anyMap, z.array(z.unknown())])
    .optional()
    .describe('Makes `name[key]` for each entry, with `${each.key}` and `${each.value}`.'),
  when: z.boolean().optional().describe('If false, it is left out. It is judged for each instance.'),
};

export const declarationSchema = resourceSchema.extend({ ...repetition, rollout: rolloutSchema });

/** What a module's call has besides `repetition` and `depends_on`. */
export const moduleSchema = lazily(() =>
  z.strictObject({
    source: z.string().min(1).describe('A folder such as `./network`, or a source as Terraform writes one.'),
    version: z.string().optional().describe('For a module from a registry, such as `~> 1.2`.'),
    inputs: anyMap.optional().describe("Values for the module's variables."),
  }),
);

export const ONLY_VERSION_1 = 'This Pawl reads only manifests of version 1';

export const manifestSchema = z.strictObject({
  version: z.literal(1, ONLY_VERSION_1).optional().describe('The version of the format.'),
  stack: stackName.describe("The stack's name."),
  cloud: cloudName.optional().describe('The cloud of each resource that names none.'),
  ttl: positiveDuration.optional().describe('The stack is destroyed after this long.'),
  drift: z
    .enum(['report', 'mend'])
    .optional()
    .describe('What a sweep does when the cloud differs from the manifest. By default it does not look.'),
  vars: anyMap.optional().describe('Defaults for `${var.NAME}`. One with no value must be given.'),
  locals: anyMap.optional().describe('Named values, read as `${local.NAME}`. They may hold expressions.'),
  resources: anyMap.describe('Each resource by name.'),
  modules: anyMap.optional().describe('Terraform modules by name, read as `${module.NAME.OUTPUT}`. Not in an event.'),
  outputs: anyMap.optional().describe("Values to show in the stack's status."),
});

/** A place for YAML anchors, or a hint for an editor. */
export const IGNORED_KEYS = /^(x-|\$schema$)/;

export const repetitionSchema = z.object({ count: repetition.count, when: repetition.when });
