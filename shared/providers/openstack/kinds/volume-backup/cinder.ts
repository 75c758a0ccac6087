import * as z from 'zod';
import type { Context, Observed, Page, State } from '../../../../sdk/index.ts';
import { path, type Query, service } from '../../client.ts';
import { markInMetadata, withoutMark } from '../support/marks.ts';
import { answerMap, answerText, timeOf } from '../support/schemas.ts';
import { stateIn } from '../support/volume-statuses.ts';

/** Cinder's `BackupStatus`. */
export const BACKUP_STATES: Record<string, State> = {
  available: 'ready',
  creating: 'pending',
  restoring: 'pending',
  error: 'failed',
  error_deleting: 'undeletable',
  deleting: 'deleting',
  deleted: 'deleting',
};

/** Metadata, which holds the mark, came with this microversion. */
export const WITH_METADATA = '3.43';

const answer = z.object({
  id: z.string(),
  status: z.string(),
  size: z.number().nullish(),
  volume_id: z.string(),
  snapshot_id: answerText,
  name: answerText,
  description: answerText,
  container: answerText,
  availability_zone: answerText,
  fail_reason: answerText,
  created_at: answerText,
  data_timestamp: answerText,
  is_incremental: z.boolean(),
  has_dependent_backups: z.boolean(),
  metadata: answerMap,
});
const oneBackup = z.object({ backup: answer });

export type Backup = z.infer<typeof answer>;

function toObserved({ place }: Context, raw: Backup): Observed<Backup> {
  const { id, status, size, volume_id, snapshot_id, name, description, container, availability_zone } = raw;
  const fields = {
    region: place.region,
    volume_id,
    snapshot_id,
    name,
    description,
    metadata: withoutMark(raw.metadata),
    incremental: raw.is_incremental,
    container,
    availability_zone,
  };
  const { created_at, data_timestamp } = raw;
  return {
    id,
    status,
    state: stateIn(BACKUP_STATES, status),
    mark: markInMetadata(raw.metadata),
    fields,
    outputs: { id, status, size: size ?? 0, created_at, data_timestamp, ...fields },
    createdAt: timeOf(created_at),
    raw,
  };
}

export async function readBackup(context: Context, id: string): Promise<Observed<Backup> | undefined> {
  const options = { version: WITH_METADATA };
  const found = await service(context, 'volume').getOrMissing(path`/backups/${id}`, oneBackup, options);
  return found && toObserved(context, found.backup);
}

/** Cinder filters backups only by `name`, `status` and `volume_id`. */
export async function listBackups(context: Context, query: Query): Promise<Observed<Backup>[]> {
  const options = { query, version: WITH_METADATA };
  const all = await service(context, 'volume').list('/backups/detail', 'backups', answer, options);
  return all.map((raw) => toObserved(context, raw));
}

export async function pageOfBackups(context: Context, cursor?: string): Promise<Page<Backup>> {
  const options = { cursor, query: { limit: 500 }, version: WITH_METADATA };
  const page = await service(context, 'volume').page('/backups/detail', 'backups', answer, options);
  return { ...page, items: page.items.map((raw) => toObserved(context, raw)) };
}
