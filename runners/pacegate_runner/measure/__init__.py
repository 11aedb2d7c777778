"""Measuring the base and the head of a benchmark."""
