import { isObject, type Json, type JsonObject } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import { sharedKind } from '../../providers/openstack/kinds/network/rbac-objects.ts';
import type { Observed, Reference } from '../../sdk/index.ts';
import { wayOut } from './limits.ts';
import { ADMINISTRATION } from './openstack-administration.ts';
import { DNS } from './openstack-dns.ts';
import { OBJECT_STORAGE } from './openstack-object-storage.ts';
import type { Reach } from './reach.ts';
import {
  ANY_ID,
  blocksOf,
  byId,
  closed,
  type Finder,
  isUnreadable,
  type KindRules,
  listed,
  type Need,
  naming,
  type Provider,
  prefixed,
  type Rule,
  unchecked,
  unique,
} from './rules.ts';

// Flavors, volume types and zones are the cloud's catalog, which no limited token manages, so they are plain.

const NETWORK = 'openstack.network';

const rawOf = ({ raw }: Observed): JsonObject => (isObject(raw) ? raw : {});

function projectOf(observed: Observed): Json | undefined {
  const raw = rawOf(observed);
  return raw.project_id ?? raw.tenant_id ?? raw.owner ?? raw['os-vol-tenant-attr:tenant_id'];
}

const isAtHome = (observed: Observed, { context }: Reach): boolean =>
  (projectOf(observed) ?? context.place.project) === context.place.project;

/** Of several with one name, the project's own are meant. An image is not picked that way. */
function byIdOrName(kind: string, filters: JsonObject = {}): Finder {
  return async (reach, name, block) => {
    const [withId, named] = await Promise.all([byId(kind)(reach, name, block), reach.find(kind, { ...filters, name })]);
    const near = kind === 'openstack.image' ? [] : named.filter((observed) => isAtHome(observed, reach));
    return [...withId, ...(near.length > 0 ? near : named).map((observed) => ({ kind, observed }))];
  };
}

const id = (need: Need, kind: string): Rule => naming(byId(`openstack.${kind}`), need);
const idOrName = (need: Need, kind: string): Rule => naming(byIdOrName(`openstack.${kind}`), need);

function whole(kind: string, ids: Json | undefined): Reference[] {
  return [ids].flat().flatMap((id) => (typeof id === 'string' && id ? [{ kind: `openstack.${kind}`, id }] : []));
}

/** It is part of the resource that one of its fields names. */
function within(kind: string, field: string): (observed: Observed) => Reference[] {
  return ({ fields }) => whole(kind, fields[field]);
}

const ownProject: Rule = ({ context, limits, kind }, { path, value }) =>
  value === context.place.project || limits.shared.includes(`${kind}.${path}`)
    ? undefined
    : `A limited token stays in the project of its cloud, which ${quote(String(value))} is not`;

const picksHost = closed("picks among the cloud's hosts");
/** Nova reads a zone with a colon as `zone:host:node`. */
const zoneAlone = closed("picks among the cloud's hosts", (value) => !String(value).includes(':'));
const publishes = closed('shows the resource to every project');
const joinsVlan = closed('can join any physical network');

const DISK_SOURCES: Record<string, Rule> = {
  image: id('use', 'image'),
  snapshot: id('touch', 'volume_snapshot'),
  volume: naming(byId('openstack.volume'), (block) => (block.delete_on_termination ? 'own' : 'touch')),
};

const diskSource: Rule = (reach, argument) =>
  (DISK_SOURCES[String(argument.block.source_type)] ?? listed)(reach, argument);

/** A port that may send from any address can pose as its neighbours, which is more than using the network. */
const portNetwork = naming(byId(NETWORK), (port) => {
  const poses = port.port_security_enabled === false || blocksOf(port.allowed_address_pairs).length > 0;
  return poses || port.device_owner ? 'touch' : 'use';
});

const portDevice = naming(async (reach, text, block) => {
  const found = ['server', 'router'].map((kind) => byId(`openstack.${kind}`)(reach, text, block));
  return (await Promise.all(found)).flat();
}, 'touch');

const byAddress: Finder = async (reach, address) => {
  const kind = 'openstack.floating_ip';
  return (await reach.find(kind, { address })).map((observed) => ({ kind, observed }));
};

const SHAREABLE = ['network', 'security_group', 'bgpvpn', 'subnetpool', 'address_scope', 'qos_policy'];

const sharedObject: Rule = (reach, argument) => {
  const type = String(argument.block.object_type);
  return (SHAREABLE.includes(type) ? id('own', sharedKind(type)) : listed)(reach, argument);
};

const isOpenNetwork = (observed: Observed): boolean =>
  rawOf(observed).shared === true || rawOf(observed)['router:external'] === true;

/** The network that the project was set up with: the oldest of those that no stack has made. */
async function isFirstNetwork(observed: Observed, reach: Reach): Promise<boolean> {
  if (!isAtHome(observed, reach)) return false;
  const all = await reach.find(NETWORK, { tenant_id: reach.context.place.project });
  const others = all.filter((other) => other.id !== observed.id && !other.mark && !isOpenNetwork(other));
  return others.every(({ createdAt = 0 }) => createdAt > (observed.createdAt ?? Number.POSITIVE_INFINITY));
}

/** With no network named, a server gets the only one that there is. */
async function impliedNetwork(reach: Reach): Promise<string | undefined> {
  const { network, network_mode: mode } = reach.spec;
  if (blocksOf(network).length > 0 || mode === 'none') return undefined;
  const usable = (await reach.find(NETWORK, {})).filter(
    (observed) => rawOf(observed).shared || isAtHome(observed, reach),
  );
  const [only] = usable;
  if (only && usable.length === 1 && (await reach.allows(NETWORK, only, 'use'))) return undefined;
  return `The project has no one network that this token may use. Give network. ${wayOut('shared', 'a network')}`;
}

const scheduling = {
  'scheduler_hints.different_host': id('touch', 'server'),
  'scheduler_hints.same_host': id('touch', 'server'),
  'scheduler_hints.query': picksHost,
  'scheduler_hints.additional_properties': unchecked,
};

/** `shared` may also list it as the spec writes it, or open the whole argument. */
const listedOrId =
  (need: Need, kind: string): Rule =>
  async (reach, argument) =>
    (await listed(reach, argument)) && id(need, kind)(reach, argument);

const isSharedWithAll = ({ fields }: Observed): boolean => fields.shared === true;

const qosPolicy = id('use', 'qos_policy');

const qosRule = (plain: string): KindRules => ({
  plain,
  rules: { qos_policy_id: id('touch', 'qos_policy') },
  partOf: within('qos_policy', 'qos_policy_id'),
});

const nodeNetwork = { fixed_network: idOrName('use', 'network'), fixed_subnet: idOrName('use', 'subnet') };

const MEMBER = 'address protocol_port weight backup monitor_address monitor_port';
const TLS = 'alpn_protocols tls_ciphers tls_versions';

export const OPENSTACK: Provider = {
  isInReach: isAtHome,
  lookupPlace: ['user_id'],
  everywhere: {
    plain: 'region name description tags admin_state_up',
    rules: { tenant_id: ownProject, project_id: ownProject, user_id: closed('acts for another user') },
  },
  kinds: {
    volume: {
      plain: 'size metadata availability_zone volume_type volume_retype_policy enable_online_resize',
      rules: {
        ...scheduling,
        image_id: idOrName('use', 'image'),
        snapshot_id: id('touch', 'volume_snapshot'),
        source_vol_id: id('touch', 'volume'),
        backup_id: listedOrId('touch', 'volume_backup'),
        consistency_group_id: listed,
        'scheduler_hints.local_to_instance': id('touch', 'server'),
      },
      partOf: (observed) =>
        blocksOf(rawOf(observed).attachments).flatMap(({ server_id }) => whole('server', server_id)),
    },
    volume_snapshot: { plain: 'metadata force', rules: { volume_id: id('touch', 'volume') } },
    volume_backup: {
      plain: 'metadata force incremental availability_zone',
      rules: { volume_id: id('touch', 'volume'), snapshot_id: id('touch', 'volume_snapshot'), container: listed },
    },
    volume_attachment: {
      plain: 'device tag multiattach vendor_options.ignore_volume_confirmation',
      rules: { instance_id: id('touch', 'server'), volume_id: id('touch', 'volume') },
      partOf: ({ fields }) => [...whole('server', fields.instance_id), ...whole('volume', fields.volume_id)],
    },
    server: {
      plain: `flavor_id flavor_name key_pair user_data config_drive admin_pass metadata network_mode power_state
        network.fixed_ip_v4 network.fixed_ip_v6 network.access_network block_device.source_type
        block_device.destination_type block_device.volume_size block_device.volume_type block_device.boot_index
        block_device.delete_on_termination block_device.guest_format block_device.device_type block_device.disk_bus
        block_device.multiattach personality.file personality.content
        stop_before_destroy force_delete vendor_options.ignore_resize_confirmation
        vendor_options.detach_ports_before_destroy`,
      rules: {
        ...scheduling,
        image_id: id('use', 'image'),
        image_name: idOrName('use', 'image'),
        security_groups: idOrName('use', 'security_group'),
        'network.uuid': id('use', 'network'),
        'network.name': idOrName('use', 'network'),
        'network.port': id('touch', 'port'),
        'block_device.uuid': diskSource,
        availability_zone: zoneAlone,
        availability_zone_hints: zoneAlone,
        hypervisor_hostname: picksHost,
        'scheduler_hints.group': listedOrId('touch', 'server_group'),
        'scheduler_hints.target_cell': picksHost,
        'scheduler_hints.different_cell': picksHost,
        'scheduler_hints.build_near_host_ip': picksHost,
      },
      implied: impliedNetwork,
      borrowed: (_, { block_device }) =>
        blocksOf(block_device).flatMap((block) => {
          if (isUnreadable(block, block.source_type)) return ANY_ID;
          if (block.source_type !== 'volume') return [];
          return isUnreadable(block.uuid) ? ANY_ID : String(block.uuid);
        }),
    },
    server_group: { plain: 'policies rules.max_server_per_host', rules: { name: unique, value_specs: unchecked } },
    compute_availability_zones: { isPublic: () => true },
    volume_availability_zones: { isPublic: () => true },
    compute_limits: { closed: 'it tells what the whole project uses' },
    auth_scope: { closed: "it tells of the operator's login" },
    keypair: {
      plain: 'public_key',
      rules: { value_specs: unchecked },
      isPublic: (_observed, _reach, isManaged) => !isManaged,
    },
    image: {
      plain: `container_format disk_format image_source_username image_source_password image_source_checksum
        web_download decompress verify_checksum min_disk_gb min_ram_mb protected hidden properties`,
      rules: {
        name: prefixed,
        image_source_url: listed,
        local_file_path: listed,
        image_id: closed('could take an id that others wait for'),
        visibility: closed('shows the image to every project', (value) => value === 'private' || value === 'shared'),
      },
      isPublic: ({ fields }) => fields.visibility === 'public' || fields.visibility === 'community',
    },

    network: {
      plain: 'availability_zone_hints transparent_vlan port_security_enabled mtu',
      rules: {
        qos_policy_id: qosPolicy,
        name: unique,
        shared: publishes,
        external: publishes,
        dns_domain: listed,
        'segments.network_type': joinsVlan,
        'segments.physical_network': joinsVlan,
        'segments.segmentation_id': joinsVlan,
        value_specs: unchecked,
      },
      isPublic: async (observed, reach, isManaged) =>
        isOpenNetwork(observed) || (!isManaged && isFirstNetwork(observed, reach)),
    },
    subnet: {
      plain: `cidr prefix_length ip_version ipv6_address_mode ipv6_ra_mode allocation_pool.start allocation_pool.end
        gateway_ip no_gateway enable_dhcp dns_nameservers dns_publish_fixed_ip service_types host_routes.destination
        host_routes.nexthop`,
      rules: {
        network_id: id('touch', 'network'),
        subnetpool_id: listedOrId('use', 'subnet_pool'),
        segment_id: listed,
        value_specs: closed('is passed to the cloud unchecked', (value) =>
          Object.keys(value ?? {}).every((key) => key === 'host_routes'),
        ),
      },
      partOf: (observed) => whole('network', rawOf(observed).network_id),
    },
    subnet_pool: {
      plain: 'prefixes default_prefixlen min_prefixlen max_prefixlen default_quota ip_version',
      rules: {
        name: unique,
        // Routers forward between the networks of one scope without translating addresses.
        address_scope_id: id('touch', 'address_scope'),
        shared: publishes,
        is_default: closed('holds for the whole cloud'),
        value_specs: unchecked,
      },
      isPublic: isSharedWithAll,
    },
    address_scope: { plain: 'ip_version', rules: { name: unique, shared: publishes }, isPublic: isSharedWithAll },
    trunk: {
      plain: 'sub_port.segmentation_type sub_port.segmentation_id',
      rules: { port_id: id('touch', 'port'), 'sub_port.port_id': id('touch', 'port') },
      partOf: within('port', 'port_id'),
    },
    qos_policy: {
      rules: {
        name: unique,
        shared: publishes,
        is_default: closed('holds for the whole project'),
        value_specs: unchecked,
      },
      // Those that no stack has made are the cloud's catalog.
      isPublic: (observed, _reach, isManaged) => !isManaged || isSharedWithAll(observed),
    },
    qos_bandwidth_limit_rule: qosRule('max_kbps max_burst_kbps direction'),
    qos_dscp_marking_rule: qosRule('dscp_mark'),
    qos_minimum_bandwidth_rule: qosRule('min_kbps direction'),
    port: {
      plain: `mac_address device_owner fixed_ip.ip_address no_fixed_ip no_security_groups port_security_enabled
        allowed_address_pairs.ip_address allowed_address_pairs.mac_address extra_dhcp_option.name
        extra_dhcp_option.value extra_dhcp_option.ip_version binding.vnic_type dns_name`,
      rules: {
        qos_policy_id: qosPolicy,
        network_id: portNetwork,
        device_id: portDevice,
        'fixed_ip.subnet_id': id('use', 'subnet'),
        security_group_ids: id('use', 'security_group'),
        'binding.host_id': picksHost,
        'binding.profile': unchecked,
        value_specs: unchecked,
      },
      partOf(observed) {
        const { device_id: device, device_owner: owner } = rawOf(observed);
        if (owner === 'Octavia') return whole('loadbalancer', String(device).replace(/^lb-/, ''));
        if (String(owner).startsWith('compute:')) return whole('server', device);
        return /^network:(ha_)?router/.test(String(owner)) ? whole('router', device) : [];
      },
    },
    router: {
      plain: `distributed enable_snat external_fixed_ip.ip_address availability_zone_hints
        flavor_id vendor_options.set_router_gateway_after_create external_fixed_ip.subnet_id external_subnet_ids`,
      rules: { external_network_id: id('use', 'network'), external_qos_policy_id: qosPolicy, value_specs: unchecked },
    },
    router_interface: {
      plain: 'force_destroy',
      rules: { router_id: id('touch', 'router'), subnet_id: id('touch', 'subnet'), port_id: id('own', 'port') },
      partOf: within('router', 'router_id'),
    },
    floating_ip: {
      plain: 'address fixed_ip dns_name subnet_id subnet_ids',
      rules: {
        pool: naming(byIdOrName(NETWORK, { external: true }), 'use'),
        port_id: id('touch', 'port'),
        dns_domain: listed,
        value_specs: unchecked,
      },
    },
    floating_ip_association: {
      plain: 'fixed_ip',
      rules: {
        floating_ip: naming(byAddress, 'touch'),
        port_id: id('touch', 'port'),
        instance_id: id('touch', 'server'),
      },
      partOf: ({ outputs }) => whole('floating_ip', outputs.floatingip_id),
    },
    interface_attachment: {
      plain: 'fixed_ip',
      rules: { instance_id: id('touch', 'server'), port_id: id('touch', 'port'), network_id: id('use', 'network') },
      partOf: within('server', 'instance_id'),
    },
    port_security_group_association: {
      plain: 'enforce',
      rules: { port_id: id('touch', 'port'), security_group_ids: id('use', 'security_group') },
      partOf: within('port', 'port_id'),
    },
    router_route: {
      plain: 'destination_cidr next_hop',
      rules: { router_id: id('touch', 'router') },
      partOf: within('router', 'router_id'),
    },
    router_routes: {
      plain: 'routes.destination_cidr routes.next_hop',
      rules: { router_id: id('touch', 'router') },
      partOf: within('router', 'router_id'),
    },
    subnet_route: {
      plain: 'destination_cidr next_hop',
      rules: { subnet_id: id('touch', 'subnet') },
      partOf: within('subnet', 'subnet_id'),
    },
    port_forwarding: {
      plain: 'protocol external_port internal_ip_address internal_port',
      rules: { floatingip_id: id('touch', 'floating_ip'), internal_port_id: id('touch', 'port') },
      partOf: within('floating_ip', 'floatingip_id'),
    },
    security_group: {
      plain: 'stateful delete_default_rules exclusive rule.ip_protocol rule.from_port rule.to_port rule.cidr rule.self',
      rules: { name: unique, 'rule.from_group_id': id('use', 'security_group') },
      // Every port that names no group has this one.
      isPublic: (observed, reach) => observed.fields.name === 'default' && isAtHome(observed, reach),
    },
    security_group_rule: {
      plain: 'direction ethertype protocol port_range_min port_range_max remote_ip_prefix',
      rules: {
        security_group_id: id('touch', 'security_group'),
        remote_group_id: id('use', 'security_group'),
        remote_address_group_id: listed,
      },
      partOf: within('security_group', 'security_group_id'),
    },
    rbac_policy: {
      plain: 'object_type',
      rules: {
        object_id: sharedObject,
        action: closed('offers a network as an external one', (value) => value === 'access_as_shared'),
        target_tenant: closed('shows the resource to every project', (value) => value !== '*'),
      },
      partOf: ({ fields }) =>
        SHAREABLE.includes(String(fields.object_type))
          ? whole(sharedKind(String(fields.object_type)), fields.object_id)
          : [],
    },
    bgpvpn: {
      closed: "its route targets can join anybody's VPN",
      plain: 'type vni local_pref route_distinguishers route_targets import_targets export_targets',
    },
    bgpvpn_network_association: {
      rules: { bgpvpn_id: id('touch', 'bgpvpn'), network_id: id('touch', 'network') },
      partOf: within('network', 'network_id'),
    },
    bgpvpn_router_association: {
      plain: 'advertise_extra_routes',
      rules: { bgpvpn_id: id('touch', 'bgpvpn'), router_id: id('touch', 'router') },
      partOf: within('router', 'router_id'),
    },
    bgpvpn_port_association: {
      plain: 'advertise_fixed_ips routes.type routes.prefix routes.local_pref',
      rules: {
        bgpvpn_id: id('touch', 'bgpvpn'),
        port_id: id('touch', 'port'),
        'routes.bgpvpn_id': id('touch', 'bgpvpn'),
      },
      partOf: within('port', 'port_id'),
    },

    loadbalancer: {
      plain: 'vip_address flavor_id loadbalancer_provider availability_zone',
      rules: {
        vip_qos_policy_id: qosPolicy,
        vip_subnet_id: id('use', 'subnet'),
        vip_network_id: id('use', 'network'),
        vip_port_id: id('touch', 'port'),
        security_group_ids: id('use', 'security_group'),
      },
    },
    lb_listener: {
      plain: `${TLS} protocol protocol_port connection_limit timeout_client_data timeout_member_connect
        timeout_member_data timeout_tcp_inspect insert_headers allowed_cidrs client_authentication hsts_max_age
        hsts_include_subdomains hsts_preload`,
      rules: {
        loadbalancer_id: id('touch', 'loadbalancer'),
        default_pool_id: id('touch', 'lb_pool'),
        default_tls_container_ref: listed,
        sni_container_refs: listed,
        client_ca_tls_container_ref: listed,
        client_crl_container_ref: listed,
      },
      partOf: within('loadbalancer', 'loadbalancer_id'),
    },
    lb_pool: {
      plain: `${TLS} protocol lb_method persistence.type persistence.cookie_name tls_enabled`,
      rules: {
        loadbalancer_id: id('touch', 'loadbalancer'),
        listener_id: id('touch', 'lb_listener'),
        tls_container_ref: listed,
        ca_tls_container_ref: listed,
        crl_container_ref: listed,
      },
      partOf: within('loadbalancer', 'loadbalancer_id'),
    },
    lb_member: {
      plain: MEMBER,
      rules: { pool_id: id('touch', 'lb_pool'), subnet_id: id('use', 'subnet') },
      partOf: within('lb_pool', 'pool_id'),
    },
    lb_members: {
      plain: `name admin_state_up ${MEMBER}`.replace(/\S+/g, 'member.$&'),
      // It takes the place of every member that the pool has.
      rules: { pool_id: id('own', 'lb_pool'), 'member.subnet_id': id('use', 'subnet') },
      partOf: within('lb_pool', 'pool_id'),
    },
    lb_monitor: {
      plain:
        'type delay timeout max_retries max_retries_down url_path http_method http_version expected_codes domain_name',
      rules: { pool_id: id('touch', 'lb_pool') },
      partOf: within('lb_pool', 'pool_id'),
    },
    lb_l7_policy: {
      plain: 'action position redirect_url redirect_prefix redirect_http_code',
      rules: { listener_id: id('touch', 'lb_listener'), redirect_pool_id: id('touch', 'lb_pool') },
      partOf: within('lb_listener', 'listener_id'),
    },
    lb_l7_rule: {
      plain: 'type compare_type key value invert',
      rules: { l7policy_id: id('touch', 'lb_l7_policy') },
      partOf: within('lb_l7_policy', 'l7policy_id'),
    },
    lb_quota: {
      closed: 'it holds for the whole project',
      plain: 'loadbalancer listener pool member health_monitor l7_policy l7_rule',
    },
    ...ADMINISTRATION,
    ...DNS,
    ...OBJECT_STORAGE,
    lb_flavor: { isPublic: () => true },
    identity_endpoint: {
      closed: "it changes the whole cloud's catalog",
      plain: 'service_id endpoint_region interface url',
    },

    cluster_template: {
      plain: `coe flavor master_flavor keypair_id labels network_driver dns_nameserver floating_ip_enabled
        master_lb_enabled apiserver_port tls_disabled volume_driver docker_storage_driver docker_volume_size
        registry_enabled insecure_registry http_proxy https_proxy no_proxy server_type cluster_distro hidden`,
      rules: {
        ...nodeNetwork,
        name: unique,
        image: idOrName('use', 'image'),
        external_network_id: idOrName('use', 'network'),
        public: publishes,
      },
      isPublic: ({ fields }) => fields.public === true,
    },
    cluster: {
      closed: 'its nodes get credentials for the project',
      plain: `node_count master_count flavor master_flavor keypair labels merge_labels docker_volume_size
        floating_ip_enabled master_lb_enabled create_timeout issue_kubeconfig`,
      rules: { ...nodeNetwork, cluster_template_id: idOrName('use', 'cluster_template'), discovery_url: listed },
    },
  },
};
