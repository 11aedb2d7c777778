"""The service: review, builds and reports for pull requests."""
