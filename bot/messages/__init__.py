"""Every text that the bot posts."""
