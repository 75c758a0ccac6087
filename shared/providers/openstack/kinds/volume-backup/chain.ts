import type { ProviderError } from '../../../../base/index.ts';
import type { Blocker, Context } from '../../../../sdk/index.ts';
import type { CloudError } from '../../client.ts';
import { together } from '../support/sharing.ts';
import { type Backup, listBackups } from './cinder.ts';

// An incremental backup builds on the volume's newest backup that was available. Cinder never shows which that was.

export const KIND = 'openstack.volume_backup';

async function backupsOf(context: Context, volume_id: string): Promise<Backup[]> {
  const all = await together(context, `backups of ${volume_id}`, () => listBackups(context, { volume_id }));
  return all.map(({ raw }) => raw).filter((raw) => raw.volume_id === volume_id);
}

const takenAt = ({ data_timestamp, created_at }: Backup): string => data_timestamp || created_at;

/** The incremental backups that follow it, up to the next full one. */
export async function builtOn(context: Context, own: Backup): Promise<Blocker[]> {
  if (own.status === 'error' && !own.has_dependent_backups) return [];
  const others = (await backupsOf(context, own.volume_id)).filter(({ id }) => id !== own.id);
  const fulls = others.filter((it) => !it.is_incremental && it.status !== 'error' && takenAt(it) > takenAt(own));
  const follows = (it: Backup): boolean =>
    takenAt(it) >= takenAt(own) && fulls.every((full) => takenAt(it) < takenAt(full));
  // Cinder counts one as a dependent only once it has succeeded, and refuses the delete for any.
  return others
    .filter((it) => it.is_incremental && follows(it) && (own.has_dependent_backups || it.status !== 'available'))
    .map(({ id }) => ({ name: `incremental backup ${id}`, resources: [{ kind: KIND, id }] }));
}

/** The backup to build on may be on its way, or busy with a restore: nothing in the spec refers to it. */
export async function awaitingParent(context: Context, error: CloudError, volume: string): Promise<ProviderError> {
  // The stack is asked first, so that a create which is sent meanwhile shows in the list.
  const isAwaited = (await context.awaited(KIND)).some(({ spec }) => spec?.volume_id === volume && !spec.incremental);
  const mayCome = ({ status }: Backup): boolean => ['creating', 'restoring', 'available'].includes(status);
  if (isAwaited || (await backupsOf(context, volume)).some(mayCome)) return error.as('busy', 'retry');
  const advice = 'The volume has no backup to build on. Take a full one first, without "incremental"';
  return error.as('bad_request', 'final', `${advice}. ${error.message}`);
}
