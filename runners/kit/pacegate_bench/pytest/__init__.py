"""A pytest plugin that makes the benchmarks of pytest-benchmark and pytest-codspeed take turns. The runner loads it."""
