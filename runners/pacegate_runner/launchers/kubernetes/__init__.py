"""A Kubernetes Job for each build job."""
