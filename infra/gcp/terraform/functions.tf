resource "google_storage_bucket" "source" {
  name                        = "${var.project}-${var.name}-source"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true
  depends_on                  = [google_project_service.api]
}

resource "google_storage_bucket_object" "bundle" {
  bucket = google_storage_bucket.source.name
  name   = "${filesha256(var.bundle)}.zip"
  source = var.bundle
}

# Without one of its own, the build would write to the repository that all the region's functions share.
resource "google_artifact_registry_repository" "images" {
  repository_id = var.name
  location      = var.region
  format        = "DOCKER"
  depends_on    = [google_project_service.api]
}

# A secret is read whole or not at all, so each group of infra/setting-groups.ts has one. Their versions are added by
# hand, so that no credential reaches the state file.
resource "google_secret_manager_secret" "settings" {
  for_each  = local.secret_variables
  secret_id = "${var.name}-${each.key}"
  replication {
    user_managed {
      replicas {
        location = var.region
      }
    }
  }
  depends_on = [google_project_service.api]
}

moved {
  from = google_secret_manager_secret.settings
  to   = google_secret_manager_secret.settings["settings"]
}

locals {
  secret_variables = { settings = "PAWL_GCP_SETTINGS", http = "PAWL_GCP_HTTP_SETTINGS", notify = "PAWL_GCP_NOTIFY_SETTINGS" }
}

resource "google_cloudfunctions2_function" "pawl" {
  for_each = local.functions
  name     = "${var.name}-${each.key}"
  location = var.region

  build_config {
    runtime           = "nodejs24"
    entry_point       = replace(each.key, "-", "_")
    service_account   = "projects/${var.project}/serviceAccounts/${local.emails["build"]}"
    docker_repository = "projects/${var.project}/locations/${var.region}/repositories/${google_artifact_registry_repository.images.repository_id}"
    source {
      storage_source {
        bucket = google_storage_bucket_object.bundle.bucket
        object = google_storage_bucket_object.bundle.name
      }
    }
  }

  service_config {
    service_account_email            = local.emails[each.key]
    available_cpu                    = "1"
    available_memory                 = each.value.memory
    max_instance_request_concurrency = each.value.concurrency
    max_instance_count               = each.value.instances
    timeout_seconds                  = each.key == "http" && !var.commands ? 60 : local.timeout_seconds
    ingress_settings                 = each.key == "http" ? "ALLOW_ALL" : "ALLOW_INTERNAL_ONLY"
    vpc_connector                    = each.value.clouds || each.key == "notify" ? var.vpc_connector : null

    environment_variables = merge(
      # A message takes longer here than on one machine, and each poll is paid for.
      { PAWL_POLL_SECONDS = "1", PAWL_GRACE_SECONDS = "60" },
      var.environment,
      {
        PAWL_GCP_PROJECT  = var.project
        PAWL_GCP_NAME     = var.name
        PAWL_CALL_SECONDS = tostring(var.call_seconds)
      },
      each.key == "http" ? {} : {
        PAWL_GCP_TASK_QUEUE = "projects/${var.project}/locations/${var.region}/queues/${google_cloud_tasks_queue.waits.name}"
        PAWL_GCP_ACCOUNT    = local.emails[each.key]
      },
      {
        for group in each.value.secrets :
        local.secret_variables[group] => "projects/${var.project}/secrets/${google_secret_manager_secret.settings[group].secret_id}"
      },
    )
  }

  # The index takes minutes to build, which also gives the new roles time to take effect.
  depends_on = [
    google_project_iam_member.build,
    google_project_iam_member.build_source,
    google_storage_bucket_iam_member.build_source,
    google_artifact_registry_repository_iam_member.build,
    google_secret_manager_secret_iam_member.settings,
    google_firestore_index.due,
    google_firestore_field.unindexed,
  ]
}
