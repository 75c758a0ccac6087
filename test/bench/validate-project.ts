// A Terraform project for the benchmark of `pawl validate`. No module is shared, so the text grows with the size.

const times = (count: number, make: (n: number) => string): string =>
  Array.from({ length: count }, (_, n) => make(n)).join('\n');

const ROLES = 8;
const SETTINGS = ['flavor', 'image', 'zone', 'user', 'key'];

const variablesOf = (role: string): string => `
variable "${role}_count" {
  description = "How many machines have the role ${role}"
  type        = number
  default     = 2

  validation {
    condition     = var.${role}_count >= 0 && var.${role}_count < 100
    error_message = "There are at most 99 machines of a role."
  }
}

variable "${role}_disks" {
  type    = map(object({ size = optional(number, 10), kind = optional(string) }))
  default = { data = {} }
}
${SETTINGS.map(
  (name) => `
variable "${role}_${name}" {
  description = "The ${name} of the machines with the role ${role}"
  type        = string
  default     = "${name}"
}`,
).join('\n')}
`;

const resourcesOf = (role: string): string => `
resource "openstack_networking_port_v2" "${role}" {
  count              = var.${role}_count
  name               = format("%s-${role}-%02d", var.name, count.index + 1)
  network_id         = var.network_id
  admin_state_up     = true
  security_group_ids = compact([openstack_networking_secgroup_v2.all.id])

  dynamic "fixed_ip" {
    for_each = var.subnet_id == "" ? [] : [true]
    content {
      subnet_id = var.subnet_id
    }
  }

  lifecycle {
    ignore_changes = [allowed_address_pairs]
  }
}

resource "openstack_compute_instance_v2" "${role}" {
  count             = var.${role}_count
  name              = "\${var.name}-${role}-\${count.index + 1}"
  availability_zone = element(split(",", var.${role}_zone), count.index)
  flavor_id         = var.${role}_flavor
  image_id          = var.${role}_image != "" ? var.${role}_image : null
  key_pair          = var.${role}_key
  user_data = templatefile("\${path.root}/init.tftpl", {
    user    = var.${role}_user
    address = openstack_networking_port_v2.${role}[count.index].all_fixed_ips[0]
    disks   = var.${role}_disks
  })

  network {
    port = element(openstack_networking_port_v2.${role}.*.id, count.index)
  }

  metadata = merge(local.labels, {
    role   = "${role}"
    groups = join(",", distinct(concat(["all", "${role}"], keys(var.${role}_disks))))
  })
}

resource "openstack_blockstorage_volume_v3" "${role}" {
  for_each    = { for name, disk in var.${role}_disks : name => disk if disk.size > 0 }
  name        = "\${var.name}-${role}-\${each.key}"
  size        = each.value.size
  volume_type = each.value.kind
}

output "${role}" {
  value = { for server in openstack_compute_instance_v2.${role} : server.name => server.access_ip_v4 }
}
`;

const SHARED = `
variable "name" {}
variable "network_id" {}
variable "subnet_id" {}

locals {
  labels = { cluster = lower(var.name), workspace = terraform.workspace }
}

resource "openstack_networking_secgroup_v2" "all" {
  name = var.name
}
`;

const ROOT = `
resource "openstack_networking_network_v2" "main" {
  name = "main"
}

resource "openstack_networking_subnet_v2" "main" {
  network_id = openstack_networking_network_v2.main.id
  cidr       = cidrsubnet("10.0.0.0/8", 8, 1)
}
`;

const callOf = (n: number): string => `
module "cluster${n}" {
  source     = "./cluster${n}"
  name       = "cluster${n}"
  network_id = openstack_networking_network_v2.main.id
  subnet_id  = openstack_networking_subnet_v2.main.id
}

output "cluster${n}" {
  value = module.cluster${n}.role0
}
`;

/** By file name. Size 1 has 77 resource blocks and more text than Kubespray's project for OpenStack, which has 76. */
export function generatedProject(size: number): Record<string, string> {
  const files: Record<string, string> = {
    'main.tf': ROOT + times(3 * size, callOf),
    'init.tftpl': '${user}@${address}\n%{ for name, disk in disks ~}\n${name}: ${disk.size}\n%{ endfor ~}\n',
  };
  for (let n = 0; n < 3 * size; n++) {
    files[`cluster${n}/variables.tf`] = times(ROLES + 4, (role) => variablesOf(`role${role}`));
    files[`cluster${n}/main.tf`] = SHARED + times(ROLES, (role) => resourcesOf(`role${role}`));
  }
  return files;
}
