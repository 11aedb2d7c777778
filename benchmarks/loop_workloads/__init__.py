"""The training scripts of `benchmarks.training_loops`, which copies this package into a repository."""
