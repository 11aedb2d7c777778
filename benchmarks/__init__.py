"""Measurements of Pacegate itself. Run each as `python -m benchmarks.NAME`."""
