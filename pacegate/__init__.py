"""The command line and the playground."""
