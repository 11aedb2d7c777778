"""OWNERS files: parse them, resolve who owns a path, suggest whom to ask."""
