import { isObject, type JsonObject, objectsIn } from '../../../base/index.ts';
import { standInsFor } from '../../../providers/google/kinds/instance/not-imported.ts';
import { isRegional, nameOf, pathOf } from '../../../providers/google/names.ts';
import { STAND_INS } from '../../../providers/openstack/kinds/server/not-imported.ts';
import type { Server } from '../../../providers/openstack/kinds/support/nova.ts';
import { filled } from '../../../providers/openstack/kinds/support/rules.ts';
import { whyNot } from '../../../providers/openstack/kinds/support/server-statuses.ts';
import type { Observed } from '../../../sdk/index.ts';
import { type Entry, textOf } from './read.ts';

type Attribute = (name: string) => string;

/** How a type of Terraform's becomes a kind. */
export interface Counterpart {
  kind: string;
  /** Pawl's id, or several to try in turn. By default, Terraform's. */
  ids?(attribute: Attribute): string[];
  /** Whether what an id led to is the resource that the state means. */
  isIt?(observed: Observed, attribute: Attribute): boolean;
  /** Adds what a read alone cannot tell. `ports` are the ids of the ports that the state manages. */
  adjust?(spec: JsonObject, observed: Observed, entry: Entry, ports: Set<string>): JsonObject;
  /** What the spec says in place of the arguments that are withheld as secret. */
  standIns?(withheld: string[], spec: JsonObject): JsonObject;
  /** The attributes that were generated for it, and that only the state has. It has all of them or none. */
  generated?: string[];
  /** Why a manifest leaves it out: another resource's spec says the same. */
  folded?: string;
  /** Why it cannot be given Pawl's mark now, if it cannot. */
  whyNot?(observed: Observed): string | undefined;
}

type Rules = Omit<Counterpart, 'kind'>;

const under = (parent: string): Rules => ({ ids: (it) => [`${it(parent)}/${nameOf(it('id'))}`] });

const server: Rules = {
  standIns: (withheld) => filled(STAND_INS, withheld),
  whyNot: ({ raw }) => whyNot(raw as Server, 'tags'),
  // The state knows what Nova does not show: whether there is user data, and how the server was placed.
  adjust({ security_groups, user_data: _unknown, ...read }, { fields }, { attributes }, ports) {
    const hints = objectsIn(attributes.scheduler_hints).map((block) => filled(block));
    const spec = { ...read, ...filled({ scheduler_hints: Object.assign({}, ...hints) }) };
    const given = objectsIn(attributes.network).map(({ port }) => port);
    const network = objectsIn(fields.network).map(({ port, uuid, name }): JsonObject => {
      if (port && (ports.has(String(port)) || given.includes(port))) return { port };
      return uuid ? { uuid } : { name };
    });
    if (!network.some(({ port }) => port)) return { ...spec, security_groups };
    // A port has its own groups, and a server that named them too would undo each change to the port.
    return { ...spec, network };
  },
};

const keypair: Rules = {
  generated: ['public_key', 'private_key'],
  // The state names the user whether or not it is the caller.
  ids: (it) => [it('name') || it('id'), ...(it('user_id') ? [`${it('user_id')}/${it('name')}`] : [])],
  isIt: ({ outputs }, it) => !it('fingerprint') || outputs.fingerprint === it('fingerprint'),
};

const routerInterface: Rules = {
  // A network's IPv6 subnets share one port, and so one id in the state.
  ids: (it) => [it('id'), `${it('id')}/${it('subnet_id')}`],
  isIt: ({ id, raw }, it) =>
    id.includes('/') ||
    !it('subnet_id') ||
    objectsIn((raw as JsonObject).fixed_ips).some(({ ip_address }) => !String(ip_address).includes(':')),
  adjust: (spec, { fields: { port_id } }, _, ports) =>
    ports.has(String(port_id)) ? { ...spec, subnet_id: undefined, port_id } : spec,
};

const openstack = (kind: string, more?: Rules): Counterpart => ({ kind: `openstack.${kind}`, ...more });

const partOf = (what: string): Rules => ({ folded: `In a manifest this is ${what}, and it is imported with that` });

const route = (parent: string): Rules => ({
  ids: (it) => [`${it(parent)}/${it('destination_cidr')}/${it('next_hop')}`],
});

const floatingIpAssociation = openstack('floating_ip_association', partOf('the port_id of the floating IP'));

/** Older providers kept only the name in `id`. */
const google = (kind: string, more?: Rules): Counterpart => ({
  kind: `google.${kind}`,
  ids: (it) => [it('self_link') || it('id')],
  ...more,
});

const COUNTERPARTS = new Map(
  Object.entries({
    openstack_blockstorage_volume_v1: openstack('volume'),
    openstack_blockstorage_volume_v2: openstack('volume'),
    openstack_blockstorage_volume_v3: openstack('volume'),
    openstack_compute_instance_v2: openstack('server', server),
    openstack_compute_keypair_v2: openstack('keypair', keypair),
    openstack_compute_volume_attach_v2: openstack('volume_attachment', {
      ids: (it) => [it('instance_id') && it('volume_id') ? `${it('instance_id')}/${it('volume_id')}` : it('id')],
    }),
    openstack_compute_servergroup_v2: openstack('server_group'),
    openstack_compute_interface_attach_v2: openstack('interface_attachment', partOf('a network block of the server')),
    openstack_compute_floatingip_associate_v2: floatingIpAssociation,
    openstack_networking_floatingip_associate_v2: {
      ...floatingIpAssociation,
      isIt: ({ fields }: Observed, it: Attribute) => fields.port_id === it('port_id'),
    },
    openstack_networking_port_secgroup_associate_v2: openstack(
      'port_security_group_association',
      partOf('the security_group_ids of the port'),
    ),
    openstack_networking_router_route_v2: openstack('router_route', route('router_id')),
    openstack_networking_router_routes_v2: openstack('router_routes'),
    openstack_networking_subnet_route_v2: openstack('subnet_route', {
      ...route('subnet_id'),
      ...partOf('one of the host_routes of the subnet'),
    }),
    openstack_compute_floatingip_v2: openstack('floating_ip'),
    openstack_compute_secgroup_v2: openstack('security_group'),
    openstack_images_image_v2: openstack('image'),
    openstack_identity_endpoint_v3: openstack('identity_endpoint'),
    openstack_identity_application_credential_v3: openstack('application_credential', { generated: ['secret'] }),
    openstack_identity_ec2_credential_v3: openstack('ec2_credential', { generated: ['access', 'secret'] }),
    openstack_identity_project_v3: openstack('project'),
    openstack_identity_user_v3: openstack('user'),
    openstack_identity_role_v3: openstack('role'),
    openstack_identity_role_assignment_v3: openstack('role_assignment'),
    openstack_compute_flavor_v2: openstack('flavor'),
    openstack_compute_flavor_access_v2: openstack('flavor_access'),
    openstack_compute_quotaset_v2: openstack('compute_quota'),
    openstack_networking_quota_v2: openstack('network_quota'),
    openstack_blockstorage_quotaset_v3: openstack('volume_quota'),
    openstack_networking_network_v2: openstack('network'),
    openstack_networking_subnet_v2: openstack('subnet'),
    openstack_networking_subnetpool_v2: openstack('subnet_pool'),
    openstack_networking_addressscope_v2: openstack('address_scope'),
    openstack_networking_trunk_v2: openstack('trunk'),
    openstack_networking_qos_policy_v2: openstack('qos_policy'),
    openstack_networking_qos_bandwidth_limit_rule_v2: openstack('qos_bandwidth_limit_rule'),
    openstack_networking_qos_dscp_marking_rule_v2: openstack('qos_dscp_marking_rule'),
    openstack_networking_qos_minimum_bandwidth_rule_v2: openstack('qos_minimum_bandwidth_rule'),
    openstack_networking_port_v2: openstack('port'),
    openstack_networking_router_v2: openstack('router'),
    openstack_networking_router_interface_v2: openstack('router_interface', routerInterface),
    openstack_networking_floatingip_v2: openstack('floating_ip'),
    openstack_networking_portforwarding_v2: openstack('port_forwarding', under('floatingip_id')),
    openstack_networking_secgroup_v2: openstack('security_group'),
    openstack_networking_secgroup_rule_v2: openstack('security_group_rule'),
    openstack_networking_rbac_policy_v2: openstack('rbac_policy'),
    openstack_bgpvpn_v2: openstack('bgpvpn'),
    openstack_bgpvpn_network_associate_v2: openstack('bgpvpn_network_association', under('bgpvpn_id')),
    openstack_bgpvpn_router_associate_v2: openstack('bgpvpn_router_association', under('bgpvpn_id')),
    openstack_bgpvpn_port_associate_v2: openstack('bgpvpn_port_association', under('bgpvpn_id')),
    openstack_lb_loadbalancer_v2: openstack('loadbalancer'),
    openstack_lb_listener_v2: openstack('lb_listener'),
    openstack_lb_pool_v2: openstack('lb_pool'),
    openstack_lb_member_v2: openstack('lb_member', under('pool_id')),
    openstack_lb_members_v2: openstack('lb_members'),
    openstack_lb_monitor_v2: openstack('lb_monitor'),
    openstack_lb_l7policy_v2: openstack('lb_l7_policy'),
    openstack_lb_l7rule_v2: openstack('lb_l7_rule', under('l7policy_id')),
    openstack_objectstorage_container_v1: openstack('object_container'),
    openstack_objectstorage_object_v1: openstack('object'),
    openstack_dns_zone_v2: openstack('dns_zone'),
    openstack_dns_recordset_v2: openstack('dns_recordset', under('zone_id')),
    openstack_containerinfra_clustertemplate_v1: openstack('cluster_template'),
    openstack_containerinfra_cluster_v1: openstack('cluster', { generated: ['kubeconfig'] }),
    openstack_lb_quota_v2: openstack('lb_quota', { ids: (it) => [it('project_id') || it('id')] }),

    google_compute_disk: google('disk'),
    google_compute_region_disk: google('region_disk'),
    google_compute_attached_disk: google('attached_disk', {
      // Terraform's id does not say whether the disk is regional.
      ids: (it) => [`${it('instance')}/${isRegional(it('disk')) ? 'regionDisks' : 'disks'}/${nameOf(it('disk'))}`],
    }),
    google_compute_snapshot: google('snapshot'),
    google_compute_image: google('image'),
    google_compute_instance: google('instance', { standIns: standInsFor }),
    google_compute_instance_template: google('instance_template', { standIns: standInsFor }),
    google_compute_instance_from_template: google('instance_from_template', {
      standIns: standInsFor,
      // An instance does not remember its template.
      adjust(spec, _, entry) {
        const template = pathOf(textOf(entry, 'source_instance_template')).replace(/\?.*/, '');
        return template ? { ...spec, source_instance_template: template } : spec;
      },
    }),
    google_compute_region_instance_group_manager: google('region_instance_group_manager'),
    google_compute_network: google('network'),
    google_compute_subnetwork: google('subnetwork'),
    google_compute_firewall: google('firewall'),
    google_compute_address: google('address'),
    google_container_cluster: google('cluster', {
      ids: (it) => [it('id').includes('/') ? it('id') : `${it('location') || it('zone') || it('region')}/${it('id')}`],
    }),
    google_storage_bucket: google('storage_bucket', { ids: (it) => [it('name') || it('id')] }),
    google_storage_bucket_acl: google('storage_bucket_acl', { ids: (it) => [`${it('bucket')}/acl`] }),
    google_storage_object_acl: google('storage_object_acl', { ids: (it) => [`${it('bucket')}/o/${it('object')}`] }),
  }),
);

const CINDER_ATTACH = "Pawl does not offer Cinder's own attach. For a server, use openstack.volume_attachment";

const WHY_NOT = new Map(
  Object.entries({
    openstack_blockstorage_volume_attach_v2: CINDER_ATTACH,
    openstack_blockstorage_volume_attach_v3: CINDER_ATTACH,
  }),
);

export function counterpartOf({ type }: Entry): Counterpart | undefined {
  return COUNTERPARTS.get(type);
}

/** Terraform orders a floating IP's association, where Pawl has only the floating IP. */
export function withDependenciesOfParts(entries: Entry[]): Entry[] {
  const parts = entries.filter(({ type }) => type === 'openstack_networking_floatingip_associate_v2');
  const byOwner = new Map(parts.map((part) => [textOf(part, 'id'), part.dependencies]));
  return entries.map((entry) => {
    const more = byOwner.get(textOf(entry, 'id')) ?? [];
    return { ...entry, dependencies: [...new Set([...entry.dependencies, ...more])] };
  });
}

/** A Magnum cluster's `kubeconfig` is sensitive as a whole, but its `host` is only the cluster's `api_address`. */
export function withoutApiAddress(entry: Entry): Entry {
  const { kubeconfig } = entry.attributes;
  if (entry.type !== 'openstack_containerinfra_cluster_v1' || !isObject(kubeconfig)) return entry;
  const parts = Object.keys(kubeconfig).flatMap((key) => (key === 'host' ? [] : [['kubeconfig', key]]));
  return { ...entry, sensitive: [...entry.sensitive.filter(([name]) => name !== 'kubeconfig'), ...parts] };
}

export function whyNoCounterpart({ type }: Entry): string {
  if (/^(cloudinit|null|random|template|terraform|time|tls)_/.test(type))
    return 'It is in no cloud, and is taken over only together with its Terraform folder';
  return WHY_NOT.get(type) ?? 'Pawl has no kind for this type';
}
