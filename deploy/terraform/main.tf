terraform {
  required_version = ">= 1.8"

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

resource "google_project_service" "apis" {
  for_each = toset(concat(
    ["aiplatform", "artifactregistry", "iam", "secretmanager", "storage"],
    var.dataflow ? ["compute", "dataflow"] : [],
  ))
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_storage_bucket" "root" {
  name                        = "${var.project}-${var.name}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  # Only working files expire. Towerline prunes releases itself, and feedback is training data.
  lifecycle_rule {
    condition {
      age            = var.artifact_days
      matches_prefix = ["artifacts/", "beam/"]
    }
    action {
      type = "Delete"
    }
  }

  depends_on = [google_project_service.apis]
}

resource "google_artifact_registry_repository" "images" {
  repository_id = var.name
  location      = var.region
  format        = "DOCKER"

  # A schedule names its image by tag, so a tag must never move.
  docker_config {
    immutable_tags = true
  }

  depends_on = [google_project_service.apis]
}

# The URL is added by hand, which keeps it out of Terraform's state.
resource "google_secret_manager_secret" "webhook" {
  secret_id = "${var.name}-webhook"

  replication {
    auto {}
  }

  depends_on = [google_project_service.apis]
}
