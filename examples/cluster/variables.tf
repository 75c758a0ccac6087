# A cluster that can be changed while it runs. docs/upgrading-a-cluster.md walks through it.

variable "name" {
  type    = string
  default = "demo"
}

variable "image" {
  description = "The name of the nodes' image."
  type        = string
  default     = "tiny"
}

variable "control_flavor" {
  type    = string
  default = "tiny"
}

variable "worker_flavor" {
  type    = string
  default = "tiny"
}

variable "workers" {
  type    = number
  default = 2
}

variable "storage_network" {
  description = "Whether the workers have a second interface, on a network for storage."
  type        = bool
  default     = false
}

variable "bastion" {
  type    = bool
  default = false
}

variable "external_network" {
  type    = string
  default = "public"
}

variable "domain" {
  description = "The cluster's DNS zone is made below this one."
  type        = string
  default     = "example.org"
}
