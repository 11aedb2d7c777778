"""The Kubernetes launcher, which submits one Kubernetes Job for each Pacegate job."""
