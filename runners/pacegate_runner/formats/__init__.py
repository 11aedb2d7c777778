"""Reads metrics from a benchmark's output or result files. Start at `reading`; `registry` lists the formats."""
