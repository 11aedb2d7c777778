"""Label commands, automatic labels, and labels that block a merge."""
