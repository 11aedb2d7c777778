"""Builds the `Summary` of a decision, which is stored for the web pages."""

from collections.abc import Iterable

from pacegate_bot.model.builds import Job, Waiver
from pacegate_bot.model.decision import Decision, Party, Requirement
from pacegate_bot.model.facts import Status
from pacegate_bot.model.summary import RequirementView, Summary, WaiverView
from pacegate_bot.rules.context import RuleContext


def summary_of(context: RuleContext, decision: Decision, status: Status) -> Summary:
    snapshot, pull, start = context.snapshot, context.pull, decision.lifecycle.phase_start
    return Summary(
        title=snapshot.title.replace("\0", ""),
        author=snapshot.author,
        state="open" if snapshot.is_open else "merged" if pull.is_merged else "closed",
        head_sha=pull.head_sha,
        base_ref=pull.base_ref,
        status=status if snapshot.is_open else None,
        phase=start.phase if start else None,
        since=start.since if start else None,
        needs=_requirement_views(context, [*decision.lifecycle.owed, *decision.requirements])
        if snapshot.is_open
        else (),
        is_in_shadow=context.config.mode == "shadow",
        ruled=_waiver_views(context),
        merge_commit=pull.merge_commit if pull.is_merged else None,
    )


def _requirement_views(context: RuleContext, requirements: Iterable[Requirement]) -> tuple[RequirementView, ...]:
    """List each requirement once, with who must act on it. The first of two duplicates is the more specific."""
    unique: dict[str, Requirement] = {}
    for requirement in requirements:
        unique.setdefault(requirement.what, requirement)
    is_anyones = any(each.party is Party.MAINTAINERS and not each.people for each in unique.values())
    usual = {
        Party.AUTHOR: (context.author.login,),
        Party.MAINTAINERS: tuple(context.suggest_reviewers()) if is_anyones else (),
    }
    return tuple(
        RequirementView(
            each.what, each.is_failure, each.party.name.lower(), each.people or usual.get(each.party, ()), each.action
        )
        for each in unique.values()
    )


def _waiver_views(context: RuleContext) -> dict[int, WaiverView]:
    """The waivers by job id. Only the open head's are recomputed; other builds keep what was last stored."""
    found = dict(context.ledger.summary.ruled) if context.ledger.summary else {}
    current = filter(context.ledger.is_current, context.builds) if context.snapshot.is_open else ()
    for job in (job for build in current for job in build.jobs):
        found.pop(job.id, None)
        if job.ruling not in (Waiver(), Waiver(edits_approved=True)):
            found[job.id] = _waiver_view(job)
    return found


def _waiver_view(job: Job) -> WaiverView:
    edited = {each.name: each.threshold for each in job.metrics if each.name in job.ruling.threshold_edits}
    return WaiverView(job.state, job.ruling, edited)
