"""One interface over a folder, Google Cloud Storage and S3."""
