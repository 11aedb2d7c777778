"""Review: `/lgtm`, `/approve`, holds, and the choice of reviewers."""
