"""What a pull request lacks under GitHub's branch protection and rulesets, in words for the status line."""

UP_TO_DATE = "an update with its base branch"
UNLOCKED = "its base branch to be unlocked"
NO_CHANGES_REQUESTED = "the requested changes approved"
REQUIRED_REVIEW = "the review that GitHub requires"
SIGNED_COMMITS = "a verified signature on every commit"
SIGN = "sign the commits"
RESOLVED_THREADS = "its conversations resolved"


def approvals(missing: int) -> str:
    return f"{missing} more approving review{'s' * (missing > 1)} on GitHub"


def unjudged(rule: str) -> str:
    return f"a merge by hand (the bot cannot judge, and could bypass, GitHub's {rule})"


def source_of(check: str) -> str:
    return f"source for {check}"


def rule(name: str) -> str:
    return f"rule '{name}'"
