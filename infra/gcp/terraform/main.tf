terraform {
  required_version = ">= 1.7"
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

locals {
  steps = ["create", "poll", "update", "detach", "delete"]
  work  = concat(local.steps, ["notify"])

  # Each function: the topics that it may publish to, its right to the store, the secrets that it reads, whether it calls
  # clouds, and its size. Messages that share an instance share its logins and list calls, so instances are few and wide.
  step = { publishes = local.work, store = "user", secrets = ["settings"], clouds = true, memory = "512Mi", concurrency = 100, instances = 4 }
  functions = {
    intake      = merge(local.step, { publishes = concat(local.work, ["sweep", "check", "chat", "intake"]), memory = "1Gi", concurrency = 8 })
    create      = local.step
    poll        = merge(local.step, { memory = "1Gi", concurrency = 500 })
    update      = local.step
    detach      = local.step
    delete      = local.step
    sweep       = merge(local.step, { publishes = concat(local.work, ["sweep", "check", "intake"]), concurrency = 8, instances = 2 })
    check       = merge(local.step, { publishes = ["check", "notify"], concurrency = 8, instances = 2 })
    chat        = merge(local.step, { publishes = ["chat", "intake", "notify"], secrets = ["settings", "http"], memory = "1Gi", concurrency = 8, instances = 2 })
    notify      = merge(local.step, { publishes = ["notify", "check"], secrets = ["notify", "http"], clouds = false })
    dead-letter = merge(local.step, { secrets = [], clouds = false, concurrency = 8, instances = 2 })
    http        = merge(local.step, { memory = "1Gi", concurrency = 16 }, local.http[var.commands ? "commands" : "events"])
  }
  # To take commands, the function that faces the internet needs an operator's rights and the clouds' credentials.
  http = {
    events   = { publishes = ["intake", "chat"], store = "viewer", secrets = ["http"], clouds = false }
    commands = { publishes = concat(local.work, ["sweep", "check", "chat", "intake"]), store = "user", secrets = ["settings", "http"], clouds = true }
  }
  queues = toset([for name, _ in local.functions : name if name != "http"])

  # A step may log in, find an API, read a few things and make one change, each in call_seconds.
  timeout_seconds = max(120, ceil(10 * var.call_seconds))
}

resource "google_project_service" "api" {
  for_each = toset([
    "artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler", "cloudtasks",
    "firestore", "iam", "logging", "monitoring", "pubsub", "run", "secretmanager", "storage", "workloadidentity",
  ])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

data "google_project" "this" {
  project_id = var.project
  depends_on = [google_project_service.api]
}

output "url" {
  description = "Where POST /events and the other routes are."
  value       = google_cloudfunctions2_function.pawl["http"].service_config[0].uri
}

output "intake_topic" {
  description = "Publish events here."
  value       = local.topics["intake"]
}

output "settings_secret" {
  description = "Add the clouds' credentials to this secret. Tokens go in NAME-http, and sinks in NAME-notify."
  value       = google_secret_manager_secret.settings["settings"].secret_id
}

# Cloud Run's invoker check is the way to be public that an organisation's domain restriction allows, and the Cloud
# Functions API has no field for it.
output "after_apply" {
  description = "What \"npm run deploy:gcp\" runs after each apply, to open or close the HTTP function."
  value = [
    "gcloud", "run", "services", "update", google_cloudfunctions2_function.pawl["http"].name,
    "--project=${var.project}", "--region=${var.region}",
    var.public_http ? "--no-invoker-iam-check" : "--invoker-iam-check", "--quiet",
  ]
}

output "cli" {
  description = "Points the pawl command at this deployment."
  value       = "export PAWL_PLATFORM=gcp PAWL_GCP_PROJECT=${var.project} PAWL_GCP_NAME=${var.name}"
}
