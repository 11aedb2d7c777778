"""Text that several features share. A feature's own text is in its module, or in NAME_text.py beside it."""
