"""What should be true of a pull request or issue: one pure module a feature."""
