"""The webhook, the runner API and the pages."""
