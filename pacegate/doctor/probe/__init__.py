"""`pacegate doctor --probe`: opens pull requests in a scratch repository to test our assumptions about GitHub."""
