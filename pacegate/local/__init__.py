"""Runs the gate on this machine, without a server, for `pacegate compare`, `calibrate` and `bisect`."""
