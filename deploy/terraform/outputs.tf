output "root" {
  description = "The config's root. Tables may go under its data/ folder."
  value       = google_storage_bucket.root.url
}

output "images" {
  description = "Push the images under this name."
  value       = google_artifact_registry_repository.images.registry_uri
}

output "service_account" {
  description = "The config's deploy.vertex.service_account."
  value       = google_service_account.pipeline.email
}

output "webhook_secret" {
  description = "The config's deploy.webhook_secret, once the secret has a version."
  value       = "${google_secret_manager_secret.webhook.id}/versions/latest"
}

output "serving_accounts" {
  description = "For the annotations of the Kubernetes service accounts."
  value       = { for server, account in google_service_account.serving : server => account.email }
}
