"""Pacegate's merge queue (start at `controller`), and its checks for GitHub's own merge queue (`github_queue`)."""
