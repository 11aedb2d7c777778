"""The service's settings and the repository's config."""
