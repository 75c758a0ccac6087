import { ProviderError } from '../../../../base/index.ts';
import { type Change, mergedMap, type Observed, type Sent } from '../../../../sdk/index.ts';
import { whereIs } from '../../names.ts';
import { act, start } from '../../operations.ts';
import type { Edit, Update } from '../support/compute-kind.ts';
import { asObject, camel } from '../support/rules.ts';
import { changeAttachedDisks } from './attached-disks.ts';
import { changeBootDisk } from './boot-disk.ts';
import { changeInterface } from './interfaces.ts';
import { machineBody, metadataItems, metadataOf, wantedBlocks } from './machine.ts';
import type { Instance, InstanceSpec } from './schema.ts';

type Editing = Edit<InstanceSpec, Instance>;

const NEED_A_RESTART = ['machine_type', 'min_cpu_platform', 'service_account', 'shielded_instance_config'];

const isStopped = (status: string): boolean => status === 'TERMINATED' || status === 'STOPPED';

export function checkRestart(changed: string[], status: string, spec: Partial<InstanceSpec>): void {
  const fields = changed.filter((field) => NEED_A_RESTART.includes(field));
  if (fields.length === 0 || isStopped(status)) return;
  if (spec.allow_stopping_for_update || spec.desired_status === 'TERMINATED') return;
  const advice = 'Set allow_stopping_for_update: true, or desired_status: TERMINATED';
  throw new ProviderError('unsupported', `Changing ${fields.join(', ')} restarts the instance. ${advice}`);
}

export function disruption({ status }: Observed<Instance>, changes: Change[]): 'restart' | undefined {
  const stops = ({ field, to }: Change): boolean =>
    NEED_A_RESTART.includes(field) || (field === 'desired_status' && to === 'TERMINATED');
  return !isStopped(status) && changes.some(stops) ? 'restart' : undefined;
}

/** Google stops an instance with local SSDs only when it is told what becomes of their data. */
function localSsdQuery({ raw, spec }: Editing): { discardLocalSsd?: boolean } {
  return raw.disks.some(({ type }) => type === 'SCRATCH') ? { discardLocalSsd: spec.discard_local_ssd ?? false } : {};
}

/** Google stops, changes and starts the instance in one operation, so no crash of Pawl can leave it stopped. */
function rewrite(edit: Editing): Promise<Sent> {
  const { context, id, raw, spec, changes } = edit;
  const restarting = changes.map(({ field }) => field).filter((field) => NEED_A_RESTART.includes(field));
  checkRestart(restarting, raw.status, spec);
  const wanted = Object.fromEntries(
    changes.map((change) => [change.field, Array.isArray(change.to) ? wantedBlocks(change) : change.to]),
  );
  const { shieldedInstanceConfig, ...others } = machineBody(wanted, whereIs(id), true);
  const { bootDisk: _own, ...whole } = raw;
  const body = {
    ...whole,
    disks: raw.disks.map((disk) => Object.fromEntries(Object.entries(disk).filter(([, value]) => value !== ''))),
    ...JSON.parse(JSON.stringify({ ...others, description: wanted.description })),
    ...(shieldedInstanceConfig && {
      shieldedInstanceConfig: { ...raw.shieldedInstanceConfig, ...asObject(shieldedInstanceConfig) },
    }),
  };
  const query =
    restarting.length > 0
      ? { mostDisruptiveAllowedAction: 'RESTART', ...localSsdQuery(edit) }
      : { mostDisruptiveAllowedAction: 'REFRESH' };
  return start(context, { method: 'PUT', path: id, query, body });
}

/** A stop comes first and a start last, so that nothing restarts twice. */
export const UPDATES: Update<InstanceSpec, Instance>[] = [
  {
    fields: ['desired_status'],
    when: (spec) => spec.desired_status === 'TERMINATED',
    send: (edit) => act(edit.context, edit.id, 'stop', undefined, localSsdQuery(edit)),
  },
  {
    fields: ['metadata'],
    send({ context, id, raw, changes }) {
      const items = metadataItems(mergedMap(metadataOf(raw), changes[0]));
      return act(context, id, 'setMetadata', { items, fingerprint: raw.metadata?.fingerprint });
    },
  },
  {
    fields: ['tags'],
    send: ({ context, id, raw, changes }) =>
      act(context, id, 'setTags', { items: changes[0].to, fingerprint: raw.tags?.fingerprint }),
  },
  {
    fields: ['deletion_protection'],
    send: ({ context, id, changes }) =>
      act(context, id, 'setDeletionProtection', undefined, { deletionProtection: changes[0].to === true }),
  },
  {
    fields: ['scheduling'],
    send: ({ context, id, raw, changes }) =>
      act(context, id, 'setScheduling', { ...raw.scheduling, ...camel(wantedBlocks(changes[0])[0] ?? {}) }),
  },
  { fields: ['boot_disk'], send: changeBootDisk },
  { fields: ['attached_disk'], send: changeAttachedDisks },
  { fields: ['network_interface'], send: changeInterface },
  { fields: [...NEED_A_RESTART, 'description', 'can_ip_forward'], send: rewrite },
  {
    fields: ['desired_status'],
    send: ({ context, id, raw }) => act(context, id, raw.status === 'SUSPENDED' ? 'resume' : 'start'),
  },
];
