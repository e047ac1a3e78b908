"""Events posted to a server: stored under the root for ingest, and used at once until a release holds them."""
