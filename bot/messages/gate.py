"""Texts about /accept-perf and /test --pr-config."""

from collections.abc import Sequence

from bot.messages.findings import size, subject, worse
from bot.messages.markup import code, plain, series
from bot.model.builds import Job

NEEDS_A_REASON = "say why, for the record, as in `/accept-perf the new layer is worth it`."
NOTHING_TO_ACCEPT = (
    "no benchmark has shown a slowdown on this commit. A crash cannot be accepted, and a missed threshold is "
    "mended by editing the threshold."
)
RESULT_IS_NEWER = "the result is newer than your comment. Please look at it and repeat the command."
NO_VALID_PROPOSAL = "this pull request does not propose a valid `.github/pacegate.yaml`."


def not_a_config_approver(approvers: Sequence[str]) -> str:
    who = series(map(code, approvers), "or") or "a repository admin"
    return f"only an approver of `.github/pacegate.yaml` can do that. Ask {who}."


def not_proposed(name: str, names: Sequence[str]) -> str:
    return f"this pull request's config has no job {code(name)}. It has {series(map(code, names), limit=30) or 'none'}."


def accepted(login: str, reason: str, jobs: Sequence[Job]) -> str:
    slow = (
        f"{subject(job, each)} is {size(each)} {worse(each)}" for job in jobs for each in job.metrics if each.slower
    )
    return (
        f"For the record: {code(login)} accepts that {series(slow)} with this patch. The reason: {plain(reason, 1000)}"
    )
