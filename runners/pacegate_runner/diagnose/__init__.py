"""Explains how a benchmark's sides differ: counts, the lines that cause them, stacks and traces. It never judges."""
