"""The web process: the webhook, the runner API, monitoring and the pages. Start with `app`."""
