"""A stand-in GitHub, and the real service played against it."""
