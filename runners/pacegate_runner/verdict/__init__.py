"""The statistics that turn pairs of measurements into a verdict. It does no I/O; start at `sequential_test`."""
