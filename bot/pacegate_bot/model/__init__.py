"""The frozen types that the rest of the service speaks."""
