"""The labels that mean something to the bot."""

LGTM = "lgtm"
APPROVED = "approved"
OK_TO_TEST = "ok-to-test"
NEEDS_OK_TO_TEST = "needs-ok-to-test"
HOLD = "do-not-merge/hold"


def normalized(name: str) -> str:
    """GitHub ignores letter case in a label's name."""
    return " ".join(name.casefold().split())


def is_grant(name: str) -> bool:
    """Such a label only shows what the ledger says."""
    return normalized(name) in (LGTM, APPROVED, OK_TO_TEST, NEEDS_OK_TO_TEST)


def blocks_merging(name: str) -> bool:
    return normalized(name).startswith("do-not-merge")
