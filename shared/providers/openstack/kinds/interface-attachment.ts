import * as z from 'zod';
import { ProviderError } from '../../../base/index.ts';
import { type Context, defineKind, type Observed, type Reference } from '../../../sdk/index.ts';
import { type CloudError, locate, path, service } from '../client.ts';
import { address, canonical } from './network/addresses.ts';
import { goneWithPort } from './network/cascades.ts';
import { preflightOf } from './network/preflight.ts';
import { attachmentOf, inPortName, inTheWay, type Port, portsWith, readPort, rivalPort } from './network/users.ts';
import { item } from './rest/index.ts';
import { readServer, type Server } from './support/nova.ts';
import { isPluggedInto, isUnplugged, plug, unplug } from './support/plugging.ts';
import { matching } from './support/rules.ts';
import { addIssue, id, region } from './support/schemas.ts';
import { isBusy, whyNot } from './support/server-statuses.ts';

// Nova can make the port for a network itself, but puts nothing on it by which a lost call could be traced. So Pawl
// makes that port, with its mark in the name, and plugs it in as an update.

const schema = z
  .strictObject({
    region,
    instance_id: id().describe('The server.'),
    port_id: id().optional().describe('The port to plug in. It stays when it is unplugged.'),
    network_id: id()
      .optional()
      .describe('The network to make a port on, in place of `port_id`. That port is deleted with it.'),
    fixed_ip: address().optional().describe('With `network_id`: the address to ask for.'),
  })
  .superRefine(({ port_id, network_id, fixed_ip }, context) => {
    if (!port_id === !network_id) addIssue(context, 'port_id', 'Give port_id or network_id');
    if (port_id && fixed_ip) addIssue(context, 'fixed_ip', 'Give port_id or fixed_ip, not both');
  });

type Spec = z.infer<typeof schema>;
type Attachment = { server: string; port: Port; isPlugged: boolean };

const isMade = (port: Port): boolean => inPortName.split(port.name).mark !== undefined;
/** A port that `port_id` names is only borrowed, even if another attachment once made it. */
const isBorrowed = ({ given }: Context): boolean => given.includes('port_id');
const hasAddress = (port: Port, wanted: unknown): boolean =>
  port.fixed_ips.some(({ ip_address }) => canonical(ip_address) === canonical(wanted));

async function observe(context: Context, server: string, port: Port): Promise<Observed<Attachment> | undefined> {
  // A port may name a server that Nova no longer has.
  const isPlugged = port.device_id === server && (await isPluggedInto(context, server, port.id));
  const isSpare = !isBorrowed(context) && isMade(port) && ['', server].includes(port.device_id);
  if (!isPlugged && !isSpare) return undefined;
  const { id } = attachmentOf(server, port.id);
  const fields = {
    region: context.place.region,
    instance_id: isPlugged ? server : '',
    port_id: port.id,
    network_id: port.network_id,
    fixed_ip: port.fixed_ips[0]?.ip_address ?? '',
  };
  const outputs = { ...fields, id, mac_address: port.mac_address };
  const status = isPlugged ? 'attached' : 'not attached';
  return { id, state: 'ready', status, fields, outputs, raw: { server, port, isPlugged } };
}

async function read(context: Context, id: string): Promise<Observed<Attachment> | undefined> {
  const [server, portId, ...more] = id.split('/');
  if (!server || !portId || more.length > 0)
    throw new ProviderError(
      'invalid',
      `The id of an interface attachment is written SERVER_ID/PORT_ID, and "${id}" is not`,
    );
  const port = await readPort(context, portId);
  return port && observe(context, server, port);
}

async function makePort(context: Context, { network_id = '', fixed_ip }: Spec): Promise<string> {
  const name = inPortName.join('', context.mark);
  const body = { port: { network_id, name, fixed_ips: fixed_ip ? [{ ip_address: fixed_ip }] : undefined } };
  const refused = (error: CloudError): Promise<ProviderError | undefined> =>
    inTheWay(error, ['IpAddressAlreadyAllocated', 'IpAddressInUse'], async () => {
      const [rival] = (await portsWith(context, { network_id })).filter((port) => hasAddress(port, fixed_ip));
      // Another attachment's port is in the way only for as long as it takes to delete it.
      if (rival && isMade(rival) && !rival.device_id) return 'gone';
      if (rival && isMade(rival)) return attachmentOf(rival.device_id, rival.id);
      return rivalPort(context, network_id, (port) => hasAddress(port, fixed_ip));
    });
  const options = { schema: z.object({ port: item }), refused };
  return (await service(context, 'network').change('POST', '/ports', body, options)).port.id;
}

const serverOf = async (context: Context, { server, isPlugged }: Attachment): Promise<Server | undefined> =>
  isPlugged ? readServer(context, server) : undefined;

const serverIn = ({ server }: Attachment): Reference => ({ kind: 'openstack.server', id: server });

export const interfaceAttachment = defineKind<Spec, Attachment>({
  name: 'openstack.interface_attachment',
  role: 'part',
  description: 'A further network interface of a server. Adding or removing one does not restart the server.',
  schema,
  outputs: {
    id: 'The pair `SERVER_ID/PORT_ID`.',
    region: 'The region.',
    instance_id: 'The id of the server.',
    port_id: 'The id of the port.',
    network_id: 'The id of the network.',
    fixed_ip: "The port's first address.",
    mac_address: "The port's MAC address.",
  },
  identity: 'key',
  link: true,
  fields: {
    instance_id: { inPlaceIf: ({ to }, { raw }) => to === raw.server },
    fixed_ip: { same: ({ to }, { raw }) => hasAddress(raw.port, to) },
  },
  locate,
  read,
  parent: ({ instance_id }) => instance_id && `server ${instance_id}`,
  readIdOf: async (_, { instance_id, port_id }) => port_id && attachmentOf(instance_id, port_id).id,
  follows: ({ network_id }) =>
    network_id ? { kind: 'openstack.subnet', field: 'network_id', values: [network_id] } : undefined,
  preflight: preflightOf(undefined, { port_id: 'port', network_id: 'network' }),
  specOf: ({ fields: { port_id, network_id, fixed_ip: _any, ...fields }, raw: { port } }) => ({
    ...fields,
    ...(isMade(port) || !(port.name || port.description) ? { network_id } : { port_id }),
  }),
  partOf(_, { port_id }, found) {
    const [server = '', port] = found.split('/');
    // What is in the way may also be another port, which holds the address.
    if (!port_id || port !== port_id) return [];
    return [
      { kind: 'openstack.server', id: server },
      { kind: 'openstack.port', id: port_id },
    ];
  },
  takesWith: async (context, { raw }) => (isBorrowed(context) ? [] : goneWithPort(context, raw.port)),

  async find(context, { instance_id = '', port_id, network_id = '' }) {
    if (port_id) {
      const found = await read(context, `${instance_id}/${port_id}`);
      return found?.raw.isPlugged ? [found] : [];
    }
    const { token, stack, resource } = context.mark;
    const ports = (await portsWith(context, { network_id })).filter((port) => {
      const { mark } = inPortName.split(port.name);
      // The names tell of one that a lost store knew of.
      const isEarlier = port.device_id === instance_id && mark?.stack === stack && mark.resource === resource;
      return mark?.token === token || isEarlier;
    });
    return (await Promise.all(ports.map((port) => observe(context, instance_id, port)))).flatMap((it) => it ?? []);
  },

  async create(context, spec) {
    if (spec.port_id) await plug(context, spec.instance_id, { port_id: spec.port_id });
    return { id: attachmentOf(spec.instance_id, spec.port_id ?? (await makePort(context, spec))).id };
  },

  async update(context, { raw }) {
    await plug(context, raw.server, { port_id: raw.port.id });
    return { changed: ['instance_id'] };
  },

  async holders(context, { raw }) {
    const server = await serverOf(context, raw);
    const reason = server && whyNot(server, 'ports');
    if (!reason) return [];
    const name = `server ${raw.server} (${reason})`;
    return [{ name, link: serverIn(raw), fixed: 'it cannot be detached', release: async () => ({}) }];
  },

  async goesWith(context, { raw }) {
    const server = await serverOf(context, raw);
    return server && (isBusy(server) || whyNot(server, 'ports')) ? [serverIn(raw)] : [];
  },

  async delete(context, { raw }) {
    if (!raw.isPlugged) return service(context, 'network').remove(path`/ports/${raw.port.id}`);
    return { operation: await unplug(context, raw.server, raw.port.id) };
  },

  lookup: {
    schema: z.strictObject({
      region,
      instance_id: id().describe('The server.'),
      port_id: id().optional().describe('The port.'),
      network_id: id().optional().describe("The port's network."),
      fixed_ip: address().optional().describe("One of the port's addresses."),
    }),
    async find(context, { fixed_ip, ...filters }) {
      const server = String(filters.instance_id);
      const ports = (await portsWith(context, { device_id: server })).filter(
        (it) => !fixed_ip || hasAddress(it, fixed_ip),
      );
      return matching(await Promise.all(ports.map((port) => observe(context, server, port))), filters);
    },
  },

  operation: isUnplugged,
});
