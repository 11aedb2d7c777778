"""The GitHub adapter: every REST and GraphQL request, and the parsing of webhooks. Start with `client`."""
