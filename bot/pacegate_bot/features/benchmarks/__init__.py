"""Commands about benchmark results, and the default branch's benchmark history."""
