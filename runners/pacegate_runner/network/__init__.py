"""Network access for untrusted jobs: a filtering proxy, and the operator's package settings without passwords."""
