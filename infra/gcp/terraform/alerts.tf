resource "google_monitoring_notification_channel" "email" {
  for_each     = var.alert_emails
  display_name = "${var.name}: ${each.key}"
  type         = "email"
  labels       = { email_address = each.key }
  depends_on   = [google_project_service.api]
}

locals {
  channels = [for channel in google_monitoring_notification_channel.email : channel.name]
  services = join(" OR ", [for function in google_cloudfunctions2_function.pawl : "\"${function.name}\""])
}

resource "google_monitoring_alert_policy" "logged" {
  for_each = {
    "dead letter"     = { filter = "jsonPayload.letter:*", period = "900s", advice = "A message could not be handled. Run `pawl dead-letters`." }
    "stuck resource"  = { filter = "jsonPayload.phase=\"stuck\"", period = "900s", advice = "A resource is past its time-out. Run `pawl status`." }
    "cleanup on hold" = { filter = "jsonPayload.hold:*", period = "21600s", advice = "Expired stacks may be kept. Run `pawl sweep`." }
    "overdue expiry"  = { filter = "jsonPayload.overdue_expiry:*", period = "7200s", advice = "A stack has expired and is still there. Run `pawl status`." }
    "late snapshot"   = { filter = "jsonPayload.overdue_snapshot:*", period = "7200s", advice = "A scheduled snapshot has failed or is late. Run `pawl status`." }
    "wrong settings"  = { filter = "jsonPayload.wrong_settings:*", period = "21600s", advice = "A secret cannot be read, or holds a setting that belongs in another. The log says which." }
  }
  display_name          = "${var.name}: ${each.key}"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = each.key
    condition_matched_log {
      filter = "resource.type=\"cloud_run_revision\" AND resource.labels.service_name=(${local.services}) AND ${each.value.filter}"
    }
  }

  alert_strategy {
    notification_rate_limit {
      period = each.value.period
    }
  }

  documentation {
    content = each.value.advice
  }
}

# A function that cannot start logs nothing of the above, the dead-letter function included.
resource "google_monitoring_alert_policy" "backlog" {
  display_name          = "${var.name}: backlog"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "A message has waited for 15 minutes"
    condition_threshold {
      filter = join(" AND ", [
        "resource.type=\"pubsub_subscription\"",
        "metric.type=\"pubsub.googleapis.com/subscription/oldest_unacked_message_age\"",
        "resource.labels.subscription_id=one_of(${join(",", [for it in google_pubsub_subscription.queue : "\"${it.name}\""])})",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = 900
      duration        = "0s"
    }
  }

  documentation {
    content = "The subscription's function keeps failing. Its log says why."
  }
}

# With the schedule paused or broken there is no backlog and no log, and nothing expires.
resource "google_monitoring_alert_policy" "sweep" {
  display_name          = "${var.name}: sweep failing"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "No sweep has finished for 15 minutes"
    condition_threshold {
      filter = join(" AND ", [
        "resource.type=\"cloud_run_revision\"",
        "resource.labels.service_name=\"${google_cloudfunctions2_function.pawl["sweep"].name}\"",
        "metric.type=\"run.googleapis.com/request_count\"",
        "metric.labels.response_code_class=\"2xx\"",
      ])
      comparison              = "COMPARISON_LT"
      threshold_value         = 1
      duration                = "900s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_ACTIVE"
      aggregations {
        alignment_period     = "300s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    content = "Nothing expires, and lost messages are not made up for. Check the Scheduler job and the log of the sweep."
  }
}
