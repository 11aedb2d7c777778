"""Whom a pull request is waiting on, reminders, and closing what is stale."""
