# Plans against a mock of the provider: no credentials, and no call to Google.

mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/acme-news/serviceAccounts/account@acme-news.iam.gserviceaccount.com"
      member = "serviceAccount:account@acme-news.iam.gserviceaccount.com"
    }
  }
}

variables {
  project = "acme-news"
  region  = "europe-west4"
}

run "only_working_files_expire" {
  command = plan

  assert {
    condition = alltrue([
      for rule in google_storage_bucket.root.lifecycle_rule :
      toset(one(rule.condition).matches_prefix) == toset(["artifacts/", "beam/"])
    ])
    error_message = "A lifecycle rule reaches beyond artifacts/ and beam/."
  }
}

run "optional_access_is_off_by_default" {
  command = plan

  assert {
    condition     = length(google_project_iam_member.pipeline_uses_dataflow) + length(google_service_account_iam_member.workload_identity) == 0
    error_message = "Access was granted that nobody asked for."
  }
}

run "servers_write_feedback_only" {
  command = plan

  variables {
    deployers            = ["user:ada@example.com"]
    data_buckets         = ["acme-logs"]
    dataflow             = true
    kubernetes_namespace = "towerline"
  }

  assert {
    condition     = toset(keys(google_storage_bucket_iam_member.writes_root)) == toset(["pipeline", "user:ada@example.com"])
    error_message = "Someone besides the pipeline and its deployers can write anywhere in the root."
  }

  assert {
    condition     = strcontains(one(google_storage_bucket_iam_member.server_adds_feedback.condition).expression, "/acme-news-towerline/objects/feedback/")
    error_message = "The server's right to write is not limited to feedback/."
  }
}
