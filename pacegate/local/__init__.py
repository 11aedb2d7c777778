"""The gate on this machine, with no server."""
