"""Finds and runs commands, and evaluates the rules of every feature. Pure."""
