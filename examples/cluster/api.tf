# The control nodes behind a load balancer, and a name for it and for each node.

locals {
  zone = "${var.name}.${var.domain}."
  api  = "api.${trimsuffix(local.zone, ".")}"

  addresses = merge(
    { for i, port in openstack_networking_port_v2.control : "control-${i}" => port.all_fixed_ips[0] },
    { for i, port in openstack_networking_port_v2.worker : "worker-${i}" => port.all_fixed_ips[0] },
  )
}

resource "openstack_lb_loadbalancer_v2" "api" {
  name          = "${var.name}-api"
  vip_subnet_id = openstack_networking_subnet_v2.nodes.id
}

resource "openstack_lb_listener_v2" "api" {
  loadbalancer_id = openstack_lb_loadbalancer_v2.api.id
  protocol        = "TCP"
  protocol_port   = 6443
}

resource "openstack_lb_pool_v2" "api" {
  listener_id = openstack_lb_listener_v2.api.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

# With a monitor, a rolling change waits for each node to be healthy before it takes down the next.
resource "openstack_lb_monitor_v2" "api" {
  pool_id     = openstack_lb_pool_v2.api.id
  type        = "TCP"
  delay       = 2
  timeout     = 1
  max_retries = 1
}

resource "openstack_lb_member_v2" "control" {
  count = 3

  pool_id       = openstack_lb_pool_v2.api.id
  subnet_id     = openstack_networking_subnet_v2.nodes.id
  address       = openstack_compute_instance_v2.control[count.index].access_ip_v4
  protocol_port = 6443
}

resource "openstack_dns_zone_v2" "cluster" {
  name  = local.zone
  email = "hostmaster@${var.domain}"
}

resource "openstack_dns_recordset_v2" "api" {
  zone_id = openstack_dns_zone_v2.cluster.id
  name    = "${local.api}."
  type    = "A"
  records = [openstack_lb_loadbalancer_v2.api.vip_address]
}

resource "openstack_dns_recordset_v2" "node" {
  for_each = local.addresses

  zone_id = openstack_dns_zone_v2.cluster.id
  name    = "${each.key}.${local.zone}"
  type    = "A"
  records = [each.value]
}
