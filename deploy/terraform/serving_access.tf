# Servers face requests, so they can read what they serve and add feedback, but change or delete nothing.

locals {
  objects = "projects/_/buckets/${google_storage_bucket.root.name}/objects"

  # By Kubernetes service account: the starts of the object names that it may read.
  readable = {
    server     = ["current.json", "blocked.json", "erased.json", "releases/", "feedback/"]
    tf-serving = ["models.config", "releases"] # It looks up the folder's own name, without the slash.
  }
}

resource "google_service_account" "serving" {
  for_each     = local.readable
  account_id   = "${var.name}-${each.key}"
  display_name = "Serves the releases of ${var.name}"
  depends_on   = [google_project_service.apis]
}

# Listing is granted on the bucket as a whole. It shows names, not contents.
resource "google_storage_bucket_iam_member" "serving_lists" {
  for_each = local.readable
  bucket   = google_storage_bucket.root.name
  role     = "roles/storage.legacyBucketReader"
  member   = google_service_account.serving[each.key].member
}

resource "google_storage_bucket_iam_member" "serving_reads" {
  for_each = local.readable
  bucket   = google_storage_bucket.root.name
  role     = "roles/storage.objectViewer"
  member   = google_service_account.serving[each.key].member

  condition {
    title      = "what-is-served"
    expression = join(" || ", [for start in each.value : "resource.name.startsWith(\"${local.objects}/${start}\")"])
  }
}

resource "google_storage_bucket_iam_member" "server_adds_feedback" {
  bucket = google_storage_bucket.root.name
  role   = "roles/storage.objectCreator"
  member = google_service_account.serving["server"].member

  condition {
    title      = "feedback"
    expression = "resource.name.startsWith(\"${local.objects}/feedback/\")"
  }
}

resource "google_service_account_iam_member" "workload_identity" {
  for_each           = toset(var.kubernetes_namespace == null ? [] : keys(local.readable))
  service_account_id = google_service_account.serving[each.key].name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.project}.svc.id.goog[${var.kubernetes_namespace}/towerline-${each.key}]"
}
