"""Records what a benchmark's steps do, when a runner asks, so that it can explain a difference between the sides."""
