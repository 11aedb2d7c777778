"""Where a job runs: its checkouts, Python environments, sandbox and processes. Start reading at prepare.py."""
