"""`pacegate setup`: creates the GitHub App from a manifest, and saves its secrets."""
