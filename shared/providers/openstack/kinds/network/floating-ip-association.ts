import * as z from 'zod';
import { ProviderError } from '../../../../base/index.ts';
import { Conflict, type Context, defineKind, type Observed, type Sent } from '../../../../sdk/index.ts';
import { type CloudError, locate, path, service, unlessMissing } from '../../client.ts';
import { inDescription, isAnothers, item } from '../rest/index.ts';
import { readServer } from '../support/nova.ts';
import { matching } from '../support/rules.ts';
import { answerText, id, region } from '../support/schemas.ts';
import { address, addressOrEmpty, versionOf } from './addresses.ts';
import { having, ifUnchanged } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { associationOf, awaitingRouter, inTheWay, portsWith, ROUTER_PATIENCE, readPort } from './users.ts';

const schema = z
  .strictObject({
    region,
    floating_ip: address().describe('The address of the floating IP.'),
    port_id: id().optional().describe('The port that it leads to.'),
    instance_id: id().optional().describe('The server that it leads to, in place of a port.'),
    fixed_ip: addressOrEmpty()
      .optional()
      .describe("Which address it leads to. By default the port's only IPv4 address, or the server's first."),
  })
  .refine((spec) => !spec.port_id !== !spec.instance_id, { path: ['port_id'], error: 'Give port_id or instance_id' });

const answer = item.extend({
  floating_ip_address: z.string(),
  port_id: answerText,
  fixed_ip_address: answerText,
  port_details: z.object({ device_id: answerText, device_owner: answerText }).nullish(),
});

type Spec = z.infer<typeof schema>;
type FloatingIp = z.infer<typeof answer>;
type Target = { port_id: string; fixed_ip_address?: string };

async function toObserved(context: Context, raw: FloatingIp): Promise<Observed<FloatingIp>> {
  const port = raw.port_details ?? (await readPort(context, raw.port_id));
  const fields = {
    region: context.place.region,
    floating_ip: raw.floating_ip_address,
    port_id: raw.port_id,
    instance_id: port?.device_owner.startsWith('compute:') ? port.device_id : '',
    fixed_ip: raw.fixed_ip_address,
  };
  const { id } = associationOf(raw);
  return { id, state: 'ready', status: 'present', fields, outputs: { ...fields, id, floatingip_id: raw.id }, raw };
}

/** An import may also give the ids of Terraform's provider: `FLOATINGIP_ID`, or `ADDRESS/SERVER_ID/FIXED_IP`. */
async function read(context: Context, id: string): Promise<Observed<FloatingIp> | undefined> {
  const [floatingIp = '', port] = id.split('/');
  if (floatingIp.includes('.')) return (await search(context, { floating_ip: floatingIp, instance_id: port }))[0];
  const url = path`/floatingips/${floatingIp}`;
  const raw = (await service(context, 'network').getOrMissing(url, z.object({ floatingip: answer })))?.floatingip;
  return raw?.port_id && raw.port_id === (port ?? raw.port_id) ? toObserved(context, raw) : undefined;
}

async function search(context: Context, filters: Partial<Spec>): Promise<Observed<FloatingIp>[]> {
  const { floating_ip, port_id, instance_id } = filters;
  const all = await having(context, '/floatingips', answer, { floating_ip_address: floating_ip ?? '' });
  const found = await Promise.all(all.filter((raw) => raw.port_id).map((raw) => toObserved(context, raw)));
  return matching(found, { port_id, instance_id });
}

/** Two external networks may have the same address, and only an administrator sees another project's. */
async function floatingIpAt(context: Context, wanted: string): Promise<FloatingIp> {
  const all = await having(context, '/floatingips', answer, { floating_ip_address: wanted });
  const own = all.filter(({ tenant_id }) => tenant_id === context.place.project);
  const [only, other] = own.length > 0 ? own : all;
  if (!only) throw new ProviderError('not_found', `The project has no floating IP with the address ${wanted}`);
  if (other) throw new ProviderError('ambiguous', `Floating IPs ${only.id} and ${other.id} both have ${wanted}`);
  return only;
}

/** For a server, the address that Nova's own call chose before microversion 2.44 removed it. */
async function targetOf(context: Context, { port_id, instance_id = '', fixed_ip }: Spec): Promise<Target> {
  if (port_id) return { port_id, fixed_ip_address: fixed_ip || undefined };
  const [server, ports] = await Promise.all([
    readServer(context, instance_id),
    portsWith(context, { device_id: instance_id }),
  ]);
  if (!server) throw new ProviderError('not_found', `There is no server with the id "${instance_id}"`);
  const order = Object.values(server.addresses).flatMap((each) => each.map(({ addr }) => addr));
  const rank = ({ fixed_ip_address: held }: Required<Target>): number =>
    order.includes(held) ? order.indexOf(held) : order.length;
  const [first] = ports
    .flatMap((port) => port.fixed_ips.map((ip) => ({ port_id: port.id, fixed_ip_address: ip.ip_address })))
    .filter(({ fixed_ip_address: held }) => (fixed_ip ? held === fixed_ip : versionOf(held) === 4))
    .sort((a, b) => rank(a) - rank(b));
  if (first) return first;
  throw new ProviderError(
    'not_found',
    `Server ${instance_id} has no ${fixed_ip ? `address ${fixed_ip}` : 'IPv4 address'}`,
  );
}

function point(context: Context, raw: FloatingIp, target: Target): Promise<Sent> {
  const refused = async (error: CloudError): Promise<ProviderError | undefined> =>
    awaitingRouter(error) ??
    inTheWay(error, ['FloatingIPPortAlreadyAssociated'], async () => {
      const others = await having(context, '/floatingips', answer, { port_id: target.port_id });
      const rival = others.find((it) => it.fixed_ip_address === (target.fixed_ip_address ?? it.fixed_ip_address));
      return rival ? associationOf(rival) : 'gone';
    });
  const options = { ...ifUnchanged(raw), refused };
  return service(context, 'network').change('PUT', path`/floatingips/${raw.id}`, { floatingip: target }, options);
}

/** Moving an address cuts off whoever has it. Only the stack's own is moved, as that undoes drift. */
async function refuseIfTaken(context: Context, raw: FloatingIp): Promise<void> {
  if (!raw.port_id) return;
  const owner = await context.otherOwnerOf(associationOf(raw));
  if (owner?.isWanted) {
    const message = `${raw.floating_ip_address} leads to port ${raw.port_id}, by ${owner.name} of stack ${owner.stack}. A floating IP can have only one association`;
    throw new Conflict(associationOf(raw), message);
  }
  const { mark } = inDescription.split(raw.description);
  if (mark !== undefined && !isAnothers(mark, context.mark)) return;
  const advice = `Free it first: openstack floating ip unset --port ${raw.id}`;
  throw new Conflict(associationOf(raw), `${raw.floating_ip_address} leads to port ${raw.port_id}. ${advice}`);
}

export const floatingIpAssociation = defineKind<Spec, FloatingIp>({
  name: 'openstack.floating_ip_association',
  role: 'part',
  description: 'Points a floating IP at a port or a server. Deleting it keeps the floating IP.',
  schema,
  outputs: {
    id: 'The pair `FLOATINGIP_ID/PORT_ID`.',
    region: 'The region.',
    floating_ip: 'The address of the floating IP.',
    floatingip_id: 'The id of the floating IP.',
    port_id: 'The id of the port.',
    instance_id: "The id of the port's server, or empty.",
    fixed_ip: 'The address that it leads to.',
  },
  identity: 'key',
  link: true,
  timeouts: ROUTER_PATIENCE,
  fields: {
    port_id: { whyReplaced: "The port is a part of the association's id. The floating IP stays, with its address." },
    fixed_ip: {
      same: ({ to }) => !to,
      // Another address of a server may be on another port.
      inPlaceIf: async ({ to }, { raw }, context) =>
        (await readPort(context, raw.port_id))?.fixed_ips.some(({ ip_address }) => ip_address === to) ?? false,
    },
  },
  locate,
  read,
  find: search,
  specOf: ({ fields: { instance_id: _server, ...fields } }) => fields,
  preflight: preflightOf(undefined, { port_id: 'port' }),

  partOf(_, { instance_id }, found) {
    const [floatingIp = '', port = ''] = found.split('/');
    return [
      { kind: 'openstack.floating_ip', id: floatingIp },
      instance_id ? { kind: 'openstack.server', id: instance_id } : { kind: 'openstack.port', id: port },
    ];
  },

  async readIdOf(context, spec) {
    const [{ id }, { port_id }] = await Promise.all([floatingIpAt(context, spec.floating_ip), targetOf(context, spec)]);
    return associationOf({ id, port_id }).id;
  },

  async create(context, spec) {
    const [raw, target] = await Promise.all([floatingIpAt(context, spec.floating_ip), targetOf(context, spec)]);
    await refuseIfTaken(context, raw);
    await point(context, raw, target);
    return { id: associationOf({ id: raw.id, port_id: target.port_id }).id };
  },

  async update(context, { raw }, _changes, { fixed_ip }) {
    await point(context, raw, { port_id: raw.port_id, fixed_ip_address: fixed_ip });
    return { changed: ['fixed_ip'] };
  },

  async delete(context, { raw }) {
    const [url, body] = [path`/floatingips/${raw.id}`, { floatingip: { port_id: null } }];
    return (await unlessMissing(service(context, 'network').change('PUT', url, body, ifUnchanged(raw)))) ?? {};
  },

  lookup: {
    schema: z.strictObject({ region, floating_ip: schema.shape.floating_ip }),
    find: (context, { floating_ip }) => search(context, { floating_ip: String(floating_ip) }),
  },
});
