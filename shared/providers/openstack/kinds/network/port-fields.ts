import {
  type Diagnostic,
  equal,
  equalSets,
  isObject,
  type Json,
  type JsonObject,
  objectsIn,
  ProviderError,
} from '../../../../base/index.ts';
import type { Context } from '../../../../sdk/index.ts';
import { type Field, inDescription, isAnothers } from '../rest/index.ts';
import { asList, filled, inPlace } from '../support/rules.ts';
import { timeOf } from '../support/schemas.ts';
import { canonical, isAutomatic } from './addresses.ts';
import { forwardingsTo } from './cascades.ts';
import { match, request, requestsIn, subnetsOf } from './fixed-ips.ts';
import { isAssociated, withoutGroupTags } from './group-tags.ts';
import { rules, sentIfGiven } from './neutron.ts';
import type { Spec } from './port-schema.ts';
import type { HeldAddress, Port } from './users.ts';

/** A subnet has its time from the start of its create, and no port finds it until the end. */
const CREATE_MS = 5000;

type PortField = Field<Spec, Port>;

/** Neutron deletes a forwarding when the port gives up its address. The stack's own is made again for the new one. */
async function forwardingPast(
  context: Context,
  port: Port,
  kept: (HeldAddress | undefined)[],
): Promise<Diagnostic | undefined> {
  if (port.fixed_ips.every((held) => kept.includes(held))) return undefined;
  const lost = (await forwardingsTo(context, port)).find(({ description, internal_ip_address }) => {
    const { mark } = inDescription.split(description);
    return (!mark || isAnothers(mark, context.mark)) && !kept.some((held) => held?.ip_address === internal_ip_address);
  });
  if (!lost) return undefined;
  const stack = inDescription.split(lost.description).mark?.stack;
  const message = `Giving up ${lost.internal_ip_address} would delete port forwarding ${lost.id}${stack ? ` of stack ${stack}` : ''}. Remove that first`;
  return { code: 'in_use', message };
}

/** For a plan, which does not know the last spec. */
export async function forwardingAtStake(
  context: Context,
  port: Port,
  spec: Partial<Spec>,
): Promise<Diagnostic | undefined> {
  if (!spec.no_fixed_ip && !spec.fixed_ip?.some(({ ip_address }) => ip_address)) return undefined;
  return forwardingPast(context, port, match(requestsIn(spec.fixed_ip), port.fixed_ips, []).granted);
}

async function keepForwardings(context: Context, port: Port, kept: (HeldAddress | undefined)[]): Promise<void> {
  const problem = await forwardingPast(context, port, kept);
  if (problem) throw new ProviderError(problem.code, problem.message);
}

/** Taking the whole argument out of the spec leaves the addresses as they are. */
export const fixedIp: PortField = {
  inPlace: true,
  output: false,
  read: (raw) => raw.fixed_ips,
  same({ to, previous }, { raw }) {
    const { granted, spare } = match(requestsIn(to), raw.fixed_ips, requestsIn(previous));
    const isExact = granted.every(Boolean) && spare.every(({ ip_address }) => isAutomatic(ip_address, raw.mac_address));
    return granted.length === 0 || isExact;
  },
  async send({ to, previous }, { context, spec, observed }) {
    const wanted = requestsIn(to);
    const { granted } = match(wanted, observed?.raw.fixed_ips ?? [], requestsIn(previous));
    if (wanted.length === 0) return {};
    if (observed) await keepForwardings(context, observed.raw, granted);
    return { fixed_ips: await request(context, spec.network_id, wanted, granted) };
  },
};

/** Whether it has no address only because it was made before any of its network's subnets. */
async function cameTooEarly(context: Context, port: Port): Promise<boolean> {
  const born = timeOf(String(port.created_at));
  if (port.fixed_ips.length > 0 || born === undefined || ['none', 'deferred'].includes(String(port.ip_allocation)))
    return false;
  const subnets = await subnetsOf(context, port.network_id);
  return subnets.length > 0 && subnets.every(({ created_at }) => (timeOf(String(created_at)) ?? 0) >= born - CREATE_MS);
}

export const noFixedIp: PortField = {
  ...inPlace(false),
  output: false,
  read: (raw) => raw.fixed_ips.every(({ ip_address }) => isAutomatic(ip_address, raw.mac_address)),
  // `false` asks for an address only where it takes back a `true`.
  same: async ({ to, previous }, { raw }, context) => !to && !previous && !(await cameTooEarly(context, raw)),
  isStandIn: ({ raw }) => raw.fixed_ips.length === 0,
  async send({ to }, { context, spec, observed }) {
    if (to && observed) await keepForwardings(context, observed.raw, []);
    if (to) return { fixed_ips: [] };
    return observed && !spec.fixed_ip?.length ? { fixed_ips: await request(context, spec.network_id, [{}]) } : {};
  },
};

/** The groups that associations have added stay, whatever the port's own spec says. */
const associated = (port: Port | undefined): string[] =>
  port?.security_groups?.filter((id) => isAssociated(port, id)) ?? [];

const ownGroups = (port: Port): string[] => port.security_groups?.filter((id) => !isAssociated(port, id)) ?? [];

const withAssociated = (groups: Json | undefined, port: Port | undefined): string[] => [
  ...new Set([...asList(groups), ...associated(port)]),
];

export const securityGroups: PortField = {
  ...inPlace([]),
  read: (raw) => (raw.security_groups ? ownGroups(raw) : undefined),
  same: ({ to }, { raw }) => equalSets(raw.security_groups ?? [], withAssociated(to, raw)),
  send: ({ to }, { observed }) => ({ security_groups: withAssociated(to, observed?.raw) }),
};

export const tags: PortField = {
  ...rules.tags,
  read: (raw) => withoutGroupTags(raw.tags),
  sendAlone: async (change, sending, url) =>
    (await rules.tags.sendAlone?.({ ...change, from: asList(sending.observed.raw.tags) }, sending, url)) ?? {},
};

export const noSecurityGroups: PortField = {
  inPlace: true,
  output: false,
  read: (raw) => ownGroups(raw).length === 0,
  same: ({ to }) => !to,
  send: ({ to }, { observed }) => (to ? { security_groups: associated(observed?.raw) } : {}),
};

export const addressPairs: PortField = {
  ...inPlace([]),
  same({ from, to }, { raw }) {
    const spelt = (pairs: Json | undefined): string[] =>
      objectsIn(pairs).map((pair) => `${canonical(pair.ip_address)} ${pair.mac_address ?? raw.mac_address}`);
    return equalSets(spelt(from), spelt(to));
  },
};

const optionsIn = (value: Json | undefined): JsonObject[] =>
  objectsIn(value).map(({ name, value, ip_version = 4 }) => ({ opt_name: name, opt_value: value, ip_version }));

export const dhcpOptions: PortField = {
  ...inPlace([]),
  read: ({ extra_dhcp_opts }) =>
    extra_dhcp_opts === undefined
      ? undefined
      : objectsIn(extra_dhcp_opts).map((it) => ({ name: it.opt_name, value: it.opt_value, ip_version: it.ip_version })),
  same: ({ from, to }) => equalSets(optionsIn(from), optionsIn(to)),
  // Neutron merges these, and removes an option whose value is null.
  send({ from, to }) {
    const wanted = optionsIn(to);
    const dropped = optionsIn(from).filter(
      (old) => !wanted.some(({ opt_name, ip_version }) => opt_name === old.opt_name && ip_version === old.ip_version),
    );
    const all = [...wanted, ...dropped.map((old) => ({ ...old, opt_value: null }))];
    return all.length > 0 ? { extra_dhcp_opts: all } : {};
  },
};

export const dnsName: PortField = {
  ...inPlace(''),
  ...sentIfGiven,
  refuse: ({ to }, { raw }) =>
    to && objectsIn(raw.dns_assignment).some(({ fqdn }) => String(fqdn).endsWith('.openstacklocal.'))
      ? 'Neutron ignores it while its own dns_domain setting is the default, openstacklocal. Leave it out'
      : undefined,
};

/** An empty host or profile is none. A member may not send them even so, and they would undo Nova's binding. */
const bindingIn = (block: Json | undefined): JsonObject => filled(objectsIn(block)[0] ?? {});

const UNBOUND: JsonObject = { host_id: '', profile: {}, vnic_type: 'normal' };

/** What the spec sets, and what it no longer does. */
function bindingAfter(to: Json | undefined, previous: Json | undefined): JsonObject {
  const cleared = Object.keys(bindingIn(previous)).map((key) => [key, UNBOUND[key]]);
  return { ...Object.fromEntries(cleared), ...bindingIn(to) };
}

/** Nova adds to the profile of a port that it plugs in. */
function profileAfter(held: unknown, to: Json | undefined, previous: Json | undefined): JsonObject {
  const profileIn = (block: Json | undefined): JsonObject => (objectsIn(block)[0]?.profile ?? {}) as JsonObject;
  const others = Object.entries(isObject(held) ? held : {}).filter(([key]) => !(key in profileIn(previous)));
  return { ...Object.fromEntries(others), ...profileIn(to) };
}

export const binding: PortField = {
  ...inPlace([]),
  read(raw) {
    const keys = ['host_id', 'profile', 'vnic_type', 'vif_type', 'vif_details'];
    return [Object.fromEntries(keys.map((key) => [key, (raw[`binding:${key}`] as Json | undefined) ?? null]))];
  },
  // Only those who may set the host and the profile are shown them.
  same: ({ to, previous }, { raw }) =>
    Object.entries(bindingAfter(to, previous)).every(([key, value]) => {
      const held = raw[`binding:${key}`];
      if (held === undefined) return equal(value, objectsIn(previous)[0]?.[key]);
      return equal(held, key === 'profile' ? profileAfter(held, to, previous) : value);
    }),
  send: ({ to, previous }, { observed }) =>
    Object.fromEntries(
      Object.entries(bindingAfter(to, previous)).map(([key, value]) => [
        `binding:${key}`,
        key === 'profile' ? profileAfter(observed?.raw['binding:profile'], to, previous) : value,
      ]),
    ),
};
