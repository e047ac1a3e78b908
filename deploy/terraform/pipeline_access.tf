# What the pipeline's steps may do, and the people who deploy it.

resource "google_service_account" "pipeline" {
  account_id   = "${var.name}-pipeline"
  display_name = "Runs the steps of ${var.name}"
  depends_on   = [google_project_service.apis]
}

locals {
  # Both start runs as the pipeline's account, and both move the release pointer.
  operators = merge(
    { pipeline = google_service_account.pipeline.member },
    { for member in var.deployers : member => member },
  )
}

resource "google_project_iam_member" "uses_vertex" {
  for_each = local.operators
  project  = var.project
  role     = "roles/aiplatform.user"
  member   = each.value
}

resource "google_service_account_iam_member" "acts_as_pipeline" {
  for_each           = local.operators
  service_account_id = google_service_account.pipeline.name
  role               = "roles/iam.serviceAccountUser"
  member             = each.value
}

resource "google_storage_bucket_iam_member" "writes_root" {
  for_each = local.operators
  bucket   = google_storage_bucket.root.name
  role     = "roles/storage.objectUser"
  member   = each.value
}

resource "google_storage_bucket_iam_member" "pipeline_sees_bucket" {
  bucket = google_storage_bucket.root.name
  role   = "roles/storage.legacyBucketReader"
  member = google_service_account.pipeline.member
}

resource "google_storage_bucket_iam_member" "pipeline_reads_data" {
  for_each = var.data_buckets
  bucket   = each.key
  role     = "roles/storage.objectViewer"
  member   = google_service_account.pipeline.member
}

resource "google_secret_manager_secret_iam_member" "pipeline_reads_webhook" {
  secret_id = google_secret_manager_secret.webhook.id
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.pipeline.member
}

resource "google_project_iam_member" "pipeline_uses_dataflow" {
  for_each = toset(var.dataflow ? ["roles/dataflow.developer", "roles/dataflow.worker"] : [])
  project  = var.project
  role     = each.key
  member   = google_service_account.pipeline.member
}

resource "google_artifact_registry_repository_iam_member" "images" {
  for_each   = local.operators
  location   = google_artifact_registry_repository.images.location
  repository = google_artifact_registry_repository.images.name
  role       = each.key == "pipeline" ? "roles/artifactregistry.reader" : "roles/artifactregistry.writer"
  member     = each.value
}
