import * as z from 'zod';
import { MINUTE, type ProviderError } from '../../../../base/index.ts';
import { Conflict, type Context, type Reference } from '../../../../sdk/index.ts';
import { type CloudError, path, type Query, service } from '../../client.ts';
import { type Item, inText, item } from '../rest/index.ts';
import { unlessFailed } from '../support/optional.ts';
import { answerText } from '../support/schemas.ts';
import { having } from './neutron.ts';

// Who is using a thing. Neutron's refusals seldom say.

export const heldAddress = z.object({ subnet_id: z.string(), ip_address: z.string() });
export type HeldAddress = z.infer<typeof heldAddress>;

export const portAnswer = item.extend({
  name: answerText,
  network_id: z.string(),
  mac_address: answerText,
  device_id: answerText,
  device_owner: answerText,
  fixed_ips: z.array(heldAddress),
  security_groups: z.array(z.string()).nullish(),
});
export type Port = z.infer<typeof portAnswer>;

const INTERFACE_OWNERS = [
  'network:router_interface',
  'network:router_interface_distributed',
  'network:ha_router_replicated_interface',
];

export const isInterface = ({ device_owner, device_id }: Port): boolean =>
  INTERFACE_OWNERS.includes(device_owner) && device_id !== '';

export function interfaceOf({ id, name, description, fixed_ips }: Port): Reference {
  const isShared = !name && !description && fixed_ips.every(({ ip_address }) => ip_address.includes(':'));
  return { kind: 'openstack.router_interface', id: isShared ? `${id}/${fixed_ips[0]?.subnet_id}` : id };
}

export const associationOf = ({ id, port_id }: Item): Reference => ({
  kind: 'openstack.floating_ip_association',
  id: `${id}/${port_id}`,
});

export const attachmentOf = (server: string, port: string): Reference => ({
  kind: 'openstack.interface_attachment',
  id: `${server}/${port}`,
});

/** The mark of a port that an interface attachment made. In the description, it would be an `openstack.port`'s. */
export const inPortName = inText('name');

export async function readPort(context: Context, id: string): Promise<Port | undefined> {
  return (await service(context, 'network').getOrMissing(path`/ports/${id}`, z.object({ port: portAnswer })))?.port;
}

export function portsWith(context: Context, values: Record<string, string>, query?: Query): Promise<Port[]> {
  return having(context, '/ports', portAnswer, values, query);
}

const MOST_NAMED = 3;

/** A refused delete is tried again, as its users may be on their way out. Pawl never deletes them for it. */
export async function stillUsed(
  error: CloudError,
  users: () => Promise<{ name: string }[]>,
): Promise<ProviderError | undefined> {
  if (![400, 409].includes(error.status) || error.handling !== 'retry') return undefined;
  const found = (await unlessFailed(users())) ?? [];
  const names = found.map(({ name }) => name);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  const named = names.length > 0 ? `It is still used by ${names.slice(0, MOST_NAMED).join(', ')}${more}. ` : '';
  return error.as('in_use', 'retry', named + error.message);
}

/** `gone` if it would be in sight and is not. Undefined if it may be another project's. */
export type Rival = Reference | 'gone' | undefined;

/** The port that `isRival` picks on a network. */
export async function rivalPort(
  context: Context,
  network_id: string,
  isRival: (port: Port) => boolean,
): Promise<Rival> {
  const port = (await portsWith(context, { network_id })).find(isRival);
  if (port) return isInterface(port) ? interfaceOf(port) : { kind: 'openstack.port', id: port.id };
  const own = await having(context, '/networks', item, { id: network_id, tenant_id: context.place.project });
  return own.length > 0 ? 'gone' : undefined;
}

/**
 * Neutron answers 409 both for "not yet" and for "never". These `types` are final, unless `find` names what has the
 * address or the place that was asked for, and a stack is in the middle of changing that.
 */
export async function inTheWay(
  error: CloudError,
  types: string[],
  find?: () => Promise<Rival>,
): Promise<ProviderError | undefined> {
  if (!types.includes(error.type ?? '')) return undefined;
  const rival = await find?.();
  if (rival === 'gone') return error.as('busy', 'retry');
  if (!rival) return error.as('bad_request', 'final');
  const message = `${rival.kind} ${rival.id} is in the way. ${error.message}`;
  return new Conflict(rival, message, { requestId: error.problem.request_id });
}

/** A missing router is a mistake more often than a delay, so it is reported soon. Pawl keeps trying after that. */
export const ROUTER_PATIENCE = { create: 3 * MINUTE, update: 3 * MINUTE };

/** The router's interface may be on its way: nothing in a floating IP's spec refers to it. */
export function awaitingRouter(error: CloudError): ProviderError | undefined {
  if (!/is not reachable from subnet/.test(error.reason)) return undefined;
  const advice = "The port's subnet needs a router_interface on a router whose gateway is on the floating IP's network";
  return error.as('busy', 'retry', `${advice}. ${error.message}`);
}
