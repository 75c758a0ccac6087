import * as z from 'zod';
import { type JsonObject, MINUTE, type ProviderError } from '../../../../base/index.ts';
import type { Context, Sent } from '../../../../sdk/index.ts';
import { type ChangeOptions, type CloudError, path, service } from '../../client.ts';
import { attachmentOf, inTheWay, type Port, type Rival, readPort } from '../network/users.ts';
import { readServer } from './nova.ts';
import { whyNot } from './server-statuses.ts';

// Plugging an interface into a server, and taking one out.

/** A guest may ignore a detach, and Nova then says nothing. After this long it is sent again. */
const DETACH_MS = 2 * MINUTE;

const urlOf = (server: string, port: string): string => path`/servers/${server}/os-interface/${port}`;

export async function isPluggedInto(context: Context, server: string, port: string): Promise<boolean> {
  return (await service(context, 'compute').getOrMissing(urlOf(server, port), z.object({}))) !== undefined;
}

/** Nova answers 409 both while the server is busy and for what waiting cannot mend. */
export function plug(
  context: Context,
  server: string,
  interfaceAttachment: JsonObject & { port_id?: string },
  options: ChangeOptions & { userOf?(port: Port): Promise<Rival> } = {},
): Promise<Sent> {
  const { port_id } = interfaceAttachment;
  const { userOf = async ({ id, device_id }: Port): Promise<Rival> => attachmentOf(device_id, id) } = options;
  async function refused(error: CloudError): Promise<ProviderError | undefined> {
    const own = await options.refused?.(error);
    if (own || error.status !== 409) return own;
    const [found, port] = await Promise.all([
      readServer(context, server),
      port_id ? readPort(context, port_id) : undefined,
    ]);
    const lasting = found && whyNot(found, 'ports');
    if (lasting) return error.as('unsupported', 'final', lasting);
    if (!port?.device_id || port.device_id === server) return undefined;
    if (!port.device_owner.startsWith('compute:')) return error.as('in_use', 'final');
    return inTheWay(error, [error.type ?? ''], () => userOf(port));
  }
  const url = path`/servers/${server}/os-interface`;
  return service(context, 'compute').change(
    'POST',
    url,
    { interfaceAttachment },
    { version: options.version, refused },
  );
}

/** Gives the operation that `isUnplugged` follows. */
export async function unplug(context: Context, server: string, port: string): Promise<string> {
  await service(context, 'compute').remove(urlOf(server, port));
  return `${attachmentOf(server, port).id} ${context.host.clock.now() + DETACH_MS}`;
}

/** Also true once the detach has had its time. */
export async function isUnplugged(context: Context, operation: string): Promise<boolean> {
  const [server = '', port = '', until] = operation.split(/[/ ]/);
  return context.host.clock.now() > Number(until) || !(await isPluggedInto(context, server, port));
}
