"""Texts about /accept-perf and /test --pr-config."""

from collections.abc import Sequence

from pacegate_bot.messages.build.metric_rows import rows_of
from pacegate_bot.messages.build.quantities import how_much_worse
from pacegate_bot.messages.markdown import code, plain, series
from pacegate_bot.model.builds import Job

NEEDS_A_REASON = "give a reason, as in `/accept-perf the new layer is worth it`."
NOTHING_TO_ACCEPT = (
    "no benchmark has shown a slowdown, a retired metric or a broken base on this commit. A crash with this change "
    "cannot be accepted, and a missed threshold is fixed by editing the threshold."
)
RESULT_IS_NEWER = "the result is newer than your comment. Please look at it and repeat the command."
NO_VALID_PROPOSAL = "this pull request does not propose a valid `.github/pacegate.yaml`."


def not_a_config_approver(approvers: Sequence[str]) -> str:
    who = series(map(code, approvers), "or") or "a repository admin"
    return f"only an approver of `.github/pacegate.yaml` can do that. Ask {who}."


def not_proposed(name: str, names: Sequence[str]) -> str:
    return f"this pull request's config has no job {code(name)}. It has {series(map(code, names), limit=30) or 'none'}."


def accepted(login: str, reason: str, jobs: Sequence[Job]) -> str:
    slow = (row for row in rows_of(jobs) if row.metric.slower and not row.is_repeat)
    facts = [f"{row.subject} is {how_much_worse(row.metric)}" for row in slow]
    for job in jobs:
        if job.result and job.result.retired:
            facts.append(f"{plain(job.name)} no longer measures {series(map(code, job.result.retired), 'or', limit=5)}")
        if job.result and job.result.repairs_base:
            facts.append(f"{plain(job.name)} is broken on the base and works")
    who, why = code(login), plain(reason, 1000)
    return f"For the record: {who} accepts that {series(facts)} with this patch. The reason: {why}"
