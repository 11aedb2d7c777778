"""Turns GitHub's branch protection and rulesets into requirements. The bot obeys them even if it could bypass them."""

from collections.abc import Iterator
from dataclasses import replace

from pacegate_bot.features.ci import external_text
from pacegate_bot.features.ci.external import requirement_for, requirement_for_expired
from pacegate_bot.features.ci.external_status import is_gone, newest_reports
from pacegate_bot.messages import actions
from pacegate_bot.messages.status import CONTEXT
from pacegate_bot.model.builds import Job, State
from pacegate_bot.model.ci import Progress
from pacegate_bot.model.decision import Party, Requirement, RequirementKind, from_author
from pacegate_bot.model.facts import Access, ReviewState
from pacegate_bot.model.merge_queue import Method
from pacegate_bot.model.protection import SIGNED, RequiredCheck, Rules
from pacegate_bot.rules import named_checks
from pacegate_bot.rules.context import RuleContext

_REVIEW_STATES = (ReviewState.APPROVED, ReviewState.CHANGES_REQUESTED, ReviewState.DISMISSED)


def allowed_methods(context: RuleContext) -> set[Method]:
    protection = context.lookups.protection
    return set(protection.methods.intersection(*(each.methods for each in protection.rules)))


def requirements(context: RuleContext) -> list[Requirement]:
    """Return the unmet rules, which no /override or config waives. The merge method and queue are checked elsewhere."""
    protection = context.lookups.protection
    found = [Requirement(external_text.permission_needed(protection.withheld))] if protection.withheld else []
    for rules in protection.rules:
        found += _of_the_branch(context, rules)
        found += (requirement for check in rules.checks for requirement in _of_a_check(context, rules, check))
        found += _of_reviews(context, rules)
        found += (requirement for name in rules.unevaluated for requirement in _of_another_rule(context, rules, name))
    return list(dict.fromkeys(found))


def _cannot_evaluate(rules: Rules, what: str) -> Iterator[Requirement]:
    """Handle a rule that the bot cannot evaluate. If GitHub enforces it on the bot, the merge call decides."""
    if rules.can_bypass:
        yield Requirement(f"a merge by hand (the bot cannot judge, and could bypass, GitHub's {what})")


def _of_another_rule(context: RuleContext, rules: Rules, name: str) -> Iterator[Requirement]:
    if name != SIGNED or not rules.can_bypass or context.lookups.is_signed is None:
        yield from _cannot_evaluate(rules, f"rule '{name}'")
    elif not context.lookups.is_signed:
        yield from_author("a verified signature on every commit", "sign the commits")


def _of_the_branch(context: RuleContext, rules: Rules) -> Iterator[Requirement]:
    if rules.is_locked:
        yield Requirement("its base branch to be unlocked")
    if rules.is_strict and rules.checks and context.change.is_behind:  # without a check, the setting does nothing
        update = from_author("an update with its base branch", actions.rebase(context.pull.base_ref))
        yield replace(update, kind=RequirementKind.UP_TO_DATE)
    if rules.needs_resolved_threads and context.pull.unresolved_threads:
        yield Requirement("its conversations resolved", kind=RequirementKind.RESOLVED_THREADS)


def _of_a_check(context: RuleContext, rules: Rules, check: RequiredCheck) -> Iterator[Requirement]:
    """Evaluate one required check. A check run and a status that share its name must both pass."""
    ci, name = context.pull.ci, check.name.lower()
    if name in (CONTEXT, *named_checks.check_names(context.config)):  # their own rules report these
        return
    job = next((each for key, each in context.current_jobs.items() if f"{CONTEXT}/{key.lower()}" == name), None)
    if is_own := name.startswith(f"{CONTEXT}/"):
        results = [_progress_of(job)] if job else []
    elif ci.withheld:
        yield Requirement(external_text.permission_needed(ci.withheld))
        return
    else:
        reports = [each for each in newest_reports(ci) if each.name.lower() == name]
        if check.app_id:
            reports = [each for each in reports if each.is_by_an_app and each.app_id in (None, check.app_id)]
            if reports and not any(each.app_id for each in reports):
                yield from _cannot_evaluate(rules, f"source for {check.name}")
        results = [each.progress for each in reports]
        if not results and is_gone(context, name):  # GitHub does not remember that it passed
            yield requirement_for_expired(check.name, external_text.REQUIRED_AND_GONE)
            return
    for progress in results or [Progress.MISSING]:
        if progress is not Progress.PASSED:
            requirement = requirement_for(check.name, progress)
            # For the bot's own jobs, the presubmit rule says whom the pull request is waiting on.
            own = Requirement(requirement.what, requirement.is_failure, job.name if job else None, Party.NOBODY)
            yield own if is_own else requirement


def _progress_of(job: Job) -> Progress:
    """Return the job's state as its check shows it. An optional job's failure is neutral, so it counts as passed."""
    if job.state.is_active:
        return Progress.PENDING
    return Progress.PASSED if job.state is State.PASSED or job.spec.optional else Progress.FAILED


def _of_reviews(context: RuleContext, rules: Rules) -> Iterator[Requirement]:
    """Evaluate required reviews. GitHub's review decision can be missing, so reviews are also counted here."""
    if rules.approvals is None:
        return
    reviews, decision = _latest_reviews_by_writers(context), context.pull.review_decision
    missing = rules.approvals - reviews.count(ReviewState.APPROVED)
    if ReviewState.CHANGES_REQUESTED in reviews or decision == "changes_requested":
        yield Requirement("the requested changes approved")
    elif missing > 0:
        yield Requirement(f"{missing} more approving review{'s' * (missing > 1)} on GitHub")
    elif decision == "review_required":
        yield Requirement("the review that GitHub requires")
    elif decision is None:
        yield from (
            requirement for name in rules.special_reviews for requirement in _cannot_evaluate(rules, f"rule '{name}'")
        )


def _latest_reviews_by_writers(context: RuleContext) -> list[ReviewState | None]:
    latest = {
        each.author: each.review_state for each in context.snapshot.comments if each.review_state in _REVIEW_STATES
    }
    # An App is not a collaborator, so only GitHub's decision shows whether its review counts.
    is_approved = context.pull.review_decision == "approved"
    people = map(context.person, latest)
    return [latest[each.login] for each in people if each.access >= Access.WRITE or (each.is_bot and is_approved)]
