"""The merge queue of each base branch, and the bot's part in GitHub's own merge queue."""
