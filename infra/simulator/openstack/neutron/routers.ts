import * as z from 'zod';
import { type Answer, json, type Refusal } from '../../core/http.ts';
import { parseBody, validate } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { fixedIpSchema, inCidr, overlap } from './addresses.ts';
import { dissociate } from './bgpvpns.ts';
import { type Collection, createItem, deleteItem, type Fields, getItem, touch } from './collection.ts';
import { badInput, badRequest, neutronFault, notAuthorized, portInUse } from './errors.ts';
import { reliesOn } from './floating-ips.ts';
import { networks, subnets } from './networks.ts';
import { isInterface, ports, setAddresses } from './ports.ts';
import { checkPolicy } from './qos.ts';
import type { Port, Router } from './state.ts';

const gatewaySchema = z.strictObject({
  network_id: z.string().optional(),
  enable_snat: z.boolean().optional(),
  qos_policy_id: z.string().nullish(),
  external_fixed_ips: z.array(fixedIpSchema).optional(),
});

export function interfacesOf({ neutron }: OpenStack, router: string): Port[] {
  return [...neutron.ports.values()].filter((port) => port.device_id === router && isInterface(port));
}

/** A port that Neutron makes for a router or a floating IP on an external network. It is in no project's sight. */
export function externalPort(context: Context, resource: string, fields: Fields): Port {
  const network = getItem(context, networks, String(fields.network_id));
  if (!network['router:external']) throw badInput(resource, `Network ${network.id} is not a valid external network`);
  return Object.assign(createItem(context, ports, { ...fields, security_groups: [] }), {
    tenant_id: '',
    project_id: '',
  });
}

/** A gateway counts with every subnet of its network. */
function checkNoOverlap(cloud: OpenStack, { id, gateway }: Router, added: string[]): void {
  const { networks, subnets } = cloud.neutron;
  const joined = [
    ...interfacesOf(cloud, id).flatMap(({ fixed_ips }) => fixed_ips.map(({ subnet_id }) => subnet_id)),
    ...(networks.get(gateway?.network_id ?? '')?.subnets ?? []),
  ];
  const cidrOf = (subnet: string): string => subnets.get(subnet)?.cidr ?? '';
  for (const subnet of added) {
    const other = joined.find((each) => overlap(cidrOf(each), cidrOf(subnet)));
    if (!other) continue;
    const reason = `Cidr ${cidrOf(subnet)} of subnet ${subnet} overlaps with cidr ${cidrOf(other)} of subnet ${other}`;
    throw badInput('router', reason);
  }
}

function dropGateway(cloud: OpenStack, router: Router): void {
  const port = cloud.neutron.ports.get(router.gateway?.port ?? '');
  if (port) deleteItem(cloud, ports, port, router.id);
  router.gateway = null;
}

function setGateway(context: Context, router: Router, info: unknown): void {
  if (info === undefined) return;
  const { cloud, token } = context;
  const { network_id, external_fixed_ips: wishes, ...rest } = validate(info ?? {}, gatewaySchema, badRequest);
  if (!token.user.admin && (rest.enable_snat !== undefined || wishes)) throw notAuthorized();
  checkPolicy(context, rest);
  let port = cloud.neutron.ports.get(router.gateway?.port ?? '');
  if (port && port.network_id !== network_id) {
    if ([...cloud.neutron.floatingIps.values()].some(({ router_id }) => router_id === router.id)) {
      const message = `Gateway cannot be updated for router ${router.id}, since a gateway to external network ${port.network_id} is required by one or more floating IPs.`;
      throw neutronFault(409, 'RouterExternalGatewayInUseByFloatingIp', message);
    }
    dropGateway(cloud, router);
    port = undefined;
  }
  if (!network_id) return;
  if (!port) checkNoOverlap(cloud, router, getItem(context, networks, network_id).subnets);
  if (port && wishes) setAddresses(context, port, wishes);
  const device = { device_id: router.id, device_owner: 'network:router_gateway' };
  port ??= externalPort(context, 'router', { network_id, fixed_ips: wishes, ...device });
  router.gateway = { network_id, enable_snat: true, ...rest, port: port.id };
}

const routesSchema = z.array(z.strictObject({ destination: z.string(), nexthop: z.string() }));
const MOST_ROUTES = 30;

function checkRoutes({ cloud: { neutron } }: Context, { id }: Router, given: unknown): void {
  const routes = validate(given, routesSchema, badRequest);
  if (routes.length > MOST_ROUTES) {
    const message = `Unable to complete operation for ${id}. The number of routes exceeds the maximum ${MOST_ROUTES}.`;
    throw neutronFault(400, 'RoutesExhausted', message);
  }
  const own = [...neutron.ports.values()].flatMap((port) => (port.device_id === id ? port.fixed_ips : []));
  const invalid = (reason: string): Refusal =>
    neutronFault(400, 'InvalidRoutes', `Invalid format for routes: ${JSON.stringify(routes)}, ${reason}`);
  for (const { nexthop } of routes) {
    if (!own.some(({ subnet_id }) => inCidr(nexthop, neutron.subnets.get(subnet_id)?.cidr ?? '')))
      throw invalid('the nexthop is not connected with router');
    if (own.some(({ ip_address }) => ip_address === nexthop)) throw invalid('the nexthop is used by router');
  }
}

export const routers: Collection<Router> = {
  singular: 'router',
  title: 'Router',
  missing: (id) => `Router ${id} could not be found`,
  items: (cloud) => cloud.neutron.routers,
  plain: ['admin_state_up', 'availability_zone_hints', 'routes', 'distributed'],
  special: ['external_gateway_info'],
  fixed: ['availability_zone_hints'],
  view({ cloud }, { gateway, ...router }) {
    const { port = '', ...info } = gateway ?? {};
    const external_fixed_ips = cloud.neutron.ports.get(port)?.fixed_ips;
    return { ...router, external_gateway_info: gateway && { ...info, external_fixed_ips } };
  },
  create(context, base, fields) {
    const usual = { admin_state_up: true, status: 'ACTIVE', availability_zone_hints: [], flavor_id: null };
    const router: Router = { ...base, ...usual, routes: [], gateway: null };
    setGateway(context, router, fields.external_gateway_info);
    return router;
  },
  update(context, router, fields) {
    if (fields.routes) checkRoutes(context, router, fields.routes);
    setGateway(context, router, fields.external_gateway_info);
  },
  checkDelete(cloud, { id }) {
    const attached = interfacesOf(cloud, id).map((port) => port.id);
    if (attached.length > 0)
      throw neutronFault(409, 'RouterInUse', `Router ${id} has ports still attached: ${attached}`);
  },
  release(cloud, router) {
    dropGateway(cloud, router);
    dissociate(cloud, 'router', router.id);
  },
};

const endSchema = z.object({ subnet_id: z.string().optional(), port_id: z.string().optional() });

function announce({ world }: OpenStack, actions: ('create' | 'delete' | 'gone')[], port: Port, subnet: string): void {
  const isShared = !port.description && port.fixed_ips.every(({ ip_address }) => ip_address.includes(':'));
  const id = isShared ? `${port.id}/${subnet}` : port.id;
  for (const action of actions) world.emit({ action, kind: 'openstack.router_interface', id, resource: {} });
}

function described(router: Router, port: Port, subnet_id: string): Answer {
  const subnet_ids = port.fixed_ips.map((ip) => ip.subnet_id);
  return json(200, { id: router.id, port_id: port.id, network_id: port.network_id, subnet_id, subnet_ids });
}

function addInterface(context: Context, id: string): Answer {
  const { cloud } = context;
  const router = getItem(context, routers, id);
  const { subnet_id, port_id } = parseBody(context.call, endSchema, badRequest);
  let port = port_id ? getItem(context, ports, port_id) : undefined;
  if (port?.device_id) throw portInUse(port);
  const subnet = getItem(context, subnets, subnet_id ?? port?.fixed_ips[0]?.subnet_id ?? '');
  const present = interfacesOf(cloud, id);
  if (present.some(({ fixed_ips }) => fixed_ips.some((ip) => ip.subnet_id === subnet.id))) {
    throw badInput('router', `Router already has a port on subnet ${subnet.id}`);
  }
  checkNoOverlap(cloud, router, port?.fixed_ips.map((ip) => ip.subnet_id) ?? [subnet.id]);
  if (!port) {
    if (!subnet.gateway_ip) throw badInput('router', 'Subnet for router interface must have a gateway IP');
    const { network_id } = subnet;
    const gateway = { subnet_id: subnet.id, ip_address: String(subnet.gateway_ip) };
    // A network's IPv6 subnets share one port.
    const isSibling = (other: Port): boolean =>
      other.network_id === network_id && other.fixed_ips.some(({ ip_address }) => ip_address.includes(':'));
    port = subnet.ip_version === 6 ? present.find(isSibling) : undefined;
    if (port) setAddresses(context, port, [...port.fixed_ips, gateway]);
    port ??= createItem(context, ports, { network_id, fixed_ips: [gateway], security_groups: [] });
  }
  Object.assign(port, { device_id: id, device_owner: 'network:router_interface' });
  for (const changed of [port, router]) touch(cloud, changed);
  announce(cloud, ['create'], port, subnet.id);
  return described(router, port, subnet.id);
}

function removeInterface(context: Context, id: string): Answer {
  const { cloud } = context;
  const router = getItem(context, routers, id);
  const { subnet_id, port_id } = parseBody(context.call, endSchema, badRequest);
  const port = interfacesOf(cloud, id).find(
    (each) => each.id === port_id || each.fixed_ips.some((ip) => ip.subnet_id === subnet_id),
  );
  if (!port) {
    throw neutronFault(
      404,
      'RouterInterfaceNotFound',
      `Router ${id} does not have an interface with id ${port_id ?? subnet_id}`,
    );
  }
  const leaving = port.fixed_ips.map((ip) => ip.subnet_id).filter((subnet) => port_id || subnet === subnet_id);
  for (const subnet of leaving) {
    const refuse = (type: string, by: string): Refusal =>
      neutronFault(
        409,
        type,
        `Router interface for subnet ${subnet} on router ${id} cannot be deleted, as it is required by one or more ${by}.`,
      );
    const { cidr } = getItem(context, subnets, subnet);
    if (router.routes.some(({ nexthop }) => inCidr(nexthop, cidr)))
      throw refuse('RouterInterfaceInUseByRoute', 'routes');
    if (reliesOn(cloud, id, cidr)) throw refuse('RouterInterfaceInUseByFloatingIP', 'floating IPs');
  }
  for (const subnet of leaving) announce(cloud, ['delete', 'gone'], port, subnet);
  const staying = port.fixed_ips.filter((ip) => !leaving.includes(ip.subnet_id));
  if (staying.length === 0) deleteItem(cloud, ports, port, id);
  else setAddresses(context, port, staying);
  touch(cloud, router);
  return described(router, port, leaving[0] ?? '');
}

export const interfaceRoutes: Routes = {
  'PUT /routers/:id/add_router_interface': addInterface,
  'PUT /routers/:id/remove_router_interface': removeInterface,
};
