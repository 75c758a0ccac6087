data "openstack_images_image_v2" "node" {
  name        = var.image
  most_recent = true
}

resource "openstack_compute_servergroup_v2" "control" {
  name     = "${var.name}-control"
  policies = ["anti-affinity"]
}

# A port of its own keeps a node's address when the server is replaced.
resource "openstack_networking_port_v2" "control" {
  count = 3

  name               = "${var.name}-control-${count.index}"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.nodes.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.nodes.id
  }
}

resource "openstack_blockstorage_volume_v3" "control" {
  count = 3

  name     = "${var.name}-control-${count.index}"
  image_id = data.openstack_images_image_v2.node.id
  size     = 10
}

resource "openstack_compute_instance_v2" "control" {
  count = 3

  name        = "${var.name}-control-${count.index}"
  flavor_name = var.control_flavor

  user_data = templatefile("${path.module}/templates/node.tftpl", {
    hostname = "control-${count.index}"
    address  = openstack_networking_port_v2.control[count.index].all_fixed_ips[0]
    role     = "control"
    api      = local.api
  })

  block_device {
    uuid             = openstack_blockstorage_volume_v3.control[count.index].id
    source_type      = "volume"
    destination_type = "volume"
    boot_index       = 0
  }

  network {
    port = openstack_networking_port_v2.control[count.index].id
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.control.id
  }
}
