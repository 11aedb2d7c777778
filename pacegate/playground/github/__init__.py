"""The stand-in GitHub: a fake on loopback that behaves as GitHub is documented to, and knows nothing of the bot.

`state` has the data, and `hub` holds it. `conversation`, `branches`, `checks` and `merges` change it and queue
webhooks, both for tests and for the APIs in `rest` and `graph`, which `site` serves. `faults` and `roughness` make it
misbehave.
"""
