"""Reconciles one pull request or issue: loads its state, evaluates the rules, and writes the difference to GitHub."""
