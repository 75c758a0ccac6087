import type * as z from 'zod';
import { type JsonObject, objectsIn, ProviderError } from '../../../../base/index.ts';
import {
  type Context,
  type FieldRule,
  type Managed,
  mapRule,
  type Observed,
  option,
  type Reference,
  type State,
} from '../../../../sdk/index.ts';
import { compute, unlessForbidden, unlessMissing } from '../../client.ts';
import { idFrom, legalName, nameOf, pathOf, templateIdFrom, whereIs } from '../../names.ts';
import { start } from '../../operations.ts';
import type { Where } from '../../place.ts';
import { attachmentId, disksThatGoWith, INSTANCES, isAttachment, lockOn } from '../support/attachments.ts';
import { computeKind } from '../support/compute-kind.ts';
import { checkDisk, checkImage, checkNetworks, checkSnapshot, checkType } from '../support/preflight.ts';
import { asObject, covers, filled, only } from '../support/rules.ts';
import { attachedDiskBodies, attachedDiskField, attachedDiskRule } from './attached-disks.ts';
import {
  bootDiskBody,
  bootDiskField,
  bootDiskRule,
  checkDisksAreNew,
  checkNoDiskStays,
  withBootDisks,
} from './boot-disk.ts';
import { interfaceRule } from './interfaces.ts';
import {
  blocksAgree,
  MACHINE_OUTPUTS,
  MACHINE_RULES,
  machineBody,
  machineFields,
  metadataOf,
  typeIn,
} from './machine.ts';
import { requireComplete, whyNotReplaced } from './not-imported.ts';
import { fromTemplateSchema, type Instance, type InstanceSpec, instanceAnswer, instanceSchema } from './schema.ts';
import { templateAnswer } from './template.ts';
import { checkRestart, disruption, UPDATES } from './updates.ts';

/** What `import` prints for a template, as an instance does not remember it. Any template may take its place. */
const UNKNOWN_TEMPLATE = 'unknown';

/** `STOPPING` and `DEPROVISIONING` belong to a stop as much as to a delete. */
const STATES: Record<string, State> = {
  PENDING: 'pending',
  PROVISIONING: 'pending',
  STAGING: 'pending',
  REPAIRING: 'pending',
  STOPPING: 'pending',
  SUSPENDING: 'pending',
  DEPROVISIONING: 'pending',
  RUNNING: 'ready',
  STOPPED: 'ready',
  TERMINATED: 'ready',
  SUSPENDED: 'ready',
};

const inPlace = (rule: FieldRule = {}): FieldRule => ({ ...rule, inPlace: true });

const RULES: Record<string, FieldRule<Instance>> = {
  ...MACHINE_RULES,
  description: inPlace({ cleared: '' }),
  metadata_startup_script: {
    ...MACHINE_RULES.metadata_startup_script,
    whyReplaced: 'As in Terraform, so that the new script runs. Put it in `metadata` to change it in place.',
  },
  machine_type: inPlace(MACHINE_RULES.machine_type),
  min_cpu_platform: inPlace(MACHINE_RULES.min_cpu_platform),
  can_ip_forward: inPlace(MACHINE_RULES.can_ip_forward),
  tags: inPlace(MACHINE_RULES.tags),
  service_account: inPlace(MACHINE_RULES.service_account),
  shielded_instance_config: inPlace(MACHINE_RULES.shielded_instance_config),
  scheduling: {
    ...MACHINE_RULES.scheduling,
    inPlaceIf: (change) =>
      blocksAgree(change, ['automatic_restart', 'on_host_maintenance', 'instance_termination_action']),
    whyReplaced:
      "Google changes `preemptible` and `provisioning_model` only on a stopped instance, and Terraform's provider never.",
  },
  network_interface: interfaceRule,
  boot_disk: bootDiskRule,
  attached_disk: attachedDiskRule,
  scratch_disk: { cleared: [], same: ({ from, to }) => covers(from, to) },
  deletion_protection: inPlace({ cleared: false }),
  desired_status: inPlace(),
  allow_stopping_for_update: option,
  discard_local_ssd: option,
};

/** A field that is removed is the template's again, and so no difference. */
const TEMPLATE_RULES: Record<string, FieldRule<Instance>> = {
  ...Object.fromEntries(Object.entries(RULES).map(([field, rule]) => [field, { ...rule, cleared: undefined }])),
  attached_disk: attachedDiskRule,
  deletion_protection: inPlace({ cleared: false }),
  source_instance_template: {
    same: ({ from, to }, { id }) =>
      from === UNKNOWN_TEMPLATE ||
      templateIdFrom(String(from), whereIs(id)) === templateIdFrom(String(to), whereIs(id)),
  },
};

const templateOf = ({ source_instance_template: template }: InstanceSpec, where: Where): string | undefined =>
  template && templateIdFrom(template, where);

/** A list in the call hides the template's whole list, so whatever the spec touches is merged with the template here. */
async function insert(context: Context, spec: InstanceSpec, where: Where, id: string): Promise<JsonObject> {
  requireComplete(spec);
  const template = templateOf(spec, where);
  const base = template ? (await compute(context).get(template, templateAnswer)).properties : undefined;
  const inherited = (base?.disks ?? []).map((disk) => {
    const params = disk.initializeParams;
    const diskType = params?.diskType && typeIn(where, 'diskTypes', params.diskType);
    const source = disk.source && (disk.source.includes('/') ? disk.source : typeIn(where, 'disks', disk.source));
    return { ...disk, source, initializeParams: params && { ...params, diskType } } as JsonObject;
  });
  const [given] = spec.boot_disk ?? [];
  const inheritedBoot = inherited.find(({ boot }) => boot);
  const boot = given ? await bootDiskBody(context, given, where, inheritedBoot) : inheritedBoot;
  const scratch = spec.scratch_disk?.map((disk) => ({
    ...disk,
    type: 'SCRATCH',
    autoDelete: true,
    initializeParams: { diskType: typeIn(where, 'diskTypes', 'local-ssd') },
  }));
  const others = inherited.filter((disk) => !disk.boot && !(scratch && disk.type === 'SCRATCH'));
  await checkDisksAreNew(context, id, boot ? [boot, ...others] : others);
  if (given?.auto_delete === false) await checkNoDiskStays(context, id, spec);
  const machine = machineBody(spec, where, true, base && metadataOf(base));
  const merged = (key: 'scheduling' | 'shieldedInstanceConfig'): JsonObject | undefined =>
    machine[key] ? ({ ...base?.[key], ...asObject(machine[key]) } as JsonObject) : undefined;
  const added = [...(scratch ?? []), ...attachedDiskBodies(spec.attached_disk, where)];
  return {
    ...machine,
    labels: { ...base?.labels, ...spec.labels },
    scheduling: merged('scheduling'),
    shieldedInstanceConfig: merged('shieldedInstanceConfig'),
    disks: boot && (given || scratch || added.length > 0) ? [boot, ...others, ...added] : undefined,
    hostname: spec.hostname,
    deletionProtection: spec.deletion_protection,
  };
}

function view(raw: Instance): { status: string; fields: JsonObject; outputs: JsonObject } {
  const [first] = raw.networkInterfaces ?? [];
  const machine = machineFields(raw);
  const fields = {
    ...machine,
    boot_disk: bootDiskField(raw),
    attached_disk: attachedDiskField(raw),
    scratch_disk: raw.disks.filter(({ type }) => type === 'SCRATCH').map((disk) => ({ interface: disk.interface })),
    hostname: raw.hostname ?? '',
    deletion_protection: raw.deletionProtection ?? false,
    desired_status: raw.status === 'STOPPED' ? 'TERMINATED' : raw.status,
  };
  const outputs = {
    instance_id: raw.id,
    current_status: raw.status,
    cpu_platform: raw.cpuPlatform,
    network_ip: first?.networkIP,
    nat_ip: first?.accessConfigs?.[0]?.natIP,
    network_interface: objectsIn(machine.network_interface).map((each, at) => ({
      ...each,
      name: raw.networkInterfaces?.[at]?.name,
    })),
  };
  return { status: raw.status, fields, outputs };
}

/** Leaves out what Google may change by itself, and what would say the same thing twice. */
function specOf({ fields, raw }: Observed<Instance>): JsonObject {
  const { source, initialize_params, ...boot } = only(fields.boot_disk);
  const lent = (each: JsonObject): JsonObject => ({
    ...each,
    access_config: (each.access_config as JsonObject[]).map(({ network_tier }) => ({ network_tier })),
  });
  return filled({
    ...fields,
    metadata_startup_script: undefined,
    attached_disk: undefined,
    desired_status: raw.status === 'TERMINATED' ? raw.status : undefined,
    boot_disk: [{ ...boot, ...(boot.auto_delete && raw.bootDisk ? { initialize_params } : { source }) }],
    network_interface: (fields.network_interface as JsonObject[]).map(lent),
  });
}

/** How many disks its template gave it. Without the template, any of them may be the template's. */
async function disksOfTemplate(context: Context, id: string, template = UNKNOWN_TEMPLATE): Promise<number> {
  if (template === UNKNOWN_TEMPLATE) return Number.POSITIVE_INFINITY;
  const found = await unlessForbidden(
    compute(context).getOrMissing(templateIdFrom(template, whereIs(id)), templateAnswer),
  );
  return found?.properties.disks.length ?? Number.POSITIVE_INFINITY;
}

/** The disks with `auto_delete`, and the attachments that were made after the instance. A successor gets the others. */
async function takesWith(
  context: Context,
  { id, raw }: Observed<Instance>,
  spec: Partial<InstanceSpec>,
  isFromTemplate: boolean,
): Promise<Reference[]> {
  const own =
    isFromTemplate && raw.disks.length > 1 ? await disksOfTemplate(context, id, spec.source_instance_template) : 1;
  const named = attachedDiskBodies(spec.attached_disk, whereIs(id)).map(({ source }) => source);
  const attachments = raw.disks
    .slice(own)
    .filter((disk) => isAttachment(disk) && !named.includes(pathOf(disk.source)))
    .map(({ source }) => ({ kind: 'google.attached_disk', id: attachmentId({ instance: id, disk: pathOf(source) }) }));
  return [...disksThatGoWith(raw), ...attachments];
}

async function checkTemplate(context: Context, where: Where, template: string): Promise<void> {
  if (template === UNKNOWN_TEMPLATE) {
    const message = 'An imported instance does not remember its template. Name it in source_instance_template first';
    throw new ProviderError('invalid', message);
  }
  await compute(context).get(templateIdFrom(template, where), templateAnswer);
}

function instanceKind(
  own: Pick<Managed<InstanceSpec, Instance>, 'name' | 'description' | 'fields' | 'specOf'>,
  schema: z.ZodType<InstanceSpec>,
): Managed {
  return computeKind<InstanceSpec, Instance>({
    ...INSTANCES,
    ...own,
    schema,
    answer: instanceAnswer,
    holdsData: true,
    namedBy: ['instance'],
    linkedOutputs: ['attached_disk'],
    states: STATES,
    // A wait for capacity or for a repair has no end. Where Google is not ready for the delete, it says so.
    deletesWhilePending: true,
    outputs: {
      instance_id: "Google's number for it.",
      status: "Google's word for its state.",
      current_status: 'The same as `status`.',
      cpu_platform: 'The CPU that it runs on.',
      ...MACHINE_OUTPUTS,
      hostname: 'The full host name that it was given, or empty.',
      deletion_protection: "Whether Google's guard against a delete is on.",
      scratch_disk: 'Its local SSDs.',
      network_interface: 'Each interface, with `network_ip` and `access_config[0].nat_ip`.',
      network_ip: 'The internal address of the first interface.',
      nat_ip: 'The public address of the first interface, or empty.',
      boot_disk: 'The boot disk, with its id in `source`.',
      attached_disk: 'The other disks, each with `source`, `device_name` and `mode`.',
    },
    fields: { ...own.fields, metadata: mapRule },
    view,
    insert,
    insertQuery: (spec, where) => ({ sourceInstanceTemplate: templateOf(spec, where) }),
    whyNotReplaced,
    updates: UPDATES,
    disruption,
    role: 'node',
    isStopped: ({ status }) => ['TERMINATED', 'STOPPED', 'SUSPENDED'].includes(status),
    complete: withBootDisks,
    parent: ({ name }) => lockOn(name),
    explain: async (_context, { raw }) => raw.statusMessage,

    checks(context, { spec, observed, replaces, changed = [] }, where) {
      const [boot] = spec.boot_disk ?? [];
      const [params] = boot?.initialize_params ?? [];
      const had = !replaces && only(only(observed?.fields.boot_disk).initialize_params).image;
      return {
        machine_type: () => checkType(context, where, 'machine', spec.machine_type),
        allow_stopping_for_update: () => observed && !replaces && checkRestart(changed, observed.status, spec),
        network_interface: () => replaces && checkNetworks(context, where, spec.network_interface),
        source_instance_template: () =>
          spec.source_instance_template &&
          (!observed || replaces) &&
          checkTemplate(context, where, spec.source_instance_template),
        attached_disk: () =>
          replaces && Promise.all((spec.attached_disk ?? []).map(({ source }) => checkDisk(context, where, source))),
        metadata_startup_script: async () => observed ?? requireComplete(spec),
        async boot_disk() {
          await checkType(context, where, 'disk', params?.type);
          await checkImage(context, where, { ...params, had });
          if (!replaces) return;
          await checkDisk(context, where, boot?.source);
          await checkSnapshot(context, where, params?.snapshot);
          const name = spec.name ?? (observed ? nameOf(observed.id) : legalName(context.defaultName));
          await checkNoDiskStays(context, idFrom(name, INSTANCES, where), spec);
        },
      };
    },

    takesWith: (context, observed, spec) =>
      takesWith(context, observed, spec, 'source_instance_template' in own.fields),
    blockers: async (_context, { raw }) =>
      raw.deletionProtection ? [{ name: 'its deletion_protection (apply it as false first)', resources: [] }] : [],

    async delete(context, { id, raw }) {
      if (raw.deletionProtection)
        throw new ProviderError('protected', `${id} has deletion_protection. Apply it as false first`);
      return (await unlessMissing(start(context, { method: 'DELETE', path: id }))) ?? {};
    },
  });
}

export const instance = instanceKind(
  { name: 'google.instance', description: 'A virtual machine with its boot disk.', fields: RULES, specOf },
  instanceSchema,
);

export const instanceFromTemplate = instanceKind(
  {
    name: 'google.instance_from_template',
    description:
      'A virtual machine made from a template. Whatever the spec leaves out comes from the template, and is never a difference.',
    fields: TEMPLATE_RULES,
    specOf: ({ fields: { project, zone, name } }) => ({
      project,
      zone,
      name,
      source_instance_template: UNKNOWN_TEMPLATE,
    }),
  },
  fromTemplateSchema,
);
