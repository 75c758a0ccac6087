output "api" {
  value = "https://${local.api}:6443"
}

output "inventory" {
  description = "For Ansible: pawl output --raw inventory > hosts.ini"
  value = templatefile("${path.module}/templates/inventory.tftpl", {
    control = openstack_compute_instance_v2.control[*].access_ip_v4
    workers = openstack_compute_instance_v2.worker[*].access_ip_v4
    bastion = one(openstack_networking_floatingip_v2.bastion[*].address)
  })
}
