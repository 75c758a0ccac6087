import * as z from 'zod';
import { isUuid, type JsonObject, ProviderError } from '../../../../base/index.ts';
import { type Change, type Context, mergedMap, type Observed, type Sent } from '../../../../sdk/index.ts';
import { CloudError, path, service } from '../../client.ts';
import { whyTiedUp } from '../support/attaching.ts';
import { hasFailed, isAtRest, listSnapshots, readVolume, type Snapshot, type Volume } from '../support/cinder.ts';
import { projectAsMetadata, withoutMark } from '../support/marks.ts';
import { imageNamed, volumeTypeNamed } from '../support/names.ts';
import { ifOffered } from '../support/optional.ts';
import { changeTo } from '../support/rules.ts';
import {
  descriptionForNew,
  imageAsMetadata,
  isMarkedInDescriptionOnly,
  markForExisting,
  markForNew,
  splitDescription,
} from './mark.ts';
import type { VolumeSpec } from './schema.ts';

const created = z.object({ volume: z.object({ id: z.string() }) });

/** Cinder shows these among the metadata, and keeps them elsewhere. Sending them back would make stale copies. */
export function ownMetadata({ metadata }: Volume): Volume['metadata'] {
  const { readonly: _readonly, attached_mode: _mode, ...own } = metadata;
  return own;
}

/** Cinder takes a name too, but also counts images that are not active, and so may refuse one that a plan found. */
async function imageIdOf(context: Context, nameOrId: string): Promise<string> {
  if (isUuid(nameOrId.toLowerCase())) return nameOrId;
  return (await ifOffered(imageNamed(context, nameOrId)))?.id ?? nameOrId;
}

export async function create(context: Context, given: VolumeSpec): Promise<Sent & { id: string }> {
  const spec = { ...given, image_id: given.image_id && (await imageIdOf(context, given.image_id)) };
  const { additional_properties, ...hints } = spec.scheduler_hints?.[0] ?? {};
  const body = {
    volume: {
      size: spec.size,
      name: spec.name ?? context.defaultName,
      description: descriptionForNew(context.mark, spec),
      metadata: {
        ...spec.metadata,
        ...markForNew(context.mark, spec),
        ...imageAsMetadata(spec),
        ...projectAsMetadata(context.place),
      },
      availability_zone: spec.availability_zone,
      volume_type: spec.volume_type,
      imageRef: spec.image_id,
      snapshot_id: spec.snapshot_id,
      source_volid: spec.source_vol_id,
      backup_id: spec.backup_id,
      consistencygroup_id: spec.consistency_group_id,
    },
    'OS-SCH-HNT:scheduler_hints': spec.scheduler_hints && { ...additional_properties, ...hints },
  };
  // 3.46 takes an image that is a server's snapshot, and 3.47 a backup.
  const version = spec.backup_id ? '3.47' : spec.image_id ? { max: '3.46' } : undefined;
  const refused = (error: CloudError): Promise<CloudError> =>
    spec.source_vol_id ? unlessBusy(context, error, spec.source_vol_id, true) : unlessOriginBusy(context, error, spec);
  const options = { schema: created, version, refused };
  return (await service(context, 'volume').change('POST', '/volumes', body, options)).volume;
}

/** Cinder reads only a snapshot or backup that is `available`, which one that is being copied is not. */
export async function unlessOriginBusy(
  context: Context,
  error: CloudError,
  spec: Pick<VolumeSpec, 'backup_id' | 'snapshot_id'>,
): Promise<CloudError> {
  const [what, id] = spec.backup_id ? ['backup', spec.backup_id] : ['snapshot', spec.snapshot_id];
  if (!id || !/Originating \w+ status must be|Snapshot to be backed up must be/.test(error.reason)) return error;
  const answer = z.object({ [what]: z.object({ status: z.string() }) });
  const origin = (await service(context, 'volume').getOrMissing(path`/${`${what}s`}/${id}`, answer))?.[what];
  return origin && !hasFailed(origin) && origin.status !== 'deleting' ? error.as('busy', 'retry') : error;
}

/**
 * A 400 about a volume's status is worth repeating if the volume is busy, or has come to rest since. `inUse` says
 * whether the call takes an attached volume.
 */
export async function unlessBusy(context: Context, error: CloudError, id: string, inUse: boolean): Promise<CloudError> {
  const aboutStatus = /status must be|must be available|invalid status/i;
  if (error.status !== 400 || !aboutStatus.test(error.reason)) return error;
  const volume = await readVolume(context, id);
  const tiedUp = volume && (await whyTiedUp(context, volume));
  if (tiedUp) return error.as('in_use', 'final', tiedUp);
  const lasting = !volume || hasFailed(volume) || (volume.status === 'in-use' && !inUse);
  return lasting ? error : error.as('busy', 'retry');
}

export async function update(
  context: Context,
  { id, raw }: Observed<Volume>,
  changes: Change[],
  spec: VolumeSpec,
): Promise<Sent & { changed: string[] }> {
  const cinder = service(context, 'volume');
  const plain = changes.filter(({ field }) => ['name', 'description', 'metadata'].includes(field));
  if (plain.length > 0) {
    const wanted = (change: Change): Change['to'] => {
      if (change.field === 'description') return `${change.to} ${splitDescription(raw).suffix}`.trim();
      if (change.field !== 'metadata') return change.to;
      const merged = mergedMap(ownMetadata(raw), change);
      if (!isMarkedInDescriptionOnly(raw, context.mark)) return merged;
      return { ...withoutMark(merged), ...markForExisting(context.mark, raw), ...projectAsMetadata(context.place) };
    };
    const volume = Object.fromEntries(plain.map((change) => [change.field, wanted(change)]));
    await cinder.change('PUT', path`/volumes/${id}`, { volume });
    return { changed: plain.map(({ field }) => field) };
  }

  // Cinder also words some lasting refusals of an attached volume as a matter of status.
  const refused = (error: CloudError): Promise<CloudError> => unlessBusy(context, error, id, raw.status !== 'in-use');
  const act = (body: JsonObject, version?: string): Promise<Sent> =>
    cinder.change('POST', path`/volumes/${id}/action`, body, { version, refused });
  if (changeTo(changes, 'size')) {
    const attached = raw.attachments.length > 0;
    if (attached && spec.enable_online_resize === false) {
      throw new ProviderError(
        'unsupported',
        'The volume is attached, and enable_online_resize is false. Detach it first',
      );
    }
    await act({ 'os-extend': { new_size: spec.size } }, attached ? '3.42' : undefined);
    return { changed: ['size'] };
  }
  const type = await volumeTypeNamed(context, String(spec.volume_type));
  await act({ 'os-retype': { new_type: type.id, migration_policy: spec.volume_retype_policy ?? 'never' } });
  return { changed: ['volume_type'] };
}

/** Those that keep the volume from being deleted. */
async function snapshotsOf(context: Context, id: string): Promise<Snapshot[]> {
  const snapshots = await listSnapshots(context, { volume_id: id });
  return snapshots.filter(({ volume_id, status }) => volume_id === id && status !== 'deleting');
}

/** Cinder refuses every delete with the same 400, so only reading again tells why. */
export async function remove(context: Context, { id }: Observed<Volume>): Promise<Sent> {
  try {
    return await service(context, 'volume').remove(path`/volumes/${id}`);
  } catch (error) {
    if (!(error instanceof CloudError) || error.status !== 400) throw error;
    const now = await readVolume(context, id);
    if (!now || now.status === 'deleting') return {};
    if (now.attachments.length > 0 || !(isAtRest(now) || hasFailed(now))) {
      throw error.as('busy', 'retry', `The volume is ${now.status}, so Cinder will not delete it yet`);
    }
    const staying = (await snapshotsOf(context, id)).map((snapshot) => snapshot.id);
    if (staying.length > 0) {
      const named = staying.slice(0, 5).join(', ') + (staying.length > 5 ? ` and ${staying.length - 5} more` : '');
      throw error.as('in_use', 'final', `The volume has snapshots (${named}). Delete them first`);
    }
    // What stood in the way may have passed since the refusal. A migration does, and a group's hold ends in `stuck`.
    throw error.as('busy', 'retry');
  }
}
