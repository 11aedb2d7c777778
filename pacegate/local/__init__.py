"""Runs the gate on this machine, without a server, for `pacegate compare` and `pacegate calibrate`."""
