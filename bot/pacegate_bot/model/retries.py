"""When a write that GitHub has refused is tried again.

The rule for every write: neither a refusal nor a 5xx proves that nothing happened, and a refusal may pass.

- A write that states what should be true (a status, a check, a label, an edited comment) is made again by each pass
  until GitHub shows it.
- A write that must not happen twice (a merge, a push to a branch, a new comment, issue or pull request, a rerun) is
  preceded, from the second attempt on, by a look at whether the first took effect.
- Where giving up costs someone something, the write gets a bounded number of attempts first.

GitHub's words only choose that number. What happened is always read from the repository.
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
    """The refusals that one write has met in a row."""

    reason: str  # of the last
    refusals: int
    at: datetime  # before which it is not sent again

    @classmethod
    def after(cls, earlier: "Retry | None", reason: str, now: datetime) -> "Retry":
        before = earlier.refusals if earlier else 0
        return cls(reason, before + 1, now + min(_FIRST_PAUSE * (1 << before), _LONGEST_PAUSE))

    @property
    def is_exhausted(self) -> bool:
        return self.refusals >= (_ATTEMPTS_IF_TRANSIENT if is_transient(self.reason) else _ATTEMPTS)
