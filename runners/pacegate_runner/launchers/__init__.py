"""Launchers: claim jobs as a runner does, and have a cluster start a runner for each."""
