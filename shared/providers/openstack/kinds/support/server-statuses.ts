import type { State } from '../../../../sdk/index.ts';
import type { Server } from './nova.ts';

/** What Nova changes only in some statuses. A name and security groups can change in any. */
export type Aspect = 'metadata' | 'tags' | 'volumes' | 'ports' | 'flavor' | 'image' | 'password' | 'power state';

interface Meaning {
  state: State;
  /** What can change while it rests in this status. */
  allows?: Aspect[];
  /** The action that makes it active. */
  wake?: string;
  /** What a user runs for the same, after `openstack server`. */
  command?: string;
}

const EDITS: Aspect[] = ['metadata', 'tags', 'power state'];
const PASSING: Meaning = { state: 'pending' };

/** Nova's `_STATE_MAP`, and the states that its `compute/api.py` asks for. It takes a delete in all of them. */
const MEANINGS: Record<string, Meaning> = {
  ACTIVE: { state: 'ready', allows: [...EDITS, 'volumes', 'ports', 'flavor', 'image', 'password'] },
  SHUTOFF: {
    state: 'ready',
    allows: [...EDITS, 'volumes', 'ports', 'flavor', 'image'],
    wake: 'os-start',
    command: 'start',
  },
  PAUSED: { state: 'ready', allows: [...EDITS, 'volumes', 'ports'], wake: 'unpause', command: 'unpause' },
  SUSPENDED: { state: 'ready', allows: EDITS, wake: 'resume', command: 'resume' },
  RESCUE: { state: 'ready', allows: ['power state'], wake: 'unrescue', command: 'unrescue' },
  SHELVED: { state: 'ready', allows: ['power state', 'volumes'], wake: 'unshelve', command: 'unshelve' },
  SHELVED_OFFLOADED: { state: 'ready', allows: ['power state', 'volumes'], wake: 'unshelve', command: 'unshelve' },
  VERIFY_RESIZE: { state: 'ready', allows: ['volumes'], command: 'resize confirm' },
  ERROR: { state: 'failed', allows: ['image'], command: 'reboot --hard' },
  SOFT_DELETED: { state: 'gone', allows: ['volumes'], command: 'restore' },
  DELETED: { state: 'deleting' },
  BUILD: PASSING,
  REBOOT: PASSING,
  HARD_REBOOT: PASSING,
  PASSWORD: PASSING,
  REBUILD: PASSING,
  MIGRATING: PASSING,
  RESIZE: PASSING,
  REVERT_RESIZE: PASSING,
  UNKNOWN: PASSING,
};

export const SERVER_STATUSES = Object.keys(MEANINGS);

export const meaningOf = ({ status }: Server): Meaning => MEANINGS[status] ?? PASSING;

/** The status changes only when a task ends, so a server that is being deleted or stopped still says `ACTIVE`. */
export function stateOf(server: Server): State {
  const task = server['OS-EXT-STS:task_state'];
  if (server.status === 'DELETED' || /^(soft-)?deleting$/.test(task)) return 'deleting';
  return task ? 'pending' : meaningOf(server).state;
}

export function isBusy(server: Server): boolean {
  return ['pending', 'deleting'].includes(stateOf(server));
}

/** It has left its host. Nova lists its volumes, and Cinder only reserves them for it. */
export function isOffloaded({ status }: Server): boolean {
  return status === 'SHELVED_OFFLOADED';
}

/** Nova lets an administrator pass a lock. Pawl does not, since somebody set it to keep the server as it is. */
export function whyLocked({ id, locked }: Server): string | undefined {
  return locked ? `Server ${id} is locked. Unlock it first: openstack server unlock ${id}` : undefined;
}

/** Why this change cannot be made until somebody acts. Nova answers it with a 409, as if it were only busy. */
export function whyNot(server: Server, aspect: Aspect): string | undefined {
  const { id, status, locked } = server;
  const { allows, command = 'start' } = meaningOf(server);
  if (locked && aspect !== 'tags') return whyLocked(server);
  if (isBusy(server) || allows?.includes(aspect)) return undefined;
  return `Nova cannot change the ${aspect} of a server that is ${status}. Make it active first: openstack server ${command} ${id}`;
}
