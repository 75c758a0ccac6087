# Where it goes

variable "project" {
  description = "The id of the project to deploy in."
  type        = string
  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{4,28}[a-z0-9]$", var.project))
    error_message = "Give the project's id, not its name or number."
  }
}

variable "name" {
  description = "Starts every resource's name, so that a project can hold several deployments."
  type        = string
  default     = "pawl"
  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{2,16}[a-z0-9]$", var.name))
    error_message = "Use 4 to 18 lower-case letters, digits and hyphens, starting with a letter."
  }
  validation {
    condition     = !startswith(var.name, "goog") && !strcontains(var.name, "google")
    error_message = "Google takes no topic whose name starts with \"goog\", and no bucket with \"google\" in its name."
  }
}

variable "region" {
  description = "A region that has Cloud Run, Firestore, Cloud Tasks and Cloud Scheduler."
  type        = string
  default     = "us-central1"
}

variable "vpc_connector" {
  description = "A Serverless VPC Access connector, for a cloud at a private address."
  type        = string
  default     = null
}

# Who may do what

variable "operators" {
  description = "Who may use the pawl command, such as group:ops@example.com."
  type        = set(string)
  default     = []
}

variable "publishers" {
  description = "Who may publish events, and so provision."
  type        = set(string)
  default     = []
}

variable "public_http" {
  description = "Whether the HTTP function takes requests from anywhere. It checks a token or a signature itself."
  type        = bool
  default     = true
}

variable "commands" {
  description = "Whether the HTTP function takes every command of a pawl with PAWL_URL. It then reads every setting."
  type        = bool
  default     = false
}

variable "cloud_roles" {
  description = "Roles in this project for the functions that call clouds, such as roles/compute.storageAdmin."
  type        = set(string)
  default     = []
}

# Who hears from it

variable "alert_emails" {
  description = "Who gets the alerts, such as [\"ops@example.com\"]. For nobody, give []."
  type        = set(string)
  nullable    = false
  validation {
    condition     = alltrue([for address in var.alert_emails : can(regex("^\\S+@\\S+$", address))])
    error_message = "Give email addresses, or [] for nobody."
  }
}

variable "sink_topics" {
  description = "The topics that PAWL_SINKS sends outbound events to, as projects/PROJECT/topics/TOPIC."
  type        = set(string)
  default     = []
  validation {
    condition     = alltrue([for topic in var.sink_topics : can(regex("^projects/[^/]+/topics/[^/]+$", topic))])
    error_message = "Give each as projects/PROJECT/topics/TOPIC."
  }
}

# How the functions run

variable "call_seconds" {
  description = "How long a cloud may take to answer. Function time-outs and ack deadlines follow from it."
  type        = number
  default     = 30
  validation {
    condition     = var.call_seconds > 0 && var.call_seconds <= 59
    error_message = "Use up to 59. A function gets ten times as long, and Pub/Sub waits for 600 s at most."
  }
}

variable "environment" {
  description = "Settings that are not secret, such as PAWL_LOG or PAWL_POLL_SECONDS."
  type        = map(string)
  default     = {}
  validation {
    condition = !anytrue([
      for name in keys(var.environment) :
      can(regex("^PAWL_(SECRET_|KUBECONFIG_|CLOUDS_YAML$|SINKS$)|(PASSWORD|SECRET|TOKENS?|_KEY|CREDENTIALS|KEYFILE_JSON)$", name))
    ])
    error_message = "Put credentials and tokens in a secret. These variables reach every function, and the state file."
  }
}

variable "bundle" {
  description = "The zip that \"npm run package:gcp\" writes."
  type        = string
  default     = "../../../.gcp/functions.zip"
}
