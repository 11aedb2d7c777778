"""Finding commands in text, and what a command declares about itself."""
