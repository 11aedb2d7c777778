"""The network of a stranger's job: a filtering proxy, and the operator's package settings without their passwords."""
