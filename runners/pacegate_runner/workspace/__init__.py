"""Where a job runs: checkouts, their Python environments, and their processes."""
