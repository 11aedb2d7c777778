"""Launchers: claim jobs as a runner does, and have Slurm or Kubernetes start a one-job runner for each."""
