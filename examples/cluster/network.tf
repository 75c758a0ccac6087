data "openstack_networking_network_v2" "external" {
  name = var.external_network
}

resource "openstack_networking_network_v2" "nodes" {
  name = "${var.name}-nodes"
}

resource "openstack_networking_subnet_v2" "nodes" {
  name       = "${var.name}-nodes"
  network_id = openstack_networking_network_v2.nodes.id
  cidr       = "10.30.0.0/24"
}

resource "openstack_networking_router_v2" "gateway" {
  name                = "${var.name}-gateway"
  external_network_id = data.openstack_networking_network_v2.external.id
}

resource "openstack_networking_router_interface_v2" "nodes" {
  router_id = openstack_networking_router_v2.gateway.id
  subnet_id = openstack_networking_subnet_v2.nodes.id
}

resource "openstack_networking_network_v2" "storage" {
  name = "${var.name}-storage"
}

resource "openstack_networking_subnet_v2" "storage" {
  name       = "${var.name}-storage"
  network_id = openstack_networking_network_v2.storage.id
  cidr       = "10.31.0.0/24"
  no_gateway = true
}

resource "openstack_networking_secgroup_v2" "nodes" {
  name = "${var.name}-nodes"
}

resource "openstack_networking_secgroup_rule_v2" "internal" {
  security_group_id = openstack_networking_secgroup_v2.nodes.id
  direction         = "ingress"
  ethertype         = "IPv4"
  remote_ip_prefix  = openstack_networking_subnet_v2.nodes.cidr
}
