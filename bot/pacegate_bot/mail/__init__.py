"""Mail to mailing lists: which events go where, their text, and sending it."""
