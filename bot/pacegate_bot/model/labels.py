"""The labels that mean something to the bot."""

LGTM = "lgtm"
APPROVED = "approved"
OK_TO_TEST = "ok-to-test"
NEEDS_OK_TO_TEST = "needs-ok-to-test"
HOLD = "do-not-merge/hold"


def normalized(name: str) -> str:
    """The form in which labels are compared. GitHub ignores letter case in their names."""
    return " ".join(name.casefold().split())


def is_grant(name: str) -> bool:
    """Whether a label only mirrors a grant in the ledger."""
    return normalized(name) in (LGTM, APPROVED, OK_TO_TEST, NEEDS_OK_TO_TEST)


def blocks_merging(name: str) -> bool:
    return normalized(name).startswith("do-not-merge")
