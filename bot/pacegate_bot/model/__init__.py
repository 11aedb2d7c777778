"""The immutable types that the rest of the service shares. It imports no other layer of the service."""
