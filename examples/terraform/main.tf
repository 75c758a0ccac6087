# An ordinary Terraform project: two servers on a network of their own. In this folder: pawl apply

variable "servers" {
  type = map(object({ flavor = optional(string, "tiny") }))
  default = {
    web = {}
    db  = { flavor = "small" }
  }
}

data "openstack_images_image_v2" "base" {
  name = "tiny"
}

resource "openstack_networking_network_v2" "shop" {
  name = "shop"
}

resource "openstack_networking_subnet_v2" "shop" {
  name       = "shop"
  network_id = openstack_networking_network_v2.shop.id
  cidr       = cidrsubnet("10.20.0.0/16", 8, 1)
}

resource "openstack_networking_port_v2" "server" {
  for_each = var.servers

  name       = "shop-${each.key}"
  network_id = openstack_networking_network_v2.shop.id

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.shop.id
  }
}

locals {
  addresses = { for name, port in openstack_networking_port_v2.server : name => port.all_fixed_ips[0] }
}

resource "openstack_compute_instance_v2" "server" {
  for_each = var.servers

  name        = "shop-${each.key}"
  image_id    = data.openstack_images_image_v2.base.id
  flavor_name = each.value.flavor

  user_data = <<-EOT
    #!/bin/sh
    echo "${local.addresses.db} db" >> /etc/hosts
  EOT

  network {
    port = openstack_networking_port_v2.server[each.key].id
  }
}

output "addresses" {
  value = local.addresses
}

terraform {
  required_providers {
    openstack = {
      source = "terraform-provider-openstack/openstack"
    }
  }
}
