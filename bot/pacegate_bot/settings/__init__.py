"""The repository's config (start with `config`) and the operator's settings (start with `service`)."""
