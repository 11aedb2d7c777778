"""Measures a benchmark on the base and on the head.

From the top down: `gate` decides how many pairs to run, `pairs` produces their metrics, `pair` runs one pair,
`interleave` alternates its turns, and `benchmark_process` drives one process.
"""
