"""The retry policy for writes that GitHub refuses.

Neither a refusal nor a 5xx proves that nothing happened, and a refusal may be temporary. So:

- An idempotent write (a status, check, label or comment edit) is repeated by each reconcile until GitHub shows it.
- Before repeating a write that must happen only once (a merge, a push, a rerun, or a new comment, issue or pull
  request), the bot checks whether the earlier attempt took effect.
- A write whose failure would cost someone something gets a bounded number of attempts before the bot gives up.

GitHub's error message only selects the number of attempts. What happened is always read from the repository.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=1)
_ATTEMPTS, _ATTEMPTS_IF_TRANSIENT = 3, 9  # over 15 seconds, and over five minutes
_TRANSIENT = (
    "not mergeable",
    "mergeability check",
    "mergeable state",
    "already in progress",
    "branch was modified",
    "required status check",
    "global id of 'pr_",  # GitHub cannot resolve a pull request or an issue that was opened a moment ago
    "global id of 'i_",
    "cannot lock ref",
    "failed to update ref",
    "internal server error",
    "something went wrong",
    "try again",
)


def is_transient(reason: str) -> bool:
    """Whether GitHub is known to give this reason for something that it accepts a little later."""
    return any(words in reason.lower() for words in _TRANSIENT)


@dataclass(frozen=True)
class Retry:
    """Counts the consecutive refusals of one write, and says when to try it again."""

    reason: str  # of the last refusal
    refusals: int
    at: datetime  # the earliest time for the next attempt

    @classmethod
    def after(cls, earlier: "Retry | None", reason: str, now: datetime) -> "Retry":
        before = earlier.refusals if earlier else 0
        return cls(reason, before + 1, now + min(_FIRST_PAUSE * (1 << before), _LONGEST_PAUSE))

    @property
    def is_exhausted(self) -> bool:
        return self.refusals >= (_ATTEMPTS_IF_TRANSIENT if is_transient(self.reason) else _ATTEMPTS)
