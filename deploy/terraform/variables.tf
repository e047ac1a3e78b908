variable "project" {
  description = "The Google Cloud project's id."
  type        = string
}

variable "region" {
  description = "Where the bucket, the images and the pipelines are, such as europe-west4."
  type        = string
}

variable "name" {
  description = "Starts the name of everything that is created."
  type        = string
  default     = "towerline"

  validation {
    # A service account's id has at most 30 characters, and the longest here adds 11.
    condition     = can(regex("^[a-z][a-z0-9-]{0,18}$", var.name))
    error_message = "Use at most 19 lower-case letters, digits and dashes, starting with a letter."
  }
}

variable "deployers" {
  description = "Who may push images, submit, schedule and roll back, as in user:ada@example.com."
  type        = set(string)
  default     = []
}

variable "data_buckets" {
  description = "Other buckets that the pipeline may read tables from."
  type        = set(string)
  default     = []
}

variable "artifact_days" {
  description = "How long steps' artifacts and Beam's temporary files are kept. They hold copies of the event log."
  type        = number
  default     = 14

  validation {
    condition     = var.artifact_days >= 2
    error_message = "Keep artifacts for at least 2 days, so that none expires during its own run."
  }
}

variable "dataflow" {
  description = "Whether the pipeline may run its Beam steps on Dataflow."
  type        = bool
  default     = false
}

variable "kubernetes_namespace" {
  description = "The GKE namespace of the servers, for Workload Identity. Set it once the cluster exists."
  type        = string
  default     = null
}
