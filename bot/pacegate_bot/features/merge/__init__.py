"""When a pull request may merge and joins a merge queue, and cherry-picks."""
