"""A stand-in GitHub on loopback. It behaves as GitHub is documented to, and knows nothing of the bot."""
