"""Parses commands out of Markdown, and defines how a command is declared."""
