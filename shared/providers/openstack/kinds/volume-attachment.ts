import * as z from 'zod';
import { ProviderError } from '../../../base/index.ts';
import { blocks, flag, text } from '../../../sdk/fields.ts';
import {
  asLastSent,
  type Context,
  defineKind,
  type Holder,
  type Observed,
  option,
  type Reference,
  type State,
} from '../../../sdk/index.ts';
import { locate, service } from '../client.ts';
import {
  ATTACHMENT_VERSION,
  attach,
  attachmentPath,
  detach,
  isDetachable,
  whyNotDetachable,
} from './support/attaching.ts';
import { attachmentId, type Pair, parseAttachmentId } from './support/attachment-id.ts';
import { hasFailed, messagesAbout, readVolume, type Volume, volumesOfStack } from './support/cinder.ts';
import { listServers, readServer, type Server, serversOfStack, volumeIdsOf } from './support/nova.ts';
import { matching } from './support/rules.ts';
import { answerText, id, novaTag, region } from './support/schemas.ts';
import { isOffloaded } from './support/server-statuses.ts';

const vendorOptions = z.strictObject({
  ignore_volume_confirmation: flag().optional().describe('Accepted for the sake of Terraform users; it has no effect.'),
});

const schema = z.strictObject({
  region,
  instance_id: id().describe('The server.'),
  volume_id: id().describe('The volume.'),
  device: text(z.string().min(1)).optional().describe('The device, such as `/dev/vdc`. Most hypervisors ignore it.'),
  tag: text(novaTag)
    .optional()
    .describe("A name for the disk in the server's metadata, by which the guest can find it."),
  multiattach: flag().optional().describe('Not needed: a multiattach volume is always allowed.'),
  vendor_options: blocks(vendorOptions, 1).optional().describe('Options for clouds that behave differently.'),
});
type Spec = z.infer<typeof schema>;

const filterSchema = z.strictObject({
  region,
  instance_id: id().optional().describe('The server.'),
  volume_id: id().optional().describe('The volume.'),
  device: text().optional().describe('The device.'),
});

/** Nova's side. `tag` is undefined where it was not shown. */
const novaAnswer = z.object({ device: answerText, tag: z.string().nullable().optional() });

interface Attachment extends Pair {
  cinder: Volume | undefined;
  /** Left out until it is needed. */
  nova?: Server;
}

const isAttached = ({ server, cinder }: Attachment): boolean =>
  cinder?.attachments.some(({ server_id }) => server_id === server) ?? false;

/** One step asks several times, and reads once. */
async function serverOf(context: Context, raw: Attachment): Promise<Server | undefined> {
  raw.nova ??= await readServer(context, raw.server);
  return raw.nova;
}

/** Nova lists an attachment from the first moment of an attach to the last of a detach. Cinder says how far it is. */
function stateOf(raw: Attachment): [State, string] {
  const { cinder, nova } = raw;
  if (!cinder) return ['failed', 'volume missing'];
  if (!isAttached(raw)) {
    if (hasFailed(cinder)) return ['failed', cinder.status];
    if (nova && isOffloaded(nova) && !nova['OS-EXT-STS:task_state']) return ['ready', 'reserved'];
    // As after an unshelve that went wrong.
    if (nova?.status === 'ERROR') return ['failed', 'not attached (the server is in ERROR)'];
    return ['pending', `not attached (${cinder.status})`];
  }
  // With several attachments, the volume's status may be about another server.
  const leaving = cinder.status === 'detaching' && cinder.attachments.length === 1;
  return leaving ? ['deleting', 'detaching'] : ['ready', 'attached'];
}

function toObserved({ place }: Context, raw: Attachment, nova?: z.infer<typeof novaAnswer>): Observed<Attachment> {
  const id = attachmentId(raw);
  const [state, status] = stateOf(raw);
  const device = raw.cinder?.attachments.find(({ server_id }) => server_id === raw.server)?.device || nova?.device;
  const known = { region: place.region, instance_id: raw.server, volume_id: raw.volume, device: device ?? '' };
  const fields = { ...known, ...(nova?.tag !== undefined && { tag: nova.tag ?? '' }) };
  return { id, state, status, fields, outputs: { ...known, id, multiattach: raw.cinder?.multiattach ?? false }, raw };
}

async function read(context: Context, id: string): Promise<Observed<Attachment> | undefined> {
  const pair = parseAttachmentId(id);
  const answer = z.object({ volumeAttachment: novaAnswer });
  const options = { version: ATTACHMENT_VERSION };
  const nova = await service(context, 'compute').getOrMissing(attachmentPath(pair), answer, options);
  if (!nova) return undefined;
  const raw = { ...pair, cinder: await readVolume(context, pair.volume) };
  const isMoving = ['attaching', 'detaching'].includes(raw.cinder?.status ?? '');
  if (!isAttached(raw) && !isMoving) await serverOf(context, raw);
  return toObserved(context, raw, nova.volumeAttachment);
}

const serverIn = ({ server }: Attachment): Reference => ({ kind: 'openstack.server', id: server });

/** A server that lets go of no volume holds the attachment, until somebody wakes, repairs or unlocks it. */
async function holders(context: Context, { raw }: Observed<Attachment>): Promise<Holder[]> {
  const server = await serverOf(context, raw);
  const fixed = server && whyNotDetachable(server, raw.cinder);
  if (!fixed) return [];
  const name = `server ${raw.server} (${fixed})`;
  return [{ name, link: serverIn(raw), fixed: 'it cannot be detached', release: async () => ({}) }];
}

async function readAll(context: Context, pairs: Pair[]): Promise<Observed<Attachment>[]> {
  const all = await Promise.all(pairs.map((pair) => read(context, attachmentId(pair))));
  return all.filter((observed) => observed !== undefined);
}

function pairOf({ instance_id, volume_id }: Spec): Pair {
  return { server: instance_id, volume: volume_id };
}

export const volumeAttachment = defineKind<Spec, Attachment>({
  name: 'openstack.volume_attachment',
  role: 'part',
  description: 'A volume attached to a server. Adding or removing one changes neither of them otherwise.',
  schema,
  outputs: {
    id: 'The pair `server/volume`.',
    region: 'The region.',
    instance_id: 'The id of the server.',
    volume_id: 'The id of the volume.',
    device: 'The device, as far as the hypervisor knows.',
    multiattach: 'Whether other servers can attach the volume too.',
  },
  identity: 'key',
  link: true,
  fields: {
    device: { same: asLastSent, whyReplaced: 'Nova takes it only as it attaches the volume.' },
    tag: { cleared: '' },
    multiattach: option,
    vendor_options: option,
  },
  locate,
  read,
  parent: ({ instance_id }) => instance_id && `server ${instance_id}`,
  idOf: (_context, spec) => attachmentId(pairOf(spec)),
  partOf: (_context, { instance_id, volume_id }) => [
    { kind: 'openstack.server', id: instance_id },
    { kind: 'openstack.volume', id: volume_id },
  ],
  holders,
  explain: (context, { raw }) => messagesAbout(context, raw.volume),

  async create(context, spec) {
    await attach(context, pairOf(spec), { device: spec.device, tag: spec.tag });
    return { id: attachmentId(pairOf(spec)) };
  },

  async find(context, { instance_id: server, volume_id: volume }) {
    return server && volume ? readAll(context, [{ server, volume }]) : [];
  },

  async readMany(context, ids) {
    const [servers, volumes] = await Promise.all([serversOfStack(context), volumesOfStack(context)]);
    const listed = new Map(
      servers.flatMap((nova) => volumeIdsOf(nova).map((volume) => [attachmentId({ server: nova.id, volume }), nova])),
    );
    const byId = new Map(volumes.map((volume) => [volume.id, volume]));
    return ids.flatMap((id) => {
      const pair = parseAttachmentId(id);
      const cinder = byId.get(pair.volume);
      const nova = listed.get(id);
      return nova && cinder ? [toObserved(context, { ...pair, cinder, nova })] : [];
    });
  },

  async goesWith(context, { raw, state }) {
    const server = state === 'deleting' ? undefined : await serverOf(context, raw);
    return server && !isDetachable(server, raw.cinder) ? [serverIn(raw)] : [];
  },

  async delete(context, { raw }) {
    const server = await serverOf(context, raw);
    if (!server) return {};
    // Nova refuses while another server attaches or detaches the volume.
    if (raw.cinder && raw.cinder.status !== 'in-use' && !isOffloaded(server)) {
      const message = `The volume is ${raw.cinder.status}, and Nova detaches only one that is in-use`;
      throw new ProviderError('busy', message, { handling: 'retry' });
    }
    return detach(context, server, raw.volume);
  },

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const { instance_id, volume_id } = filterSchema.parse(filters);
      const servers = instance_id ? [await readServer(context, instance_id)] : await listServers(context);
      const pairs = servers
        .flatMap((server) => (server ? volumeIdsOf(server).map((volume) => ({ server: server.id, volume })) : []))
        .filter(({ volume }) => !volume_id || volume === volume_id);
      return matching(await readAll(context, pairs), filters);
    },
  },
});
