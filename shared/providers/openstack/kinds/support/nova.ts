import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, Sent } from '../../../../sdk/index.ts';
import { path, type Query, service } from '../../client.ts';
import { stackTag } from './marks.ts';
import { answerMap, answerText } from './schemas.ts';
import { together } from './sharing.ts';

// What several kinds ask of Nova.

/** Queens: the first that takes tags, and so the mark, in a create. */
export const NOVA_VERSION = '2.52';

const address = z.object({
  addr: z.string(),
  version: z.number(),
  'OS-EXT-IPS:type': answerText,
  'OS-EXT-IPS-MAC:mac_addr': answerText,
});

export const serverAnswer = z.object({
  id: z.string(),
  name: z.string(),
  status: z.string(),
  locked: z.boolean().nullish(),
  tenant_id: answerText,
  created: answerText,
  updated: answerText,
  key_name: answerText,
  config_drive: z.union([z.string(), z.boolean()]).nullish(),
  accessIPv4: answerText,
  accessIPv6: answerText,
  metadata: answerMap,
  tags: z.array(z.string()).default([]),
  flavor: z.object({
    original_name: answerText,
    vcpus: z.number().optional(),
    ram: z.number().optional(),
    disk: z.number().optional(),
  }),
  /** Empty text for a server that boots from a volume. */
  image: z.union([z.object({ id: z.string() }).transform(({ id }) => id), answerText]),
  addresses: z.record(z.string(), z.array(address)).default({}),
  security_groups: z.array(z.object({ name: z.string() })).default([]),
  fault: z.object({ message: answerText }).nullish(),
  /** Empty until a host has taken it. */
  hostId: answerText,
  'OS-EXT-STS:task_state': answerText,
  'OS-EXT-AZ:availability_zone': answerText,
  'OS-EXT-SRV-ATTR:hypervisor_hostname': answerText,
  /** Null if it has none. Only an administrator is told, and Pawl keeps no more than whether there is any. */
  'OS-EXT-SRV-ATTR:user_data': z.string().transform(Boolean).nullish(),
  'OS-SRV-USG:launched_at': z.string().nullish(),
  'os-extended-volumes:volumes_attached': z
    .array(z.object({ id: z.string(), delete_on_termination: z.boolean().optional() }))
    .default([]),
});
export type Server = z.infer<typeof serverAnswer>;

const oneServer = z.object({ server: serverAnswer });

export function volumeIdsOf(server: Server): string[] {
  return server['os-extended-volumes:volumes_attached'].map(({ id }) => id);
}

export async function readServer(context: Context, id: string): Promise<Server | undefined> {
  const options = { version: NOVA_VERSION };
  return (await service(context, 'compute').getOrMissing(path`/servers/${id}`, oneServer, options))?.server;
}

/** Steps that ask for the same list together share one call. */
export function listServers(context: Context, query: Query = {}): Promise<Server[]> {
  return together(context, `servers ${JSON.stringify(query)}`, () =>
    service(context, 'compute').list('/servers/detail', 'servers', serverAnswer, { query, version: NOVA_VERSION }),
  );
}

export function serversOfStack(context: Context): Promise<Server[]> {
  return listServers(context, { tags: stackTag(context.mark) });
}

export function act(context: Context, id: string, action: JsonObject): Promise<Sent> {
  return service(context, 'compute').change('POST', path`/servers/${id}/action`, action, { version: NOVA_VERSION });
}

/** Before a call that Nova would carry out a second time, if the first were only slow. */
export function awaitPendingCall({ hasPendingCall }: Context): void {
  if (!hasPendingCall) return;
  throw new ProviderError('busy', 'Waiting to see whether an earlier call takes effect', { handling: 'retry' });
}
