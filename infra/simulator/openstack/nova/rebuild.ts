import * as z from 'zod';
import { type Answer, json } from '../../core/http.ts';
import type { Volume } from '../cinder/state.ts';
import { fault, unexpectedField, validate } from '../errors.ts';
import { findImage } from '../glance/state.ts';
import { novaMetadata, shortText } from '../metadata.ts';
import type { Context } from '../service.ts';
import { serverNameSchema } from './boot-order.ts';
import { beginTask, failServer, requireIdle, type Server, setState } from './state.ts';
import { serverDetail } from './views.ts';

const rebuildSchema = z.strictObject({
  imageRef: z.guid(),
  name: serverNameSchema.optional(),
  description: shortText.nullish(),
  metadata: novaMetadata.optional(),
  key_name: z.string().nullish(),
  user_data: z.base64().nullish(),
  adminPass: z.string().optional(),
  personality: z.array(z.strictObject({ path: z.string(), contents: z.base64() })).optional(),
});

function checkImage(context: Context, server: Server, root: Volume | undefined, id: string): void {
  const image = findImage(context, id);
  if (!image) throw fault(400, 'Cannot find image for rebuild');
  if (root && root.imageId !== id && context.version < 93)
    throw fault(
      400,
      `Image ${id} is unacceptable: Unable to rebuild with a different image for a volume-backed server.`,
    );
  if (image.status !== 'active') throw fault(400, `Image ${id} is not active.`);
  if (image.min_ram > server.flavor.ram) throw fault(400, "Flavor's memory is too small for requested image.");
  if (image.min_disk <= (root?.size ?? server.flavor.disk)) return;
  throw fault(
    400,
    `${root ? 'Volume' : "Flavor's disk"} is smaller than the minimum size specified in image metadata.`,
  );
}

/** A server shows its new image at once, and a boot volume once it is written. Both keep it if the boot then fails. */
export function rebuild(context: Context, server: Server, argument: unknown): Answer {
  const { cloud } = context;
  const order = validate(argument, rebuildSchema);
  const { imageRef, key_name: keyName, user_data: userData, adminPass: _unused, personality, ...labels } = order;
  if (personality && context.version >= 57) throw unexpectedField('rebuild', order, 'personality');
  requireIdle(context, server, 'rebuild', ['active', 'stopped', 'error']);
  const root = cloud.cinder.volumes.get(server.disks.find((disk) => disk.root)?.volumeId ?? '');
  checkImage(context, server, root, imageRef);
  const unready = server.disks
    .map(({ volumeId }) => cloud.cinder.volumes.get(volumeId))
    .find((it) => it?.status !== 'in-use');
  if (unready)
    throw fault(
      400,
      `Invalid volume: volume '${unready.id}' status must be 'in-use'. Currently in '${unready.status}' status`,
    );

  const before = server.imageId;
  server.rebuilds.unshift(cloud.world.now());
  if (!root) server.imageId = imageRef;
  Object.assign(server, labels);
  if (keyName !== undefined) server.keyName = keyName;
  if (userData !== undefined) server.userData = userData;
  beginTask(cloud, server, 'rebuilding', 'server_rebuild', () => {
    const refusal = cloud.world.failure('server_schedule', [server.id]);
    if (refusal) server.imageId = before;
    else if (root) root.imageId = imageRef;
    const failure = refusal ?? cloud.world.failure('server_rebuild', [server.id]);
    if (failure)
      failServer(
        cloud,
        server,
        failure.reason ?? (refusal ? 'No valid host was found. ' : 'Failed to rebuild the instance.'),
      );
    else {
      server.launchedAt = cloud.world.now();
      setState(cloud, server, server.vmState === 'stopped' ? 'stopped' : 'active');
    }
  });
  return json(202, { server: serverDetail(context, server) });
}
