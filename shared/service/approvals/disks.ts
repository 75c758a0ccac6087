// The disks that a server's spec has the cloud delete along with it.

import { isExpression, isOutput, type Json, type JsonObject } from '../../base/index.ts';
import type { DesiredState, PlannedChange } from '../../engine/index.ts';
import { blocksOf } from '../scope/rules.ts';

interface DiskBlocks {
  field: string;
  /** The argument that has the disk go with the server. */
  flag: string;
  /** The existing disk that a block names. */
  diskIn(block: JsonObject): Json | undefined;
}

const DISK_BLOCKS: Record<string, DiskBlocks> = {
  'openstack.server': {
    field: 'block_device',
    flag: 'delete_on_termination',
    diskIn: ({ source_type: type, uuid }) => (typeof type === 'string' && !/volume/i.test(type) ? undefined : uuid),
  },
  'google.instance': { field: 'boot_disk', flag: 'auto_delete', diskIn: ({ source }) => source },
};

/** The outputs that can stand for no other disk. A volume's name is free text, and could be another's id. */
const IDS: Record<string, string[]> = { 'openstack.volume': ['id'], 'google.disk': ['id', 'self_link', 'name'] };

/** Whether the change lets the server take along a disk that is not its stack's. What cannot be read may be one. */
export function takesDiskAlong(change: PlannedChange, wanted: Map<string, DesiredState>): boolean {
  const blocks = DISK_BLOCKS[change.kind];
  if (!blocks) return false;
  const { field, flag, diskIn } = blocks;
  if (change.action === 'update' && !change.fields.some((it) => it.field.startsWith(field))) return false;
  if (change.action === 'rename' || change.action === 'import') return false;
  return blocksOf(wanted.get(change.resource)?.spec[field]).some((block) => {
    if (isExpression(block)) return true;
    const disk = diskIn(block);
    return disk && block[flag] && block[flag] !== 'false' && !isOwn(disk, wanted);
  });
}

function isOwn(disk: Json, wanted: Map<string, DesiredState>): boolean {
  const [part, ...more] = isExpression(disk) ? disk.$expr : [];
  if (!part || !isOutput(part) || more.length > 0) return false;
  const { kind = '', lookup } = wanted.get(part.resource) ?? {};
  return !lookup && IDS[kind]?.includes(part.path.join('.')) === true;
}
