"""The worker process: its loop, and the sweeps, polls and maintenance that give it work."""
