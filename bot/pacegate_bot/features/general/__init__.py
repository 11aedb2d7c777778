"""Commands for issues, freezes, help, and the check of the config."""
