resource "openstack_networking_secgroup_v2" "bastion" {
  count = var.bastion ? 1 : 0

  name = "${var.name}-bastion"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  count = var.bastion ? 1 : 0

  security_group_id = openstack_networking_secgroup_v2.bastion[0].id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
}

resource "openstack_networking_port_v2" "bastion" {
  count = var.bastion ? 1 : 0

  name               = "${var.name}-bastion"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.bastion[0].id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.nodes.id
  }
}

resource "openstack_compute_instance_v2" "bastion" {
  count = var.bastion ? 1 : 0

  name        = "${var.name}-bastion"
  image_id    = data.openstack_images_image_v2.node.id
  flavor_name = var.worker_flavor

  network {
    port = openstack_networking_port_v2.bastion[0].id
  }
}

resource "openstack_networking_floatingip_v2" "bastion" {
  count = var.bastion ? 1 : 0

  pool    = var.external_network
  port_id = openstack_networking_port_v2.bastion[0].id

  depends_on = [openstack_networking_router_interface_v2.nodes]
}
