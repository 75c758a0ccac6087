resource "openstack_compute_servergroup_v2" "worker" {
  name     = "${var.name}-worker"
  policies = ["anti-affinity"]
}

resource "openstack_networking_port_v2" "worker" {
  count = var.workers

  name               = "${var.name}-worker-${count.index}"
  network_id         = openstack_networking_network_v2.nodes.id
  security_group_ids = [openstack_networking_secgroup_v2.nodes.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.nodes.id
  }
}

resource "openstack_compute_instance_v2" "worker" {
  count = var.workers

  name        = "${var.name}-worker-${count.index}"
  flavor_name = var.worker_flavor

  user_data = templatefile("${path.module}/templates/node.tftpl", {
    hostname = "worker-${count.index}"
    address  = openstack_networking_port_v2.worker[count.index].all_fixed_ips[0]
    role     = "worker"
    api      = local.api
  })

  # Nova makes this boot volume, and deletes it with the server.
  block_device {
    uuid                  = data.openstack_images_image_v2.node.id
    source_type           = "image"
    destination_type      = "volume"
    volume_size           = 10
    boot_index            = 0
    delete_on_termination = true
  }

  network {
    port = openstack_networking_port_v2.worker[count.index].id
  }

  dynamic "network" {
    for_each = var.storage_network ? [openstack_networking_subnet_v2.storage] : []
    content {
      uuid = network.value.network_id
    }
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.worker.id
  }
}
